"""What each column adds to a boosted model's predictions for rows that it has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats, Matrix
from treefeat.algorithms.boosting import data_matrix

_ROUNDS = 50
_CHUNK_CELLS = 4_000_000


class Importance(NamedTuple):
    share: Floats  # sums to 1, unless no column helps
    z: Floats  # how many standard errors above nothing


def held_out_importance(
    x: Matrix, y: Floats, weights: Floats | None, types: Sequence[str], n_classes: int, seed: int
) -> Importance:
    """The covariance of each column's contributions with the target, each half predicted from the other.

    A split's gain in training favours columns with many values. On unseen rows, noise averages zero.
    """
    import xgboost

    w = np.ones(len(y)) if weights is None else weights / weights.mean()
    # Squared error on a column per class keeps every task on one scale.
    wanted = (y[:, None] == np.arange(n_classes)).astype(float) if n_classes > 2 else y[:, None]
    wanted = wanted - np.average(wanted, axis=0, weights=w)
    wanted /= np.abs(wanted).max() or 1.0
    wanted /= wanted.std() or 1.0
    params = {"max_depth": 4, "eta": 0.2, "min_child_weight": min(5, len(y) // 20), "max_bin": 64, "base_score": 0.0}
    sums, squares = np.zeros((2, x.shape[1]))

    halves = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
    for train, test in (halves, halves[::-1]) if len(y) > 1 else ():
        model = xgboost.train(params, data_matrix(x[train], types, label=wanted[train], weight=w[train]), _ROUNDS)
        for rows in np.array_split(test, min(len(test), len(test) * x.shape[1] * wanted.shape[1] // _CHUNK_CELLS + 1)):
            parts = model.predict(data_matrix(x[rows], types), pred_contribs=True, approx_contribs=True)
            parts = parts.reshape(len(rows), wanted.shape[1], -1)[:, :, :-1]
            products = np.einsum("rkc,rk->rc", parts, wanted[rows] * w[rows, None])
            sums += products.sum(axis=0)
            squares += (products**2).sum(axis=0)
    gains = np.maximum(sums, 0)
    # Each half's model carries the other's chance patterns, which about doubles the variance.
    return Importance(gains / (gains.sum() or 1.0), sums / np.sqrt(np.maximum(2 * squares, 1e-300)))
