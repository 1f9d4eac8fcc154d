"""The estimators that can be compiled, and their settings as plain data."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any, Literal, NamedTuple

from treefeat.errors import TreefeatError, listing, quote

Family = Literal["xgboost", "lightgbm", "histogram", "boosting", "forest", "linear"]
TREES: tuple[Family, ...] = ("xgboost", "lightgbm", "histogram", "boosting", "forest")


class Entry(NamedTuple):
    module: str
    family: Family


def _both(module: str, family: Family, *stems: str) -> dict[str, Entry]:
    return {f"{stem}{task}": Entry(module, family) for stem in stems for task in ("Regressor", "Classifier")}


_LINEAR = (
    "LinearRegression", "LogisticRegression", "LogisticRegressionCV", "Ridge", "RidgeCV", "Lasso", "LassoCV",
    "ElasticNet", "ElasticNetCV", "BayesianRidge", "HuberRegressor", "QuantileRegressor", "PoissonRegressor",
    "GammaRegressor", "TweedieRegressor", "SGDRegressor", "SGDClassifier",
)  # fmt: skip

# Loading a recipe builds these classes and no others.
_CLASSES = {
    **_both("xgboost", "xgboost", "XGB", "XGBRF"),
    **_both("lightgbm", "lightgbm", "LGBM"),
    **_both("sklearn.ensemble", "histogram", "HistGradientBoosting"),
    **_both("sklearn.ensemble", "boosting", "GradientBoosting"),
    **_both("sklearn.ensemble", "forest", "RandomForest", "ExtraTrees"),
    **_both("sklearn.tree", "forest", "DecisionTree", "ExtraTree"),
    **dict.fromkeys(_LINEAR, Entry("sklearn.linear_model", "linear")),
}

# By a preset's name, its classes for regression and for classification.
_PRESETS = {
    "xgboost": ("XGBRegressor", "XGBClassifier"),
    "lightgbm": ("LGBMRegressor", "LGBMClassifier"),
    "forest": ("RandomForestRegressor", "RandomForestClassifier"),
    "tree": ("DecisionTreeRegressor", "DecisionTreeClassifier"),
    "linear": ("Ridge", "LogisticRegression"),
}


def class_name(model: Any, classifies: bool = False) -> str | None:
    """The class in the catalog that a preset, an estimator or a saved estimator stands for."""
    if isinstance(model, str):
        return _PRESETS[model][classifies] if model in _PRESETS else None
    if isinstance(model, Mapping):
        names = [model.get("class")] if isinstance(model.get("params"), Mapping) else []
    else:
        names = [each.__name__ for each in type(model).__mro__]
    return next((name for name in names if isinstance(name, str) and name in _CLASSES), None)


def family_of(model: Any) -> Family:
    return _CLASSES[class_name(model) or ""].family


def is_regressor(model: Any) -> bool:
    """A preset is none, since it suits either task."""
    return not isinstance(model, str) and not any(word in f"{class_name(model)}" for word in ("Classifier", "Logistic"))


def check_model(model: Any, families: Collection[Family]) -> None:
    if class_name(model) is None or family_of(model) not in families:
        presets = [preset for preset in _PRESETS if family_of(preset) in families]
        classes = [name for name, entry in _CLASSES.items() if entry.family in families]
        shown = type(model).__name__ if hasattr(model, "fit") and not isinstance(model, type) else quote(model)
        raise TreefeatError(
            f"model={shown} cannot be compiled: it is not one of {listing(map(quote, presets))}, or an estimator of "
            f"the classes {listing(classes, len(classes))}."
        )


def build(name: str, params: Mapping[str, Any]) -> Any:
    module = _CLASSES[name].module
    try:
        kind = getattr(import_module(module), name)
    except ImportError:
        raise TreefeatError(f"{name} needs the {module} package. Install it.") from None
    try:
        return kind(**params)
    except TypeError as error:  # a file from another version of the library
        raise TreefeatError(f"{name} does not take the saved settings: {error}") from None


def unfitted(model: Any, classifies: bool) -> Any:
    """A new estimator, for a preset, an estimator or a saved estimator."""
    from sklearn.base import clone

    if not isinstance(model, str | Mapping):
        return clone(model)
    params = {} if isinstance(model, str) else dict(model["params"])
    if isinstance(params.get("class_weight"), list | tuple):
        params["class_weight"] = dict(params["class_weight"])
    return build(class_name(model, classifies) or "", params)


def as_data(model: Any) -> dict[str, Any]:
    """An estimator's class, and the parameters that differ from its defaults."""
    name = class_name(model) or ""
    defaults = build(name, {}).get_params(deep=False)
    params = {}
    for key, value in model.get_params(deep=False).items():
        if key in defaults and repr(value) == repr(defaults[key]):  # as text, NaN equals NaN and arrays compare
            continue
        if key == "class_weight" and isinstance(value, Mapping):  # JSON's keys are text, and labels may not be
            value = list(value.items())
        try:
            params[key] = json.loads(json.dumps(value, default=_listed))
        except (AttributeError, TypeError):
            raise TreefeatError(
                f"the model's parameter {key}={quote(value)} is not plain data. Leave it out, or pickle the recipe."
            ) from None
    return {"class": name, "params": params}


def _listed(value: Any) -> Any:
    return sorted(value) if isinstance(value, set | frozenset) else value.tolist()
