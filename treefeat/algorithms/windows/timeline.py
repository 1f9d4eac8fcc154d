"""Rows in the order of their key and time, and where a moment falls among them."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices

Ticks = NDArray[np.int64]  # times, as whole numbers of a small unit

_IN_CACHE = 50_000  # rows
_LONG_MOMENT = 30  # rows. From so many on, sorting each moment alone is the quicker way.
_NO_STEP = 2**63 - 1


def _stable_order(codes: NDArray[np.integer]) -> Indices:
    """Sorting codes with each position in their low bits is several times faster than `argsort`."""
    bits = len(codes).bit_length()
    packed = np.left_shift(codes, bits, dtype=np.int64)
    packed |= np.arange(len(codes))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def in_order(keys: Indices, times: Ticks) -> Indices | None:
    """The rows by key and then time, without those whose key is -1. None if that is every row as it stands."""
    if len(keys) and keys.min() < 0:
        rows = np.flatnonzero(keys >= 0)
        order = in_order(keys[rows], times[rows])
        return rows if order is None else rows[order]
    same_key, rising = keys[1:] == keys[:-1], times[1:] >= times[:-1]
    if ((keys[1:] > keys[:-1]) | (same_key & rising)).all():
        return None
    if rising.all():
        return _stable_order(keys)
    by_time = np.argsort(times)
    return by_time[_stable_order(keys[by_time])]


def spread(lo: Indices, hi: Indices) -> tuple[Indices, Indices]:
    """The positions in each range, one range after another; and where each range ends among them."""
    ends = np.cumsum(hi - lo)
    return np.repeat(hi - ends, hi - lo) + np.arange(ends[-1] if len(ends) else 0), ends


def packed(lo: Indices, hi: Indices) -> tuple[Indices, Indices]:
    """The positions that some range covers, and where each range begins among them. Ranges are roughly in order."""
    floor, ceiling = np.minimum.accumulate(lo[::-1])[::-1], np.maximum.accumulate(hi)
    skipped = np.maximum(floor - np.concatenate([[0], ceiling[:-1]]), 0)
    firsts = np.concatenate([[0], np.flatnonzero(skipped[1:]) + 1])
    positions, _ = spread(floor[firsts], ceiling[np.append(firsts[1:], len(lo)) - 1])
    return positions, lo - np.cumsum(skipped)


class Timeline:
    """`keys` are codes below `n_keys`, or -1 for a row to leave out. A key's rows are `starts[key]:starts[key + 1]`."""

    def __init__(self, keys: Indices, times: Ticks, n_keys: int) -> None:
        self.order = in_order(keys, times)
        self.keys, self.times = self.arranged(keys), self.arranged(times)
        self.starts = np.searchsorted(self.keys, np.arange(n_keys + 1, dtype=keys.dtype))

    def arranged(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self.order is None else values[self.order]

    @cached_property
    def _spacing(self) -> tuple[int, int]:
        """The least and the greatest time from one row of a key to its next."""
        least, greatest = _NO_STEP, 0
        for first in range(0, len(self.times), _IN_CACHE):
            times, keys = (each[first : first + _IN_CACHE + 1] for each in (self.times, self.keys))
            steps = times[1:] - times[:-1]
            across = np.flatnonzero(keys[1:] != keys[:-1])
            steps[across] = 0
            greatest = max(greatest, int(steps.max(initial=0)))
            steps[across] = _NO_STEP
            least = min(least, int(steps.min(initial=_NO_STEP)))
        return (1, 1) if least == _NO_STEP else (least, greatest)

    def rows_back(self, ticks: int) -> int | None:
        """How many rows before any row lies the latest that is at least this much older, if that is always the same."""
        least, greatest = self._spacing
        if least == greatest > 0:
            return -(-ticks // least)
        return 1 if 0 < ticks <= least else None

    def heads(self, count: int) -> Indices:
        """The positions of each key's first rows."""
        return spread(self.starts[:-1], np.minimum(self.starts[:-1] + count, self.starts[1:]))[0]

    @cached_property
    def moments(self) -> tuple[Indices, Indices] | None:
        """How many moments lie before each position, and where each begins. None if each row is one."""
        if self._spacing[0]:
            return None
        begins = np.ones(len(self.times) + 1, bool)
        begins[1:-1] = self.times[1:] != self.times[:-1]
        begins[self.starts] = True
        return np.cumsum(begins) - 1, np.flatnonzero(begins)

    @cached_property
    def _tied(self) -> tuple[Indices, Indices]:
        """The rows that share their moment with another, and the numbers of their moments."""
        assert self.moments is not None
        before, begins = self.moments
        rows = np.flatnonzero(np.diff(begins)[before[:-1]] > 1)
        return rows, before[rows]

    def settled(self, values: Floats) -> Floats:
        """Arranged, and sorted within each moment, so that not even rounding depends on the order of the rows."""
        if self.moments is None:
            return self.arranged(values)
        values = values.copy() if self.order is None else values[self.order]
        begins = self.moments[1]
        if len(begins) * _LONG_MOMENT < len(values):  # as in a table without times, where a key is one moment
            for first, last in pairwise(begins.tolist()):
                values[first:last].sort()
            return values
        rows, moments = self._tied
        tied = values[rows]
        by_value = np.argsort(tied)
        values[rows] = tied[by_value[_stable_order(moments[by_value])]]
        return values

    def find(self, start: Indices, end: Indices, moment: Ticks) -> Indices:
        """In each range of one key's rows, the position after the last row at or before the moment."""
        least, greatest = self._spacing
        if not len(self.times):
            return start
        if least == greatest > 0:  # a series without holes needs no search
            found = moment - self.times.take(start, mode="clip")
            found //= least
            found += start
            found += 1
            return np.minimum(np.maximum(found, start, out=found), end, out=found)
        if start[0] == start[-1] and end[0] == end[-1]:
            return start + np.searchsorted(self.times[start[0] : end[0]], moment, "right")
        last, final = start - 1, end - 1
        for power in reversed(range(int((end - start).max()).bit_length())):
            probe = np.minimum(last + (1 << power), final)
            last += (probe - last) * (self.times.take(probe, mode="clip") <= moment)
        return last + 1

    def latest(self, start: Any, end: Any, count: int, oldest: bool) -> tuple[Any, Any]:
        """Of each range, the rows of its latest `count` moments; or only those of the `oldest` of so many."""

        def back(moments: int) -> Any:
            if self.moments is None:
                return np.maximum(end - moments, start)
            before, begins = self.moments
            return np.maximum(begins.take(before[end] - moments, mode="clip"), start)

        return back(count), back(count - 1) if oldest and count > 1 else end
