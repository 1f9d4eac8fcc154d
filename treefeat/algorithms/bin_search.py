"""Choose which boundaries of a histogram to keep: greedily, by merging, or by dynamic programming.

Each search returns boundaries in rising order, both ends included.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.bin_histogram import Histogram
from treefeat.algorithms.evidence import Classes, weight_of_evidence

EXACT_SIZE = 128
_SHORTLIST_QUANTILES = 64
_SHORTLIST_LEAVES = (20, 256)
_FINER_LEAVES = 32
_REFINEMENTS = 4
# Scores that differ by less than this share are tied: rounding must not buy a bin or move an edge.
_TIE = 1e-12

# The way that the target's mean goes from bin to bin, in one stretch or two: 1 (up), -1 (down) or 0 (freely).
# A stretch may be empty, so a peak may rise throughout.
Trend = tuple[int, ...]
MONOTONE: tuple[Trend, ...] = ((1,), (-1,))
BENDS: tuple[Trend, ...] = ((1, -1), (-1, 1))


@dataclass(frozen=True)
class Goal:
    """What a search must satisfy, with the best of the `trends`."""

    max_bins: int
    min_weight: float
    trends: tuple[Trend, ...]
    critical: float  # the chi-square at which neighbours differ, for ChiMerge
    classes: Classes
    row_weights: Floats  # that hold one row's evidence, by class


def tree(histogram: Histogram, goal: Goal) -> Indices:
    """Split the bin that gains most in squared error (Gini, for classes), until none gains."""
    return _best_fit(histogram, [_grow(histogram, goal, _directions(histogram, goal, each)) for each in goal.trends])


def chimerge(histogram: Histogram, goal: Goal) -> Indices:
    """Merge the most alike neighbours, until all differ significantly and the limits hold."""
    start = _shortlist(histogram, goal)
    found = [_merge(histogram.at(start), goal, _directions(histogram, goal, each)[start]) for each in goal.trends]
    return _best_fit(histogram, [start[kept] for kept in found])


def optimal(histogram: Histogram, goal: Goal) -> Indices:
    """Maximise IV (two classes), or minimise entropy (more) or squared error (regression).

    Exact up to `EXACT_SIZE` pre-bins. Beyond that, exact over a shortlist of boundaries, and then
    over the surroundings of the chosen ones for as long as they move.
    """
    chosen, trend = partition(histogram, _shortlist(histogram, goal), goal)
    goal = replace(goal, trends=(trend,))
    for _ in range(_REFINEMENTS if histogram.size > EXACT_SIZE else 0):
        previous = chosen
        chosen, _ = partition(histogram, _surroundings(chosen, histogram.size), goal)
        if np.array_equal(chosen, previous):
            break
    return chosen


SEARCHES: dict[str, Callable[[Histogram, Goal], Indices]] = {"tree": tree, "chimerge": chimerge, "optimal": optimal}


def chi_square(counts: Floats) -> Floats:
    """Pearson's statistic for each pair of neighbouring bins, from a row of counts per class."""
    left, right = counts[:, :-1], counts[:, 1:]
    n_left, n_right, both = left.sum(axis=0), right.sum(axis=0), left + right
    terms = (left / n_left - right / n_right) ** 2 / np.where(both > 0, both, 1.0)
    return n_left * n_right * terms.sum(axis=0)


def _first_best(scores: Floats, tolerance: float) -> int:
    return int((scores >= scores[scores.argmax()] - tolerance).argmax())


def explained(histogram: Histogram) -> float:
    """The sum of squares that the bins' means account for."""
    weight, outputs = histogram.weight, histogram.outputs
    return float(((outputs[:, 1:] - outputs[:, :-1]) ** 2 / (weight[1:] - weight[:-1])).sum())


def _best_fit(histogram: Histogram, found: list[Indices]) -> Indices:
    if len(found) == 1:
        return found[0]
    found = sorted(found, key=len)
    scores = np.array([explained(histogram.at(boundaries)) for boundaries in found])
    return found[_first_best(scores, _TIE * scores.max())]


