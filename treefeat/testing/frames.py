"""The same data as each kind of frame, and any kind of frame as plain values."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
import polars as pl

from treefeat.frames import wrap

KINDS = ("pandas", "polars", "lazy")

Values = dict[Any, list[Any]]


def as_kind(kind: str, data: pl.DataFrame | Mapping[str, Any]) -> Any:
    frame = data if isinstance(data, pl.DataFrame) else pl.DataFrame(data, strict=False)
    if kind == "pandas":
        table = frame.to_pandas(date_as_object=True)
        enums = {name: dtype.categories.to_list() for name, dtype in frame.schema.items() if isinstance(dtype, pl.Enum)}
        return table.assign(**{n: table[n].cat.set_categories(levels, ordered=True) for n, levels in enums.items()})
    return frame.lazy() if kind == "lazy" else frame


def columns(frame: Any) -> Values:
    """A dict of lists, with None for every spelling of missing."""
    if isinstance(frame, pd.DataFrame):
        return {name: [_plain(value) for value in column.tolist()] for name, column in frame.items()}
    return {series.name: [_plain(value) for value in series.to_list()] for series in wrap(frame).collect_all().native}


def _plain(value: Any) -> Any:
    if value is pd.NA or value is pd.NaT or (isinstance(value, float) and math.isnan(value)):
        return None
    if hasattr(value, "tolist"):  # a list, as pandas holds it
        return value.tolist()
    return value.astimezone(dt.UTC) if getattr(value, "tzinfo", None) else value


def names(frame: Any) -> list[Any]:
    return frame.collect_schema().names() if isinstance(frame, pl.LazyFrame) else list(frame.columns)


def dtypes(frame: Any) -> dict[Any, Any]:
    return dict(frame.dtypes) if isinstance(frame, pd.DataFrame) else dict(frame.collect_schema())


def assert_same(actual: Any, expected: Any, rel: float = 1e-9) -> None:
    """The same columns in the same order. Floats may differ by the order of a sum."""
    actual, expected = (each if isinstance(each, dict) else columns(each) for each in (actual, expected))
    assert list(actual) == list(expected), f"the columns are {list(actual)}, not {list(expected)}"
    for name, values in expected.items():
        if actual[name] == values:
            continue
        assert len(actual[name]) == len(values), f"{name} has {len(actual[name])} rows, not {len(values)}"
        for row, (found, wanted) in enumerate(zip(actual[name], values, strict=True)):
            numbers = isinstance(wanted, float) and isinstance(found, int | float)
            same = math.isclose(found, wanted, rel_tol=rel, abs_tol=1e-12 * bool(rel)) if numbers else found == wanted
            assert same, f"row {row} of {name} is {found!r}, not {wanted!r}"
