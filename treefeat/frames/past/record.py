"""The rows that a question is about, in memory, arranged so that a key's rows and a moment are quickly found."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Indices
from treefeat.algorithms.windows.timeline import Ticks, Timeline, spread
from treefeat.algorithms.windows.track import Track
from treefeat.errors import TreefeatError, blame
from treefeat.frames.forks import refuse_after_fork
from treefeat.frames.pandas_columns import to_numpy
from treefeat.frames.past.question import Freshness, Rows, Source
from treefeat.frames.plan import Expr
from treefeat.frames.polars_frames import MemoryFrame

TIME = "time"
_LEAST_RUN = 4  # where a key stays the same for this many rows on average, only the first of each run is hashed


def named(rows: Rows) -> dict[str, Expr]:
    """The expressions, under the names that a record's columns have."""
    keys = {f"key{at}": key for at, key in enumerate(rows.keys)}
    values = {f"value{at}": value for at, value in enumerate(rows.values)}
    return keys | ({} if rows.time is None else {TIME: rows.time}) | values


def ticks(rows: pl.DataFrame, name: str = TIME) -> Ticks:
    """Missing times, and all times of rows that have none, are 0."""
    return rows[name].fill_null(0).to_numpy() if name in rows.columns else np.zeros(rows.height, np.int64)


class Column(NamedTuple):
    track: Track
    labels: pl.Series | None  # sorted. The track holds positions among them, where the values are not floats.


class Record:
    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self.key_names = [name for name in rows.columns if name.startswith("key")]
        self.value_names = [name for name in rows.columns if name.startswith("value")]
        heads, lengths = _runs(rows.select(self.key_names))
        self.keys = heads.drop_nulls().unique(maintain_order=True) if self.key_names else heads
        n_keys = self.keys.height if self.key_names else 1
        self.line = Timeline(self._codes(rows, heads, lengths), ticks(rows), n_keys)
        self._columns: dict[int, Column] = {}
        self._ends: dict[int, int | None] = {}
        self.numbers: dict[tuple[Any, ...], int] = {}  # of the keys, once `for_single_rows` has listed them
        self._ready = False

    def codes(self, rows: pl.DataFrame) -> Indices:
        """The number of each row's key: -1 if its key or time is missing, and one past the last for a new key."""
        return self._codes(rows, *_runs(rows.select(self.key_names)))

    def _codes(self, rows: pl.DataFrame, heads: pl.DataFrame, lengths: Indices | None) -> Indices:
        if self.key_names:
            found = heads.join(self.keys.with_row_index("code"), self.key_names, "left", maintain_order="left")
            whole = pl.all_horizontal(pl.col(self.key_names).is_not_null())
            code = pl.when(whole).then(pl.col("code").cast(pl.Int32).fill_null(self.keys.height)).otherwise(-1)
            codes = found.select(code).to_series().to_numpy()
            codes = codes if lengths is None else np.repeat(codes, lengths)
        else:
            codes = np.zeros(rows.height, np.int32)
        if TIME in rows.columns and rows[TIME].has_nulls():
            return np.where(rows[TIME].is_null().to_numpy(), -1, codes)
        return codes

    def bounds(self, codes: Indices) -> tuple[Indices, Indices]:
        """Where each key's rows begin and end. A new key has none."""
        codes = codes.astype(np.intp)
        return self.line.starts[codes], self.line.starts.take(codes + 1, mode="clip")

    def column(self, value: int) -> Column:
        if value not in self._columns:
            series, labels = self.rows[f"value{value}"], None
            if not series.dtype.is_float():
                series, labels = series.rank("dense").cast(pl.Float64) - 1, series.drop_nulls().unique().sort()
            self._columns[value] = Column(Track(self.line, to_numpy(series)), labels)
        return self._columns[value]

    def end(self, value: int) -> int | None:
        """The last time at which the value is known, under any key."""
        if value not in self._ends:
            self._ends[value] = known_times(self.rows, value).max() if TIME in self.rows.columns else None  # type: ignore[assignment]
        return self._ends[value]

    def extended(self, rows: pl.DataFrame, horizon: int) -> Record:
        """A record for these rows to ask, with what they add to this one.

        None of them sees beyond the `horizon`, so most batches that are served need no new record.
        """
        if all(rows[name].null_count() == rows.height for name in self.value_names):
            return self
        rows = rows.select(self.rows.columns)
        codes, times = self.codes(rows), ticks(rows)
        start, end = self.bounds(codes)
        last = self.line.times.take(end - 1, mode="clip") if len(self.line.times) else 0
        seen = (codes >= 0) & (times <= horizon)
        later = (start == end) | (times > last)
        added = pl.concat([rows.filter(seen & later), self._filling(rows, seen & ~later)])
        if not added.height:
            return self
        positions, _ = spread(*self.bounds(np.unique(codes[codes >= 0])))
        ours = self.rows[positions if self.line.order is None else self.line.order[positions]]
        return Record(pl.concat([ours, added]))

    def _filling(self, rows: pl.DataFrame, chosen: NDArray[np.bool_]) -> pl.DataFrame:
        """Of the chosen rows, the values for moments that are here without one, such as labels that came late."""
        if not chosen.any() or not any(self.rows[name].has_nulls() for name in self.value_names):
            return rows.clear()
        moment = [*self.key_names, TIME]
        counts = self.rows.group_by(moment).agg(pl.col(self.value_names).count().name.prefix("stored_"))
        values = [pl.when(pl.col(f"stored_{name}") == 0).then(name) for name in self.value_names]
        filling = rows.filter(chosen).join(counts, moment).select(*moment, *values)
        return filling.filter(pl.any_horizontal(pl.col(self.value_names).is_not_null()))

    def repeated_key(self) -> tuple[Any, ...] | None:
        repeated = np.flatnonzero(np.diff(self.line.starts) > 1)
        return self.keys.row(int(repeated[0])) if len(repeated) else None

    def for_single_rows(self) -> Self:
        """Do now all that a row would need polars for."""
        if not self._ready:
            refuse_after_fork()
            for value in range(len(self.value_names)):
                self.column(value)
                self.end(value)
            self.line.moments  # noqa: B018
            self.numbers = {key: at for at, key in enumerate(self.keys.iter_rows())} if self.key_names else {(): 0}
            self._ready = True
        return self


