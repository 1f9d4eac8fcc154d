"""Plans for frames in memory, which can take short cuts that a lazy query cannot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

import polars as pl

from treefeat.frames.polars_plan import PolarsPlan, Program, Whole
from treefeat.frames.types import ColumnType, integers_to

_DAYS_IN_400_YEARS = 146_097  # after which the calendar repeats, weekdays included


@cache
def _calendar_table(part: str) -> pl.Series:
    return pl.select(PolarsPlan({}).calendar(pl.int_range(_DAYS_IN_400_YEARS, dtype=pl.Int32), part)).to_series()


class MemoryPlan(PolarsPlan):
    """It runs on columns whose NaN the frame has made null, and leaves it to the frame to make results finite.

    One sum tells whether a column holds anything that is not finite, at a fifth of the cost of testing each row.
    """

    def __init__(self, types: Mapping[str, ColumnType], *, few_rows: bool) -> None:
        super().__init__(types)
        self.few_rows = few_rows
        self.wholes: list[tuple[Whole, Program, list[str]]] = []  # to run first, for the columns of those names
        self._finite: dict[int, tuple[pl.Expr, str]] = {}
        self._unfinished: set[str] = set()  # slots that hold their values before they are made finite

    def finite(self, x: pl.Expr) -> pl.Expr:
        """Most results are never read again, so the test of each row is left for `stage` to build."""
        slot = self._place(x)
        column = self.column(slot)
        self._finite[id(column)] = column, slot  # holding the column keeps its id from being reused
        self._unfinished.add(slot)
        return column

    def stage(self, slots: Mapping[str, pl.Expr]) -> list[list[pl.Expr]]:
        columns = [self.column(slot) for slot in slots if slot in self._unfinished]
        tests = [self.when(x.is_finite(), x) for x in columns]
        return [*super().stage(slots), tests] if tests else super().stage(slots)

    def put(self, name: str, expr: pl.Expr, type: ColumnType) -> None:
        if id(expr) in self._finite:
            self.made[name], self.types[name] = self._finite[id(expr)][1], type
        else:
            super().put(name, expr, type)

    def is_unchecked(self, name: str) -> bool:
        """Whether the frame must make this new column finite."""
        return self.made.get(name) in self._unfinished

    def whole(self, function: Whole, inputs: Mapping[str, pl.Expr], dtypes: Sequence[pl.DataType]) -> list[pl.Expr]:
        names = [f"__tf_whole{len(self.wholes)}_{at}" for at in range(len(dtypes))]
        self.wholes.append((function, self.program(expr.alias(name) for name, expr in inputs.items()), names))
        return [pl.col(name) for name in names]

    def is_one_whole(self, made: Sequence[str]) -> bool:
        """Whether these columns are the results of the plan's only `whole`, as they are."""
        if len(self.wholes) != 1 or len(made) != len(names := self.wholes[0][2]) or any(map(self.is_unchecked, made)):
            return False
        exprs = (self._expr_in(self.made[name]) for name in made)
        return all(expr.meta.eq(pl.col(name)) for expr, name in zip(exprs, names, strict=True))

    def _result(self, name: str) -> pl.Expr:
        return self._expr_in(self.made[name]) if self.is_unchecked(name) else super()._result(name)

    def canonical(self, stored: pl.Expr, type: ColumnType) -> pl.Expr:
        if type.kind == "float":
            return stored if type.bits in (32, 64) else self.let(stored.cast(pl.Float64))
        return super().canonical(stored, type)

    def _gather(self, index: pl.Expr, table: pl.Series) -> pl.Expr:
        return pl.lit(table).gather(index)

    def bin(self, x: pl.Expr, edges: Sequence[float]) -> pl.Expr:
        if not self.few_rows:  # a search does not stream
            return super().bin(x, edges)
        index = pl.lit(pl.Series(edges, dtype=pl.Float64)).search_sorted(x, side="right")
        return self.when(x.is_not_null(), self.cast(index, integers_to(len(edges))))

    def calendar(self, day: pl.Expr, part: str) -> pl.Expr:
        if part == "year":
            return super().calendar(day, part)
        return self._gather(day % _DAYS_IN_400_YEARS, _calendar_table(part))
