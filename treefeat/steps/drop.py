"""Removes columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from treefeat.core.settings import Nothing
from treefeat.core.step import Description, FittedStep, Step
from treefeat.frames.types import USABLE


class Drop(Step[Nothing]):
    verb = "drop"
    accepts = USABLE | {"other"}

    def removes(self, learned: Nothing, columns: Sequence[str]) -> Sequence[str]:
        return columns

    def describe(self, fitted: FittedStep[Nothing]) -> Iterator[Description]:
        yield fitted.removed, "removed"
