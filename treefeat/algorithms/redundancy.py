"""Groups of features that say the same thing."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices


def redundant_groups(x: NDArray[Any], unordered: Sequence[bool], threshold: float) -> list[list[int]]:
    """The positions of the columns in each group. Every two members are at least `threshold` alike.

    Ordered columns are as alike as the size of their rank correlation. An unordered column holds codes, and
    is as like another as each predicts the other.

    >>> a, b = np.arange(6.0), np.array([3.0, 0, 5, 1, 4, 2])
    >>> redundant_groups(np.column_stack([a, b, 20 - a]), [False] * 3, 0.9)
    [[0, 2], [1]]
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    size = x.shape[1]
    if size < 2:
        return [[position] for position in range(size)]
    likeness = _rank_correlations(x)
    codes = [np.unique(column, return_inverse=True)[1] for column in x.T] if any(unordered) else []
    for a, b in combinations(range(len(codes)), 2):
        if unordered[a] or unordered[b]:
            likeness[a, b] = _mutual_prediction(codes[a], codes[b])
    distances = (1 - likeness[np.triu_indices(size, 1)]).clip(0)
    groups: dict[int, list[int]] = {}
    for position, group in enumerate(fcluster(linkage(distances, "complete"), 1 - threshold + 1e-9, "distance")):
        groups.setdefault(group, []).append(position)
    return list(groups.values())


def _rank_correlations(x: NDArray[Any]) -> Floats:
    """Over the rows that have both values; 0 unless those are at least half the rows that have either."""
    from scipy.stats import rankdata

    known = (~np.isnan(x)).astype(float)
    ranks = np.zeros(x.shape)
    for column, present, rank in zip(x.T, known.T > 0, ranks.T, strict=True):
        rank[present] = rankdata(column[present]) - (present.sum() + 1) / 2
    both = known.T @ known
    sums, count = ranks.T @ known, np.maximum(both, 1)
    spread = np.maximum((ranks**2).T @ known - sums**2 / count, 1e-6)
    correlations = np.abs(ranks.T @ ranks - sums * sums.T / count) / np.sqrt(spread * spread.T)
    either = np.add.outer(both.diagonal(), both.diagonal()) - both
    return np.where(2 * both >= either, correlations, 0.0)


def _mutual_prediction(a: Indices, b: Indices) -> float:
    """Goodman and Kruskal's lambda, in the weaker direction. Codes that seldom recur predict anything, so get 0."""
    sizes = int(a.max()) + 1, int(b.max()) + 1
    if min(sizes) < 2 or 2 * max(sizes) > len(a):
        return 0.0
    pairs, counts = np.unique(a * sizes[1] + b, return_counts=True)
    lambdas = []
    for given, guessed in zip(np.divmod(pairs, sizes[1]), (b, a), strict=True):
        hits = np.zeros(max(sizes), np.intp)
        np.maximum.at(hits, given, counts)
        blind = np.bincount(guessed).max()
        lambdas.append((hits.sum() - blind) / (len(a) - blind))
    return float(min(lambdas))
