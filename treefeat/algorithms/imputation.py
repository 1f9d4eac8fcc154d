"""A small boosted model of one column, and the spread of its errors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices, Matrix
from treefeat.algorithms.boosting import data_matrix

FEWEST_ROWS = 12
QUANTILES = 32  # of the errors, in each band of predictions
_MOST_ROUNDS = 40
_MOST_BANDS = 8
_BAND_ROWS = 50
_SCREENED_ROWS = 5_000
_SCREENING_BINS = 8


class Imputer(NamedTuple):
    base: float
    scale: float  # of what the booster adds to `base`
    booster: Any  # None where no tree helps
    edges: list[float]  # between bands of predictions
    errors: list[float]  # `QUANTILES` for each band


def fit_imputer(x: Matrix, y: Floats, types: Sequence[str], seed: int) -> Imputer:
    """A quarter of the rows decide how many trees help, and show the errors. The trees then learn from all."""
    base, scale = float(y.mean()), float(y.std()) or 1.0
    wanted = (y - base) / scale
    aside, train = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 4])
    booster, predicted = _boost(x, wanted, types, train, aside) if x.shape[1] else (None, np.zeros(len(aside)))
    if booster is None:  # the mean alone has not overfitted, so every row shows its errors
        aside, predicted = np.arange(len(y)), np.zeros(len(y))
    predicted = base + scale * predicted
    return Imputer(base, scale, booster, *_error_bands(predicted, y[aside] - predicted))


def _boost(x: Matrix, y: Floats, types: Sequence[str], train: Indices, aside: Indices) -> tuple[Any, Floats]:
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
        return None, predicted
    return xgboost.train(params, matrix(slice(None)), rounds), predicted


def predictor_strengths(x: Matrix, types: Sequence[str], columns: Sequence[Floats]) -> Floats:
    """For each predictor and column: how much of the variance of the column's ranks the predictor's bins explain.

    What chance would explain is taken off, so that many levels are no advantage.
    """
    from scipy import sparse
    from scipy.stats import rankdata

    rows = slice(None, None, len(x) // _SCREENED_ROWS + 1)
    ranks = np.column_stack([rankdata(y[rows], nan_policy="omit") for y in columns])
    known = ~np.isnan(ranks)
    count = np.maximum(known.sum(axis=0), 1)
    ranks = np.nan_to_num(ranks - (count + 1) / 2)
    ranks /= np.sqrt((ranks**2).sum(axis=0) / count).clip(min=1e-9)
    both, strengths = np.hstack([ranks, known], dtype=np.float32), []
    for predictor, type in zip(x[rows].T, types, strict=True):
        bins = _screening_bins(predictor, type)
        members = sparse.csc_array((np.ones(len(bins), np.float32), bins, np.arange(len(bins) + 1)))
        sums, counts = np.hsplit(members @ both, 2)
        strengths.append((sums**2 / np.maximum(counts, 1) - (counts > 0)).sum(axis=0))
    return np.array(strengths)


def _screening_bins(x: Matrix, type: str) -> Indices:
    """Gaps are bin 0."""
    if type == "c":
        return np.nan_to_num(x + 1).astype(np.intp)
    ordered = np.sort(x[~np.isnan(x)])
    edges = ordered[np.arange(1, _SCREENING_BINS) * len(ordered) // _SCREENING_BINS] if len(ordered) else ordered
    # By both sides, a value that most rows share has a bin to itself.
    return np.where(np.isnan(x), 0, 1 + edges.searchsorted(x, "left") + edges.searchsorted(x, "right"))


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
