"""Each statistic as SQL, over a window frame or a group."""

from __future__ import annotations

import math
from collections.abc import Callable

from treefeat.frames.sql.dialects import Dialect
from treefeat.frames.types import FLOAT, TEXT, ColumnType

Over = Callable[[str], str]  # from an aggregate to the same over a frame; or to itself, in a group

_LARGEST_SQUARED = 1e150  # engines fail where a square overflows
_MEDIANS = {
    "duckdb": "median({0})",
    "postgres": "percentile_cont(0.5) WITHIN GROUP (ORDER BY {0})",
    "spark": "percentile({0}, 0.5)",
}
# PostgreSQL lacks these over a frame. SQLite slides a sum by subtracting, which lets one huge value taint it.
_GROUPED_ONLY = {"postgres": ("median", "n_unique"), "sqlite": ("n_unique", "sum", "mean")}
_LACKING = {"sqlite": ("std", "median")}


def check(dialect: Dialect, stat: str) -> None:
    if stat in _LACKING.get(dialect.key, ()):
        raise dialect.unsupported(f'the statistic "{stat}"')


def suits_a_frame(dialect: Dialect, stat: str, *, slides: bool) -> bool:
    return stat not in _GROUPED_ONLY.get(dialect.key, ()) or (stat in ("sum", "mean") and not slides)


def _sum(dialect: Dialect, x: str, over: Over) -> str:
    """PostgreSQL fails the query where a sum overflows, so there the huge values are summed apart, scaled down."""
    if dialect.key != "postgres":
        return f"coalesce({over(f'sum({x})')}, 0)"
    scale = dialect.double(2.0**512)
    usual, huge = (
        f"coalesce({over(f'sum(CASE WHEN abs({x}) {sign} {_LARGEST_SQUARED} THEN {term} END)')}, 0)"
        for sign, term in (("<", x), (">=", f"{x} / {scale}"))
    )
    return f"CASE WHEN abs({huge}) < {scale} THEN {huge} * {scale} + {usual} END"


def weighable(dialect: Dialect, x: str) -> str:
    """`x`, such that PostgreSQL can multiply it by a weight without failing. One too large makes the mean missing."""
    if dialect.key != "postgres":
        return x
    return f"CASE WHEN abs({x}) > 1e200 THEN {dialect.double(math.inf)} WHEN abs({x}) < 1e-130 THEN 0 ELSE {x} END"


def aggregate(dialect: Dialect, stat: str, x: str, type: ColumnType, over: Over) -> str:
    """Of the column `x`, among rows at the times `at_time`, for a row at the time `asked`."""
    count, double = over(f"count({x})"), dialect.type_name(FLOAT)
    match stat:
        case "min" if type == TEXT and dialect.key == "postgres":
            return "(" + over(f'min({x} COLLATE "C")') + ' COLLATE "default")'
        case "min" | "max":
            return over(f"{stat}({x})")
        case "count":
            result = count
        case "sum":
            result = _sum(dialect, x, over)
        case "mean":
            total = _sum(dialect, x, over)
            result = f"CASE WHEN {count} > 0 THEN {total} / {count} END"  # DuckDB 1.4 takes no window in nullif
            if dialect.key == "postgres":  # which also fails where a quotient is too small
                result = f"CASE WHEN abs({total}) < {count} * {dialect.double(5e-324)} THEN 0 ELSE {result} END"
        case "std":
            spread = over(f"stddev_samp(CASE WHEN abs({x}) < {_LARGEST_SQUARED} THEN {x} END)")
            result = (
                f"CASE WHEN {count} < 2 THEN NULL WHEN {over(f'min({x})')} = {over(f'max({x})')} THEN 0 "
                f"WHEN {over(f'max(abs({x}))')} < {_LARGEST_SQUARED} THEN {spread} END"
            )
        case "median":
            result = over(_MEDIANS[dialect.key].format(x))
        case "n_unique":
            result = f"size({over(f'collect_set({x})')})" if dialect.key == "spark" else over(f"count(DISTINCT {x})")
        case _:
            known = f"CASE WHEN {x} IS NOT NULL THEN at_time END"
            result = f"asked - {over(f'min({known})' if stat == 'since_first' else f'max({known})')}"
    return f"CAST({result} AS {double})"
