"""Stands in, within a fold, for columns that the same steps made only on all rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from treefeat.core.data import Data, Offer
from treefeat.core.step import Feature, Read, Step
from treefeat.frames.types import ColumnType


class Placeholder(Step):
    verb = "evaluate"

    types: Mapping[str, ColumnType]

    def choose(self, offer: Offer) -> list[str]:
        return []

    def consults(self, offer: Offer, columns: Sequence[str]) -> list[str]:
        return offer.frame.names[:1]

    def fit(self, data: Data) -> dict[str, Any]:
        return {"any": data.frame.names[0]}

    def reads(self, learned: dict[str, Any], sources: object) -> list[str]:
        return [learned["any"]]

    def features(self, learned: dict[str, Any], read: Read) -> Iterator[Feature]:
        column = read(learned["any"])
        for name, type in self.types.items():
            flag = type.kind == "integer" and type.complete
            value = column.plan.lit(0 if flag else None, type)
            yield Feature(name, column.plan.when(column.missing, value, value), type, (), verbatim=True)
