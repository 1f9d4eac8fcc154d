"""How often each level occurred in training."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from treefeat.core.data import Data
from treefeat.core.limits import check_levels
from treefeat.core.settings import Count
from treefeat.core.step import ColumnStep
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import INTEGER, ColumnType


class CountEncode(ColumnStep):
    verb = "count_encode"

    max_levels: Count

    def fit(self, data: Data) -> dict[str, Any]:
        found = data.levels(data.columns, partial(check_levels, limit=self.max_levels))
        for name, levels in found.items():
            data.note_spellings(name, levels.values)
        return {name: {"levels": levels.values, "counts": levels.counts} for name, levels in found.items()}

    def column_features(self, learned: Any, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        yield (
            "count",
            column.plan.take(column.code_or_next(learned["levels"]), [*learned["counts"], 0], INTEGER),
            INTEGER,
        )

    def describe_column(self, learned: Any, type: ColumnType) -> str:
        return f"counts of {len(learned['levels']):,} levels"
