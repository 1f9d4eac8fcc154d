"""An estimator's settings that refer to columns. It is fitted on a matrix, so their names become positions."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from treefeat.errors import TreefeatError, listing, quote
from treefeat.modelling.compiled.catalog import family_of

_PER_COLUMN = ("monotone_constraints", "monotonic_cst", "feature_weights", "feature_types", "feature_contri")
_GROUPS = ("interaction_constraints", "interaction_cst")
_KEYWORDS = ("from_dtype", "pairwise", "no_interactions")  # of scikit-learn, in place of columns


def goes_by_position(params: Mapping[str, Any]) -> bool:
    """Whether some setting depends on the order of the columns."""

    def positional(value: Any) -> bool:
        if value is None or isinstance(value, Mapping | str):
            return isinstance(value, str) and value not in _KEYWORDS
        return not hasattr(value, "__iter__") or any(not isinstance(each, str) and positional(each) for each in value)

    listed = any(positional(params.get(key)) for key in (*_PER_COLUMN, *_GROUPS, "categorical_features"))
    return listed or params.get("feature_types") is not None


def place_constraints(model: Any, names: Sequence[str]) -> None:
    params, is_xgboost = model.get_params(deep=False), family_of(model) == "xgboost"
    for key in _PER_COLUMN:
        if isinstance(value := params.get(key), Mapping):
            by_position = {_position(key, name, names): each for name, each in value.items()}
            value = [by_position.get(position, 0) for position in range(len(names))]
        if isinstance(value, list) and key == "monotone_constraints" and is_xgboost:
            value = tuple(value)
        if value is not None:
            model.set_params(**{key: value})
    for key in _GROUPS:
        if not isinstance(value := params.get(key), str | None):
            groups = [[_position(key, name, names) for name in group] for group in value]
            model.set_params(**{key: json.dumps(groups) if is_xgboost else groups})


def declared_categories(model: Any, names: Sequence[str]) -> list[str]:
    """The columns that the estimator is told to take as categories, whatever they hold."""
    params = model.get_params(deep=False)
    if (types := params.get("feature_types")) is not None:
        return [name for name, type in zip(names, types, strict=False) if type == "c"]
    if isinstance(given := params.get("categorical_features"), str | None):
        return []
    given = [each.item() if hasattr(each, "item") else each for each in given]
    if all(isinstance(each, bool) for each in given):
        return [name for name, chosen in zip(names, given, strict=False) if chosen]
    return [names[_position("categorical_features", each, names)] for each in given]


def _position(setting: str, column: Any, names: Sequence[str]) -> int:
    if str(column) in names:
        return names.index(str(column))
    if isinstance(column, str) or column not in range(len(names)):
        raise TreefeatError(
            f"the model's {setting} refers to {quote(column)}, which is not among its columns: {listing(names)}."
        )
    return int(column)
