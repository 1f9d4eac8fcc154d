"""Says what the columns are for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Literal, Self

from treefeat.core.data import Offer
from treefeat.core.roles import COLUMN_ROLES, Roles
from treefeat.core.settings import Name, Nothing
from treefeat.core.step import Description, FittedStep, Step
from treefeat.steps.drop import Drop


class SayRoles(Step[Nothing]):
    verb = "roles"
    learns = False

    time: Name | Literal[False] | None
    groups: Name | None
    exposure: Name | None
    gap: float | str | None

    @property
    def said(self) -> Roles:
        return Roles(**{role.name: getattr(self, role.name) for role in fields(Roles)})

    def check(self) -> None:
        self.said.check()

    def given(self, roles: Roles) -> Self:
        return self

    def declares(self, roles: Roles) -> Roles:
        return self.said.over(roles)

    def named(self) -> tuple[str, ...]:
        return tuple(sorted(self.said.named))

    def choose(self, offer: Offer) -> list[str]:
        return []

    def closing(self, names: Sequence[str]) -> Sequence[Step]:
        hidden = tuple(name for name in names if name in self.said.hidden)
        return [Drop(columns=hidden)] if hidden else []

    def describe(self, fitted: FittedStep) -> Iterator[Description]:
        for role in COLUMN_ROLES:
            if isinstance(name := getattr(self, role), str):
                yield [name], f"the {role}"
        if self.exclude:
            yield self.exclude, "excluded"
