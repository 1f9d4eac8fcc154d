"""Supervised binning: edges for numbers, groups for levels, and weight of evidence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.bin_histogram import Histogram, centre, pre_bin, running_total, sort_rows
from treefeat.algorithms.bin_search import SEARCHES, Goal

_DIRECTIONS = {None: (0,), "ascending": (1,), "descending": (-1,), "auto": (1, -1)}
# On a weak column, an edge that is a few rows off costs 1% of the IV, so `optimal` looks closer.
_PRE_BINS = {"tree": 2048, "chimerge": 2048, "optimal": 16384}


@dataclass(frozen=True)
class Limits:
    """What every method honours.

    `min_weight` is the least total weight of a bin (rows, when unweighted), inclusive. `monotonic` is
    "ascending", "descending" or "auto" (the better of the two), for regression or two classes.
    `significance` is for ChiMerge.
    """

    max_bins: int
    min_weight: float = 0.0
    monotonic: str | None = None
    significance: float = 0.05


def supervised_edges(
    x: Floats,
    y: NDArray[np.generic],
    weights: Floats | None,
    *,
    n_classes: int,
    method: str,
    limits: Limits,
    totals: ArrayLike | None = None,
) -> Floats:
    """Return the sorted, finite inner edges of bins of `x`, closed on the left, that predict `y`.

    `x` holds no NaN. `y` holds class codes, or finite numbers if `n_classes` is 0. `totals` is the weight
    of each class, by which IV is normalised, if rows with a missing or special `x` were left out.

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
    cuts = _search(histogram, n_classes, method, limits, limits.monotonic, totals)
    return rows.edges(thresholds[cuts])


def group_levels(
    sums: ArrayLike, *, n_classes: int, method: str, limits: Limits, totals: ArrayLike | None = None
) -> Indices:
    """Return each level's group, numbered from 0 in rising target rate.

    `sums` has a row per level: the weight of each class or, if `n_classes` is 0, the weight and the
    weighted sum of the target. Levels of equal rate stay together, and a level of no weight counts as
    average. Groups rise by construction, so `limits.monotonic` has no effect.

    >>> group_levels([[1, 9], [9, 1], [2, 8]], n_classes=2, method="tree", limits=Limits(2)).tolist()
    [1, 0, 1]
    """
    table = np.asarray(sums, dtype=np.float64)
    if not table.any():
        return np.zeros(len(table), dtype=np.intp)
    weight = table.sum(axis=1) if n_classes else table[:, 0]
    rates = _level_rates(table if n_classes else table[:, 1:], weight)
    order = rates.argsort()
    order = order[weight[order] > 0]
    ordered = rates[order]
    targets = table[order].T if n_classes else (centre(ordered.copy()) * weight[order])[None]
    histogram = Histogram(running_total(weight[order]), running_total(targets))
    boundaries = _level_boundaries(ordered, histogram.weight)
    cuts = _search(histogram.at(boundaries), n_classes, method, limits, None, totals)
    return ordered[boundaries[cuts]].searchsorted(rates, "right")


def weight_of_evidence(negatives: ArrayLike, positives: ArrayLike) -> tuple[Floats, Floats]:
    """Return each bin's ln(share of positives / share of negatives), and its term of the IV.

    Inside the logarithm, the class that a pure bin lacks counts as half a row (half the smallest count,
    if that is below 1). IV terms are never negative. An empty bin gets 0, as do all if a class is absent.

    >>> woe, iv = weight_of_evidence([30, 10, 0], [10, 30, 0])
    >>> woe.round(3).tolist(), iv.round(3).tolist()
    ([-1.099, 1.099, 0.0], [0.549, 0.549, 0.0])
    """
    counts = np.array([negatives, positives], dtype=np.float64)
    totals = counts.sum(axis=1, keepdims=True)
    if not totals.all():
        return np.zeros(counts.shape[1]), np.zeros(counts.shape[1])
    half_count = 0.5 * min(1.0, counts[counts > 0].min())
    shares, floored = counts / totals, np.maximum(counts, half_count) / totals
    woe = np.where(counts.any(axis=0), np.log(floored[1] / floored[0]), 0.0)
    return woe, np.maximum((shares[1] - shares[0]) * woe, 0.0)


def _search(
    histogram: Histogram, n_classes: int, method: str, limits: Limits, monotonic: str | None, totals: ArrayLike | None
) -> Indices:
    """The inner boundaries that `method` keeps."""
    total, present = histogram.weight[-1], histogram.sums[:, -1]
    # Ten weights of 0.1 must reach a limit of 1.
    min_weight = limits.min_weight * (1 - 1e-10)
    one_class = n_classes > 0 and np.count_nonzero(present) < 2
    if histogram.size < 2 or limits.max_bins < 2 or total < 2 * min_weight or one_class:
        return np.empty(0, dtype=np.intp)
    class_totals = present if totals is None else np.asarray(totals, dtype=np.float64)
    goal = Goal(limits.max_bins, min_weight, _DIRECTIONS[monotonic], limits.significance, class_totals)
    return SEARCHES[method](histogram, goal)[1:-1]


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
    rises = np.diff(rates) > 4 * np.spacing(np.abs(rates[1:]))
    boundaries = np.concatenate([[0], rises.nonzero()[0] + 1, [len(rates)]])
    return boundaries[np.diff(running_weight[boundaries], prepend=-1.0) > 0]
