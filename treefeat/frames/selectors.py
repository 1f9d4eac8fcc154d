"""polars' column selectors, on any kind of frame."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import polars as pl
from polars.selectors import expand_selector, is_selector

from treefeat.errors import TreefeatError
from treefeat.frames.frame import Frame
from treefeat.frames.polars_types import polars_dtype
from treefeat.frames.types import ColumnType

__all__ = ["Selection", "has_selection", "is_selector", "resolve"]


class Selection:
    """A selector as a value: comparing two selectors would build an expression."""

    def __init__(self, selector: Any) -> None:
        self.selector = selector

    def __repr__(self) -> str:
        return str(self.selector)

    def names(self, frame: Frame) -> list[str]:
        """In the order of the names, so that the order of the frame's columns decides nothing."""
        if isinstance(frame.native, pl.DataFrame | pl.LazyFrame):
            schema = dict(frame.native.collect_schema())
        else:
            schema = {name: _dtype(frame.type(name)) for name in frame.names}
        try:
            return sorted(expand_selector(schema, self.selector))
        except pl.exceptions.PolarsError as error:
            raise TreefeatError(f"the selector {self} failed: {str(error).splitlines()[0]}") from None


def _dtype(type: ColumnType) -> pl.DataType:
    if type.kind == "category":  # as polars itself converts the categories of other libraries
        return pl.Categorical()
    if type.kind == "float" and type.bits != 32:
        return pl.Float64()
    return pl.Object() if type.kind == "other" else polars_dtype(type)


def has_selection(setting: object) -> bool:
    return isinstance(setting, tuple) and any(isinstance(each, Selection) for each in setting)


def resolve(names: Iterable[str | Selection], frame: Frame, reserved: Collection[str] = ()) -> tuple[str, ...]:
    """The names, with each selector replaced by the columns that it picks among those that are not `reserved`."""
    found: list[str] = []
    for each in names:
        found += [name for name in each.names(frame) if name not in reserved] if isinstance(each, Selection) else [each]
    return tuple(dict.fromkeys(found))
