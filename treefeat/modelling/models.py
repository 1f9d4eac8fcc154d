"""The models that judge features."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Matrix
from treefeat.algorithms.boosting import objective
from treefeat.core.target import Target
from treefeat.errors import TreefeatError, quote
from treefeat.modelling import estimators
from treefeat.modelling.classes import fresh, with_class_codes
from treefeat.modelling.encoding import Encoding, feature_types
from treefeat.modelling.inputs import prepare

Predict = Callable[[Matrix], Floats]  # a quantity for each row, or a probability for each row and class

XGBOOST: dict[str, Any] = {"tree_method": "hist", "learning_rate": 0.1, "max_depth": 6}
MOST_ROUNDS = 1_000
PATIENCE = 20


class Examples(NamedTuple):
    x: Matrix
    y: NDArray[Any]
    weights: Floats | None


class Trained(NamedTuple):
    predict: Predict
    decide: Predict | None = None  # for a classifier that has a threshold of its own


def named_models(model: Any) -> dict[str, Any]:
    """By the name that the table shows. None is the default model."""
    models = (
        dict(model) if isinstance(model, Mapping) else {"xgboost" if model is None else type(model).__name__: model}
    )
    for each in models.values() or [models]:
        is_estimator = not isinstance(each, type) and hasattr(each, "fit") and hasattr(each, "get_params")
        if each is not None and not is_estimator:
            raise TreefeatError(
                f"model={quote(each)} is no model. Pass an estimator such as XGBRegressor(), or a dict of them."
            )
    return {str(name): each for name, each in models.items()}


def needs_set_aside(model: Any) -> bool:
    return model is None or estimators.stops_early(model)


def gives_probabilities(model: Any) -> bool:
    return model is None or hasattr(model, "predict_proba")


def is_for_quantity(model: Any) -> bool:
    from sklearn.base import is_regressor

    return model is not None and is_regressor(model)


@dataclass(frozen=True)
class Trainer:
    """What the models of one comparison share."""

    target: Target
    seed: int
    poisson: bool = False  # the default model is for counts
    known: Collection[str] = ()  # the columns of all feature sets
    threads: int | None = None  # for each model, where several are fitted at once

    def check(self, model: Any) -> None:
        from sklearn.base import is_classifier

        if model is not None and is_classifier(model) != bool(self.target.classes):
            holds, other = ("classes", "regression") if self.target.classes else ("a quantity", "classification")
            raise TreefeatError(
                f"{type(model).__name__} does not suit: the target holds {holds}. Pass a model for that, "
                f'or task="{other}".'
            )

    def fit(self, model: Any, encoding: Encoding, train: Examples, aside: Examples) -> Trained:
        if model is None:
            return Trained(self._fit_xgboost(encoding, train, aside))
        try:
            return self._fit_estimator(model, encoding, train, aside)
        except TreefeatError:
            raise
        except Exception as error:  # each library has its own kind
            raise TreefeatError(f"{type(model).__name__} could not be fitted: {error}") from error

    def _fit_xgboost(self, encoding: Encoding, train: Examples, aside: Examples) -> Predict:
        import xgboost

        n_classes = self.target.n_classes
        settings = XGBOOST | objective(n_classes, train.y, train.weights) | {"seed": self.seed}
        # XGBoost holds labels in float32 and ignores tiny gains, so a quantity is brought to a common scale.
        if self.poisson:
            center, scale = 0.0, np.average(train.y, weights=train.weights) or 1.0
            settings |= {"objective": "count:poisson", "base_score": 1.0}
        else:
            center, scale = (0.0, 1.0) if n_classes else (train.y.mean(), train.y.std() or 1.0)
        unit = 1.0 if train.weights is None else train.weights.mean()

        def matrix(rows: Examples, reference: Any = None) -> Any:
            weights = None if rows.weights is None else rows.weights / unit
            return xgboost.QuantileDMatrix(
                rows.x, (rows.y - center) / scale, weight=weights, ref=reference,
                feature_types=feature_types(encoding), enable_categorical=True,
            )  # fmt: skip

        fitting = matrix(train)
        booster = xgboost.train(
            settings, fitting, MOST_ROUNDS,
            evals=[(matrix(aside, fitting), "aside")], early_stopping_rounds=PATIENCE, verbose_eval=False,
        )  # fmt: skip

        def predict(x: Matrix) -> Floats:
            raw = booster.inplace_predict(x, iteration_range=(0, booster.best_iteration + 1)).astype(float)
            return np.column_stack([1 - raw, raw]) if n_classes == 2 else raw * scale + center

        return predict

    def _fit_estimator(self, model: Any, encoding: Encoding, train: Examples, aside: Examples) -> Trained:
        n_classes = self.target.n_classes
        present, y = np.unique(train.y, return_inverse=True) if n_classes else (np.empty(0, np.intp), train.y)
        if len(present) == 1:  # as an early stretch of time may have, and most estimators refuse
            return Trained(lambda x: np.eye(n_classes)[present.repeat(len(x))])
        model = with_class_codes(model, self.target, present) if n_classes else fresh(model)
        estimators.settle(model, self.seed, self.threads)
        given, held = prepare(model, encoding, train.x, self.known), None
        if estimators.stops_early(model):
            rows: Any = np.isin(aside.y, present) if n_classes else slice(None)
            labels = np.searchsorted(present, aside.y[rows]) if n_classes else aside.y
            held = given(aside.x[rows]), labels, None if aside.weights is None else aside.weights[rows]
        x = given(train.x)
        estimators.fit(model, x, y, train.weights, held)
        if not n_classes:
            return Trained(lambda x: np.ravel(model.predict(given(x))).astype(float))

        def for_all_classes(scores: Callable[[Any], Floats]) -> Predict:
            return lambda x: scores(given(x)) @ np.eye(n_classes)[present]

        decide = for_all_classes(estimators.decisions(model, len(present))) if estimators.has_threshold(model) else None
        return Trained(for_all_classes(estimators.class_scores(model, x, len(present))), decide)


def calibration(predicted: Floats, aside: Examples) -> Callable[[Floats], Floats]:
    """Platt's scaling, for any number of classes: one slope on the log-probabilities, and a shift per class."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def logs(probabilities: Floats) -> Floats:
        return np.log(probabilities.clip(1e-6))

    def adjust(given: Floats, change: Floats) -> Floats:
        return log_softmax(given * np.exp(change[0]) + change[1:], axis=1)

    held, rows = logs(predicted), np.arange(len(aside.y))

    def loss(change: Floats) -> float:  # with a weak prior on no change, which matters when rows are few
        fit = np.average(adjust(held, change)[rows, aside.y], weights=aside.weights)
        return float(change @ change / (2 * len(rows)) - fit)

    best = minimize(loss, np.zeros(held.shape[1] + 1), method="L-BFGS-B").x
    return lambda probabilities: np.exp(adjust(logs(probabilities), best))
