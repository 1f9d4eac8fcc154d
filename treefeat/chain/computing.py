"""The native calls that compute columns, as functions that can be run again on other rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from treefeat.frames.casts import Cast
from treefeat.frames.frame import Frame
from treefeat.frames.functions import stand_in


@dataclass(eq=False)
class Repeat:
    """A method of a frame, with its arguments."""

    method: str
    args: Sequence[Any]
    kwargs: Mapping[str, Any]

    @property
    def __name__(self) -> str:
        return self.method

    @property
    def calls_python(self) -> bool:
        """Whether one of polars' expressions holds a user's function."""
        given = [*self.args, *self.kwargs.values()]
        parts = (part for each in given for part in (each if isinstance(each, list | tuple) else [each]))
        return any(isinstance(part, pl.Expr) and "python_udf" in str(part) for part in parts)

    def __call__(self, frame: Any) -> Any:
        return getattr(frame, self.method)(*self.args, **self.kwargs)


def cast_of(call: Repeat, before: Frame, after: Frame) -> Cast:
    """With a dtype for each column that the call named or changed. A category has the levels that it found."""
    kwargs = {key: value for key, value in call.kwargs.items() if key in ("strict", "errors")}
    asked = call.args[0] if call.args else call.kwargs.get("dtype", call.kwargs.get("dtypes"))
    if isinstance(after.native, pd.DataFrame):
        found = after.native.dtypes
        dtypes = dict(asked.items()) if hasattr(asked, "items") else dict.fromkeys(found.index, asked)
        dtypes |= {label: found[label] for label in dtypes if isinstance(found[label], pd.CategoricalDtype)}
    else:
        named = {key for key in asked if isinstance(key, str)} if isinstance(asked, Mapping) else set()
        old, new = stand_in(before).schema, stand_in(after).schema
        dtypes = {name: dtype for name, dtype in new.items() if name in named or dtype != old[name]}
    return Cast(isinstance(after.native, pd.DataFrame), dtypes, kwargs)


def holds_values(argument: Any) -> bool:
    """Whether an argument is a column's values, rather than a way to compute them."""
    return not callable(argument) and isinstance(argument, Iterable) and not isinstance(argument, str | bytes)


def expressions(call: Repeat) -> list[pl.Expr]:
    """The arguments of polars' `select` or `with_columns`."""
    args = call.args
    if len(args) == 1 and holds_values(args[0]) and not isinstance(args[0], pl.Series):
        args = list(args[0])
    return [*map(_expression, args), *(_expression(value).alias(name) for name, value in call.kwargs.items())]


def _expression(value: Any) -> pl.Expr:
    if isinstance(value, pl.Expr):
        return value
    return (
        pl.col(value)
        if isinstance(value, str)
        else pl.lit(pl.Series(value) if isinstance(value, np.ndarray) else value)
    )


def names_made(exprs: Sequence[pl.Expr], frame: Frame) -> list[str]:
    """Asking polars for a schema may run a user's function, so that is the last resort."""
    names: list[str] = []
    for expr in exprs:
        name = None if expr.meta.has_multiple_outputs() else expr.meta.output_name(raise_if_undetermined=False)
        names += stand_in(frame).native.select(expr).collect_schema().names() if name is None else [name]
    return names


def renames_among(exprs: Sequence[pl.Expr], after: Frame) -> dict[str, str]:
    """The columns that `select` keeps only under another name."""
    names: dict[str, str] = {}
    for expr in exprs:
        if expr.meta.undo_aliases().meta.is_column() and expr.meta.root_names()[0] not in after:
            names.setdefault(expr.meta.root_names()[0], expr.meta.output_name())
    return names
