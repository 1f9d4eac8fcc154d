"""A dict, as a frame of one row."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import polars as pl

from treefeat.frames.frame import Frame
from treefeat.frames.pandas_columns import from_pandas
from treefeat.frames.polars_frames import PolarsFrame

_DTYPES = {str: pl.String(), float: pl.Float64(), bool: pl.Boolean(), type(None): pl.Null()}


def _series(name: str, value: Any) -> pl.Series:
    dtype = pl.Int64() if type(value) is int and abs(value) < 2**63 else _DTYPES.get(type(value))
    if dtype is not None:
        return pl.Series(name, [value], dtype)
    return from_pandas(pd.Series([value]))[0].alias(name)


def row_frame(row: Mapping[Any, Any]) -> PolarsFrame:
    return PolarsFrame(pl.DataFrame({str(key): _series(str(key), value) for key, value in row.items()}))


def frame_row(frame: Frame, row: Mapping[Any, Any], changed: Iterable[str] | None) -> dict[Any, Any]:
    """The frame's row, with the caller's own keys and objects wherever no step changed them."""
    result = dict(zip(frame.names, frame.native.row(0), strict=True))
    if changed is not None:
        untouched = result.keys() - changed
        result.update((str(key), value) for key, value in row.items() if str(key) in untouched)
    keys = {str(key): key for key in row}
    return {keys.get(name, name): value for name, value in result.items()}
