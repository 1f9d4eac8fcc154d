"""Removes columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self, TypeVar

from treefeat.core.settings import Nothing
from treefeat.core.step import Description, FittedStep, Step
from treefeat.frames.frame import Frame
from treefeat.frames.types import USABLE

S = TypeVar("S", bound=Step[Nothing])


def without_absent(step: S, frame: Frame, roles: set[str]) -> S:
    """A chain may have named its target among other columns. In a Pipeline, the target is not in the frame."""
    columns = tuple(name for name in step.named() if name in frame or name not in roles)
    return step if columns == step.named() else replace(step, columns=columns)


class Drop(Step[Nothing]):
    verb = "drop"
    accepts = USABLE | {"other"}

    def resolved(self, frame: Frame, reserved: set[str]) -> Self:
        return without_absent(super().resolved(frame, reserved), frame, reserved)

    def removes(self, learned: Nothing, columns: Sequence[str]) -> Sequence[str]:
        return columns

    def describe(self, fitted: FittedStep[Nothing]) -> Iterator[Description]:
        yield fitted.removed, "removed"
