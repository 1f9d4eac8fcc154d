"""What DuckDB relations and Spark DataFrames share: each is a query, to which plans add projections."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl

from treefeat.errors import TreefeatError, quote, warn
from treefeat.frames.frame import EagerFrame, Frame, Query, Table
from treefeat.frames.plan import Plan
from treefeat.frames.polars_frames import PolarsFrame
from treefeat.frames.polars_types import column_type, polars_dtype
from treefeat.frames.sql.dialects import Dialect
from treefeat.frames.sql.dialects.base import SLOT, aliased
from treefeat.frames.sql.plan import SqlPlan, failed_checks
from treefeat.frames.types import TEXTS, USABLE, ColumnType

REPORT_ROWS = 200_000


def check_case(names: Iterable[str], dialect: Dialect) -> None:
    seen: dict[str, str] = {}
    for name in names if dialect.ignores_case else ():
        if seen.setdefault(name.lower(), name) != name:
            raise TreefeatError(
                f"the columns {quote(seen[name.lower()])} and {quote(name)} differ only by case, which "
                f"{dialect.name} ignores. Rename one of them, or the level that it is named after."
            )


def shuffled(frame: pl.DataFrame, seed: int) -> pl.DataFrame:
    """The rows in an order that depends on nothing but their values and the seed."""
    keys = [pl.nth(at) for at, dtype in enumerate(frame.dtypes) if column_type(dtype).kind in USABLE]
    return (frame.sort(keys) if keys else frame)[np.random.default_rng(seed).permutation(frame.height)]


class SqlFrame(Frame):
    dialect: ClassVar[Dialect]

    def __init__(self, native: Any, types: Sequence[tuple[str, ColumnType]]) -> None:
        super().__init__(native, [name for name, _ in types])
        check_case(self.names, self.dialect)
        self.types = dict(types)

    @classmethod
    @abstractmethod
    def wrap(cls, native: Any) -> SqlFrame: ...

    def _start(self) -> Any:
        """The query, with each column under its `dialect.identifier`."""
        return self.native

    @abstractmethod
    def _project(self, query: Any, columns: Sequence[str]) -> Any: ...

    @abstractmethod
    def _named(self, query: Any, columns: Mapping[str, str]) -> Any:
        """The SQL of each column, under any name."""

    @abstractmethod
    def _group(self, query: Any, keys: Sequence[str], stats: Sequence[str]) -> Any:
        """The columns `keys`, and then the statistics of their groups."""

    @abstractmethod
    def _tuples(self, query: Any) -> list[Any]: ...

    @abstractmethod
    def _arrow(self, query: Any) -> Any: ...

    @abstractmethod
    def _query_text(self) -> str:
        """The query as the engine prints it."""

    def has_steps(self) -> bool:
        """Whether a step made columns anywhere in the query."""
        return SLOT.search(self._query_text()) is not None

    @abstractmethod
    def row_nodes(self) -> Counter[str]:
        """The parts of the query that drop or add rows, and under "window" those that read other rows."""

    def type(self, name: str) -> ColumnType:
        return self.types[name]

    def plan(self, types: Mapping[str, ColumnType]) -> SqlPlan:
        return SqlPlan(types, self.dialect)

    def _run(self, plan: Plan, wanted: Iterable[Any]) -> Any:
        """The query, with the slots that these expressions read."""
        assert isinstance(plan, SqlPlan)
        query = self._start() if plan.joins is None else plan.joins.onto(self._start())
        for layer in plan.layers(list(wanted)):
            query = self._project(query, [*aliased(layer), "*"])  # slots first, since Spark prints only 25 columns
        return query

    def attach(self, plan: Plan, names: Sequence[str]) -> SqlFrame:
        check_case(names, self.dialect)
        if not names:
            raise TreefeatError(f"no column would be left, which {self.dialect.name} cannot hold. Keep one.")
        query = self._run(plan, [plan.stored(name) for name in names if name in plan.made])
        columns = {name: plan.made.get(name) or self.dialect.identifier(name) for name in names}
        return self.wrap(self._named(query, columns))

    def aggregate(self, plan: Plan, queries: Sequence[Query]) -> list[Table]:
        return [self._answer(plan, query.by, query.stats) for query in queries]

    def _answer(self, plan: Plan, by: Mapping[str, Any], stats: Mapping[str, Any]) -> Table:
        query = self._run(plan, [*by.values(), *stats.values()])
        keys = {f"__tf_key{at}": key.text for at, key in enumerate(by.values())}
        if keys:
            query = self._project(query, ["*", *aliased(keys)])
        named = [f"{stat.text} AS __tf_stat{at}" for at, stat in enumerate(stats.values())]
        with failed_checks():
            rows = self._tuples(self._group(query, list(keys), named or ["count(*)"]))
        return {name: [row[at] for row in rows] for at, name in enumerate([*by, *stats])}

    def sample(self, names: Sequence[str], rows: int, seed: int, present: str | None = None) -> EagerFrame:
        return self._sample(names, rows, seed, present)[0]

    def collect(self) -> EagerFrame:
        frame, height = self._sample(self.names, REPORT_ROWS, 0, None)
        if height > REPORT_ROWS:
            warn(f"this report rests on a seeded sample of {frame.height:,} of the frame's {height:,} rows.")
        return frame

    def collect_all(self) -> EagerFrame:
        return PolarsFrame(self._fetch(self._portable(self.names, None), self.names))

    def _sample(self, names: Sequence[str], rows: int, seed: int, present: str | None) -> tuple[PolarsFrame, int]:
        """The sample, and the number of rows that it was drawn from."""
        query = self._portable(names, present)
        with failed_checks():
            ((height,),) = self._tuples(self._group(query, [], ["count(*)"]))
        frame = self._fetch(query, names) if height <= rows else self._draw(query, names, rows / height, seed)
        return PolarsFrame(shuffled(frame, seed)), height

    def _draw(self, query: Any, names: Sequence[str], share: float, seed: int) -> pl.DataFrame:
        """Draw by a hash of the values, which no partitioning changes.

        Equal rows hash alike, so they are counted first, and the hash only rounds their share up or down.
        """
        plan = self.plan({f"__tf_{at}": self.types[name] for at, name in enumerate(names)})
        hashed = [plan.sql(key, type) for key, type in plan.types.items() if type.kind in USABLE]
        uniform = plan.hash(hashed, seed) / 2**32
        copies = f"CAST(floor(count(*) * {plan.operand(share).text} + {uniform.text}) AS BIGINT)"
        drawn = self._group(query, list(plan.types), [f"{copies} AS __tf_copies"]).filter("__tf_copies > 0")
        frame = self._fetch(drawn, names)
        return frame[np.repeat(np.arange(frame.height), frame["__tf_copies"].to_numpy())].drop("__tf_copies")

    def _portable(self, names: Sequence[str], present: str | None) -> Any:
        """These columns by position, in types that Arrow and polars share."""
        plan = self.plan(self.types)
        as_values = [name for name in names if self.types[name].kind in (*TEXTS, "duration")]
        values: dict[str, Any] = {name: plan.values(name) for name in as_values}
        known: Any = plan.values(present).is_not_null() if present is not None else plan.operand(True)
        query = self._run(plan, [known, *values.values()]).filter(known.text)
        texts = {name: values[name].text if name in values else self.dialect.identifier(name) for name in names}
        return self._project(query, [f"{text} AS __tf_{at}" for at, text in enumerate(texts.values())])

    def _fetch(self, query: Any, names: Sequence[str]) -> pl.DataFrame:
        with failed_checks():
            frame = pl.DataFrame(self._arrow(query))
        columns = [_restored(frame.to_series(at), self.types[name]).alias(name) for at, name in enumerate(names)]
        return pl.DataFrame([*columns, *frame.get_columns()[len(names) :]])


def _restored(series: pl.Series, type: ColumnType) -> pl.Series:
    if type.zone:
        return series.dt.convert_time_zone(type.zone)
    return series.cast(polars_dtype(type)) if type.kind in ("category", "duration", "integer", "empty") else series
