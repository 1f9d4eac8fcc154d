"""Answers for polars' plans, from NumPy arrays."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.windows.timeline import in_order
from treefeat.frames.past.batches import Batches
from treefeat.frames.past.question import Freshness, Question, ask
from treefeat.frames.past.record import TIME, Record, known_times, named, record_of, refuse_stale, ticks
from treefeat.frames.plan import Expr
from treefeat.frames.polars_plan import PolarsPlan, as_series
from treefeat.frames.polars_types import polars_dtype
from treefeat.frames.types import FLOAT


def _clock_name(clock: int) -> str:
    return f"clock{clock}" if clock else TIME


@ask.register
def _(plan: PolarsPlan, question: Question) -> list[Expr]:
    inputs = named(question.asking) | {_clock_name(at): clock for at, clock in enumerate(question.clocks)}
    return plan.whole(partial(_answer, question), inputs, [polars_dtype(type) for type in question.answer_types])


def _answer(question: Question, rows: pl.DataFrame) -> Floats | list[pl.Series]:
    # Arrow's allocator reuses memory, and touching new pages costs as much as working out a lag.
    shape = len(question.measures), rows.height
    answers = np.ndarray(shape, float, pa.allocate_buffer(8 * math.prod(shape)))
    clocks = [ticks(rows, _clock_name(at)) for at in range(max(len(question.clocks), 1))]
    if question.source is None:
        record = Record(rows)
        Batches(record, record.line.order, record.line.keys, clocks).answer(question.measures, answers)
    else:
        record = record_of(question.source)
        for freshness in question.freshness:
            _check(question, freshness, rows, record.end(freshness.value))
        record = record.extended(rows, _horizon(question, rows)) if question.asking.values else record
        codes = record.codes(rows)
        if question.clocks or rows.height < len(record.line.starts):
            order = in_order(codes, clocks[0])
            Batches(record, order, codes if order is None else codes[order], clocks).answer(question.measures, answers)
        else:
            _of_each_key(question, record).take(codes, axis=1, out=answers, mode="wrap")
    if all(type == FLOAT for type in question.answer_types):
        return answers
    results = as_series(answers)
    for at, (value, _, statistic) in enumerate(question.measures):
        if statistic.name == "min" and (labels := record.column(value).labels) is not None:
            results[at] = labels.extend_constant(None, 1).gather(results[at].cast(pl.Int64))
    return results


def _of_each_key(question: Question, record: Record) -> Floats:
    """Without times, rows of one key have one answer. A new key's comes next to last, and a missing key's last."""
    count = len(record.line.starts)
    answers = np.full((len(question.measures), count + 1), np.nan)
    Batches(record, None, np.arange(count), [np.zeros(count, np.int64)]).answer(question.measures, answers[:, :-1])
    return answers


def _horizon(question: Question, rows: pl.DataFrame) -> int:
    """The latest time that any of the rows may see."""
    edges = {each.window.until for each in question.measures if each.window.until}
    latest: Any = ((rows[_clock_name(edge.clock)].max() or 0, edge.back) for edge in edges)
    return max(time - back for time, back in latest)


def _check(question: Question, freshness: Freshness, rows: pl.DataFrame, end: int | None) -> None:
    """A hole between the new rows is true, but one between the table and them may be rows that were left out."""
    until = rows[_clock_name(freshness.until.clock)] - freshness.until.back
    known = known_times(rows, freshness.value) if question.asking.values else until.clear()
    later = known if end is None else known.filter(known > end)

    def check(asked: pl.Series, last: Any) -> None:
        latest: Any = asked.max()
        if latest is not None:
            time: Any = rows[TIME].filter(until == latest).max()
            refuse_stale(question.verb, freshness, time, latest, last)

    check(until, later.max() if len(later) else end)
    if len(later) and end is not None:
        check(until.filter(until < later.min()), end)
