"""Supervised binning: edges for numbers, and groups for levels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.bin_chance import critical_value, supported_bend, supported_cuts, unreliable_levels
from treefeat.algorithms.bin_histogram import Histogram, between, centre, pre_bin, running_total, sort_rows
from treefeat.algorithms.bin_search import BENDS, MONOTONE, SEARCHES, Goal, Trend
from treefeat.algorithms.evidence import Classes, row_weights

_TRENDS: dict[str | None, tuple[Trend, ...]] = {
    None: ((0,),),
    "ascending": MONOTONE[:1],
    "descending": MONOTONE[1:],
    "auto": MONOTONE,
    "peak": BENDS[:1],
    "valley": BENDS[1:],
    "best": MONOTONE,  # unless a bend holds up
}
# On a weak column, an edge that is a few rows off costs 1% of the IV, so `optimal` looks closer.
_PRE_BINS = {"tree": 2048, "chimerge": 2048, "optimal": 16384}
_FEW_LEVELS = 10  # so few leave chance little room, whatever their sizes
_RARE_SHARE = 0.05
_FEWEST_TESTED_ROWS = 50  # on fewer, hardly any cut could pass a test


@dataclass(frozen=True)
class Limits:
    """What every method honours.

    `min_weight` is the least total weight of a bin (rows, when unweighted), inclusive. `monotonic` is a key of
    `_TRENDS`, for regression or two classes. A search that is `guarded` keeps only the cuts that beat chance or,
    under a trend, only large bins. `significance` is the level of those tests, and of ChiMerge's.
    """

    max_bins: int
    min_weight: float = 0.0
    monotonic: str | None = None
    significance: float = 0.05
    guarded: bool = False


def supervised_edges(
    x: Floats,
    y: NDArray[np.generic],
    weights: Floats | None,
    *,
    n_classes: int,
    method: str,
    limits: Limits,
    classes: Classes | None = None,
    place: Callable[[float, float], float] = between,
    seed: int = 0,
) -> Floats:
    """Return the sorted, finite inner edges of bins of `x`, closed on the left, that predict `y`.

    `x` holds no NaN. `y` holds class codes, or finite numbers if `n_classes` is 0. `classes` is what IV is
    normalised by, if rows with a missing or special `x` were left out. `place` puts an edge between two values.

    >>> x = np.arange(100.0)
    >>> supervised_edges(x, x >= 50, None, n_classes=2, method="optimal", limits=Limits(10))
    array([49.5])
    """
    x = np.asarray(x, dtype=np.float64)
    if weights is not None and not weights.all():
        counted = weights > 0
        x, y, weights = x[counted], y[counted], weights[counted]
    if len(x) < 2:
        return np.empty(0)
    rows = sort_rows(x, y, weights, n_classes)
    thresholds, histogram = pre_bin(rows, _PRE_BINS[method])
    if classes is None and n_classes:
        classes = Classes(histogram.sums[:, -1], np.array([len(run) for run in rows.runs], np.float64))
    if limits.guarded and limits.monotonic:
        # A trend curbs chance by itself. Then many large bins predict better than the few that would pass a test.
        share = min(_RARE_SHARE, 0.5 / limits.max_bins) if histogram.size > _FEW_LEVELS else 0.0
        limits = replace(limits, min_weight=max(limits.min_weight, share * histogram.weight[-1]), guarded=False)
    goal = _goal(histogram, limits, classes, row_weights(y, weights, n_classes))
    if goal is None:
        return np.empty(0)
    if limits.monotonic == "best" and (bend := supported_bend(x, y, weights, thresholds, histogram, goal, seed)):
        goal = replace(goal, trends=(bend,))
    cuts = _search(histogram, method, goal, limits, rows.variance)
    return np.array([place(lower, upper) for lower, upper in rows.around(thresholds[cuts])])


def group_levels(
    sums: ArrayLike,
    *,
    n_classes: int,
    method: str,
    limits: Limits,
    classes: Classes | None = None,
    row_weight: ArrayLike | None = None,
) -> Indices:
    """Return each level's group, numbered from 0 in rising target rate.

    `sums` has a row per level: the weight of each class or, if `n_classes` is 0, the weight and the weighted sums
    of the target and of its square. Levels of equal rate stay together, and a level of no weight counts as
    average. Groups rise by construction, so they follow any trend.

    >>> group_levels([[1, 9], [9, 1], [2, 8]], n_classes=2, method="tree", limits=Limits(2)).tolist()
    [1, 0, 1]

    Given the `row_weight` that holds one row's evidence, in all or by class, chance is allowed for: rare levels whose
    rates are mostly noise stay together too.
    """
    table = np.asarray(sums, dtype=np.float64)
    if not table.any():
        return np.zeros(len(table), dtype=np.intp)
    weight, targets = (table.sum(axis=1), table) if n_classes else (table[:, 0], table[:, 1:2])
    if limits.monotonic and len(table) <= _FEW_LEVELS:  # as for numbers, where a trend takes the place of the tests
        limits = replace(limits, guarded=False)
    units, variance = np.ones(targets.shape[1]), 0.0
    if row_weight is None:
        limits = replace(limits, guarded=False)
    else:
        units *= np.asarray(row_weight)
        if not n_classes:
            variance = table[:, 2].sum() / weight.sum() - (targets.sum() / weight.sum()) ** 2
        rows = (targets / units).sum(axis=1) if n_classes else weight / units
        pool = _noisy_levels(targets / units, rows, variance, limits)
        targets = targets.copy()  # sorted by their own rates, those levels would fit any noise
        targets[pool] = weight[pool, None] * targets[pool].sum(axis=0) / (weight[pool].sum() or 1.0)
    rates = _level_rates(targets, weight)
    order = rates.argsort()
    order = order[weight[order] > 0]
    ordered = rates[order]
    terms = targets[order].T if n_classes else (centre(ordered.copy()) * weight[order])[None]
    histogram = Histogram(running_total(weight[order]), running_total(terms))
    boundaries = _level_boundaries(ordered, histogram.weight)
    histogram = histogram.at(boundaries)
    goal = _goal(histogram, replace(limits, monotonic=None), classes, units)
    if goal is None:
        return np.zeros(len(table), dtype=np.intp)
    reach = ordered[-1] / 2 - ordered[0] / 2
    cuts = _search(histogram, method, goal, limits, variance / reach / reach)  # on the scale that `centre` gives
    return ordered[boundaries[cuts]].searchsorted(rates, "right")


def _noisy_levels(targets: Floats, rows: Floats, variance: float, limits: Limits) -> NDArray[np.bool_]:
    """The levels whose own rates are unreliable. `targets` is summed over their effective `rows`."""
    if rows.sum() < _FEWEST_TESTED_ROWS:
        return np.zeros(len(rows), np.bool_)
    shares = targets.sum(axis=0) / rows.sum()
    variances = shares - shares**2 if len(shares) > 1 else np.array([variance])

    def unreliable(sums: Floats, sizes: Floats) -> NDArray[np.bool_]:
        return unreliable_levels(sizes, sums / sizes[:, None], variances, limits.significance)

    present = rows > 0
    pool = present & (rows < _RARE_SHARE * rows.sum()) & (present.sum() > _FEW_LEVELS)
    pool[pool] = unreliable(targets[pool], rows[pool])
    # The other levels, with the pool as one more, may differ by no more than chance either.
    sums = np.vstack([targets[~pool], targets[pool].sum(axis=0)])
    sizes = np.append(rows[~pool], rows[pool].sum())
    return present if limits.guarded and unreliable(sums[sizes > 0], sizes[sizes > 0]).all() else pool


def _goal(histogram: Histogram, limits: Limits, classes: Classes | None, units: Floats) -> Goal | None:
    """None if there is nothing to cut."""
    present = histogram.sums[:, -1]
    min_weight = limits.min_weight * (1 - 1e-10)  # ten weights of 0.1 must reach a limit of 1
    one_class = len(present) > 1 and np.count_nonzero(present) < 2
    if histogram.size < 2 or limits.max_bins < 2 or histogram.weight[-1] < 2 * min_weight or one_class:
        return None
    critical = critical_value(int(np.count_nonzero(present)) - 1, limits.significance)
    classes = classes or Classes(present, present)
    return Goal(limits.max_bins, min_weight, _TRENDS[limits.monotonic], critical, classes, units)


def _search(histogram: Histogram, method: str, goal: Goal, limits: Limits, variance: float) -> Indices:
    """The inner boundaries that `method` keeps."""
    found = SEARCHES[method](histogram, goal)
    rows = histogram.as_rows(goal.row_weights).weight[-1]
    testable = rows >= _FEWEST_TESTED_ROWS and (variance > 0 or len(histogram.sums) > 1)
    if limits.guarded and testable and len(found) > 2:
        kept = supported_cuts(histogram, found, goal, variance, limits.significance)
        if method == "optimal" and 2 < len(kept) < len(found):  # fewer edges are best in other places
            kept = SEARCHES[method](histogram, replace(goal, max_bins=len(kept) - 1))
        found = kept
    return found[1:-1]


def _level_rates(targets: Floats, weight: Floats) -> Floats:
    """The mean target of each level, or the first principal component of more than two class shares."""
    average = targets.sum(axis=0) / weight.sum()
    means = np.tile(average, (len(weight), 1))
    np.divide(targets, weight[:, None], out=means, where=weight[:, None] > 0)
    if len(average) <= 2:
        return means[:, -1]
    deviations = means - average
    axis = np.linalg.eigh(deviations.T @ (deviations * weight[:, None]))[1][:, -1]
    # An eigenvector's sign is arbitrary: let the last class that varies rise.
    axis *= np.sign(axis[np.abs(axis) > 1e-9][-1])
    return (means * axis).sum(axis=1)


def _level_boundaries(rates: Floats, running_weight: Floats) -> Indices:
    """Both ends, and the places where sorted rates differ by more than rounding."""
    rises = np.diff(rates) > 8 * np.spacing(np.abs(rates[1:]))
    boundaries = np.concatenate([[0], rises.nonzero()[0] + 1, [len(rates)]])
    return boundaries[np.diff(running_weight[boundaries], prepend=-1.0) > 0]
