"""Stands in, within a fold, for columns that the same steps made only on all rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from treefeat.core.data import Data
from treefeat.core.step import Feature, Learned, Read, Step
from treefeat.frames.types import ColumnType


@dataclass(frozen=True, kw_only=True)
class Placeholder(Step):
    verb = "evaluate"

    types: Mapping[str, ColumnType]

    def choose(self, data: Data) -> list[str]:
        return []

    def consults(self, data: Data) -> list[str]:
        return data.frame.names[:1]

    def fit(self, data: Data) -> Learned:
        return {"any": data.frame.names[0]}

    def reads(self, learned: Learned, sources: object) -> list[str]:
        return [learned["any"]]

    def features(self, learned: Learned, read: Read) -> Iterator[Feature]:
        column = read(learned["any"])
        for name, type in self.types.items():
            flag = type.kind == "integer" and type.complete
            value = column.plan.lit(0 if flag else None, type)
            yield Feature(name, column.plan.when(column.missing, value, value), type, (), verbatim=True)
