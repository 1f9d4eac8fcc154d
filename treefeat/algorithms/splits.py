"""How many splits of one feature a tree needs, and how much of the target they explain.

A leaf's evidence is Chernoff's bound on the chance that as many rows, drawn at random, have a mean as
far out. For classes that is the likelihood ratio. Unlike squared error, it is not impressed by a leaf
that holds one outlier or two rare events. Splits count only if their evidence pays for the search.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.bin_histogram import centre, running_total
from treefeat.algorithms.bins import Limits, supervised_edges
from treefeat.algorithms.evidence import as_rows

MOST_SPLITS = 100
ENOUGH = 0.99  # of the signal that further splits could reach
_CANDIDATES = 256
_ROWS_PER_SPLIT = 5
_CLEAN = 0.9
_MARGIN = 2.0  # the evidence to spare, in nats
_SIGNIFICANCE = 0.001
_SMOOTHINGS = (1e-9, 1, 4, 16, 64)


class Splits(NamedTuple):
    needed: int
    signal: float  # the share of the target's variance (Gini impurity, for classes) that is explained
    edges: Floats


class _Target:
    """`outputs` has a centred row for a quantity, or one for each class that is present."""

    def __init__(self, y: NDArray[Any], weights: Floats | None, n_classes: int) -> None:
        weights = np.ones(len(y)) if weights is None else weights / weights.max()
        self.weights = weights * weights.sum() / (weights @ weights)  # they add up to the effective row count
        self.y, self.n_classes = y, n_classes
        raw = (y == np.unique(y)[:, None]).astype(float) if n_classes else centre(y.astype(float))[None]
        self.means = raw @ self.weights / self.weights.sum()
        self.outputs = raw - self.means[:, None]
        self.variation = float((self.outputs**2 @ self.weights).sum())
        self.is_constant = bool(y.min() == y.max())

    def tested(self, rows: Any = slice(None)) -> _Target:
        """These rows, weighed by their evidence. Among classes, that is not in proportion to their weights."""
        return _Target(self.y[rows], as_rows(self.y[rows], self.weights[rows], self.n_classes), self.n_classes)

    def sums(self, index: Indices, size: int) -> Floats:
        """For each value of `index`: the weight, then each output's weighted sum."""
        return np.array([np.bincount(index, row, size) for row in (self.weights, *(self.outputs * self.weights))])

    def evidence(self, totals: Floats) -> Floats:
        """Of the leaf from boundary i to boundary j of running `totals`, at [i, j]."""
        weight = totals[0] - totals[0][:, None]
        possible = weight > 0
        means = ((row - row[:, None])[possible] / weight[possible] for row in totals[1:])
        if self.n_classes:
            shares = (np.maximum(mean + overall, 1e-300) for mean, overall in zip(means, self.means, strict=True))
            rate = sum(share * np.log(share / overall) for share, overall in zip(shares, self.means, strict=True))
        else:
            rate = _rate_function(self.outputs[0], self.weights)(next(means))
        evidence = np.full(weight.shape, -np.inf)
        evidence[possible] = weight[possible] * rate
        return evidence


def needed_splits(x: Floats, y: NDArray[Any], weights: Floats | None = None, *, n_classes: int = 0) -> Splits:
    """The fewest splits of `x` that capture its signal. Only the order of `x` matters, and weights are positive.

    Rows where `x` is NaN take one more split if their target differs.

    >>> x = np.arange(100.0)
    >>> needed_splits(x, np.where((x >= 30) & (x < 70), 5.0, 2.0))
    Splits(needed=2, signal=1.0, edges=array([29.5, 69.5]))
    """
    target, known = _Target(y, weights, n_classes), ~np.isnan(x)
    if target.is_constant or not known.any():
        return Splits(0, 0.0, np.empty(0))
    values, ranks = np.unique(x[known].clip(-1e300, 1e300), return_inverse=True)
    cuts = _cuts(ranks, target.tested(known))
    gaps_differ = not known.all() and len(_cuts(known.astype(np.intp), target.tested())) > 0
    leaves = np.zeros(len(x), np.intp)
    leaves[known] = 1 + cuts.searchsorted(ranks, "right")
    needed = len(cuts) + gaps_differ
    signal = _explained(target.sums(leaves, len(cuts) + 2)) / target.variation if needed else 0.0
    return Splits(needed, round(signal, 12), values[cuts - 1] / 2 + values[cuts] / 2)


def level_splits(codes: Indices, y: NDArray[Any], weights: Floats | None = None, *, n_classes: int = 0) -> Splits:
    """The same for levels with no order, which a split parts into any two sets.

    Each row is predicted from the other rows of its level, so a level that never recurs explains nothing.

    >>> level_splits(np.arange(100), np.arange(100.0)).signal
    0.0
    """
    target, codes = _Target(y, weights, n_classes), np.unique(codes, return_inverse=True)[1]
    sums = target.sums(codes, codes.max() + 1)
    if target.is_constant or not _levels_differ(codes, target):
        return Splits(0, 0.0, np.empty(0))
    others, rest = sums[1:, codes] - target.outputs * target.weights, sums[0, codes] - target.weights
    error = min(((target.outputs - others / (rest + each)) ** 2 @ target.weights).sum() for each in _SMOOTHINGS)
    if error >= target.variation:
        return Splits(0, 0.0, np.empty(0))
    means = sums[1:] / sums[0]
    main_axis = np.linalg.eigh(means * sums[0] @ means.T)[1][:, -1]
    ranks = np.unique((main_axis @ means).round(12), return_inverse=True)[1]
    needed = max(len(_cuts(ranks[codes], target.tested())), 1)
    return Splits(needed, round(1 - float(error) / target.variation, 12), np.empty(0))


