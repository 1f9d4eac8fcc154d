"""Fitted steps in order, and the roles that hold after them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from treefeat.core.roles import NO_ROLES, Roles
from treefeat.core.step import FittedStep, Search
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.frame import Frame
from treefeat.frames.passing import Dtype, dtypes_of


@dataclass(frozen=True, eq=False)
class Fitted:
    """Fitted steps, with the columns and the library of the frame that they were fitted on."""

    steps: tuple[FittedStep, ...]
    columns_in: tuple[str, ...]
    columns_out: tuple[str, ...]
    library: str
    passing: Mapping[str, Dtype] = field(default_factory=dict)  # the source's columns that come out unchanged

    @classmethod
    def between(cls, source: Frame, steps: Sequence[FittedStep], result: Frame) -> Fitted:
        kept = set(source.names)
        for each in flatten(steps):
            renames = each.step.renames()
            kept = {renames.get(name, name) for name in kept} if renames else kept - each.outputs.keys()
        passing = dtypes_of(result, [name for name in result.names if name in kept])
        if any(each.step.predicts for each in steps):  # no later model needs levels, which may cost a lazy pass
            passing = {name: dtype for name, dtype in passing.items() if dtype.levels is None}
        return cls(tuple(steps), tuple(source.names), tuple(result.names), result.library, passing)


def flatten(steps: Sequence[FittedStep]) -> list[FittedStep]:
    """The steps that make columns, with each search replaced by what it found."""
    return [part for each in steps for part in (each.parts if isinstance(each.step, Search) else (each,))]


def targets_after(steps: Sequence[FittedStep]) -> list[str]:
    """The targets that the steps were told of, under the names that they have after them."""
    targets: set[str] = set()
    for fitted in [each for each in steps if each.bears_on_roles]:
        if renames := fitted.step.renames():
            targets = {renames.get(name, name) for name in targets}
        elif fitted.step.target is not None:
            targets.add(fitted.step.target)
    return sorted(targets)


def roles_after(steps: Sequence[FittedStep], roles: Roles = NO_ROLES) -> Roles:
    for fitted in [each for each in steps if each.bears_on_roles]:
        roles = fitted.step.declares(roles)
        if fitted.step.predicts:  # on the training rows, its outputs have seen their targets
            roles = replace(roles, exclude=(*roles.exclude, *fitted.outputs))
    return roles


def report_roles(steps: Sequence[FittedStep], said: Roles) -> Roles:
    """What a report goes by: what it was told, else the chain's roles, else what a step was told of its target."""
    roles = said.over(roles_after(steps))
    if roles.target is None:
        if len(known := targets_after(steps)) != 1:
            hint = f" The steps learned from {listing(map(quote, known))}." if known else ""
            raise TreefeatError(f"no target is named. Pass the column to predict, or name it once with roles.{hint}")
        roles = replace(roles, target=known[0])
    target = roles.target
    assert target is not None
    for step in (each.step for each in reversed(steps)):
        if step.target == target:
            of_folds = ("time", "groups", "gap") if isinstance(step, Search) else ()  # it held rows out by them
            told = {role: getattr(step, role, None) for role in ("task", "positive", "weight", "exposure", *of_folds)}
            changes: dict[str, Any] = {role: value for role, value in told.items() if getattr(roles, role) is None}
            roles = replace(roles, **changes)
        target = step.former_name(target)
    return roles
