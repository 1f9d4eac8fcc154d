"""A dict, as a frame of one row."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import polars as pl

from treefeat.frames.forks import refuse_after_fork
from treefeat.frames.frame import Frame
from treefeat.frames.pandas_columns import from_pandas
from treefeat.frames.polars_frames import PolarsFrame

_DTYPES = {str: pl.String(), float: pl.Float64(), bool: pl.Boolean(), dt.date: pl.Date(), type(None): pl.Null()}
_INTEGER, _DATETIME = pl.Int64(), pl.Datetime("us")


def _plain_dtype(value: Any) -> pl.DataType | None:
    if type(value) is int:
        return _INTEGER if abs(value) < 2**63 else None
    return _DATETIME if type(value) is dt.datetime and not value.tzinfo else _DTYPES.get(type(value))


def _held(value: Any) -> pd.Series:
    """Left to itself, pandas 2 fails on an integer that no float holds, and takes every time for nanoseconds."""
    series = pd.Series([value], dtype=object if type(value) is int and abs(value) >= 2**64 else None)
    return series.dt.as_unit("us") if series.dtype.kind == "M" and not series.dt.nanosecond.any() else series


def row_frame(row: Mapping[Any, Any]) -> PolarsFrame:
    """Python's own values are converted in one call, and any others as pandas would hold them."""
    refuse_after_fork()
    values = {str(key): value for key, value in row.items()}
    dtypes = {name: _plain_dtype(value) for name, value in values.items()}
    others = [name for name, dtype in dtypes.items() if dtype is None]
    cells = [None if dtypes[name] is None else value for name, value in values.items()]
    frame = pl.DataFrame([cells], {name: dtype or pl.Null() for name, dtype in dtypes.items()}, orient="row")
    if others:
        frame = frame.with_columns(from_pandas(_held(values[name]))[0].alias(name) for name in others)
    return PolarsFrame(frame)


def frame_row(frame: Frame, row: Mapping[Any, Any], changed: Iterable[str] | None) -> dict[Any, Any]:
    """The frame's row, with the caller's own keys and objects wherever no step changed them."""
    result = dict(zip(frame.names, frame.native.row(0), strict=True))
    if changed is not None:
        untouched = result.keys() - changed
        result.update((str(key), value) for key, value in row.items() if str(key) in untouched)
    keys = {str(key): key for key in row}
    return {keys.get(name, name): value for name, value in result.items()}