def rows_of(source: Source) -> pl.DataFrame:
    refuse_after_fork()
    frame = source.table.frame
    assert isinstance(frame, MemoryFrame)
    plan = frame.plan({name: frame.type(name) for name in frame.names})
    return frame.computed(plan, named(source.read(plan)))


def record_of(source: Source) -> Record:
    if source.keyed not in source.table.arranged:
        source.table.arranged[source.keyed] = Record(rows_of(source))
    return source.table.arranged[source.keyed]


def known_times(rows: pl.DataFrame, value: int) -> pl.Series:
    return rows[TIME].filter(rows[f"value{value}"].is_not_null()).drop_nulls()


def refuse_stale(verb: str, freshness: Freshness, time: int, until: int, end: int | None) -> None:
    if end is None or until - end > freshness.reach:
        with blame(verb):
            raise TreefeatError(freshness.explain(None if end is None else (time, end)))


def _runs(keys: pl.DataFrame) -> tuple[pl.DataFrame, Indices | None]:
    """The first row of each run of equal keys, and the runs' lengths; or all rows and None, if runs are short."""
    if keys.height < 2:
        return keys, None
    changes = np.logical_or.reduce([key[1:].ne_missing(key[:-1]).to_numpy() for key in keys])
    if _LEAST_RUN * np.count_nonzero(changes) > keys.height:
        return keys, None
    firsts = np.concatenate([[0], np.flatnonzero(changes) + 1])
    return keys[firsts], np.diff(firsts, append=keys.height)
