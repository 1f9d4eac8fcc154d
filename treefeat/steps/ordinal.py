"""An ordered column as its rank."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from treefeat.core.data import Data
from treefeat.core.limits import check_levels
from treefeat.core.settings import Count
from treefeat.core.step import ColumnStep
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import ColumnType, integers_to
from treefeat.steps.shared.order import GivenOrder, Order, describe_order, learn_order, rank, reading_in_order


class Ordinal(ColumnStep[Order]):
    verb = "ordinal"

    order: GivenOrder | None
    max_levels: Count

    def reading(self, data: Data) -> Data:
        return reading_in_order(super().reading(data), self.order)

    def fit_column(self, data: Data, name: str) -> Order:
        check = partial(check_levels, limit=self.max_levels, way_out="Use discretize")
        return learn_order(data, name, self.order, check)

    def column_features(self, learned: Order, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        type = integers_to(len(learned["levels"]))
        yield "rank", column.plan.cast(rank(column, learned), type), type

    def describe_column(self, learned: Order, type: ColumnType) -> str:
        return describe_order(learned, type)