def _levels_differ(codes: Indices, whole: _Target) -> bool:
    """Whether two rows of one level are more alike than chance, by the products of their deviations."""
    from scipy.special import chdtri

    recurring = np.bincount(codes)[codes] > 1
    levels, codes = np.unique(codes[recurring], return_inverse=True)
    if len(levels) < 2:
        return False
    target = whole.tested(recurring)
    sums, squares = target.sums(codes, len(levels)), ((target.outputs * target.weights) ** 2).sum(axis=0)
    second, fourth = np.bincount(codes, squares), np.bincount(codes, squares**2)
    products = (((sums[1:] ** 2).sum(axis=0) - second) / sums[0]).sum()
    variance, freedom = max(((second**2 - fourth) / sums[0] ** 2).sum(), 0), len(levels) - 1
    critical = (chdtri(freedom, _SIGNIFICANCE) - freedom) * np.sqrt(variance / freedom)
    return not target.is_constant and bool(products > critical)


def _cuts(ranks: Indices, target: _Target) -> Indices:
    """The first rank of each leaf but the lowest."""
    places = int(ranks.max())
    if target.is_constant or not places:
        return np.empty(0, np.intp)
    candidates = _candidates(ranks, target)
    totals = running_total(target.sums(candidates.searchsorted(ranks, "right") - 1, len(candidates)))
    most = min(MOST_SPLITS, len(candidates) - 1, max(len(ranks) // _ROWS_PER_SPLIT, 1))
    scores = target.evidence(totals)
    # No partition has more evidence than the finest, so on a weak feature few counts of splits could pay their way.
    most = int(np.count_nonzero(_ways(np.arange(1, most + 1), places) < scores.diagonal(1).sum())) or 1
    evidence, partitions = zip(*_best_partitions(scores, most), strict=True)
    explained = np.array([_explained(np.diff(totals[:, each])) for each in partitions]) / target.variation
    count = _justified(np.array(evidence), explained, places, max(len(target.outputs) - 1, 1))
    fewest = int(np.argmax(explained >= ENOUGH * explained[count]))
    return candidates[partitions[fewest][1:-1]]


def _justified(evidence: Floats, explained: Floats, places: int, freedom: int) -> int:
    """How many splits the evidence supports, given the best partition with each number of them."""
    counts = np.arange(len(evidence))
    fitting = counts * 1.5 * (freedom - 1)
    real = evidence > _ways(counts, places) + fitting + 2 * _MARGIN
    worth = np.where(real, evidence - counts * (np.log(places) + _MARGIN) - fitting, -np.inf)
    # Evidence is judged against the whole target's spread, which undersells the last splits of a clean fit.
    return int(max(worth.argmax(), (real & (explained >= _CLEAN)).argmax()))


def _ways(counts: Indices, places: int) -> Floats:
    """A bound on the log of the ways to place so many splits."""
    return counts * (np.log(places / counts.clip(1)) + 1)


def _candidates(ranks: Indices, target: _Target) -> Indices:
    """Where a leaf may start: at every rank if they are few, else at quantiles and at a greedy tree's cuts."""
    if ranks.max() < _CANDIDATES:
        return np.arange(ranks.max() + 1)
    limits = Limits(_CANDIDATES // 2)
    greedy = supervised_edges(
        ranks.astype(float), target.y, target.weights, n_classes=target.n_classes, method="tree", limits=limits
    )
    return np.union1d(np.ceil(greedy).astype(np.intp), np.sort(ranks)[:: len(ranks) // limits.max_bins])


def _best_partitions(scores: Floats, most: int) -> Iterator[tuple[float, Indices]]:
    """The highest total score and its boundaries with no split, with one, and so on."""
    size = len(scores) - 1
    ending = np.ascontiguousarray(scores.T)
    best, starts = scores[0], []
    yield 0.0, np.array([0, size])
    for _ in range(most):
        options = ending + best
        starts.append(options.argmax(axis=1))
        best = options[np.arange(size + 1), starts[-1]]
        boundaries = [size]
        for start in reversed(starts):
            boundaries.append(start[boundaries[-1]])
        yield float(best[-1]), np.array([0, *reversed(boundaries)])


def _explained(sums: Floats) -> float:
    return float((sums[1:] ** 2 / np.maximum(sums[0], 1e-300)).sum())


def _rate_function(values: Floats, weights: Floats) -> Callable[[Floats], Floats]:
    """Cramér's rate function of centred values: the evidence, for each row, that a leaf's mean carries."""
    order = values.argsort()
    # The tails decide the rate, so they are kept row by row while the middle is pooled.
    starts = np.r_[:32, 0 : len(order) : len(order) // 200 + 1, len(order) - 32 : len(order)]
    starts = np.unique(starts.clip(0, len(order) - 1))
    mass = np.add.reduceat(weights[order], starts)
    points, mass = np.add.reduceat((values * weights)[order], starts) / mass, mass / mass.sum()
    steps = np.geomspace(1e-2, 1e4, 80) / np.sqrt(mass @ points**2)
    tilts = np.r_[-steps[::-1], 0, steps]
    exponents = tilts[:, None] * points
    peak = exponents.max(axis=1)
    tilted = np.exp(exponents - peak[:, None]) * mass
    means = tilted @ points / tilted.sum(axis=1)
    rates = np.maximum(tilts * means - peak - np.log(tilted.sum(axis=1)), 0)
    return lambda mean: np.interp(mean, np.maximum.accumulate(means), np.sign(tilts) * np.sqrt(rates)) ** 2
