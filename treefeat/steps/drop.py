"""Removes columns, as a step of the chain."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from treefeat.core.step import Description, FittedStep, Step
from treefeat.frames.types import USABLE


class Drop(Step):
    verb = "drop"
    accepts = USABLE | {"other"}

    def removes(self, learned: dict[str, Any], columns: Sequence[str]) -> Sequence[str]:
        return columns

    def describe(self, fitted: FittedStep) -> Iterator[Description]:
        yield fitted.removed, "removed"
