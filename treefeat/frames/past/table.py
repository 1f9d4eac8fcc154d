"""A table that a step reads beside its frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

from treefeat.errors import TreefeatError, check_limit, listing, quote
from treefeat.frames.frame import EagerFrame, Frame, Query
from treefeat.frames.pandas_frame import PandasFrame
from treefeat.frames.polars_frames import PolarsFrame
from treefeat.frames.sql.frame import SqlFrame


class Table:
    """A name, and the rows that go by it. A recipe's file holds only the name."""

    def __init__(self, name: str, frame: Frame | None = None) -> None:
        self.name, self._frame = name, frame
        self.arranged: dict[object, Any] = {}  # what an engine has made of the rows, for later calls

    def named(self, name: str) -> Table:
        return Table(name, self._frame)

    @property
    def is_there(self) -> bool:
        return self._frame is not None

    @property
    def frame(self) -> Frame:
        if self._frame is None:
            name = quote(self.name)
            raise TreefeatError(f"the recipe reads the table {name}. Pass it in: tables={{{name}: ...}}.")
        return self._frame

    def check_columns(self, names: Sequence[str]) -> None:
        if lacking := [name for name in names if name not in self.frame]:
            raise TreefeatError(
                f"the table {quote(self.name)} lacks {listing(map(quote, lacking))}. "
                f"Its columns: {listing(self.frame.names)}."
            )

    def held(self, names: Sequence[str], max_cells: int | None = None) -> Table:
        """Just these columns, in memory, where no later change to the user's frame reaches them."""
        self.check_columns(names)
        frame, names = self.frame, list(dict.fromkeys(names))
        types = {name: frame.type(name) for name in names}
        if not isinstance(frame, EagerFrame):
            frame = frame.select(names)
            if isinstance(frame, SqlFrame) and max_cells:
                plan = frame.plan({})
                cells = frame.aggregate(plan, [Query({"rows": plan.count()})])[0]["rows"][0] * len(names)
                found = f"cells of the table {quote(self.name)} would be kept in memory"
                check_limit(cells, found, "max_cells", max_cells, "Fit on fewer rows")
            frame = frame.collect_all()
        columns = {name: frame.series(name) for name in names}
        if isinstance(frame, PandasFrame):  # its numbers are views, and pandas would not copy before it writes to them
            columns = {name: each if each.dtype == pl.String else _copied(each) for name, each in columns.items()}
        return Table(self.name, PolarsFrame(pl.DataFrame(columns), types))

    def agrees_with(self, other: Table) -> bool:
        """Whether both could have been cut from one frame."""
        ours, theirs = self.frame.collect(), other.frame.collect()
        shared = [name for name in ours.names if name in theirs]
        return ours.height == theirs.height and all(ours.series(n).equals(theirs.series(n)) for n in shared)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._frame is None:
            return Table, (self.name,)
        frame = self.held([name for name in self.frame.names if self.frame.type(name).kind != "other"]).frame
        return _restored, (self.name, frame.native, {name: frame.type(name) for name in frame.names})

    def __repr__(self) -> str:
        return self.name if self.name.isidentifier() else f"tables[{quote(self.name)}]"


def _copied(series: pl.Series) -> pl.Series:
    return pl.concat([series[:1], series[1:]], rechunk=True)


def _restored(name: str, rows: pl.DataFrame, types: Any) -> Table:
    return Table(name, PolarsFrame(rows, types))
