"""Makes columns inputs of the recipe, though no step may read them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypedDict

from treefeat.core.data import Data, Offer
from treefeat.core.step import Description, FittedStep, Step
from treefeat.frames.types import USABLE


class Required(TypedDict):
    columns: list[str]


class Require(Step[Required]):
    verb = "require"
    accepts = USABLE | {"other"}

    def choose(self, offer: Offer) -> list[str]:
        """New rows have no target and no weights."""
        return [name for name in super().choose(offer) if name not in {*offer.hidden, *offer.context.targets}]

    def fit(self, data: Data) -> Required:
        return Required(columns=list(data.columns))

    def reads(self, learned: Required, sources: Sequence[str]) -> Sequence[str]:
        return learned["columns"]

    def describe(self, fitted: FittedStep[Required]) -> Iterator[Description]:
        yield fitted.learned["columns"], "an input, which new rows must bring"
