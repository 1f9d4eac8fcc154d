"""Fits a user's estimator, on the terms of its own library."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.modelling.inputs import comes_from, parts

_LIBRARIES = ("sklearn.", "xgboost.", "lightgbm.", "catboost.")
_THREADS = ("n_jobs", "nthread", "num_threads", "thread_count")
_PATIENCE = ("early_stopping_rounds", "early_stopping_round", "od_wait")
_LIGHTGBM_PATIENCE = ("early_stopping", "n_iter_no_change")  # in scikit-learn, these split the rows themselves


def last_step(model: Any) -> Any:
    """The estimator that ends a Pipeline, at any depth."""
    from sklearn.pipeline import Pipeline

    return last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def stops_early(model: Any) -> bool:
    """Whether it must be given rows to stop on."""
    last = last_step(model)
    params = last.get_params() if hasattr(last, "get_params") else {}
    names = _PATIENCE + _LIGHTGBM_PATIENCE if comes_from(last, "lightgbm") else _PATIENCE
    return any(params.get(name) for name in names)


def shares_cores(model: Any) -> bool:
    """Whether copies of it may be fitted side by side: it is of a known library, and was not told to use several."""
    return model is None or all(
        type(part).__module__.startswith(_LIBRARIES) and all(part.get_params().get(n) in (None, 1) for n in _THREADS)
        for part in parts(model).values()
    )


def settle(model: Any, seed: int, threads: int | None) -> None:
    """Give the settings that were left open: a seed, a share of the cores, and silence."""
    for part in parts(model).values():
        params = part.get_params(deep=False)
        changes: dict[str, Any] = {"random_state": seed} if params.get("random_state", 0) is None else {}
        if comes_from(part, "lightgbm"):
            changes |= _unless_said(params, "verbose", "verbosity", value=-1)
            changes |= _unless_said(params, "n_jobs", "num_threads", value=threads)
        if comes_from(part, "catboost"):
            changes |= _unless_said(params, "random_seed", "random_state", value=seed)
            changes |= _unless_said(params, "verbose", "silent", "logging_level", "verbose_eval", value=False)
            changes |= _unless_said(params, "allow_writing_files", "train_dir", value=False)
            changes |= _unless_said(params, "thread_count", value=threads)
        if changes:
            part.set_params(**changes)


def _unless_said(params: dict[str, Any], *aliases: str, value: Any) -> dict[str, Any]:
    return {} if value is None or any(params.get(name) is not None for name in aliases) else {aliases[0]: value}


def fit(model: Any, x: Any, y: Any, weights: Floats | None, held: tuple[Any, Any, Floats | None] | None) -> None:
    """`held` are the rows to stop on, which a Pipeline would not pass through its transformers."""
    from sklearn.pipeline import Pipeline

    if held is None:
        model.fit(x, y, **({} if weights is None else {_weight_parameter(model): weights}))
    elif isinstance(model, Pipeline):
        if len(model.steps) > 1:
            head = model[:-1]
            x = head.fit_transform(x, y)
            held = head.transform(held[0]), *held[1:]
            model.steps[:-1] = head.steps
        fit(model.steps[-1][1], x, y, weights, held)
    else:
        model.fit(x, y, **({} if weights is None else {"sample_weight": weights}), **_stopping(model, *held))


def _weight_parameter(model: Any) -> str:
    from sklearn.pipeline import Pipeline

    if isinstance(model, Pipeline):
        return f"{model.steps[-1][0]}__{_weight_parameter(model.steps[-1][1])}"
    return _weight_parameter(model.estimator) if comes_from(model, "sklearn.model_selection") else "sample_weight"


def _stopping(model: Any, x: Any, y: Any, weights: Floats | None) -> dict[str, Any]:
    takes = inspect.signature(model.fit).parameters
    options: dict[str, Any] = {"eval_X": x, "eval_y": y} if "eval_X" in takes else {"eval_set": [(x, y)]}
    if weights is not None:
        options |= {name: [weights] for name in ("sample_weight_eval_set", "eval_sample_weight") if name in takes}
    return options | ({"verbose": False} if comes_from(model, "xgboost") else {})


def class_scores(model: Any, train: Any, classes: int) -> Callable[[Any], Floats]:
    """A column for each class: its probability, or else a number from 0 to 1 that ranks the rows as the model does."""
    from scipy.special import expit

    if hasattr(model, "predict_proba"):
        return lambda x: model.predict_proba(x)[:, :classes]
    if hasattr(model, "decision_function"):
        unit = np.std(model.decision_function(train)) or 1.0  # so that no margin is rounded to 0 or 1

        def squashed(x: Any) -> Floats:
            margins = model.decision_function(x) / unit
            return expit(np.column_stack([-margins, margins]) if margins.ndim == 1 else margins)

        return squashed
    return decisions(model, classes)


def has_threshold(model: Any) -> bool:
    """Whether it may predict another class than the likeliest, as `TunedThresholdClassifierCV` does."""
    return any("ThresholdClassifier" in type(part).__name__ for part in parts(model).values())


def decisions(model: Any, classes: int) -> Callable[[Any], Floats]:
    """A column for each class, with 1 for the one that is predicted."""
    return lambda x: np.eye(classes)[np.ravel(model.predict(x)).astype(np.intp)]
