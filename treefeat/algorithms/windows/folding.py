"""Sums, extremes, spreads and decayed means over many ranges of one array.

Each range is put together from pieces whose lengths are powers of two, and all pieces of one length come from those
of half the length in a single pass. Unlike a difference of running sums, a result depends on nothing but the values
in its range, so a huge value taints no later window, and a batch gives the same digits however it is cut.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices

Parts = Sequence[Floats]

_STRETCH = 65_536
_MOST_TOGETHER = 200_000  # values. Summaries of more take turns, which halves the memory that long windows need.


class Summary(NamedTuple):
    """A few numbers about a range, from which those about two neighbouring ranges together follow."""

    parts: Parts  # about each single value
    empty: Sequence[float]  # about none
    merge: Callable[[Parts, Parts, Any, int], Parts]  # from the older, the newer and the lengths of each


def reduction(values: Floats, function: np.ufunc, empty: float) -> Summary:
    return Summary([values], [empty], lambda older, newer, *_: [function(older[0], newer[0])])


def deviations(values: Floats) -> Summary:
    """The mean, and the sum of squares around it (Chan, Golub and LeVeque). Equal values give exactly 0."""

    def merge(older: Parts, newer: Parts, n_older: Any, n_newer: int) -> Parts:
        squares = newer[0] - older[0]  # each of these two is built in place, to spare memory
        mean = squares * (n_newer / (n_older + n_newer))
        squares *= mean * n_older
        squares += older[1]
        squares += newer[1]
        mean += older[0]
        return mean, squares

    return Summary([values, np.broadcast_to(0.0, len(values))], [0.0, 0.0], merge)


def decayed(values: Floats, times: Floats, half_life: float) -> Summary:
    """The weighted mean, the weight, and the time of the newest value, whose own weight is 1."""

    def merge(older: Parts, newer: Parts, *_: Any) -> Parts:
        left = older[1] * np.exp2(np.minimum(older[2] - newer[2], 0) / half_life)
        weight = left + newer[1]
        return newer[0] + (older[0] - newer[0]) * (left / weight), weight, newer[2]

    return Summary([values, np.broadcast_to(1.0, len(values)), times], [0.0, 0.0, -np.inf], merge)


def _cut(parts: Parts, rows: Any) -> Parts:
    return [part[rows] for part in parts]


def _stretches(count: int) -> list[slice]:
    """Work on long arrays goes a stretch at a time, so that what it makes on the way stays in the cache."""
    return [slice(first, min(first + _STRETCH, count)) for first in range(0, count, _STRETCH)]


def _doubled(summary: Summary, parts: Parts, size: int) -> Parts:
    older, newer = _cut(parts, slice(-size)), _cut(parts, slice(size, None))
    if len(older[0]) <= _STRETCH:
        return summary.merge(older, newer, size, size)
    doubled = [np.empty(len(part)) for part in older]
    for rows in _stretches(len(older[0])):
        for part, values in zip(doubled, summary.merge(_cut(older, rows), _cut(newer, rows), size, size), strict=True):
            part[rows] = values
    return doubled


def _doublings(summary: Summary, longest: int) -> Iterator[Parts]:
    """About the 1, 2, 4... values from each position on."""
    parts, size = summary.parts, 1
    yield parts
    while 2 * size <= longest:
        parts = _doubled(summary, parts, size)
        size *= 2
        yield parts


def fold(summaries: Sequence[Summary], lo: Indices, lengths: Indices) -> list[Parts]:
    """Each summary of the ranges `lo:lo + lengths`."""
    if len(summaries) > 1 and len(summaries[0].parts[0]) > _MOST_TOGETHER:
        return [fold([each], lo, lengths)[0] for each in summaries]
    longest = int(lengths.max())
    is_short = lengths < longest
    if not longest or 2 * np.count_nonzero(is_short) > len(lo):
        return _any_lengths(summaries, lo, lengths)
    # Most windows on a regular series are equally long, and slices sum those at a fifth of the cost.
    results: list[Parts] = [[part.take(lo, mode="clip") for part in fold_sliding(each, longest)] for each in summaries]
    short = np.flatnonzero(is_short)
    for result, rest in zip(results, _any_lengths(summaries, lo[short], lengths[short]), strict=True):
        for part, values in zip(result, rest, strict=True):
            part[short] = values
    return results


def fold_all(summary: Summary) -> Parts:
    """The summary of all the values, with the same digits as `fold` gives."""
    parts, size, done = summary.parts, 1, 0
    result: Parts = ()
    while count := len(parts[0]):
        if odd := count % 2:
            result = summary.merge(result, _cut(parts, 0), done, size) if done else _cut(parts, 0)
            done += size
        parts = summary.merge(_cut(parts, slice(odd, None, 2)), _cut(parts, slice(odd + 1, None, 2)), size, size)
        size *= 2
    return result


def fold_sliding(summary: Summary, length: int) -> Parts:
    """The summary of the `length` values from each position on."""
    count, result = len(summary.parts[0]) - length + 1, None
    for power, parts in enumerate(_doublings(summary, length)):
        if length & (size := 1 << power):
            done = length & (size - 1)
            piece = _cut(parts, slice(done, done + count))
            result = piece if result is None else summary.merge(result, piece, done, size)
    assert result is not None
    return result


def _any_lengths(summaries: Sequence[Summary], lo: Indices, lengths: Indices) -> list[Parts]:
    results: list[Parts] = [[np.full(len(lo), empty) for empty in each.empty] for each in summaries]
    longest = int(lengths.max(initial=0))
    for power, tables in enumerate(zip(*(_doublings(each, longest) for each in summaries), strict=True)):
        size = 1 << power
        for stretch in _stretches(len(lo)):
            rows = np.flatnonzero((lengths[stretch] & size) != 0)
            done = lengths[stretch][rows] & (size - 1)
            begins = lo[stretch][rows] + done
            for summary, table, result in zip(summaries, tables, results, strict=True):
                piece, so_far = _cut(table, begins), _cut(result, stretch)
                merged = summary.merge(_cut(so_far, rows), piece, done, size) if power else piece
                for part, values in zip(so_far, merged, strict=True):
                    part[rows] = values
    return results
