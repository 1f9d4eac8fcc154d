"""Answers for polars' plans, from NumPy arrays: one sort, and then batches of rows small enough to stay in cache."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from treefeat.algorithms.arrays import Indices
from treefeat.algorithms.threads import map_columns
from treefeat.algorithms.windows.timeline import in_order
from treefeat.frames.past.question import Edge, Freshness, Question, Window, ask
from treefeat.frames.past.record import TIME, Record, known_times, named, record_of, refuse_stale, ticks
from treefeat.frames.plan import Expr
from treefeat.frames.polars_plan import PolarsPlan
from treefeat.frames.polars_types import polars_dtype

_BATCH_ROWS = 50_000


def _clock_name(clock: int) -> str:
    return f"clock{clock}" if clock else TIME


@ask.register
def _(plan: PolarsPlan, question: Question) -> list[Expr]:
    inputs = named(question.asking) | {_clock_name(at): clock for at, clock in enumerate(question.clocks)}
    return plan.whole(partial(_answer, question), inputs, [polars_dtype(type) for type in question.answer_types])


def _answer(question: Question, rows: pl.DataFrame) -> list[pl.Series]:
    if question.source is None:
        record = Record(rows)
        return _Answers(question, rows, record, record.line.order, record.line.keys).series()
    record = record_of(question.source)
    for freshness in question.freshness:
        _check(question, freshness, rows, record.end(freshness.value))
    record = record.extended(rows) if question.asking.values else record
    codes = record.codes(rows)
    order = in_order(codes, ticks(rows))
    return _Answers(question, rows, record, order, codes if order is None else codes[order]).series()


def _check(question: Question, freshness: Freshness, rows: pl.DataFrame, end: int | None) -> None:
    """A hole between the new rows is true, but one between the table and them may be rows that were left out."""
    until = rows[_clock_name(freshness.until.clock)] - freshness.until.back
    stretches: list[tuple[Any, Any]] = [(until, end)]
    if question.asking.values:
        known = known_times(rows, freshness.value)
        known = known if end is None else known.filter(known > end)
        if len(known):
            stretches = [(until, known.max()), *[(until.filter(until < known.min()), end)] * (end is not None)]
    for asked, last in stretches:
        if (latest := asked.max()) is not None:
            time: Any = rows[TIME].filter(until == latest).max()
            refuse_stale(question.verb, freshness, time, latest, last)


class _Answers:
    """`order` puts the asking rows in the order of key and time, and `codes` are their keys in that order."""

    def __init__(
        self, question: Question, rows: pl.DataFrame, record: Record, order: Indices | None, codes: Indices
    ) -> None:
        self.measures, self.record, self.order, self.codes = question.measures, record, order, codes
        self.clocks = [ticks(rows, _clock_name(at)) for at in range(max(len(question.clocks), 1))]
        self.columns = {each.value: record.column(each.value) for each in self.measures}
        self.wanted: dict[Window, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for at, measure in enumerate(self.measures):
            self.wanted[measure.window][measure.value].append(at)
        self.found = [np.empty(rows.height) for _ in self.measures]
        for values in self.found if len(codes) < rows.height else ():
            values.fill(np.nan)

    def series(self) -> list[pl.Series]:
        count = len(self.codes)
        parts = np.linspace(0, count, min(os.cpu_count() or 1, count // _BATCH_ROWS + 1) + 1).astype(int)
        map_columns(self._answer_part, list(pairwise(parts)), rows=count)
        results = [pl.Series(values, nan_to_null=True) for values in self.found]
        for at, measure in enumerate(self.measures):
            if measure.statistic.name == "min" and (labels := self.columns[measure.value].labels) is not None:
                results[at] = labels.extend_constant(None, 1).gather(results[at].cast(pl.Int64))
        return results

    def _answer_part(self, part: tuple[int, int]) -> None:
        """A batch is at least as long as the windows before it, so that no row is read by many batches."""
        (first, last), size = part, _BATCH_ROWS
        while first < last:
            batch = slice(first, min(first + size, last))
            first, size = batch.stop, max(self._answer(batch), _BATCH_ROWS)

    def _answer(self, batch: slice) -> int:
        rows, line = batch if self.order is None else self.order[batch], self.record.line
        start, end = self.record.bounds(self.codes[batch])
        clocks = [clock[rows] for clock in self.clocks]

        @cache
        def find(edge: Edge) -> Indices:
            return line.find(start, end, clocks[edge.clock] - edge.back)

        longest = 0
        for window, by_value in self.wanted.items():
            hi = end if window.until is None else find(window.until)
            lo = start if window.after is None else np.minimum(find(window.after), hi)
            if window.moments is not None:
                lo, hi = line.latest(start, hi, window.moments, window.oldest)
            longest = max(longest, int(hi[-1] - lo[-1]))
            for value, places in by_value.items():
                statistics = [self.measures[at].statistic for at in places]
                for at, values in zip(
                    places, self.columns[value].track.over(lo, hi, clocks[0], statistics), strict=True
                ):
                    self.found[at][rows] = values
        return longest
