"""The combinations of values that several columns held in training. Missing counts as a value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from treefeat.core.data import Data
from treefeat.errors import TreefeatError, check_limit, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.frame import Query, Table
from treefeat.frames.plan import Expr
from treefeat.frames.types import CODE, INTEGER
from treefeat.frames.values import sorted_levels

Tuples = list[list[Any]]  # a list of values for each column, a combination at each position


def tuple_query(data: Data, names: Sequence[str], stats: Mapping[str, Expr]) -> Query:
    return Query(stats, {f"key{position}": data.column(name).values for position, name in enumerate(names)})


def sort_tuples(data: Data, names: Sequence[str], table: Table, max_levels: int) -> tuple[Tuples, Table]:
    """The combinations in the result of a `tuple_query`, and its statistics, both sorted."""
    keys = [table[f"key{position}"] for position in range(len(names))]
    found = f"combinations of {listing(map(quote, names))} occur"
    check_limit(len(keys[0]), found, "max_levels", max_levels, "Discretize those columns or pool their levels")
    ranks = []
    for name, values in zip(names, keys, strict=True):
        levels = sorted_levels(set(values) - {None}, data.types[name])
        data.note_spellings(name, levels)
        # Whole floats pass: pandas holds integers that way once one is missing.
        if fraction := next((v for v in levels if isinstance(v, float) and not v.is_integer()), None):
            raise TreefeatError(
                f"column {quote(name)} holds floats, such as {fraction}, which are not categories. Discretize it first."
            )
        positions = {level: position for position, level in enumerate([*levels, None])}
        ranks.append([positions[value] for value in values])
    order = sorted(range(len(keys[0])), key=list(zip(*ranks, strict=True)).__getitem__)
    ordered = {name: [values[row] for row in order] for name, values in table.items()}
    return [ordered.pop(f"key{position}") for position in range(len(names))], ordered


def tuple_code(columns: Sequence[Column], tuples: Tuples) -> Expr:
    """The position of each row's combination among the tuples; null if it is not there."""
    plan = columns[0].plan
    code, codes = _value_code(columns[0], tuples[0])
    for column, values in zip(columns[1:], tuples[1:], strict=True):
        # Numbering the pairs anew after each column keeps the keys small at any degree.
        value_code, value_codes = _value_code(column, values)
        base = max(value_codes, default=0) + 2
        pairs = [left * base + right for left, right in zip(codes, value_codes, strict=True)]
        positions = {pair: position for position, pair in enumerate(dict.fromkeys(pairs))}
        key = plan.cast(code, INTEGER) * base + value_code
        code = plan.let(plan.lookup(key, INTEGER, list(positions) or [-1]))
        codes = [positions[pair] for pair in pairs]
    return code


def _value_code(column: Column, values: Sequence[Any]) -> tuple[Expr, list[int]]:
    """A number for each distinct value, the last for missing: in the column, and for each of `values`."""
    levels = [value for value in dict.fromkeys(values) if value is not None]
    positions = {level: position for position, level in enumerate([*levels, None])}
    code = column.code(levels)
    if None in values:
        code = column.plan.when(column.missing, column.plan.lit(len(levels), CODE), code)
    return code, [positions[value] for value in values]
