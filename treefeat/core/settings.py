"""The arguments of a method, as plain immutable data."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from treefeat.errors import TreefeatError, quote
from treefeat.frames.values import duration_text

_ONE_COLUMN = {"column", "target", "weight", "time", "groups"}
_MANY_COLUMNS = {"columns", "by", "exclude", "keep", "predictors"}
_OBJECTS = {"model", "function"}
_ORDERED = {"order", "columns", "by", "predictors"}


def plain_settings(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _setting(name, value) for name, value in arguments.items()}


def _setting(name: str, value: Any) -> Any:
    if name in _OBJECTS:
        return (
            value.__sklearn_clone__() if hasattr(value, "__sklearn_clone__") and not isinstance(value, type) else value
        )
    if name in _ORDERED and isinstance(value, set | frozenset):
        raise TreefeatError(f"{name}= is a set, which has no order. Pass a list.")
    if name == "time" and value is False:
        return value
    if name in _ONE_COLUMN:
        return None if value is None else column_name(name, value)
    if name in _MANY_COLUMNS:
        return None if value is None and name in ("columns", "predictors") else column_names(name, value)
    value = plain(name, value)
    if name == "bins" and isinstance(value, tuple):  # the outer bins are unbounded already
        return tuple(edge for edge in value if edge not in (-math.inf, math.inf))
    return value


def column_name(setting: str, value: Any) -> str:
    """pandas allows labels that are not text. Those go by their spelling."""
    if not isinstance(value, str | int | float | tuple | dt.date | np.generic):
        raise TreefeatError(f"{setting}= takes a column's name, but got {type(value).__name__}.")
    return str(value)


def column_names(setting: str, value: Any) -> tuple[str, ...]:
    many = isinstance(value, Iterable) and not isinstance(value, str)
    names = () if value is None else value if many else (value,)
    return tuple(dict.fromkeys(column_name(setting, name) for name in names))


def plain(setting: str, value: Any) -> Any:
    """Lists become tuples, NumPy's scalars Python's, and times ISO text."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        return duration_text(value / dt.timedelta(microseconds=1))
    if value is None or isinstance(value, str | int | float):
        return value
    if setting == "ops" and isinstance(value, Mapping):
        return {str(name): function for name, function in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        return tuple(plain(setting, each) for each in value)
    raise TreefeatError(f"{setting}={quote(value)} is not a number, text, a date or a list of those.")
