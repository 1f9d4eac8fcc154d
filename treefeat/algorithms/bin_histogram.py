"""Reduce rows to a fine histogram, whose boundaries are the candidate edges of a bin search."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.threads import map_columns

_OPENED_PRE_BINS = 16
_BLOCK = 1 << 15
_LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True)
class Histogram:
    """Running totals at each boundary between pre-bins, both ends included. No pre-bin is empty.

    `sums` has a row per class, or one row of weighted, centred targets for regression.
    """

    weight: Floats
    sums: Floats

    @property
    def size(self) -> int:
        return len(self.weight) - 1

    @property
    def outputs(self) -> Floats:
        """The rows of `sums` that squared error needs: of two classes, one says it all."""
        return self.sums[1:] if len(self.sums) == 2 else self.sums

    def as_rows(self, row_weights: Floats) -> Histogram:
        """In units of the weight that holds one row's evidence, which each row of `sums` has its own of."""
        sums = self.sums / row_weights[:, None]
        return Histogram(sums.sum(axis=0) if len(sums) > 1 else self.weight / row_weights[0], sums)

    def at(self, boundaries: Indices) -> Histogram:
        return Histogram(self.weight[boundaries], self.sums.take(boundaries, axis=1))


@dataclass(frozen=True)
class SortedRows:
    """Sorted values in runs, one per class or one for regression, with running totals along each."""

    runs: list[Floats]
    weights: list[Floats | None]
    target: Floats | None = None
    variance: float = 0.0  # of a quantity, on the scale of `target`

    def below(self, thresholds: Floats) -> Histogram:
        """Total the rows below each threshold."""
        ranks = [run.searchsorted(thresholds) for run in self.runs]
        weights = np.array(
            [rank if total is None else total[rank] for rank, total in zip(ranks, self.weights, strict=True)],
            dtype=np.float64,
        )
        sums = weights if self.target is None else self.target[ranks[0]][None]
        return Histogram(weights.sum(axis=0), sums)

    def around(self, thresholds: Floats) -> list[tuple[float, float]]:
        """The values on either side of each threshold."""
        lower, upper = np.full(len(thresholds), -np.inf), np.full(len(thresholds), np.inf)
        for run in filter(len, self.runs):
            rank = run.searchsorted(thresholds)
            np.maximum(lower, run.take(rank - 1, mode="clip"), out=lower, where=rank > 0)
            np.minimum(upper, run.take(rank, mode="clip"), out=upper, where=rank < len(run))
        return list(zip(lower.tolist(), upper.tolist(), strict=True))


def sort_rows(x: Floats, y: NDArray[np.generic], weights: Floats | None, n_classes: int) -> SortedRows:
    """Sort rows of positive weight. Infinities become the largest finite numbers."""
    if n_classes == 0:
        return _sort_regression(x, np.asarray(y, dtype=np.float64), weights)
    if weights is None:
        by_class = map_columns(lambda code: _sort_in_place(x.compress(y == code)), range(n_classes), rows=len(x))
        return SortedRows(by_class, [None] * n_classes)
    runs: list[Floats] = []
    totals: list[Floats | None] = []
    for mask in (y == code for code in range(n_classes)):
        run, order = _sort_with_order(x.compress(mask))
        runs.append(run)
        totals.append(running_total(weights.compress(mask).take(order)))
    return SortedRows(runs, totals)


def pre_bin(rows: SortedRows, size: int) -> tuple[Floats, Histogram]:
    """Return thresholds and their histogram: a pre-bin per value if there are at most `size`."""
    distinct = _few_distinct(rows.runs, size)
    if distinct is not None:
        return _tally(rows, [distinct])
    thresholds, coarse = _tally(rows, _quantiles(rows.runs, size))
    # A sharp step inside a pre-bin would leave its rows on the wrong side, or in a bin of their own.
    steps = _sharpest(coarse)
    bounds = np.array([thresholds[steps], thresholds[steps + 1]]).T
    inside = [run[start:stop] for run in rows.runs for start, stop in run.searchsorted(bounds).tolist()]
    return _tally(rows, [thresholds[:-1], _without_repeats(np.concatenate(inside))])


def running_total(values: Floats) -> Floats:
    """Cumulative sums along the last axis, starting from 0."""
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=totals[..., 1:])
    return totals


def centre(target: Floats) -> Floats:
    """Shift and scale in place into [-2, 2], so that squares neither overflow nor drown the differences."""
    low, high = target.min(), target.max()
    target -= low / 2 + high / 2
    target /= (high / 2 - low / 2) or 1.0
    target -= target.mean()
    return target


