"""A small boosted model of one column, and the spread of its errors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices, Matrix
from treefeat.algorithms.boosting import data_matrix
from treefeat.algorithms.trees import Tree, xgboost_trees

FEWEST_ROWS = 12
QUANTILES = 32  # of the errors, in each band of predictions
_MOST_ROUNDS = 40
_MOST_BANDS = 8
_BAND_ROWS = 50


class Imputer(NamedTuple):
    base: float
    trees: list[Tree]
    leaves: list[list[float]]  # what each adds to `base`
    edges: list[float]  # between bands of predictions
    errors: list[float]  # `QUANTILES` for each band


def fit_imputer(x: Matrix, y: Floats, types: Sequence[str], seed: int) -> Imputer:
    """A quarter of the rows decide how many trees help, and show the errors. The trees then learn from all."""
    base, scale = float(y.mean()), float(y.std()) or 1.0
    wanted = (y - base) / scale
    aside, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 4])
    grown, predicted = _boost(x, wanted, types, train, aside) if x.shape[1] else ([], np.zeros(len(aside)))
    if not grown:  # the mean alone has not overfitted, so every row shows its errors
        aside, predicted = np.arange(len(y)), np.zeros(len(y))
    predicted = base + scale * predicted
    leaves = [[scale * value for value in values] for _, values in grown]
    return Imputer(base, [tree for tree, _ in grown], leaves, *_error_bands(predicted, y[aside] - predicted))


def _boost(
    x: Matrix, y: Floats, types: Sequence[str], train: Indices, aside: Indices
) -> tuple[list[tuple[Tree, list[float]]], Floats]:
    import xgboost

    def matrix(rows: Any) -> Any:
        return data_matrix(x[rows], types, label=y[rows])

    params = {"max_depth": 3, "eta": 0.3, "min_child_weight": min(5, len(y) // 10), "base_score": 0.0}
    held = matrix(aside)
    trial = xgboost.train(
        params, matrix(train), _MOST_ROUNDS, evals=[(held, "aside")], early_stopping_rounds=5, verbose_eval=False
    )
    rounds = trial.best_iteration + 1
    predicted = trial.predict(held, iteration_range=(0, rounds)).astype(np.float64)
    if np.mean((y[aside] - predicted) ** 2) >= np.mean(y[aside] ** 2):
        return [], predicted
    return list(xgboost_trees(xgboost.train(params, matrix(slice(None)), rounds))), predicted


def _error_bands(predicted: Floats, errors: Floats) -> tuple[list[float], list[float]]:
    """Errors often grow with the prediction, so each band has its own."""
    count = min(max(len(errors) // _BAND_ROWS, 1), _MOST_BANDS)
    ordered = np.sort(predicted)
    starts = np.unique(ordered[np.arange(1, count) * len(ordered) // count])
    starts = starts[starts > ordered[0]]
    edges = (starts + ordered[np.searchsorted(ordered, starts) - 1]) / 2  # clear of any tied predictions
    bands = np.searchsorted(starts, predicted, side="right")
    shares = (np.arange(QUANTILES) + 0.5) / QUANTILES
    quantiles = [np.quantile(errors[bands == band], shares) for band in range(len(edges) + 1)]
    return edges.tolist(), np.concatenate(quantiles).tolist()
