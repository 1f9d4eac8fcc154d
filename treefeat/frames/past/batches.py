"""Works out the answers in memory, in batches of rows that are small enough to stay in the cache."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.threads import map_columns
from treefeat.algorithms.windows.timeline import Ticks
from treefeat.algorithms.windows.track import Statistic, Track
from treefeat.frames.past.question import Edge, Measure, Window
from treefeat.frames.past.record import Record

_BATCH_ROWS = 50_000
_LEAST_SERIES = 4  # times as long as a window, for sliding to pay: each series' first rows are worked out again


class _Job(NamedTuple):
    """What is asked of one column in one window."""

    window: Window
    track: Track
    statistics: list[Statistic]
    answers: list[Floats]


class Batches:
    """`order` puts the asking rows in the order of key and time, and `codes` are their keys in that order."""

    def __init__(self, record: Record, order: Indices | None, codes: Indices, clocks: Sequence[Ticks]) -> None:
        self.record, self.order, self.codes, self.clocks = record, order, codes, clocks

    def answer(self, measures: Sequence[Measure], answers: Floats) -> None:
        """Fill a row of `answers` for each measure."""
        places: dict[tuple[Window, int], list[int]] = defaultdict(list)
        for at, measure in enumerate(measures):
            places[measure.window, measure.value].append(at)
        jobs = []
        for (window, value), ats in places.items():
            statistics = [measures[at].statistic for at in ats]
            jobs.append(_Job(window, self.record.column(value).track, statistics, [answers[at] for at in ats]))
        count = len(self.codes)
        if count < answers.shape[1]:
            answers.fill(np.nan)
        reaches = [self._reach(job) for job in jobs]
        searched = [job for job, reach in zip(jobs, reaches, strict=True) if reach is None]

        def answer_part(part: range) -> None:
            self._search(searched, part)
            for job, reach in zip(jobs, reaches, strict=True):
                if reach is not None:
                    self._slide(job, part, *reach)

        ends = np.linspace(0, count, min(os.cpu_count() or 1, count // _BATCH_ROWS + 1) + 1).astype(int)
        map_columns(answer_part, [range(*each) for each in pairwise(ends)], rows=count)

    def _rows(self, positions: slice | Indices) -> slice | Indices:
        return positions if self.order is None else self.order[positions]

    def _search(self, jobs: Sequence[_Job], positions: range | Indices) -> None:
        """A batch is at least as long as the windows before it, so that no row is read by many batches."""
        first, size = 0, _BATCH_ROWS
        while jobs and first < len(positions):
            batch = positions[first : first + size]
            longest = self._search_batch(jobs, slice(batch.start, batch.stop) if isinstance(batch, range) else batch)
            first, size = first + size, max(longest, _BATCH_ROWS)

    def _search_batch(self, jobs: Sequence[_Job], batch: slice | Indices) -> int:
        rows, line = self._rows(batch), self.record.line
        start, end = self.record.bounds(self.codes[batch])
        clocks = [clock[rows] for clock in self.clocks]
        found: dict[Edge, Indices] = {}

        def find(edge: Edge) -> Indices:
            if edge not in found:
                found[edge] = line.find(start, end, clocks[edge.clock] - edge.back)
            return found[edge]

        longest = 0
        for (until, after, moments, oldest), track, statistics, answers in jobs:
            hi = end if until is None else find(until)
            lo = start if after is None else np.minimum(find(after), hi)
            if moments is not None:
                lo, hi = line.latest(start, hi, moments, oldest)
            longest = max(longest, int(hi[-1] - lo[-1]))
            for answer, values in zip(answers, track.over(lo, hi, clocks[0], statistics), strict=True):
                answer[rows] = values
        return longest

    # Where a window is always the same stretch of rows before its own, slices take a third of the time of searches.

    def _reach(self, job: _Job) -> tuple[int, int] | None:
        """How many rows back the window's newest and oldest rows then lie."""
        line = self.record.line
        until, after, moments, oldest = job.window
        if self.codes is not line.keys or not job.track.can_slide(job.statistics):
            return None
        if until is None or until.clock or (near := line.rows_back(until.back)) is None:
            return None
        if moments is not None:
            far = near + moments - 1
        elif after is not None and not after.clock and (beyond := line.rows_back(after.back)) is not None:
            far = beyond - 1
        else:
            return None
        pays = near <= far and _LEAST_SERIES * far * (len(line.starts) - 1) <= len(line.keys)
        return (far if oldest else near, far) if pays else None

    def _slide(self, job: _Job, part: range, near: int, far: int) -> None:
        size = max(_BATCH_ROWS, far)
        for first in range(max(part.start, far), part.stop, size):
            count = min(size, part.stop - first)
            results = job.track.sliding(first - far, count, far - near + 1, job.statistics)
            for answer, values in zip(job.answers, results, strict=True):
                answer[self._rows(slice(first, first + count))] = values
        heads = self.record.line.heads(far)
        self._search([job], heads[slice(*np.searchsorted(heads, [part.start, part.stop]))])
