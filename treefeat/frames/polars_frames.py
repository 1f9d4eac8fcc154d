"""polars DataFrames and LazyFrames, and the part that all frames in memory share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self

import polars as pl
from numpy.typing import NDArray

from treefeat.frames.frame import EagerFrame, Frame, Query, Table
from treefeat.frames.pandas_columns import any_series
from treefeat.frames.plan import Plan
from treefeat.frames.polars_plan import PolarsPlan, failed_checks, literal_column
from treefeat.frames.polars_types import column_type
from treefeat.frames.types import ColumnType

_STREAMING_ROWS = 50_000  # from here on, splitting the rows among cores repays its start-up
_FOCUS_ROWS = 1_000_000
_FOCUS_CELLS = 32_000_000
_UNOPTIMIZED = pl.QueryOptFlags.none()


def _aggregate(
    frame: pl.LazyFrame, plan: Plan, queries: Sequence[Query], engine: Literal["streaming", "in-memory"]
) -> list[Table]:
    assert isinstance(plan, PolarsPlan)
    frame = plan.run(frame)
    lazy = [
        frame.group_by(maintain_order=False, **q.by).agg(**q.stats) if q.by else frame.select(**q.stats)
        for q in queries
    ]
    with failed_checks():
        return [result.to_dict(as_series=False) for result in pl.collect_all(lazy, engine=engine)]


def _sample(frame: pl.LazyFrame, rows: int, seed: int, present: str | None) -> PolarsFrame:
    if present is not None:
        plan = PolarsPlan({present: column_type(frame.collect_schema()[present])}, lazy=True)
        known = plan.values(present).is_not_null()
        frame = plan.run(frame).filter(known).drop(slot for stage in plan.stages for slot in stage)
    with failed_checks():
        height = frame.select(pl.len()).collect(engine="streaming").item()
        if height > rows:
            drawn = pl.col("__tf_row").hash(seed) < int(rows / height * 2**64)
            frame = frame.with_row_index("__tf_row").filter(drawn).drop("__tf_row")
        return PolarsFrame(frame.collect(engine="streaming").rechunk())


class MemoryFrame(EagerFrame):
    """A frame whose plans run on a polars frame of just the columns that they read."""

    engine = "polars"

    @abstractmethod
    def narrow(self, names: Iterable[str]) -> pl.DataFrame:
        """A polars frame with at least these columns."""

    def plan(self, types: Mapping[str, ColumnType]) -> Plan:
        return PolarsPlan(types, lazy=False)

    def compute(self, plan: Plan, exprs: Sequence[pl.Expr]) -> pl.DataFrame:
        assert isinstance(plan, PolarsPlan)
        query = plan.run(self.narrow(plan.sources).lazy()).select(exprs)
        with failed_checks():
            if self.height >= _STREAMING_ROWS:
                return query.collect(engine="streaming")
            return query.collect(engine="in-memory", optimizations=_UNOPTIMIZED)

    def new_columns(self, plan: Plan, names: Sequence[str]) -> pl.DataFrame:
        assert isinstance(plan, PolarsPlan)
        exprs = [plan.outputs[name] for name in names if name in plan.made]
        return self.compute(plan, exprs) if exprs else pl.DataFrame()

    def arrays(self, plan: Plan, exprs: Sequence[pl.Expr]) -> list[NDArray[Any]]:
        named = [expr.alias(str(position)) for position, expr in enumerate(exprs)]
        return [series.to_numpy() for series in self.compute(plan, named)] if named else []

    def aggregate(self, plan: Plan, queries: Sequence[Query]) -> list[Table]:
        frame = self.narrow(plan.sources).lazy()
        return _aggregate(frame, plan, queries, "streaming" if self.height >= _STREAMING_ROWS else "in-memory")

    def sample(self, names: Sequence[str], rows: int, seed: int, present: str | None = None) -> EagerFrame:
        if self.height <= rows:
            return self
        return _sample(pl.DataFrame({name: self.series(name) for name in names}).lazy(), rows, seed, present)


class PolarsFrame(MemoryFrame):
    library = "polars"
    native: pl.DataFrame

    def __init__(self, native: pl.DataFrame) -> None:
        super().__init__(native, native.columns)
        self.height = native.height

    def series(self, name: str) -> pl.Series:
        return self.native.get_column(name)

    def type(self, name: str) -> ColumnType:
        return column_type(self.series(name).dtype)

    def narrow(self, names: Iterable[str]) -> pl.DataFrame:
        return self.native

    def attach(self, plan: Plan, names: Sequence[str]) -> PolarsFrame:
        new = self.new_columns(plan, names).rechunk()
        if len(names) == self.native.width + new.width and names == self.names + new.columns:
            return PolarsFrame(self.native.hstack(new))
        columns = {name: new.get_column(name) if name in plan.made else self.series(name) for name in names}
        return PolarsFrame(pl.DataFrame(columns))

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
        return all(a.dtype == b.dtype and (a.dtype == pl.Object or a.equals(b)) for a, b in pairs)


class LazyFrame(Frame):
    library = "lazy polars"
    native: pl.LazyFrame
    engine = "lazy polars"

    def __init__(self, native: pl.LazyFrame) -> None:
        self.schema = native.collect_schema()
        super().__init__(native, self.schema.names())

    def type(self, name: str) -> ColumnType:
        return column_type(self.schema[name])

    def plan(self, types: Mapping[str, ColumnType]) -> Plan:
        return PolarsPlan(types, lazy=True)

    def attach(self, plan: Plan, names: Sequence[str]) -> LazyFrame:
        assert isinstance(plan, PolarsPlan)
        columns = [plan.outputs[name] if name in plan.made else literal_column(name) for name in names]
        return LazyFrame(plan.run(self.native).select(columns))

    def aggregate(self, plan: Plan, queries: Sequence[Query]) -> list[Table]:
        return _aggregate(self.native, plan, queries, "streaming")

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
