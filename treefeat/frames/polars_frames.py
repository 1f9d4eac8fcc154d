"""polars DataFrames and LazyFrames, and the part that all frames in memory share."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treefeat.frames.frame import EagerFrame, Frame, Query, Table
from treefeat.frames.memory_plan import MemoryPlan
from treefeat.frames.pandas_columns import any_series, side_by_side, to_numpy
from treefeat.frames.plan import Plan
from treefeat.frames.polars_plan import Columns, PolarsPlan, Program, as_series, failed_checks, literal_column
from treefeat.frames.polars_types import column_type, polars_dtype
from treefeat.frames.types import FLOAT, ColumnType

_STREAMING_ROWS = 50_000  # from here on, splitting the rows among cores repays its start-up
_ONE_CORE_CELLS = 60_000  # new ones. So few are computed before another thread would have woken up.
_ONE_QUERY_CELLS = 500_000
_MANY_COLUMNS = 30  # naming fewer takes less time than dropping a plan's slots
_FOCUS_ROWS = 1_000_000
_FOCUS_CELLS = 32_000_000
_UNOPTIMIZED = pl.QueryOptFlags.none()


def _asking(rows: pl.LazyFrame, query: Query) -> pl.LazyFrame:
    stats = [stat.alias(name) for name, stat in query.stats.items()]
    if not query.by:
        return rows.select(stats)
    return rows.group_by([key.alias(name) for name, key in query.by.items()]).agg(stats)


def _aggregate(frame: pl.LazyFrame, plan: Plan, queries: Sequence[Query]) -> list[Table]:
    assert isinstance(plan, PolarsPlan)
    lazy = [_asking(plan.program(query.exprs).prepare(frame), query) for query in queries]
    with failed_checks():
        return [result.to_dict(as_series=False) for result in pl.collect_all(lazy, engine="streaming")]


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
        self._types: dict[str, ColumnType] = {}

    @abstractmethod
    def narrow(self, names: Iterable[str]) -> pl.DataFrame:
        """A polars frame with at least these columns, and null for each NaN in them."""

    def plan(self, types: Mapping[str, ColumnType]) -> Plan:
        return MemoryPlan(types, few_rows=self.few_rows)

    def _run(self, plan: Plan, program: Program, at_once: bool) -> pl.DataFrame:
        assert isinstance(plan, MemoryPlan)
        rows = self.narrow(plan.sources)
        for function, inputs, names in plan.wholes:
            found = as_series(function(self._select(rows, inputs, True)))
            rows = rows.hstack(list(map(pl.Series.alias, found, names)))
        return self._select(rows, program, at_once)

    def _select(self, rows: pl.DataFrame, program: Program, at_once: bool) -> pl.DataFrame:
        query = rows.lazy()
        if at_once and self.height * len(program.results) < _ONE_CORE_CELLS:
            for stage in program.stages:
                query = query.with_columns_seq(stage)
            query = query.select_seq(program.results)
        else:
            query = program.prepare(query).select(program.results)
        with failed_checks():
            return _collect(query, at_once)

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
        return function(self._select(self.narrow(plan.sources), inputs, True))

    def new_columns(self, plan: Plan, names: Sequence[str]) -> pl.DataFrame:
        assert isinstance(plan, MemoryPlan)
        made = [name for name in names if name in plan.made]
        if not made:
            return pl.DataFrame()
        if (columns := self.whole_columns(plan, made)) is not None:
            return pl.DataFrame(dict(zip(made, as_series(columns), strict=True)))
        new = self._run(plan, plan.program_for(made), self.few_rows)
        unchecked = [at for at, name in enumerate(made) if plan.is_unchecked(name)]
        totals = _of_each([new.to_series(at) for at in unchecked], "sum")
        odd = [pl.nth(at) for at, total in zip(unchecked, totals, strict=True) if not math.isfinite(total)]
        return new.with_columns(pl.when(x.is_finite()).then(x) for x in odd) if odd else new

    def floats(self, name: str) -> NDArray[Any]:
        """A column of 64-bit floats, with NaN for null. The array may be read-only."""
        return to_numpy(self.series(name))

    def arrays(self, plan: Plan, exprs: Sequence[pl.Expr]) -> list[NDArray[Any]]:
        assert isinstance(plan, MemoryPlan)
        ready = [name if name is not None and self.type(name) == FLOAT else None for name in plan.source_names(exprs)]
        rest = {str(at): expr for at, expr in enumerate(exprs) if ready[at] is None}
        computed = map(to_numpy, self.computed(plan, rest).get_columns() if rest else ())
        return [next(computed) if name is None else self.floats(name) for name in ready]

    def aggregate(self, plan: Plan, queries: Sequence[Query]) -> list[Table]:
        assert isinstance(plan, PolarsPlan)  # a lazy frame's, if this is its focus
        rows = self.narrow(plan.sources)
        if not self.few_rows:
            return _aggregate(rows.lazy(), plan, queries)
        with failed_checks():
            prepared = plan.program(expr for query in queries for expr in query.exprs).prepare(rows.lazy())
            if len(queries) == 1:
                return [_collect(_asking(prepared, queries[0]), True).to_dict(as_series=False)]
            # What the queries share is computed once. Each is given only its columns, since it pays for all it has.
            rows, lazy = _collect(prepared, True), []
            for query in queries:
                read = {root: None for expr in query.exprs for root in plan.roots(expr)}
                lazy.append(_asking((side_by_side([rows[name] for name in read]) if read else rows).lazy(), query))
            results = pl.collect_all(lazy, engine="in-memory", optimizations=_UNOPTIMIZED)
        return [result.to_dict(as_series=False) for result in results]

    def value_counts(self, plan: Plan, exprs: Sequence[pl.Expr]) -> Iterator[Table]:
        if not self.few_rows:
            return super().value_counts(plan, exprs)
        if len(columns := self._columns(plan, exprs)) == 1:
            return iter([columns[0].alias("level").value_counts().to_dict(as_series=False)])
        # Sorted here, on every core, the levels cost Python next to nothing to sort again.
        counts = [pl.nth(at).alias("level").value_counts().sort().implode() for at in range(len(columns))]
        found = _collect(_numbered(columns).select(x.alias(str(at)) for at, x in enumerate(counts)), True)
        return (each[0].struct.unnest().to_dict(as_series=False) for each in found)

    def describe(self, plan: Plan, exprs: Sequence[pl.Expr], stats: Sequence[str]) -> list[Sequence[Any]]:
        assert isinstance(plan, PolarsPlan)
        if not self.few_rows and None in plan.source_names(exprs):  # streaming holds none of them whole
            return super().describe(plan, exprs, stats)
        columns = self._columns(plan, exprs)
        return [_of_each(columns, stat) for stat in stats]

    def _columns(self, plan: Plan, exprs: Sequence[pl.Expr]) -> list[pl.Series]:
        """The expressions' values. Those that are just a column need no query."""
        assert isinstance(plan, PolarsPlan)
        rows, sources = self.narrow(plan.sources), plan.source_names(exprs)
        rest = [expr.alias(str(at)) for at, expr in enumerate(exprs) if sources[at] is None]
        computed = iter(self._select(rows, plan.program(rest), True).get_columns() if rest else ())
        return [next(computed) if name is None else rows.get_column(name) for name in sources]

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


