"""The models that judge features."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Matrix
from treefeat.algorithms.boosting import objective
from treefeat.core.names import distinct_safe
from treefeat.errors import TreefeatError
from treefeat.frames import labelled_matrix
from treefeat.modelling.encoding import Encoding, feature_types

Predict = Callable[[Matrix], Floats]  # a quantity for each row, or a probability for each row and class

XGBOOST: dict[str, Any] = {"tree_method": "hist", "learning_rate": 0.1, "max_depth": 6}
MOST_ROUNDS = 1_000
PATIENCE = 20


class Examples(NamedTuple):
    x: Matrix
    y: NDArray[Any]
    weights: Floats | None


def named_models(model: Any) -> dict[str, Any]:
    """By the name that the table shows. None is the default model."""
    models = (
        dict(model) if isinstance(model, Mapping) else {"xgboost" if model is None else type(model).__name__: model}
    )
    for each in models.values() or [models]:
        if each is not None and (isinstance(each, type) or not hasattr(each, "fit")):
            raise TreefeatError(f"model= got {each!r}. Pass an estimator such as XGBRegressor(), or a dict of them.")
    return models


def needs_set_aside(model: Any) -> bool:
    return model is None or bool(getattr(model, "early_stopping_rounds", None))


def fit_model(model: Any, encoding: Encoding, train: Examples, aside: Examples, n_classes: int, seed: int) -> Predict:
    if model is None:
        return _fit_xgboost(encoding, train, aside, n_classes, seed)
    try:
        return _fit_estimator(model, encoding, train, aside, n_classes, seed)
    except (ValueError, TypeError) as error:
        raise TreefeatError(
            f"{type(model).__name__} could not be fitted: {error}\nIt is given text as category codes, dates as "
            "numbers and gaps as NaN."
        ) from error


def _fit_xgboost(encoding: Encoding, train: Examples, aside: Examples, n_classes: int, seed: int) -> Predict:
    import xgboost

    # XGBoost holds labels in float32 and ignores tiny gains, so a quantity is standardized.
    center, scale = (0.0, 1.0) if n_classes else (train.y.mean(), train.y.std() or 1.0)
    unit = 1.0 if train.weights is None else train.weights.mean()

    def matrix(rows: Examples, reference: Any = None) -> Any:
        weights = None if rows.weights is None else rows.weights / unit
        return xgboost.QuantileDMatrix(
            rows.x, (rows.y - center) / scale, weight=weights, ref=reference,
            feature_types=feature_types(encoding), enable_categorical=True,
        )  # fmt: skip

    settings = XGBOOST | objective(n_classes, train.y, train.weights) | {"seed": seed}
    fitting = matrix(train)
    booster = xgboost.train(
        settings, fitting, MOST_ROUNDS,
        evals=[(matrix(aside, fitting), "aside")], early_stopping_rounds=PATIENCE, verbose_eval=False,
    )  # fmt: skip

    def predict(x: Matrix) -> Floats:
        raw = booster.inplace_predict(x, iteration_range=(0, booster.best_iteration + 1)).astype(float)
        return np.column_stack([1 - raw, raw]) if n_classes == 2 else raw * scale + center

    return predict


def _fit_estimator(
    model: Any, encoding: Encoding, train: Examples, aside: Examples, n_classes: int, seed: int
) -> Predict:
    from sklearn.base import clone, is_classifier
    from sklearn.pipeline import Pipeline

    if is_classifier(model) != bool(n_classes):
        holds, other = ("classes", "regression") if n_classes else ("a quantity", "classification")
        raise TypeError(f'the target holds {holds}. Pass a model for that, or task="{other}".')
    model = clone(model)
    params = model.get_params()
    model.set_params(**{key: seed for key, value in params.items() if key.endswith("random_state") and value is None})
    model.set_params(**{key: True for key in params if key.endswith("enable_categorical")})
    names, sizes = distinct_safe(encoding), [len(how.get("levels", ())) for how in encoding.values()]
    present, y = np.unique(train.y, return_inverse=True) if n_classes else (None, train.y)

    def labelled(x: Matrix) -> Any:  # in float32, a linear model would lose digits of its own
        return labelled_matrix(x.astype(float), names, sizes)

    options: dict[str, Any] = {}
    if train.weights is not None:
        options[f"{model.steps[-1][0]}__sample_weight" if isinstance(model, Pipeline) else "sample_weight"] = (
            train.weights
        )
    if needs_set_aside(model):
        options |= {"eval_set": [(labelled(aside.x), aside.y)], "verbose": False}
    model.fit(labelled(train.x), y, **options)

    def predict(x: Matrix) -> Floats:
        frame = labelled(x)
        if present is None:
            return np.ravel(model.predict(frame)).astype(float)
        probabilities = np.zeros((len(x), n_classes))
        if hasattr(model, "predict_proba"):
            probabilities[:, present] = model.predict_proba(frame)[:, : len(present)]
        else:
            probabilities[np.arange(len(x)), present[model.predict(frame)]] = 1
        return probabilities

    return predict


def calibrated(predict: Predict, aside: Examples) -> Predict:
    """Platt's scaling, for any number of classes: one slope on the log-probabilities, and a shift per class."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def logs(x: Matrix) -> Floats:
        return np.log(predict(x).clip(1e-6))

    def adjust(given: Floats, change: Floats) -> Floats:
        return log_softmax(given * np.exp(change[0]) + change[1:], axis=1)

    held, rows = logs(aside.x), np.arange(len(aside.y))

    def loss(change: Floats) -> float:  # with a weak prior on no change, which matters when rows are few
        fit = np.average(adjust(held, change)[rows, aside.y], weights=aside.weights)
        return float(change @ change / (2 * len(rows)) - fit)

    best = minimize(loss, np.zeros(held.shape[1] + 1), method="L-BFGS-B").x
    return lambda x: np.exp(adjust(logs(x), best))
