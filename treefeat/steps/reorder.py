"""Puts columns first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Self

from treefeat.core.data import Offer
from treefeat.core.settings import Nothing
from treefeat.core.step import Description, FittedStep, Step
from treefeat.frames.frame import Frame
from treefeat.steps.drop import without_absent


class Reorder(Step[Nothing]):
    verb = "reorder"

    def resolved(self, frame: Frame, reserved: set[str]) -> Self:
        return without_absent(super().resolved(frame, reserved), frame, reserved)

    def choose(self, offer: Offer) -> list[str]:
        return []

    def arranged(self, names: list[str]) -> list[str]:
        ranks = {name: rank for rank, name in enumerate(self.named())}
        return sorted(names, key=lambda name: ranks.get(name, len(ranks)))

    def describe(self, fitted: FittedStep[Nothing]) -> Iterator[Description]:
        yield self.named(), "put first"
