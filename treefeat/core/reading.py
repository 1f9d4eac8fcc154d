"""Lets an experiment or a report ask of a frame what a step may ask."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from treefeat.core.data import Data
from treefeat.core.step import FittedStep, Step


@dataclass(frozen=True, kw_only=True)
class Reading(Step):
    verb = "evaluate"

    also: tuple[str, ...] = ()

    def named(self) -> tuple[str, ...]:
        return (*super().named(), *self.also)

    def consults(self, data: Data) -> list[str]:
        return list(self.also)


def declared_task(steps: Sequence[FittedStep], target: str) -> str | None:
    """The `task=` that a step of the chain was given for this target."""
    return next((each.step.task for each in steps if each.step.target == target and each.step.task), None)
