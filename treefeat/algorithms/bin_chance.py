"""What keeps a bin search from fitting chance: tests of cuts, of bends and of rare levels."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.bin_histogram import Histogram, centre, running_total
from treefeat.algorithms.bin_search import BENDS, MONOTONE, Goal, Trend, explained, partition

# Neighbouring cuts share most of their rows, so a search tries about this many independent ones for each of the
# smallest bins that would fit. By simulation, noise then keeps a cut no more often than the significance says.
_CUTS_PER_BIN = 2
_BEND_PRE_BINS = 32
_BEND_FOLDS = 5
_BEND_ROWS = 150_000
_BEND_CHI_SQUARE = 6.0  # a bend that gains less on the rows that it was fitted to is not worth testing
_BEND_ERRORS = 1.0  # standard errors by which it must win on held-out rows
_SURE_ERRORS = 4.0  # after such a lead, the other folds need not be tried


def critical_value(degrees: float, significance: float) -> float:
    """What a chi-square statistic passes by chance with this probability."""
    from scipy.special import chdtri

    return float(chdtri(max(degrees, 1), significance))


def supported_cuts(histogram: Histogram, found: Indices, goal: Goal, variance: float, significance: float) -> Indices:
    """Those of the `found` boundaries that each raise the likelihood by more than searching for a cut would by chance.

    `variance` is that of a quantity, on the histogram's scale.
    """
    most_bins = histogram.weight[-1] / goal.min_weight if goal.min_weight else np.inf
    tries = min(histogram.size - 1, _CUTS_PER_BIN * most_bins)
    price = critical_value(len(histogram.sums) - 1, significance / tries)

    def worth(boundaries: Indices) -> float:
        bins = histogram.at(boundaries).as_rows(goal.row_weights)
        if len(bins.sums) == 1:
            rows = bins.weight[-1]
            unexplained = variance - explained(bins) / rows + (bins.sums[0, -1] / rows) ** 2
            fit = -rows * np.log(max(unexplained / variance, 1e-12))
        else:
            counts = np.diff(bins.sums)
            fit = 2 * (counts * np.log(np.where(counts > 0, counts / np.diff(bins.weight), 1.0))).sum()
        return float(fit - price * len(boundaries))

    path = [(worth(found), found)]
    while len(found) > 2:
        fewer = (np.delete(found, at) for at in range(1, len(found) - 1))
        path.append(max(((worth(each), each) for each in fewer), key=lambda step: step[0]))
        found = path[-1][1]
    return max(path, key=lambda step: step[0])[1]


def supported_bend(
    x: Floats, y: NDArray[Any], weights: Floats | None, thresholds: Floats, histogram: Histogram, goal: Goal, seed: int
) -> Trend | None:
    """The peak or the valley, if it predicts held-out rows clearly better than either straight trend does."""
    shares = np.linspace(0, 1, _BEND_PRE_BINS + 1)[1:-1]
    inner = np.unique(histogram.weight.searchsorted(shares * histogram.weight[-1]).clip(1, histogram.size - 1))
    generator = np.random.default_rng(seed)
    rows = slice(None, None, len(x) // _BEND_ROWS | 1)  # an odd stride, since rows often alternate
    w = np.ones(len(x[rows])) if weights is None else weights[rows]
    if len(goal.row_weights) > 1:  # the weight of a class changes no trend
        w = w / goal.row_weights[y[rows].astype(np.intp)]
    x, y = x[rows], centre(y[rows].astype(np.float64))
    cells = generator.integers(_BEND_FOLDS, size=len(x)) * (len(inner) + 1) + thresholds[inner].searchsorted(x, "right")
    # By fold and pre-bin: the weight, the weighted target and the squared weight.
    weight, sums, squares = (
        np.bincount(cells, terms, _BEND_FOLDS * (len(inner) + 1)).reshape(_BEND_FOLDS, -1)
        for terms in (w, w * y, w * w)
    )
    variance, least = np.average(y * y, weights=w), goal.min_weight / histogram.weight[-1]

    def predict(weight: Floats, sums: Floats, trends: tuple[Trend, ...]) -> tuple[Floats, Trend]:
        """The mean of each pre-bin's bin."""
        filled = np.flatnonzero(weight)
        if not len(filled):
            return weight, trends[0]
        coarse = Histogram(running_total(weight[filled]), running_total(sums[None, filled]))
        limits = replace(goal, min_weight=least * coarse.weight[-1], trends=trends)
        chosen, trend = partition(coarse, np.arange(len(filled) + 1), limits)
        means = np.diff(coarse.sums[0, chosen]) / np.diff(coarse.weight[chosen])
        return means[filled[chosen[1:-1]].searchsorted(np.arange(len(weight)), "right")], trend

    def gain(straight: Floats, bent: Floats, weight: Floats, sums: Floats) -> float:
        """The fall in squared error."""
        return float((bent - straight) @ (2 * sums - weight * (bent + straight)))

    whole = weight.sum(axis=0), sums.sum(axis=0)
    (straight, _), (bent, bend) = predict(*whole, MONOTONE), predict(*whole, BENDS)
    if gain(straight, bent, *whole) * weight.sum() <= _BEND_CHI_SQUARE * variance * squares.sum():
        return None
    won = spread = 0.0
    for fold in range(_BEND_FOLDS):
        train_weight, train_sums = (np.delete(each, fold, axis=0).sum(axis=0) for each in (weight, sums))
        straight, bent = (predict(train_weight, train_sums, trends)[0] for trends in (MONOTONE, BENDS))
        won += gain(straight, bent, weight[fold], sums[fold])
        spread += 4 * variance * (bent - straight) ** 2 @ squares[fold]
        if won > _SURE_ERRORS * np.sqrt(spread):
            break
    return bend if won > _BEND_ERRORS * np.sqrt(spread) else None


def unreliable_levels(rows: Floats, means: Floats, variances: Floats, significance: float) -> NDArray[np.bool_]:
    """The levels whose own mean is more noise than signal, judging by how much all of them differ beyond chance.

    `rows` is each level's effective count. `means` has a column for a quantity or for each class, and `variances` the
    variance of each. This is the moment estimate of Bühlmann's credibility, with a margin for chance.
    """
    varying = variances > 0
    if len(rows) < 2 or not varying.any():
        return np.zeros(len(rows), np.bool_)
    dimensions = max(int(varying.sum()) - 1, 1)
    deviations = (means - np.average(means, axis=0, weights=rows))[:, varying]
    statistic = rows @ (deviations**2 / variances[varying]).mean(axis=1)
    # Where small levels expect hardly one row of a class, the statistic varies more than a chi-square (Haldane, 1940).
    kurtosis = max(float(np.mean(1 / variances[varying])) - 6, 0.0) if len(variances) > 1 else 0.0
    sizes = np.maximum(rows, 1.0)
    widening = 1 + kurtosis * ((1 / sizes).sum() - len(sizes) ** 2 / sizes.sum()) / (2 * (len(rows) - 1))
    excess = statistic - widening * critical_value((len(rows) - 1) * dimensions / widening, significance) / dimensions
    room = rows.sum() - rows @ rows / rows.sum() - (len(rows) - 1)
    real = min(excess / room, 1.0) if excess > 0 and room > 0 else 0.0  # the share of the variance between levels
    return rows * real < 1 - real
