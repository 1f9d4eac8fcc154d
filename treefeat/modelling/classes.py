"""An estimator's settings name classes by the user's labels, but it is fitted on their codes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from treefeat.core.target import Target
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.values import as_numbers, level_text

_BY_LABEL = ("class_weight", "class_weights")
_IN_ORDER = ("class_weights", "class_prior", "priors")  # lists, with an entry for each label in sorted order


def fresh(model: Any) -> Any:
    """A copy that can be changed and fitted."""
    from sklearn.base import clone

    try:
        return clone(model)
    except RuntimeError:  # CatBoost copies its arguments, which `clone` takes for a fault
        return deepcopy(model)


def class_code(label: Any, target: Target) -> int | None:
    """The position of a label among the target's classes. The levels of a category are held as text."""
    label = label.item() if isinstance(label, np.generic) else label
    return next((target.classes.index(each) for each in (label, level_text(label)) if each in target.classes), None)


def with_class_codes(model: Any, target: Target, present: Iterable[int]) -> Any:
    """A copy of the model, for a `y` that holds each row's position among the codes that are `present`."""
    model, codes = fresh(model), [int(code) for code in present]
    changes = {key: _recoded(key, value, target, codes) for key, value in model.get_params().items()}
    if changes := {key: value for key, value in changes.items() if value is not None}:
        model.set_params(**changes)
    return model


def _recoded(key: str, value: Any, target: Target, present: Sequence[int]) -> Any:
    """None where the setting names no class."""
    name = key.rpartition("__")[2]
    if name in _BY_LABEL and isinstance(value, Mapping):
        weights = {_named_code(name, label, target): weight for label, weight in value.items()}
        return {position: weights.get(code, 1.0) for position, code in enumerate(present)}
    if name in _IN_ORDER and np.ndim(value) == 1 and len(value) == target.n_classes:
        numbers = as_numbers(target.classes) if isinstance(target.classes[0], str) else None
        labels = numbers or target.classes
        return [value[sorted(labels).index(labels[code])] for code in present]
    if name == "constant" and value is not None and (code := class_code(value, target)) in present:
        return present.index(code)
    if name in ("param_grid", "param_distributions") and isinstance(value, Mapping):
        return {
            inner: [_recoded(inner, each, target, present) or each for each in tried]
            if inner.endswith(_BY_LABEL)
            else tried
            for inner, tried in value.items()
        }
    return None


def _named_code(setting: str, label: Any, target: Target) -> int:
    if (code := class_code(label, target)) is None:
        raise TreefeatError(
            f"the model's {setting} names the class {quote(label)}, but {quote(target.name)} holds "
            f"{listing(map(quote, target.classes))}. Use those labels."
        )
    return code
