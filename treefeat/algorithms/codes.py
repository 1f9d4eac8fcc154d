"""Columns as small whole numbers, so that `bincount` can sum over their groups."""

from __future__ import annotations

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices

_FOLDS = 5


def joined_codes(a: Floats, b: Floats) -> Floats:
    """A code per pair of values, as floats so that a third column can be joined."""
    right = level_codes(b)
    return level_codes((level_codes(a) * (right.max() + 1) + right).astype(float)).astype(float)


def level_codes(values: Floats) -> Indices:
    """A small integer per distinct value, with one for missing."""
    codes = np.where(np.isnan(values), 0, values + 1)
    if not (values < 0).any() and codes.max() < len(values) and (codes == np.floor(codes)).all():
        return codes.astype(np.intp)
    return np.unique(values, return_inverse=True)[1]


def held_out_means(codes: Indices, y: Floats, weights: Floats, train: Indices, smoothing: float) -> Floats:
    """For every row, the mean of its level among the `train` rows, drawn towards 0. Those get it out of fold.

    `y` and `weights` are of the `train` rows.
    """
    fold = np.arange(len(train)) % _FOLDS

    def sums(terms: Floats) -> Floats:
        cells = np.bincount(codes[train] * _FOLDS + fold, terms, (codes.max() + 1) * _FOLDS).reshape(-1, _FOLDS)
        totals = cells.sum(axis=1, dtype=float)[codes]
        totals[train] -= cells[codes[train], fold]
        return totals

    return sums(weights * y) / (sums(weights) + smoothing)


def quantile_codes(values: Floats, count: int) -> Indices:
    """Roughly equal bins, with one more for missing. The rows are shuffled, so the first few suffice."""
    head = np.sort(values[: 32 * count])
    head = head[~np.isnan(head)]
    codes = np.isnan(values) * np.uint8(count)
    # Comparisons are vectorized, and beat the binary search of `searchsorted` several times over.
    for edge in head[np.arange(1, count) * len(head) // count] if len(head) else ():
        codes += values > edge
    return codes.astype(np.intp)
