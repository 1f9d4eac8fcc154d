"""Weight of evidence, information value, and the other figures by which a scorecard's bins are judged."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treefeat.algorithms.arrays import Floats

# A bin below both of these is thin. Five rows is also the usual floor for a cell of a chi-square test.
_THIN_ROWS = 5
_THIN_SHARE = 0.01
_HALF_ROW = 0.5  # stands in for none, whose logarithm would be infinite
_SHIFTED = 0.25  # the stability index at which, by custom, a scorecard is rebuilt
_SHIFT_SIGNIFICANCE = 0.01


class Classes(NamedTuple):
    """Of each class in all: its weight and its number of rows."""

    weights: Floats
    rows: Floats


def weight_of_evidence(counts: ArrayLike, classes: Classes | None = None) -> tuple[Floats, Floats]:
    """Each bin's ln(share of positives / share of negatives), and its term of the information value.

    `counts` has a row of negatives and a row of positives. By default they are all the rows, unweighted.

    >>> woe, iv = weight_of_evidence([[30, 10, 0], [10, 30, 0]])
    >>> woe.round(3).tolist(), iv.round(3).tolist()
    ([-1.099, 1.099, 0.0], [0.549, 0.549, 0.0])

    Inside the logarithm, a bin is filled up with rows at the overall rate until it is not thin and holds half a row
    of each class. That draws its WoE towards 0, and never across it.
    """
    table = np.asarray(counts, dtype=np.float64)
    weights, rows = (table.sum(axis=1),) * 2 if classes is None else classes
    if not weights.all():
        return np.zeros(table.shape[1]), np.zeros(table.shape[1])
    negative, positive = table / weights[:, None]
    thin = min(_THIN_ROWS / rows.sum(), _THIN_SHARE) - (table[0] + table[1]) / weights.sum()
    lacking = np.maximum(_HALF_ROW / rows[0] - negative, _HALF_ROW / rows[1] - positive)
    added = np.maximum(np.maximum(thin, lacking), 0.0)
    woe = np.log((positive + added) / (negative + added))
    return woe, (positive - negative) * woe


def row_weights(y: NDArray[Any], weights: Floats | None, n_classes: int) -> Floats:
    """The weight that holds one row's evidence (Kish), in each class or, for a quantity, in all rows.

    Classes go apart, since weights that undo the sampling of one class take no evidence from the other.

    >>> row_weights(np.array([0, 0, 1, 1]), np.array([10.0, 10, 1, 3]), 2).tolist()
    [10.0, 2.5]
    """
    if weights is None:
        return np.ones(max(n_classes, 1))
    classes, relative = y.astype(np.intp) if n_classes else np.zeros(len(y), np.intp), weights / weights.max()
    total, squares = (np.bincount(classes, terms, n_classes) for terms in (relative, relative**2))
    return weights.max() * np.divide(squares, total, out=np.ones(len(total)), where=squares > 0)


def as_rows(y: NDArray[Any], weights: Floats, n_classes: int) -> Floats:
    """Each weight as the rows of evidence that it holds."""
    return weights / row_weights(y, weights, n_classes)[y.astype(np.intp) if n_classes else 0]


def separation(counts: ArrayLike) -> tuple[float, float]:
    """The Gini coefficient (2 AUC - 1) and the Kolmogorov-Smirnov statistic of bins that are ranked by their rate.

    >>> separation([[30, 10], [10, 30]])
    (0.5, 0.5)
    """
    table = np.asarray(counts, dtype=np.float64)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    shares = shares[:, np.argsort(np.arctan2(shares[1], shares[0]))]
    negatives, positives = shares.cumsum(axis=1)
    area = shares[1] @ (negatives - shares[0] / 2)
    return max(float(2 * area - 1), 0.0), float(np.abs(negatives - positives).max())


def stability(before: Floats, after: Floats) -> Floats:
    """Each bin's term of the population stability index. Inside the logarithm, an empty bin holds half a row."""
    ratio = (np.maximum(after, _HALF_ROW) / after.sum()) / (np.maximum(before, _HALF_ROW) / before.sum())
    return np.maximum((after / after.sum() - before / before.sum()) * np.log(ratio), 0.0)


def is_shifted(before: Floats, after: Floats) -> bool:
    """Whether the stability index of these counts is high, and higher than chance would make it."""
    from scipy.special import chdtri

    # Between two samples of one population the index is a scaled chi-square, which is large if either is small.
    critical = chdtri(max(np.count_nonzero(before + after) - 1, 1), _SHIFT_SIGNIFICANCE)
    return bool(stability(before, after).sum() > max(_SHIFTED, critical * (1 / before.sum() + 1 / after.sum())))
