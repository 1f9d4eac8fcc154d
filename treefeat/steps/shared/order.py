"""The order of a column's values, for `thermometer` and `ordinal`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypedDict

from treefeat.core.data import Data
from treefeat.core.settings import Rule, in_order, plain
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import CODE, FLOAT, TEXT, TEXTS, ColumnType
from treefeat.frames.values import label, to_plan_value


class Order(TypedDict):
    levels: list[Any]  # from low to high
    closed: bool  # to any other value


def _levels(setting: str, order: Any) -> tuple[Any, ...]:
    levels = plain(setting, order)
    if not isinstance(levels, tuple) or not levels or None in levels:
        raise TreefeatError(f"{setting}={quote(order)} is not a list of levels, from the lowest to the highest.")
    return levels


GivenOrder = Annotated[tuple[Any, ...], Rule("a list of levels", in_order(_levels))]


def reading_in_order(data: Data, order: Sequence[Any] | None) -> Data:
    """A column with no values takes its type from the order."""
    if order is None:
        return data.with_dates(data.columns)
    type = TEXT if isinstance(order[0], str) else FLOAT
    return data.with_types({name: type for name in data.columns if data.types[name].kind == "empty"})


def learn_order(data: Data, name: str, order: Sequence[Any] | None, check: Callable[[str, int], None]) -> Order:
    if order is not None:
        levels = [to_plan_value(level, name, data.types[name]) for level in order]
        level, count = Counter(levels).most_common(1)[0]
        if count > 1:
            raise TreefeatError(f"order= holds {quote(level)} {count} times. Give each level once.")
        return {"levels": levels, "closed": True}
    type = data.types[name]
    if type.ordered and type.levels is not None:
        return {"levels": list(type.levels), "closed": True}
    if type.kind in TEXTS:
        found = listing(data.levels([name])[name].values)
        raise TreefeatError(
            f"column {quote(name)} holds {type} with no order. Pass order=[...] with its levels: {found}."
        )
    values = data.levels([name], check)[name].values
    return {"levels": [value for value in values if abs(value) != float("inf")], "closed": False}


def describe_order(order: Order, type: ColumnType) -> str:
    return f"order: {listing(label(level, type) for level in order['levels'])}"


def rank(column: Column, order: Order) -> Expr:
    """How many levels are at or below each value."""
    if not order["closed"]:
        return column.bin(order["levels"])
    plan, levels = column.plan, order["levels"]
    code = plan.let(column.code(levels))
    if column.held.kind in TEXTS:
        code = plan.let(code.fill_null(_loose_code(column, code, levels)))
    problem = "holds a value that is not in its order. Correct the value, or add it to order=."
    return column.checked(code + 1, code.is_null() & ~column.missing, problem)


def _loose_code(column: Column, code: Expr, levels: Sequence[str]) -> Expr:
    """Match the rest despite letter case and stray spaces, where that points to one level only."""
    loose = [level.strip().lower() for level in levels]
    counts = Counter(loose)
    positions = {level: position for position, level in enumerate(loose) if counts[level] == 1}
    if not positions:
        return code
    plan = column.plan
    rest = plan.when(code.is_null(), column.text).str.strip_chars().str.to_lowercase()
    return plan.take(plan.lookup(rest, TEXT, list(positions)), list(positions.values()), CODE)
