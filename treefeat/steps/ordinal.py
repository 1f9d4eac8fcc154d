"""An ordered column as its rank."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from treefeat.core.data import Data
from treefeat.core.step import ColumnStep, check_levels
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import ColumnType, integers_to
from treefeat.steps.shared.order import Order, check_order, describe_order, learn_order, rank


@dataclass(frozen=True, kw_only=True)
class Ordinal(ColumnStep):
    verb = "ordinal"

    order: tuple[Any, ...] | None
    max_levels: int

    def check(self) -> None:
        check_order(self.order)

    def fit_column(self, data: Data, name: str) -> Order:
        if self.order is None:
            data.detect_dates([name])
        check = partial(check_levels, limit=self.max_levels, way_out="Use discretize")
        return learn_order(data, name, self.order, check)

    def column_features(self, learned: Any, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        type = integers_to(len(learned["levels"]))
        yield "rank", column.plan.cast(rank(column, learned), type), type

    def describe_column(self, learned: Any, type: ColumnType) -> str:
        return describe_order(learned, type)
