"""One column along a timeline, and its statistics over ranges of the rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.windows.folding import (
    Parts,
    Summary,
    decayed,
    deviations,
    fold,
    fold_all,
    fold_sliding,
    reduction,
)
from treefeat.algorithms.windows.ranks import distinct_counts, medians
from treefeat.algorithms.windows.timeline import Ticks, Timeline, packed

ZERO_IF_EMPTY = ("count", "sum", "n_unique")
_SLIDING = ("sum", "mean", "std", "min", "max")
_OF_ONE_VALUE = ("mean", "min", "max", "median", "ewm")  # in a range of one, these are that value


class Statistic(NamedTuple):
    """`since_first` and `since_last` are in ticks. So is the half-life of `ewm`, unless it is `in_moments`."""

    name: str
    half_life: float = 0.0
    in_moments: bool = False


class Track:
    """Missing and infinite values are left out. Ranges are given in positions of the timeline."""

    def __init__(self, line: Timeline, values: Floats) -> None:
        self.line, self.values = line, line.settled(values)
        known = np.isfinite(self.values)
        self._rows = slice(None) if known.all() else np.flatnonzero(known)
        self._before = None if isinstance(self._rows, slice) else np.concatenate([[0], np.cumsum(known)])
        self.values = self.values[self._rows]

    @cached_property
    def times(self) -> Ticks:
        return self.line.times[self._rows]

    @cached_property
    def _moments(self) -> Indices:
        moments = self.line.moments
        return (np.arange(len(self.line.times)) if moments is None else moments[0][:-1])[self._rows]

    def _clock(self, statistic: Statistic) -> Ticks:
        return self._moments if statistic.in_moments else self.times

    def over(self, lo: Indices, hi: Indices, now: Ticks, statistics: Sequence[Statistic]) -> list[Floats]:
        """Each statistic of each range, with NaN where it has none."""
        if self._before is not None:
            lo, hi = self._before[lo], self._before[hi]
        lengths = hi - lo
        longest, empty = lengths.max(), np.flatnonzero(lengths == 0)
        found: dict[Statistic, Floats] = {}
        for each in statistics:
            if each.name == "count" or not longest:
                found[each] = lengths.astype(float)
            elif each.name in ("since_first", "since_last"):
                then = self.times.take(lo if each.name == "since_first" else hi - 1, mode="clip")
                found[each] = (now - then).astype(float)
            elif longest == 1 and each.name in _OF_ONE_VALUE:
                found[each] = self.values.take(lo, mode="clip")
        if rest := [each for each in statistics if each not in found]:
            with np.errstate(all="ignore"):
                found |= zip(rest, self._computed(lo, lengths, rest), strict=True)
        for each, values in found.items():
            if each.name not in ZERO_IF_EMPTY:
                values[empty] = np.nan
        return [found[each] for each in statistics]

    def _computed(self, lo: Indices, lengths: Indices, statistics: Sequence[Statistic]) -> list[Floats]:
        first, last = lo.min(), (lo + lengths).max()
        rows: Any = slice(first, last)
        if 2 * len(lo) < last - first:  # few ranges, which may be far apart
            rows, lo = packed(lo, lo + lengths)
        else:
            lo = lo - first
        values = self.values[rows]
        summaries = {_base(each): self._summary(_base(each), values, rows) for each in statistics}
        wanted = {each: summary for each, summary in summaries.items() if summary}
        folded = dict(zip(wanted, fold(list(wanted.values()), lo, lengths), strict=True)) if wanted else {}

        def finished(each: Statistic) -> Floats:
            if each.name in ("median", "n_unique"):
                return (medians if each.name == "median" else distinct_counts)(values, lo, lo + lengths)
            return _finite(_finished(each, folded[_base(each)], lengths))

        return [finished(each) for each in statistics]

    def can_slide(self, statistics: Sequence[Statistic]) -> bool:
        return self._before is None and all(each.name in _SLIDING for each in statistics)

    def sliding(self, first: int, count: int, length: int, statistics: Sequence[Statistic]) -> list[Floats]:
        """As `over`, for `count` ranges of one length that each begin a row after the last. They may be views."""
        rows = slice(first, first + count + length - 1)
        if length == 1:
            return [np.full(count, np.nan) if each.name == "std" else self.values[rows] for each in statistics]
        with np.errstate(all="ignore"):
            summaries = {base: self._summary(base, self.values[rows], rows) for base in map(_base, statistics)}
            folded = {base: fold_sliding(summary, length) for base, summary in summaries.items() if summary}
            return [_finite(_finished(each, folded[_base(each)], length)) for each in statistics]

    def _summary(self, statistic: Statistic, values: Floats, rows: Any) -> Summary | None:
        match statistic.name:
            case "sum":
                return reduction(values, np.add, 0.0)
            case "min":
                return reduction(values, np.minimum, np.inf)
            case "max":
                return reduction(values, np.maximum, -np.inf)
            case "std":
                return deviations(values)
            case "ewm":
                times = self._clock(statistic)[rows]
                return decayed(values, (times - times[0]).astype(float), statistic.half_life)
        return None

    def one(self, lo: int, hi: int, statistic: Statistic) -> float | None:
        """The statistic of a single range. For `since_first` and `since_last`, the time of that value."""
        if self._before is not None:
            lo, hi = self._before[lo], self._before[hi]
        if hi == lo:
            return 0.0 if statistic.name in ZERO_IF_EMPTY else None
        if statistic.name in ("since_first", "since_last"):
            return int(self.times[lo if statistic.name == "since_first" else hi - 1])
        values = self.values[lo:hi]
        if statistic.name in ("count", "n_unique"):
            return float(len(values if statistic.name == "count" else np.unique(values)))
        if len(values) == 1 and statistic.name in _OF_ONE_VALUE:
            return float(values[0])
        with np.errstate(all="ignore"):
            if summary := self._summary(_base(statistic), values, slice(lo, hi)):
                result = float(_finished(statistic, fold_all(summary), len(values)))
            else:
                middle = [(len(values) - 1) // 2, len(values) // 2]
                result = float((np.partition(values, middle)[middle] / 2).sum())
        return result if math.isfinite(result) else None


def _base(statistic: Statistic) -> Statistic:
    return Statistic("sum") if statistic.name == "mean" else statistic


def _finished(statistic: Statistic, parts: Parts, count: Any) -> Floats:
    if statistic.name == "std":
        return np.sqrt(parts[1] / (count - 1))
    return parts[0] / count if statistic.name == "mean" else parts[0]


def _finite(values: Floats) -> Floats:
    """With NaN where a sum has overflowed."""
    overflowed = np.isinf(values)
    return np.where(overflowed, np.nan, values) if overflowed.any() else values