def _sort_regression(x: Floats, y: Floats, weights: Floats | None) -> SortedRows:
    run, order = _sort_with_order(x)
    # One buffer serves every stage: fresh memory costs more than the arithmetic.
    totals = np.zeros(len(y) + 1)
    target = centre(y.take(order, out=totals[1:], mode="clip"))
    if weights is None:
        variance = np.einsum("i,i", target, target) / len(y)  # BLAS would fight our threads for cores
    else:
        weights = weights.take(order)
        variance = np.average((target - np.average(target, weights=weights)) ** 2, weights=weights)
        target *= weights
    target.cumsum(out=target)
    return SortedRows([run], [None if weights is None else running_total(weights)], totals, float(variance))


def _sort_in_place(values: Floats) -> Floats:
    values.sort()
    return _clip_infinities(values)


def _clip_infinities(run: Floats) -> Floats:
    run[: run.searchsorted(-_LARGEST)] = -_LARGEST
    run[run.searchsorted(np.inf) :] = _LARGEST
    return run


def _sort_with_order(x: Floats) -> tuple[Floats, Indices]:
    # Sorting is three times faster than argsort, so row numbers ride in the low bits of the values.
    low_bits = (1 << len(x).bit_length()) - 1
    keys = x.clip(-_LARGEST, _LARGEST)
    bits = keys.view(np.int64)
    for start in range(0, len(x), _BLOCK):
        block = bits[start : start + _BLOCK]
        block &= ~low_bits
        block |= np.arange(start, start + len(block))
    keys.sort()
    bits &= low_bits
    order = bits.astype(np.intp, copy=False)
    values = x.take(order)
    _finish_sort(values, order)
    return _clip_infinities(values), order


def _finish_sort(values: Floats, order: Indices) -> None:
    """Sort nearly sorted values in place, and `order` with them: around the faults first, then all."""
    faults = (values[1:] < values[:-1]).nonzero()[0]
    if 0 < len(faults) < len(values) // 100:
        near = np.sort((faults[:, None] + np.arange(-3, 5)).clip(0, len(values) - 1), axis=None)
        near = near[np.diff(near, prepend=-1) > 0]
        source = near[values[near].argsort(kind="stable")]
        values[near], order[near] = values[source], order[source]
    if (values[1:] < values[:-1]).any():
        source = values.argsort(kind="stable")
        values[:], order[:] = values.take(source), order.take(source)


def _is_new(run: Floats) -> NDArray[np.bool_]:
    is_new = np.ones(len(run), dtype=np.bool_)
    np.not_equal(run[1:], run[:-1], out=is_new[1:])
    return is_new


def _without_repeats(values: Floats) -> Floats:
    return values.compress(_is_new(values))


def _few_distinct(runs: list[Floats], size: int) -> Floats | None:
    found = []
    for run in runs:
        is_new = _is_new(run)
        if np.count_nonzero(is_new) > size:
            return None
        found.append(run.compress(is_new))
    distinct = np.unique(np.concatenate(found))
    return distinct if len(distinct) <= size else None


def _quantiles(runs: list[Floats], size: int) -> list[Floats]:
    """Evenly spaced values of each run, and a threshold just above its last and its heavily tied ones."""
    runs = [run for run in runs if len(run)]
    share = max(size // len(runs), 8)
    samples = [run[:: -(-len(run) // share)] for run in runs]
    closed = [sample[1:][sample[1:] == sample[:-1]] for sample in samples] + [run[-1:] for run in runs]
    tops = np.concatenate(closed)
    return [*samples, np.nextafter(tops[tops < _LARGEST], np.inf)]


def _tally(rows: SortedRows, candidates: list[Floats]) -> tuple[Floats, Histogram]:
    thresholds = np.concatenate([*candidates, [np.inf]])
    thresholds.sort()
    histogram = rows.below(thresholds)
    kept = _is_new(histogram.weight).nonzero()[0]
    return thresholds[kept], histogram.at(kept)


def _sharpest(histogram: Histogram) -> Indices:
    """The pre-bins whose targets differ most from their neighbours'."""
    weight = np.diff(histogram.weight)
    jumps = (np.diff(np.diff(histogram.outputs) / weight) ** 2).sum(axis=0)
    gains = jumps / (1 / weight[1:] + 1 / weight[:-1])
    scores = np.zeros(histogram.size)
    scores[1:] += gains
    scores[:-1] += gains
    # Rounding keeps the order of summation, and so of rows, from breaking ties.
    ranks = (scores * (1e6 / (scores.max() or 1.0))).round()
    if len(ranks) <= _OPENED_PRE_BINS:
        return np.arange(len(ranks))
    return np.argpartition(np.arange(len(ranks)) - ranks * len(ranks), _OPENED_PRE_BINS)[:_OPENED_PRE_BINS]


def between(lower: float, upper: float) -> float:
    """An edge with lower < edge <= upper. Next to an infinity it stays by the finite value."""
    if lower == -_LARGEST:
        return 0.0 if upper == _LARGEST else upper
    if upper == _LARGEST:
        return float(np.nextafter(lower, np.inf))
    middle = lower / 2 + upper / 2
    return middle if lower < middle <= upper else upper
