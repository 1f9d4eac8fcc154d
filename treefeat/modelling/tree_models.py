"""The models whose leaves `leaves` reads."""

from __future__ import annotations

import json
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from treefeat.errors import TreefeatError, listing, quote

# By a preset's name, its classes for regression and for classification.
PRESETS = {
    "xgboost": ("XGBRegressor", "XGBClassifier"),
    "forest": ("RandomForestRegressor", "RandomForestClassifier"),
    "tree": ("DecisionTreeRegressor", "DecisionTreeClassifier"),
}

# Loading a recipe builds these classes and no others.
_MODULES = {
    f"{family}{task}": module
    for module, families in {
        "xgboost": ("XGB", "XGBRF"),
        "sklearn.ensemble": ("RandomForest", "ExtraTrees", "GradientBoosting"),
        "sklearn.tree": ("DecisionTree", "ExtraTree"),
    }.items()
    for family in families
    for task in ("Regressor", "Classifier")
}


def class_name(model: Any) -> str:
    """The supported class that a model is, or derives from."""
    names = [model.get("class")] if isinstance(model, Mapping) else [c.__name__ for c in type(model).__mro__]
    name = next((name for name in names if name in _MODULES), None)
    if name is None:
        raise TreefeatError(
            f"model={quote(model)} is not one of {listing(map(quote, PRESETS))}, or an estimator of the classes "
            f"{listing(_MODULES, 20)}."
        )
    return name


def build(name: str, params: Mapping[str, Any]) -> Any:
    return getattr(import_module(_MODULES[name]), name)(**params)


def as_data(model: Any) -> dict[str, Any]:
    """An estimator's class, and the parameters that differ from its defaults."""
    name = class_name(model)
    defaults = build(name, {}).get_params(deep=False)
    params = {key: value for key, value in model.get_params(deep=False).items() if key != "missing"}
    params = {key: value for key, value in params.items() if key not in defaults or value != defaults[key]}
    # JSON's keys are text, and the classes in `class_weight` are numbers.
    if isinstance(params.get("class_weight"), dict):
        params["class_weight"] = [*params["class_weight"].items()]
    try:
        return {"class": name, "params": json.loads(json.dumps(params, default=lambda value: value.tolist()))}
    except AttributeError:
        raise TreefeatError(f"the model's parameters are not all plain data: {params}. Leave out the others.") from None


def from_data(data: Mapping[str, Any]) -> Any:
    params = dict(data["params"])
    if isinstance(params.get("class_weight"), list | tuple):
        params["class_weight"] = dict(params["class_weight"])
    return build(class_name(data), params)
