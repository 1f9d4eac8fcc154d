"""An ordered column as one flag per level: is the value at least this?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from treefeat.core.data import Data
from treefeat.core.limits import check_columns
from treefeat.core.settings import Count
from treefeat.core.step import ColumnStep
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLAG, ORDERED, ColumnType
from treefeat.frames.values import label, to_plan_value
from treefeat.steps.shared.order import GivenOrder, Order, describe_order, learn_order, rank, reading_in_order


class Flags(Order):
    flagged: list[int]  # positions among the levels


class Thermometer(ColumnStep[Flags]):
    verb = "thermometer"

    order: GivenOrder | None
    thresholds: Any
    drop_first: bool
    max_columns: Count
    max_cells: Count

    def reading(self, data: Data) -> Data:
        return reading_in_order(super().reading(data), self.order)

    def fit_column(self, data: Data, name: str) -> Flags:
        given = self.thresholds if isinstance(self.thresholds, tuple | None) else (self.thresholds,)
        order: Order
        if given is not None and self.order is None and data.types[name].kind in ORDERED | {"empty"}:
            order = {"levels": sorted({to_plan_value(v, name, data.types[name]) for v in given}), "closed": False}
        else:
            order = learn_order(data, name, self.order, self._check_levels)
        chosen = order["levels"] if given is None else [to_plan_value(v, name, data.types[name]) for v in given]
        if strays := set(chosen) - set(order["levels"]):
            raise TreefeatError(
                f"thresholds= holds {listing(map(quote, strays))}, which the order of {quote(name)} lacks. "
                f"Its levels: {listing(order['levels'])}."
            )
        self._check_levels(name, len(chosen))
        wanted = set(chosen)
        flagged = [position for position, level in enumerate(order["levels"]) if level in wanted]
        return {**order, "flagged": flagged[self.drop_first :]}

    def _check_levels(self, name: str, count: int) -> None:
        check_columns(count, self.max_columns, f"Pass thresholds= for {quote(name)} or discretize it first")

    def column_features(self, learned: Flags, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        ranks = column.plan.let(rank(column, learned)) if learned["closed"] else None
        for position in learned["flagged"]:
            level = learned["levels"][position]
            reached = column.at_least(level) if ranks is None else ranks > position
            yield f"ge_{label(level, column.type)}", column.plan.cast(reached, FLAG), FLAG

    def describe_column(self, learned: Flags, type: ColumnType) -> str:
        return describe_order(learned, type)
