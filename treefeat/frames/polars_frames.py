"""polars DataFrames and LazyFrames, and the part that all frames in memory share."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treefeat.frames.frame import EagerFrame, Frame, Query, Table
from treefeat.frames.memory_plan import MemoryPlan
from treefeat.frames.pandas_columns import any_series, to_numpy
from treefeat.frames.plan import Plan
from treefeat.frames.polars_plan import Columns, PolarsPlan, Program, as_series, failed_checks, literal_column
from treefeat.frames.polars_types import column_type, polars_dtype
from treefeat.frames.types import ColumnType

_STREAMING_ROWS = 50_000  # from here on, splitting the rows among cores repays its start-up
_FOCUS_ROWS = 1_000_000
_FOCUS_CELLS = 32_000_000
_UNOPTIMIZED = pl.QueryOptFlags.none()


def _aggregate(frame: pl.LazyFrame, plan: Plan, queries: Sequence[Query], *, few_rows: bool) -> list[Table]:
    assert isinstance(plan, PolarsPlan)
    lazy = []
    for query in queries:
        rows = plan.program([*query.by.values(), *query.stats.values()]).prepare(frame)
        stats = [stat.alias(name) for name, stat in query.stats.items()]
        lazy.append(
            rows.group_by([key.alias(name) for name, key in query.by.items()]).agg(stats)
            if query.by
            else rows.select(stats)
        )
    with failed_checks():
        results = [_collect(each, few_rows) for each in lazy] if few_rows else pl.collect_all(lazy, engine="streaming")
    return [result.to_dict(as_series=False) for result in results]


def _collect(query: pl.LazyFrame, at_once: bool) -> pl.DataFrame:
    return (
        query.collect(engine="in-memory", optimizations=_UNOPTIMIZED) if at_once else query.collect(engine="streaming")
    )


def _sample(frame: pl.LazyFrame, rows: int, seed: int, present: str | None) -> PolarsFrame:
    if present is not None:
        plan = PolarsPlan({present: column_type(frame.collect_schema()[present])})
        known = plan.values(present).is_not_null()
        frame = plan.program([known]).prepare(frame).filter(known).select(map(literal_column, frame.collect_schema()))
    with failed_checks():
        height = frame.select(pl.len()).collect(engine="streaming").item()
        if height > rows:
            drawn = pl.col("__tf_row").hash(seed) < int(rows / height * 2**64)
            frame = frame.with_row_index("__tf_row").filter(drawn).drop("__tf_row")
        return PolarsFrame(frame.collect(engine="streaming").rechunk())


class MemoryFrame(EagerFrame):
    """A frame whose plans run on a polars frame of just the columns that they read."""

    def __init__(self, native: Any, names: Sequence[str], height: int) -> None:
        super().__init__(native, names)
        self.height = height
        self.few_rows = height < _STREAMING_ROWS
        self.engine = "few rows" if self.few_rows else "many rows"

    @abstractmethod
    def narrow(self, names: Iterable[str]) -> pl.DataFrame:
        """A polars frame with at least these columns, and null for each NaN in them."""

    def plan(self, types: Mapping[str, ColumnType]) -> Plan:
        return MemoryPlan(types, few_rows=self.few_rows)

    def _run(self, plan: Plan, program: Program, at_once: bool) -> pl.DataFrame:
        assert isinstance(plan, MemoryPlan)

        def run(program: Program, at_once: bool) -> pl.DataFrame:
            with failed_checks():
                return _collect(program.prepare(rows.lazy()).select(program.results), at_once)

        rows = self.narrow(plan.sources)
        for function, inputs, names in plan.wholes:
            rows = rows.hstack(list(map(pl.Series.alias, as_series(function(run(inputs, True))), names)))
        return run(program, at_once)

    def computed(self, plan: Plan, exprs: Mapping[str, pl.Expr]) -> pl.DataFrame:
        """Computed at once, each result is one piece of memory, which NumPy can view."""
        assert isinstance(plan, MemoryPlan)
        return self._run(plan, plan.program(expr.alias(name) for name, expr in exprs.items()), at_once=True)

    def whole_columns(self, plan: Plan, made: Sequence[str]) -> Columns | None:
        """The new columns, if they need no query after the function that computes them."""
        assert isinstance(plan, MemoryPlan)
        if not plan.is_one_whole(made):
            return None
        function, inputs, _ = plan.wholes[0]
        with failed_checks():
            return function(_collect(inputs.prepare(self.narrow(plan.sources).lazy()).select(inputs.results), True))

    def new_columns(self, plan: Plan, names: Sequence[str]) -> pl.DataFrame:
        assert isinstance(plan, MemoryPlan)
        made = [name for name in names if name in plan.made]
        if not made:
            return pl.DataFrame()
        if (columns := self.whole_columns(plan, made)) is not None:
            return pl.DataFrame(dict(zip(made, as_series(columns), strict=True)))
        new = self._run(plan, plan.program_for(made), self.few_rows)
        odd = [
            pl.nth(at) for at, name in enumerate(made) if name in plan.unchecked and not _is_finite(new.to_series(at))
        ]
        return new.with_columns(pl.when(x.is_finite()).then(x) for x in odd) if odd else new

    def arrays(self, plan: Plan, exprs: Sequence[pl.Expr]) -> list[NDArray[Any]]:
        named = {str(position): expr for position, expr in enumerate(exprs)}
        return [to_numpy(series) for series in self.computed(plan, named)] if exprs else []

    def aggregate(self, plan: Plan, queries: Sequence[Query]) -> list[Table]:
        return _aggregate(self.narrow(plan.sources).lazy(), plan, queries, few_rows=self.few_rows)

    def sample(self, names: Sequence[str], rows: int, seed: int, present: str | None = None) -> EagerFrame:
        if self.height <= rows:
            return self
        return _sample(pl.DataFrame({name: self.series(name) for name in names}).lazy(), rows, seed, present)


def _shared(a: pl.Series, b: pl.Series) -> bool:
    """Whether long columns of numbers are the same memory, which polars copies before it writes to it."""
    if len(a) < _STREAMING_ROWS or not (a.dtype.is_float() or a.dtype.is_signed_integer()) or a.dtype == pl.Int128:
        return False
    alike = a.null_count() == b.null_count() and a.chunk_lengths() == b.chunk_lengths()
    return alike and all(np.shares_memory(a.slice(at, 1).to_numpy(), b.slice(at, 1).to_numpy()) for at in (0, -1))


def _is_finite(series: pl.Series) -> bool:
    return math.isfinite(series.sum())


class PolarsFrame(MemoryFrame):
    library = "polars"
    native: pl.DataFrame

    def __init__(self, native: pl.DataFrame, types: Mapping[str, ColumnType] | None = None) -> None:
        """`types` says more than the dtypes can, of columns that came from another library."""
        super().__init__(native, native.columns, native.height)
        self._types = dict(types or {})
        self._clean, self._cleaned = native, set[str]()

    def series(self, name: str) -> pl.Series:
        return self.native.get_column(name)

    @cached_property
    def _dtypes(self) -> list[pl.DataType]:
        return self.native.dtypes

    def type(self, name: str) -> ColumnType:
        if name not in self._types:
            self._types[name] = column_type(self._dtypes[self.positions[name]])
        return self._types[name]

    def narrow(self, names: Iterable[str]) -> pl.DataFrame:
        floats = [name for name in names if name not in self._cleaned and self.type(name).kind == "float"]
        if odd := [literal_column(name).fill_nan(None) for name in floats if math.isnan(self.series(name).sum())]:
            self._clean = self._clean.with_columns(odd)
        self._cleaned.update(floats)
        return self._clean

    def attach(self, plan: Plan, names: Sequence[str]) -> PolarsFrame:
        new = self.new_columns(plan, names)
        if len(names) == self.native.width + new.width and names == self.names + new.columns:
            return PolarsFrame(self.native.hstack(new))
        columns = [new.get_column(name) if name in plan.made else self.series(name) for name in names]
        # From a list, which is quicker, polars would rename a column whose name is empty.
        return PolarsFrame(pl.DataFrame(dict(zip(names, columns, strict=True)) if "" in names else columns))

    def rows(self, positions: NDArray[Any]) -> Self:
        return type(self)(self.native[positions])

    def with_column(self, name: str, values: Any) -> Self:
        return type(self)(self.native.with_columns(any_series(values).alias(name)))

    def snapshot(self) -> Self:
        return type(self)(self.native.clone())

    def same(self, other: Frame) -> bool:
        if not isinstance(other, PolarsFrame) or (self.names, self.height) != (other.names, other.height):
            return False
        pairs = zip(self.native, other.native, strict=True)
        return all(a.dtype == b.dtype and (a.dtype == pl.Object or _shared(a, b) or a.equals(b)) for a, b in pairs)


class LazyFrame(Frame):
    library = "lazy polars"
    native: pl.LazyFrame
    engine = "lazy polars"

    def __init__(self, native: pl.LazyFrame, schema: Mapping[str, pl.DataType] | None = None) -> None:
        """A known `schema` saves resolving the whole query again after each step."""
        self.schema = native.collect_schema() if schema is None else schema
        super().__init__(native, list(self.schema))

    def twin(self) -> LazyFrame:
        return LazyFrame(self.native.clone(), self.schema)

    def type(self, name: str) -> ColumnType:
        return column_type(self.schema[name])

    def plan(self, types: Mapping[str, ColumnType]) -> Plan:
        return PolarsPlan(types)

    def attach(self, plan: Plan, names: Sequence[str]) -> LazyFrame:
        assert isinstance(plan, PolarsPlan)
        program = plan.program_for(names)
        schema = {name: polars_dtype(plan.types[name]) if name in plan.made else self.schema[name] for name in names}
        return LazyFrame(program.prepare(self.native).select(program.results), schema)

    def aggregate(self, plan: Plan, queries: Sequence[Query]) -> list[Table]:
        return _aggregate(self.native, plan, queries, few_rows=False)

    def _narrow(self, names: Sequence[str]) -> pl.LazyFrame:
        return self.native.select(map(literal_column, names))

    def focus(self, names: Sequence[str]) -> Frame:
        """Read the columns once if they are small enough to hold; else each statistic streams over them."""
        rows = min(_FOCUS_ROWS, _FOCUS_CELLS // max(len(names), 1))
        with failed_checks():
            head = self._narrow(names).head(rows + 1).collect(engine="streaming")
        return PolarsFrame(head) if head.height <= rows else self

    def sample(self, names: Sequence[str], rows: int, seed: int, present: str | None = None) -> EagerFrame:
        return _sample(self._narrow(names), rows, seed, present)

    def collect(self) -> PolarsFrame:
        with failed_checks():
            return PolarsFrame(self.native.collect())
