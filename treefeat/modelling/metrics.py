"""Scores of predictions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.errors import TreefeatError, listing, quote
from treefeat.modelling.models import Examples


class Metric(NamedTuple):
    score: Callable[[Examples, Floats], float]  # of the test rows and their predictions; NaN if undefined
    higher_is_better: bool = True


def _mean(values: NDArray[Any], test: Examples) -> float:
    return float(np.average(values, weights=test.weights))


def _rmse(test: Examples, predicted: Floats) -> float:
    return _mean((test.y - predicted) ** 2, test) ** 0.5


def _r2(test: Examples, predicted: Floats) -> float:
    variance = _mean((test.y - _mean(test.y, test)) ** 2, test)
    return 1 - _rmse(test, predicted) ** 2 / variance if variance else np.nan


def _log_loss(test: Examples, predicted: Floats) -> float:
    return -_mean(np.log(predicted[np.arange(len(predicted)), test.y].clip(np.finfo(float).eps)), test)


def _roc_auc(test: Examples, predicted: Floats) -> float:
    """With more than two classes, the mean over those present of each against the rest."""
    from sklearn.metrics import roc_auc_score

    present = np.unique(test.y)
    if len(present) < 2:
        return np.nan
    classes = present[1:] if predicted.shape[1] == 2 else present
    return float(np.mean([roc_auc_score(test.y == k, predicted[:, k], sample_weight=test.weights) for k in classes]))


REGRESSION = {"r2": Metric(_r2), "rmse": Metric(_rmse, False)}
CLASSIFICATION = {
    "roc_auc": Metric(_roc_auc),
    "log_loss": Metric(_log_loss, False),
    "accuracy": Metric(lambda test, predicted: _mean(predicted.argmax(axis=1) == test.y, test)),
}


def named_metrics(scoring: Any, n_classes: int) -> dict[str, Metric]:
    own, other = (CLASSIFICATION, REGRESSION) if n_classes else (REGRESSION, CLASSIFICATION)
    if scoring is None:
        return own
    if not isinstance(scoring, Mapping):
        listed = scoring if isinstance(scoring, list | tuple) else [scoring]
        scoring = {each if isinstance(each, str) else getattr(each, "__name__", repr(each)): each for each in listed}
    metrics = {}
    for name, each in scoring.items():
        if isinstance(each, str) and each in other:
            raise TreefeatError(f"scoring={quote(each)} does not suit the target. Pass {listing(own)}, or task=.")
        metrics[name] = own[each] if isinstance(each, str) and each in own else _scorer_metric(each, own)
    return metrics


def _scorer_metric(scoring: Any, own: Mapping[str, Metric]) -> Metric:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.metrics import get_scorer

    try:
        scorer = get_scorer(scoring)
    except (ValueError, TypeError):
        raise TreefeatError(
            f"scoring={quote(scoring)} is not one of {listing(own)} or a scikit-learn scorer."
        ) from None

    def score(test: Examples, predicted: Floats) -> float:
        # A scorer asks an estimator, but predictions may have been offset, calibrated or averaged since.
        class Regressor(RegressorMixin, BaseEstimator):
            def predict(self, x: Any) -> Floats:
                return predicted

        class Classifier(ClassifierMixin, BaseEstimator):
            classes_ = np.arange(predicted.shape[-1])

            def predict(self, x: Any) -> Indices:
                return predicted.argmax(axis=1)

            def predict_proba(self, x: Any) -> Floats:
                return predicted / predicted.sum(axis=1, keepdims=True)

        options = {} if test.weights is None else {"sample_weight": test.weights}
        try:
            return float(scorer(Classifier() if predicted.ndim == 2 else Regressor(), test.x, test.y, **options))
        except (ValueError, TypeError, AttributeError) as error:
            raise TreefeatError(f"scoring={quote(scoring)} failed on this target: {error}") from error

    return Metric(score)
