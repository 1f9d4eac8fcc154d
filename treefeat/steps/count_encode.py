"""How often each level occurred in training."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, TypedDict

from treefeat.core.data import Data
from treefeat.core.limits import check_levels
from treefeat.core.settings import Count
from treefeat.core.step import ColumnStep, Feature, Read
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import INTEGER, ColumnType


class Counts(TypedDict):
    levels: list[Any]
    counts: list[int]


class CountEncode(ColumnStep[Counts]):
    verb = "count_encode"

    others: bool
    max_levels: Count

    def fit(self, data: Data) -> dict[str, Counts]:
        found = data.levels(data.columns, partial(check_levels, limit=self.max_levels))
        for name, levels in found.items():
            data.note_spellings(name, levels.values)
        return {name: {"levels": levels.values, "counts": levels.counts} for name, levels in found.items()}

    def column_features(self, learned: Counts, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        count = column.plan.take(column.code_or_next(learned["levels"]), [*learned["counts"], 0], INTEGER)
        yield "count_others" if self.others else "count", count, INTEGER

    def training_features(self, learned: dict[str, Counts], read: Read, data: Data) -> Iterator[Feature]:
        for feature in self.features(learned, read):
            yield feature._replace(expr=feature.expr - 1) if self.others else feature

    def describe_column(self, learned: Counts, type: ColumnType) -> str:
        return f"counts of {len(learned['levels']):,} levels"
