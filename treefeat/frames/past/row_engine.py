"""Answers for one row given as a dict: a look-up of its key, and binary searches among that key's times."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from treefeat.frames.past.question import Edge, Question, ask
from treefeat.frames.past.record import record_of, refuse_stale
from treefeat.frames.row.plan import RowPlan
from treefeat.frames.types import OTHER

_REMEMBERED = 4096  # ranges. Most requests ask about the end of the past, so a long window is summed only once.


@ask.register
def _(plan: RowPlan, question: Question) -> list[Any]:
    answerer = _Answerer(question)
    answers = plan.let(plan.call(answerer, OTHER, *question.asking.keys, *question.clocks, takes_none=True))
    return [plan.code("{0}[{1}]", type, answers, at, gives_none=True) for at, type in enumerate(question.answer_types)]


class _Answerer:
    """A row cannot see itself, so only the table matters."""

    def __init__(self, question: Question) -> None:
        assert question.source is not None
        self.question, self.record = question, record_of(question.source).for_single_rows()
        self.windows = {each.window for each in question.measures}
        self.measure = lru_cache(_REMEMBERED)(self._measure)

    def __call__(self, *values: Any) -> list[Any]:
        question, line = self.question, self.record.line
        key, clocks = values[: len(question.asking.keys)], values[len(question.asking.keys) :]
        if None in values:
            return [None] * len(question.measures)
        for each in question.freshness:
            until = clocks[each.until.clock] - each.until.back
            refuse_stale(question.verb, each, clocks[0], until, self.record.end(each.value))
        code = self.record.numbers.get(key)
        start, end = (0, 0) if code is None else line.starts[code : code + 2].tolist()
        times = line.times[start:end]

        def find(edge: Edge | None, otherwise: int) -> int:
            if edge is None:
                return otherwise
            return start + int(times.searchsorted(clocks[edge.clock] - edge.back, "right"))

        ranges = {}
        for window in self.windows:
            hi = find(window.until, end)
            lo = min(find(window.after, start), hi)
            ranges[window] = line.latest(start, hi, window.moments, window.oldest) if window.moments else (lo, hi)
        answers = [self.measure(at, *ranges[each.window]) for at, each in enumerate(question.measures)]
        return [
            float(clocks[0] - answer) if answer is not None and each.statistic.name.startswith("since") else answer
            for each, answer in zip(question.measures, answers, strict=True)
        ]

    def _measure(self, at: int, lo: int, hi: int) -> Any:
        value, _, statistic = self.question.measures[at]
        track, labels = self.record.column(value)
        answer = track.one(lo, hi, statistic)
        return labels[int(answer)] if answer is not None and labels is not None and statistic.name == "min" else answer
