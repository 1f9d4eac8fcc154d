"""Where the rows of a chain's frame are in its source."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
import polars as pl

from treefeat.algorithms.arrays import Indices
from treefeat.chain.events import Collected, Ready, Rows, Settled
from treefeat.chain.matching import Match, match_runs, row_keys
from treefeat.errors import TreefeatError
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.pandas_frame import PandasFrame


class Trail:
    def __init__(self, source: Frame, events: Sequence[Settled]) -> None:
        last = max((at for at, event in enumerate(events) if isinstance(event, Rows | Ready)), default=-1)
        self.source = source.collect() if last < 0 else source.collect_all()
        self.rows: Indices = np.arange(self.source.height)
        self.after: dict[Rows, Indices] = {}  # `rows` as each call left them
        self.ready: list[tuple[Ready, EagerFrame, Indices]] = []
        # A query may give its rows in another order on each run. This is the run that `rows` goes by.
        self._run = None if isinstance(source, EagerFrame) else self.source
        for event in events[: last + 1]:
            if isinstance(event, Collected):
                self._align(event.frame, event.call)
                self._run = None
            elif isinstance(event, Ready):
                values = self._collect(event.values, event.call)
                self.ready.append((event, values, self.rows))
            elif isinstance(event, Rows):
                self._choose(event)
                self.after[event] = self.rows

    def _choose(self, event: Rows) -> None:
        frames, match = event.frames, event.match
        if frames:
            before, after = self._collect(frames[0], event.call), frames[1].collect()
            match = event.between(before, after)
            self._run = None if isinstance(frames[1], EagerFrame) else after
        self._take(match, event.call)

    def _collect(self, frame: Frame, call: str) -> EagerFrame:
        rows = frame.collect()
        if not isinstance(frame, EagerFrame):
            self._align(rows, call)
        return rows

    def _align(self, run: EagerFrame, call: str) -> None:
        if self._run is not None:
            self._take(match_runs(self._run, run), call)
        self._run = run

    def _take(self, match: Match | None, call: str) -> None:
        if match is None:
            raise TreefeatError(
                f"the query gives other rows each time that it runs, so those of {call} cannot be found in the "
                "source. Collect the frame before the first step."
            )
        if match.ties is not None and len(tied := np.flatnonzero(match.ties >= 0)):
            keys = pd.Series(row_keys(self.source, self.source.names)[self.rows[tied]])
            if keys.groupby(match.ties[tied]).nunique().max() > 1:
                raise TreefeatError(
                    f"some rows were alike in all the columns that {call} left, but differ in the source, so it is "
                    "not known which of them remain. Choose the rows first, and drop columns afterwards."
                )
        self.rows = self.rows[match.rows]

    def inputs(self, rows: Indices) -> EagerFrame:
        """These rows of the source, with the ready columns."""
        every = np.arange(self.source.height)
        frame = self.source if np.array_equal(rows, every) else self.source.rows(rows)
        for event, values, had in self.ready:
            places = np.full(self.source.height, -1)
            places[had] = np.arange(len(had))
            for name in event.names:
                frame = frame.with_column(name, _taken(values, name, places[rows], isinstance(frame, PandasFrame)))
        return frame


def _taken(values: EagerFrame, name: str, places: Indices, for_pandas: bool) -> object:
    """The place -1 gives a missing value."""
    if for_pandas and isinstance(values, PandasFrame):
        return values.native.iloc[:, values.positions[name]].reset_index(drop=True).reindex(places)
    return values.series(name).gather(pl.Series(places).replace(-1, None))
