"""What the columns are for."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any, Literal

from treefeat.core.settings import Name, NameSet, Settings, Task, rule
from treefeat.errors import TreefeatError, quote

Label = Annotated[Any, rule("the label of a class", lambda value: isinstance(value, str | int | float | None))]

COLUMN_ROLES = ("target", "time", "groups", "weight", "exposure")  # those that name one column


class Roles(Settings):
    """None is "not said". `time=False` says that the rows have no order in time."""

    target: Name | None = None
    time: Name | Literal[False] | None = None
    groups: Name | None = None
    weight: Name | None = None
    exposure: Name | None = None
    exclude: NameSet = ()
    positive: Label = None
    task: Task = None
    gap: float | str | None = None

    def check(self) -> None:
        for role in COLUMN_ROLES[1:]:
            if self.target is not None and getattr(self, role) == self.target:
                raise TreefeatError(f"the target {quote(self.target)} cannot also be the {role} column.")

    @property
    def hidden(self) -> set[str]:
        """The columns that are not features. Time may be one."""
        names = self.target, self.groups, self.weight, self.exposure, *self.exclude
        return {name for name in names if name is not None}

    @property
    def named(self) -> set[str]:
        """The columns that have a role."""
        return self.hidden | ({self.time} if isinstance(self.time, str) else set())

    def over(self, earlier: Roles) -> Roles:
        """These roles, with the `earlier` ones wherever these say nothing. A former target stays excluded."""
        said = {role: value for role, value in vars(self).items() if value is not None and role != "exclude"}
        if earlier is NO_ROLES or not (said or self.exclude):
            return self if earlier is NO_ROLES else earlier
        exclude = (*earlier.exclude, *self.exclude)
        if earlier.target is not None and self.target not in (None, earlier.target):
            said = {"positive": None, "task": None} | said
            exclude += (earlier.target,)
        exclude += tuple(
            name
            for role in ("groups", "weight", "exposure")
            if (name := getattr(earlier, role)) not in (None, said.get(role, name))
        )
        return replace(earlier, **said, exclude=tuple(name for name in exclude if name != self.target))

    def renamed(self, names: dict[str, str]) -> Roles:
        changes: dict[str, Any] = {r: names.get(n, n) for r in COLUMN_ROLES if (n := getattr(self, r))}
        return replace(self, **changes, exclude=tuple(names.get(name, name) for name in self.exclude))


NO_ROLES = Roles()
