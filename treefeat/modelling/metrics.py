"""Scores of predictions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.core.target import Target
from treefeat.errors import TreefeatError, listing, quote
from treefeat.modelling.classes import class_code
from treefeat.modelling.models import Examples


class Metric(NamedTuple):
    score: Callable[[Examples, Floats], float]  # of the test rows and their predictions; NaN if undefined
    higher_is_better: bool = True
    needs_probabilities: bool = False  # a ranking of the rows is not enough
    of_decisions: bool = False  # it looks only at which class comes first
    poisson: bool = False  # it judges counts, and needs predictions above 0


def _mean(values: NDArray[Any], test: Examples) -> float:
    return float(np.average(values, weights=test.weights))


def _rmse(test: Examples, predicted: Floats) -> float:
    return _mean((test.y - predicted) ** 2, test) ** 0.5


def _r2(test: Examples, predicted: Floats) -> float:
    variance = _mean((test.y - _mean(test.y, test)) ** 2, test)
    return 1 - _rmse(test, predicted) ** 2 / variance if variance else np.nan


def _mae(test: Examples, predicted: Floats) -> float:
    return _mean(np.abs(test.y - predicted), test)


def _rmsle(test: Examples, predicted: Floats) -> float:
    _refuse_negative("rmsle", test)
    return _mean((np.log1p(test.y) - np.log1p(predicted.clip(0))) ** 2, test) ** 0.5


def _poisson(test: Examples, predicted: Floats) -> float:
    """The mean deviance. A prediction of 0 or less counts as a tiny one."""
    from sklearn.metrics import mean_poisson_deviance

    _refuse_negative("poisson", test)
    return float(mean_poisson_deviance(test.y, predicted.clip(np.finfo(float).eps), sample_weight=test.weights))


def _refuse_negative(metric: str, test: Examples) -> None:
    if (least := test.y.min()) < 0:
        raise TreefeatError(f'scoring={quote(metric)} needs a target of 0 or more, but found {least:g}. Try "rmse".')


def _log_loss(test: Examples, predicted: Floats) -> float:
    return -_mean(np.log(predicted[np.arange(len(predicted)), test.y].clip(np.finfo(float).eps)), test)


def _roc_auc(test: Examples, predicted: Floats) -> float:
    """With more than two classes, the mean over those present of each against the rest."""
    present = np.unique(test.y)
    if len(present) < 2:
        return np.nan
    classes = present[1:] if predicted.shape[1] == 2 else present
    return float(np.mean([_area(test.y == k, predicted[:, k], test.weights) for k in classes]))


def _area(positive: NDArray[np.bool_], scores: Floats, weights: Floats | None) -> float:
    """The share of pairs that are in the right order, with ties as halves. scikit-learn takes ten times as long."""
    ranks = np.unique(scores, return_inverse=True)[1]
    ones, zeros = (np.bincount(ranks, rows if weights is None else rows * weights) for rows in (positive, ~positive))
    return float(ones @ (zeros.cumsum() - zeros / 2) / (ones.sum() * zeros.sum()))


REGRESSION = {
    "r2": Metric(_r2),
    "rmse": Metric(_rmse, False),
    "mae": Metric(_mae, False),
    "rmsle": Metric(_rmsle, False),
    "poisson": Metric(_poisson, False, poisson=True),
}
CLASSIFICATION = {
    "roc_auc": Metric(_roc_auc),
    "log_loss": Metric(_log_loss, False, needs_probabilities=True),
    "accuracy": Metric(lambda test, predicted: _mean(predicted.argmax(axis=1) == test.y, test), of_decisions=True),
}


def named_metrics(scoring: Any, target: Target) -> dict[str, Metric]:
    own, other = (CLASSIFICATION, REGRESSION) if target.classes else (REGRESSION, CLASSIFICATION)
    if scoring is None:
        return own if target.classes else {name: own[name] for name in ("r2", "rmse")}
    metrics = {}
    for name, each in _by_name(scoring).items():
        if isinstance(each, str) and each in other:
            task = "regression" if target.classes else "classification"
            raise TreefeatError(
                f'scoring={quote(each)} does not suit the target. Pass {listing(own)}, or task="{task}".'
            )
        metrics[name] = own[each] if isinstance(each, str) and each in own else _scorer_metric(each, target)
    return metrics


def all_for_quantity(scoring: Any) -> bool:
    """Whether metrics were asked for, and all of them judge a quantity."""

    def for_quantity(each: Any) -> bool:
        if isinstance(each, str) and each in REGRESSION | CLASSIFICATION:
            return each in REGRESSION
        return getattr(_function(_scorer(each)), "__module__", "") == "sklearn.metrics._regression"

    return scoring is not None and all(map(for_quantity, _by_name(scoring).values()))


def _by_name(scoring: Any) -> dict[str, Any]:
    if not isinstance(scoring, Mapping):
        listed = scoring if isinstance(scoring, list | tuple) else [scoring]
        scoring = {each if isinstance(each, str) else getattr(each, "__name__", repr(each)): each for each in listed}
    if not scoring:
        raise TreefeatError("scoring= holds no metric. Name one, or leave it out.")
    return {str(name): each for name, each in scoring.items()}


def _scorer(scoring: Any) -> Any:
    from sklearn.metrics import get_scorer, get_scorer_names

    if not (callable(scoring) or (isinstance(scoring, str) and scoring in get_scorer_names())):
        names = listing(REGRESSION | CLASSIFICATION)
        raise TreefeatError(f"scoring={quote(scoring)} is not one of {names} or a scikit-learn scorer.")
    return get_scorer(scoring)


def _function(scorer: Any) -> Any:
    return getattr(scorer, "_score_func", None)


def _with_class_codes(scorer: Any, target: Target) -> Any:
    """A scorer sees the codes of the classes, so the labels that it names become codes too."""
    given = getattr(scorer, "_kwargs", {})
    changes: dict[str, Any] = {}
    if (code := class_code(given.get("pos_label"), target)) is not None:
        changes["pos_label"] = code
    if given.get("labels") is not None and None not in (codes := [class_code(x, target) for x in given["labels"]]):
        changes["labels"] = codes
    if changes:
        scorer = copy(scorer)
        scorer._kwargs = given | changes
    return scorer


def _scorer_metric(scoring: Any, target: Target) -> Metric:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.metrics import mean_poisson_deviance

    scorer = _with_class_codes(_scorer(scoring), target)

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

    asks = getattr(scorer, "_response_method", None)
    return Metric(score, True, asks == "predict_proba", asks == "predict", _function(scorer) is mean_poisson_deviance)
