"""Removes columns, as a step of the chain."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from treefeat.core.step import Description, FittedStep, Learned, Step
from treefeat.frames.types import USABLE


@dataclass(frozen=True, kw_only=True)
class Drop(Step):
    verb = "drop"
    accepts = USABLE | {"other"}

    def removes(self, learned: Learned, columns: Sequence[str]) -> Sequence[str]:
        return columns

    def describe(self, fitted: FittedStep) -> Iterator[Description]:
        yield fitted.removed, "removed"