def _of_each(columns: Sequence[pl.Series], stat: str) -> Sequence[Any]:
    """A statistic of each column. Only on many cells does a query, which uses every core, repay its start."""
    if stat == "count" or len(columns) < 2 or len(columns) * len(columns[0]) < _ONE_QUERY_CELLS:
        return [getattr(column, stat)() for column in columns]
    return _collect(getattr(_numbered(columns), stat)(), True).row(0)


def _numbered(columns: Sequence[pl.Series]) -> pl.LazyFrame:
    return side_by_side([column.alias(str(at)) for at, column in enumerate(columns)]).lazy()


class PolarsFrame(MemoryFrame):
    library = "polars"
    native: pl.DataFrame

    def __init__(self, native: pl.DataFrame, types: Mapping[str, ColumnType] | None = None) -> None:
        """`types` says more than the dtypes can, of columns that came from another library."""
        super().__init__(native, native.columns, native.height)
        self._types.update(types or ())
        self._clean = native
        self._cleaned: set[str] = set()

    def series(self, name: str) -> pl.Series:
        return self.native.get_column(name)

    def type(self, name: str) -> ColumnType:
        if name not in self._types:
            self._types[name] = column_type(self.series(name).dtype)
        return self._types[name]

    def narrow(self, names: Iterable[str]) -> pl.DataFrame:
        floats = [name for name in names if name not in self._cleaned and self.type(name).kind == "float"]
        sums = zip(floats, _of_each([self.series(name) for name in floats], "sum"), strict=True)
        if odd := [literal_column(name).fill_nan(None) for name, total in sums if math.isnan(total)]:
            self._clean = self._clean.with_columns(odd)
        self._cleaned.update(floats)
        return self._clean

    def attach(self, plan: Plan, names: Sequence[str]) -> PolarsFrame:
        if not plan.made and names != self.names:
            return PolarsFrame(side_by_side([self.series(name) for name in names]))
        new = self.new_columns(plan, names)
        if len(names) == len(self.names) + new.width and names == self.names + new.columns:
            return PolarsFrame(self.native.hstack(new))
        made = dict(zip(new.columns, new.get_columns(), strict=True))
        return PolarsFrame(side_by_side([made[name] if name in made else self.series(name) for name in names]))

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

    def type(self, name: str) -> ColumnType:
        return column_type(self.schema[name])

    def plan(self, types: Mapping[str, ColumnType]) -> Plan:
        return PolarsPlan(types)

    def attach(self, plan: Plan, names: Sequence[str]) -> LazyFrame:
        assert isinstance(plan, PolarsPlan)
        schema = {name: polars_dtype(plan.types[name]) if name in plan.made else self.schema[name] for name in names}
        made = [name for name in names if name in plan.made]
        many_stay = made and len(names) - len(made) >= _MANY_COLUMNS
        if not many_stay or names != self.names + [name for name in made if name not in self]:
            program = plan.program_for(names)
            return LazyFrame(program.prepare(self.native).select(program.results), schema)
        # Naming every column that stays would make a query grow with the square of its steps.
        program = plan.program_for(made)
        query = program.prepare(self.native).with_columns(program.results)
        return LazyFrame(query.drop(program.slots) if program.slots else query, schema)

    def aggregate(self, plan: Plan, queries: Sequence[Query]) -> list[Table]:
        return _aggregate(self.native, plan, queries)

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