def _directions(histogram: Histogram, goal: Goal, trend: Trend) -> Indices:
    """The way that the mean must go across each boundary. A bend lies where the optimal bins have theirs."""
    directions = np.full(histogram.size + 1, trend[0])
    if len(trend) > 1:
        chosen, _ = partition(histogram, _shortlist(histogram, goal), replace(goal, trends=(trend,)))
        top = np.argmax(trend[0] * np.diff(histogram.sums[-1, chosen]) / np.diff(histogram.weight[chosen]))
        directions[(chosen[top] + chosen[top + 1]) // 2 + 1 :] = trend[1]
    return directions


def _grow(histogram: Histogram, goal: Goal, directions: Indices) -> Indices:
    tolerance = _TIE * explained(histogram)
    boundaries = [0, histogram.size]
    splits = [(0.0, 0)]
    stale = range(1)
    while len(splits) < goal.max_bins:
        for leaf in stale:
            splits[leaf] = _best_split(histogram, boundaries, leaf, goal.min_weight, directions, tolerance)
        best = max(splits)[0]
        if best <= tolerance:
            break
        leaf = next(i for i, (gain, _) in enumerate(splits) if gain >= best - tolerance)
        boundaries.insert(leaf + 1, splits[leaf][1])
        splits.insert(leaf, (0.0, 0))
        # Under a direction, the new leaves also narrow the rates that their neighbours may take.
        reach = abs(int(directions[0]))
        stale = range(max(leaf - reach, 0), min(leaf + 2 + reach, len(splits)))
    return np.array(boundaries, dtype=np.intp)


def _best_split(
    histogram: Histogram, boundaries: list[int], leaf: int, min_weight: float, directions: Indices, tolerance: float
) -> tuple[float, int]:
    """The gain and the boundary of a leaf's best split; no gain if none is allowed."""
    weight, outputs = histogram.weight, histogram.outputs
    start, stop = boundaries[leaf], boundaries[leaf + 1]
    low, high = weight[start], weight[stop]
    first = max(start + 1, int(weight.searchsorted(low + min_weight)))
    last = min(stop, int(weight.searchsorted(high - min_weight, "right")))
    if first >= last:
        return 0.0, 0
    n_left, n_right = weight[first:last] - low, high - weight[first:last]
    gains = np.zeros(last - first)
    for output in outputs:
        left = (output[first:last] - output[start]) / n_left
        right = (output[stop] - output[first:last]) / n_right
        gains += (right - left) ** 2
    gains *= n_left * n_right / (high - low)
    if directions[0]:
        gains *= directions[first:last] * (right - left) > 0
        if leaf > 0:
            gains *= directions[start] * (left - _rate(histogram, boundaries[leaf - 1], start)) >= -_TIE
        if leaf + 2 < len(boundaries):
            gains *= directions[stop] * (_rate(histogram, stop, boundaries[leaf + 2]) - right) >= -_TIE
    best = _first_best(gains, tolerance)
    return float(gains[best]), first + best


def _rate(histogram: Histogram, start: int, stop: int) -> float:
    weight, target = histogram.weight, histogram.sums[-1]
    return float((target[stop] - target[start]) / (weight[stop] - weight[start]))


def _merge(histogram: Histogram, goal: Goal, directions: Indices) -> Indices:
    boundaries = np.arange(histogram.size + 1)
    while len(boundaries) > 2:
        counts = np.diff(histogram.sums[:, boundaries])
        statistics = chi_square(counts / goal.row_weights[:, None])
        if statistics.min() > max(goal.critical, _TIE):
            breaking = _breaks_limits(counts, goal.min_weight, directions[boundaries[1:-1]])
            if breaking.any():
                statistics[~breaking] = np.inf
            elif len(boundaries) - 1 <= goal.max_bins:
                break
        pair = _first_best(-statistics, _TIE * (1 + statistics.min()))
        boundaries = np.delete(boundaries, pair + 1)
    return boundaries


def _breaks_limits(counts: Floats, min_weight: float, directions: Indices) -> NDArray[np.bool_]:
    """For each pair of neighbours: whether either is too light, or they go the wrong way."""
    weight = counts.sum(axis=0)
    light = weight < min_weight
    return light[:-1] | light[1:] | (directions * np.diff(counts[-1] / weight) < 0)


def _shortlist(histogram: Histogram, goal: Goal) -> Indices:
    """All boundaries if they are few. Otherwise two trees' cuts, which find the signal, and quantiles."""
    if histogram.size <= EXACT_SIZE:
        return np.arange(histogram.size + 1)
    fewest, most = _SHORTLIST_LEAVES
    free = np.zeros(histogram.size + 1, np.intp)
    cuts = _grow(histogram, replace(goal, max_bins=min(max(goal.max_bins, fewest), most)), free)
    # The best edge often lies too close to a greedy one for the same tree to hold both.
    finer = _grow(histogram, replace(goal, max_bins=_FINER_LEAVES, min_weight=goal.min_weight / 4), free)
    shares = np.arange(1, _SHORTLIST_QUANTILES) / _SHORTLIST_QUANTILES
    above = histogram.weight.searchsorted(shares * histogram.weight[-1] * (1 - _TIE))
    # A value that spans several quantiles gets a boundary on both sides.
    return np.unique(np.concatenate([cuts, finer, above, above[1:][above[1:] == above[:-1]] - 1]))


def _surroundings(boundaries: Indices, size: int) -> Indices:
    """The given boundaries, and others at geometrically growing distances from each."""
    inner = boundaries[1:-1]
    n_steps = min(EXACT_SIZE // (3 * max(len(inner), 1)), 12)
    steps = np.geomspace(1, size / _SHORTLIST_QUANTILES / 2, n_steps).round().astype(np.intp)
    nearby = inner[:, None] + np.concatenate([-steps, steps])
    return np.union1d(boundaries, nearby.clip(0, size))


def partition(histogram: Histogram, candidates: Indices, goal: Goal) -> tuple[Indices, Trend]:
    """The best boundaries among `candidates`, and their trend. Ties go to fewer bins."""
    scores, rates = _score_bins(histogram.at(candidates), goal)
    tolerance = _TIE * np.abs(scores[np.isfinite(scores)]).max(initial=float(len(histogram.sums) == 2))
    n_bins = min(goal.max_bins, len(candidates) - 1)
    found = [(*_solve(scores, rates, trend, n_bins, tolerance), trend) for trend in goal.trends]
    found.sort(key=lambda solution: len(solution[1]))
    _, chosen, trend = found[_first_best(np.array([score for score, _, _ in found]), tolerance)]
    return candidates[chosen], trend


def _score_bins(histogram: Histogram, goal: Goal) -> tuple[Floats, Floats]:
    """The score and target rate of the bin from boundary i to j, at [i, j]. Forbidden bins score -inf."""
    weight = histogram.weight - histogram.weight[:, None]
    starts, stops = np.nonzero((weight > 0) & (weight >= goal.min_weight))
    allowed = weight[starts, stops]
    sums = histogram.sums.take(stops, axis=1) - histogram.sums.take(starts, axis=1)
    scores, rates = np.full(weight.shape, -np.inf), np.zeros(weight.shape)
    if len(sums) == 1:
        scores[starts, stops] = sums[0] ** 2 / allowed
    elif len(sums) == 2:
        scores[starts, stops] = weight_of_evidence(sums, goal.classes)[1]
    else:
        scores[starts, stops] = (sums * np.log(np.where(sums > 0, sums / allowed, 1.0))).sum(axis=0)
    rates[starts, stops] = sums[-1] / allowed
    return scores, rates


def _solve(scores: Floats, rates: Floats, trend: Trend, n_bins: int, tolerance: float) -> tuple[float, Indices]:
    """The best total score and its boundaries, with `rates` that follow the trend."""
    # tables[k][s][i, j] is the best score of k + 1 bins within the first s + 1 stretches, the last from i to j.
    first = np.full(scores.shape, -np.inf)
    first[0] = scores[0]
    tables = [[first] * len(trend)]
    searches = [_best_before_rising(direction * rates) if direction else _best_before for direction in trend]
    while len(tables) < n_bins and tables[-1][-1].max() > -np.inf:
        extended = (best_before(table) + scores for best_before, table in zip(searches, tables[-1], strict=True))
        tables.append(list(accumulate(extended, np.maximum)))
    totals = np.array([stretches[-1][:, -1].max() for stretches in tables])
    last, stretch = _first_best(totals, tolerance), len(trend) - 1
    path = [len(scores) - 1, _first_best(tables[last][-1][:, -1], tolerance)]
    for stretches in reversed(tables[:last]):
        stop, start = path[-2:]
        options = [
            np.where(direction * rates[:, start] <= direction * rates[start, stop], table[:, start], -np.inf)
            for direction, table in zip(trend[: stretch + 1], stretches, strict=False)
        ]
        stretch, boundary = divmod(_first_best(np.concatenate(options), tolerance), len(scores))
        path.append(boundary)
    return float(totals[last]), np.array(path[::-1], dtype=np.intp)


def _best_before(table: Floats) -> Floats:
    return table.max(axis=0)[:, None]


def _best_before_rising(rates: Floats) -> Callable[[Floats], Floats]:
    """Like `_best_before`, but bin [i, j] may only follow a bin [h, i] whose rate is no higher.

    With the bins that end at i sorted by rate, those are a prefix, and a running maximum serves every j.
    """
    size = len(rates)
    rows = np.arange(size)[:, None]
    arriving = rates.T.argsort(axis=1) * size + rows
    n_lower = np.array([row.searchsorted(rates[i], "right") for i, row in enumerate(rates.take(arriving))])
    lookup = n_lower + rows * (size + 1)
    running = np.full((size, size + 1), -np.inf)

    def best_before(table: Floats) -> Floats:
        np.maximum.accumulate(table.take(arriving), axis=1, out=running[:, 1:])
        return running.take(lookup)

    return best_before
