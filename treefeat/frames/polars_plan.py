"""Plans as polars expressions. pandas frames and single rows run on these too."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treefeat.frames.plan import Plan, failures_like
from treefeat.frames.polars_types import polars_dtype
from treefeat.frames.types import CODE, TIMES, ColumnType
from treefeat.frames.values import DAY

Columns = Sequence[pl.Series] | NDArray[np.float64]  # an array has a row for each, with NaN for null
Whole = Callable[[pl.DataFrame], Columns]

_CALENDAR = {"day": "day", "month": "month", "day_of_year": "ordinal_day", "week": "week", "year": "year"}
_NO_LEVELS = pl.Enum([])

failed_checks = partial(
    failures_like, re.compile(r"column '__tf\d+ (.*?) __' for \d+ out of \d+ values: \[(\".*?\")(?:, |\])", re.S)
)


def _is_pattern(name: str) -> bool:
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def literal_column(name: str) -> pl.Expr:
    """polars reads "*" and "^...$" as patterns, so those need a pattern that matches them alone."""
    return pl.col(f"^{pl.escape_regex(name)}$" if _is_pattern(name) else name)


@lru_cache(maxsize=1024, typed=True)
def _integer(value: int | None, bits: int) -> pl.Expr:
    return pl.lit(value, polars_dtype(ColumnType("integer", bits)))


@lru_cache(maxsize=64)
def _cast_to(type: ColumnType) -> pl.DataTypeExpr:
    """Given a plain dtype, two thirds of each `cast` go to making this."""
    return polars_dtype(type).to_dtype_expr()


def as_series(columns: Columns) -> list[pl.Series]:
    return [each if isinstance(each, pl.Series) else pl.Series(each, nan_to_null=True) for each in columns]


class Program(NamedTuple):
    """What a plan runs for some of its results."""

    stages: list[list[pl.Expr]]
    results: list[pl.Expr]
    slots: list[str]  # the columns that the stages add

    def prepare(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        for stage in self.stages:
            frame = frame.with_columns(stage)
        return frame


class PolarsPlan(Plan):
    """For a LazyFrame: every expression works row by row, so that the query streams and takes later filters."""

    def __init__(self, types: Mapping[str, ColumnType]) -> None:
        super().__init__(types)
        self._programs: dict[tuple[str, ...], Program] = {}
        self._with_nan: dict[int, int] = {}

    def program(self, results: Iterable[pl.Expr]) -> Program:
        results = list(results)
        live = self.live_stages(results)
        stages = [stage for slots in live for stage in self.stage(slots)]
        return Program(stages, results, [slot for slots in live for slot in slots])

    def stage(self, slots: Mapping[str, pl.Expr]) -> list[list[pl.Expr]]:
        """What to run, in turn, to fill these slots."""
        return [[expr.alias(slot) for slot, expr in slots.items()]]

    def program_for(self, names: Sequence[str]) -> Program:
        """The program whose results are these columns. It is kept, since a recipe asks for it on every call."""
        key = tuple(names)
        if key not in self._programs:
            self._programs[key] = self.program(self._result(name).alias(name) for name in names)
        return self._programs[key]

    def _result(self, name: str) -> pl.Expr:
        if name not in self.made:
            return literal_column(name)
        slot = self.made[name]
        return self.column(slot) if slot in self._read else self._expr_in(slot)  # what nothing reads needs no stage

    @cached_property
    def _read(self) -> set[str]:
        return {root for roots in self._roots.values() for root in roots}

    def column(self, slot: str) -> pl.Expr:
        return pl.col(slot)

    def let(self, expr: pl.Expr) -> pl.Expr:
        return expr if expr.meta.is_column() else super().let(expr)

    def source(self, name: str) -> pl.Expr:
        return self.let(literal_column(name)) if _is_pattern(name) else pl.col(name)

    def source_names(self, exprs: Iterable[pl.Expr]) -> list[str | None]:
        """For each expression that is just one of the frame's columns, at most without its NaN, that column's name."""
        names = {id(expr): name for name, expr in self.sources.items()}
        return [names.get(self._with_nan.get(id(expr), id(expr))) for expr in exprs]

    def roots(self, expr: pl.Expr) -> Iterable[str]:
        return expr.meta.root_names()

    def canonical(self, stored: pl.Expr, type: ColumnType) -> pl.Expr:
        if type.kind == "float":
            if type.bits not in (32, 64):
                return self.let(stored.cast(pl.Float64).fill_nan(None))
            values = self.let(stored.fill_nan(None))
            self._with_nan[id(values)] = id(stored)  # `Plan.values` holds on to the result, so its id is not reused
            return values
        if type.kind not in TIMES:
            return stored
        ticks = stored.to_physical()
        if type.kind == "date":
            return ticks.cast(pl.Int64) * DAY
        if type.kind == "time" or type.unit == "ns":
            return self.let(ticks // 1000)
        return ticks * 1000 if type.unit == "ms" else ticks

    def lit(self, value: Any, type: ColumnType) -> pl.Expr:
        if type.kind in TIMES:
            return self.cast(pl.lit(value, pl.Int64), type)
        if isinstance(value, float):  # given a dtype, polars makes a Series for each
            return pl.lit(value).cast(_cast_to(type))
        return (
            _integer(value, type.bits) if type.kind == "integer" and type.signed else pl.lit(value, polars_dtype(type))
        )

    def cast(self, x: pl.Expr, type: ColumnType) -> pl.Expr:
        if type.kind == "date":
            x = x // DAY
        elif type.kind in TIMES and (type.kind == "time" or type.unit != "us"):
            x = x // 1000 if type.unit == "ms" else x * 1000
        return x.cast(_cast_to(type), strict=False)

    def when(self, condition: pl.Expr, then: pl.Expr, otherwise: pl.Expr | None = None) -> pl.Expr:
        return pl.when(condition).then(then).otherwise(otherwise)

    def lookup(self, x: pl.Expr, type: ColumnType, levels: Sequence[Any]) -> pl.Expr:
        if type.levels:
            positions = {level: position for position, level in enumerate(levels)}
            return self.take(x.to_physical(), [positions.get(level) for level in type.levels], CODE)
        if type.kind in ("text", "category"):
            text = x if type.kind == "text" else x.cast(pl.String)
            return text.cast(pl.Enum(levels), strict=False).to_physical().cast(_cast_to(CODE))
        if type.kind == "float":
            keys = pl.Series(levels, dtype=pl.Float64)
        else:
            low, high = min(levels) - 1, max(levels) + 1
            wide = pl.Int64 if low >= -(2**63) and high < 2**63 else pl.Int128
            x, keys = x.cast(wide, strict=False), pl.Series(levels, dtype=wide)
            if wide == pl.Int64 and high - low < 1024 + 16 * len(levels):  # close together: a table beats hashing
                table = pl.repeat(None, high - low + 1, dtype=pl.Int32, eager=True)
                table.scatter((keys - low).cast(pl.UInt32), pl.int_range(len(keys), dtype=pl.Int32, eager=True))
                return self._gather(x.clip(low, high) - low, table)
        codes = pl.int_range(len(keys), dtype=pl.Int32, eager=True)
        return x.replace_strict(keys, codes, default=None, return_dtype=pl.Int32)

    def take(self, index: pl.Expr, values: Sequence[Any], type: ColumnType) -> pl.Expr:
        if not len(values):
            return self.when(index.is_null(), self.lit(None, type))
        return self._gather(index, pl.Series(values, dtype=polars_dtype(type), strict=False))

    def _gather(self, index: pl.Expr, table: pl.Series) -> pl.Expr:
        return pl.lit(table.to_list(), pl.List(table.dtype)).list.get(index, null_on_oob=True)

    def category(self, index: pl.Expr, type: ColumnType) -> pl.Expr:
        return self.take(index, type.levels or (), type)

    def to_wall(self, instant: pl.Expr, zone: str) -> pl.Expr:
        return instant.cast(pl.Datetime("us", zone)).dt.replace_time_zone(None).to_physical()

    def to_instant(self, wall: pl.Expr, zone: str) -> pl.Expr:
        naive = wall.cast(pl.Datetime("us"))
        return naive.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").to_physical()

    def calendar(self, day: pl.Expr, part: str) -> pl.Expr:
        return getattr(day.cast(pl.Date).dt, _CALENDAR[part])()

    def parse_time(self, text: pl.Expr, format: str) -> pl.Expr:
        return text.str.to_datetime(format, time_unit="us", strict=False).to_physical()

    def checked(self, x: pl.Expr, bad: pl.Expr, shown: pl.Expr, message: str) -> pl.Expr:
        # No text is a level of an empty Enum. polars' complaint names the column, which carries the message.
        self.has_checks = True
        offender = self.column(self._place(pl.when(bad).then(shown), f" {message} __"))
        return pl.when(offender.cast(_NO_LEVELS).is_null()).then(x)

    def whole(self, function: Whole, inputs: Mapping[str, pl.Expr], dtypes: Sequence[pl.DataType]) -> list[pl.Expr]:
        """Columns that a function computes from all rows of others. A lazy query gathers just those for it."""
        fields = {str(at): dtype for at, dtype in enumerate(dtypes)}

        def run(columns: Sequence[pl.Series]) -> pl.Series:
            found = as_series(function(pl.DataFrame(dict(zip(inputs, columns, strict=True)))))
            return pl.DataFrame(dict(zip(fields, found, strict=True))).to_struct()

        results = self.let(pl.map_batches(list(inputs.values()), run, pl.Struct(fields)))
        return [results.struct.field(name) for name in fields]

    def count(self) -> pl.Expr:
        return pl.len()

    def random_fold(self, folds: int, seed: int) -> pl.Expr:
        return (pl.int_range(pl.len()).hash(seed) % folds).cast(pl.Int32)

    def sum_over(self, x: pl.Expr, key: pl.Expr) -> pl.Expr:
        return x.sum().over(key)
