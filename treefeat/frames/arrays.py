"""What scikit-learn hands a transformer, and what it may ask to get back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from treefeat.errors import TreefeatError
from treefeat.frames.frame import Frame
from treefeat.frames.pandas_frame import PandasFrame
from treefeat.frames.polars_frames import PolarsFrame


def as_frame(given: Any, names: Sequence[str] | None = None) -> Any:
    """A matrix as a frame, whose columns are the training `names` or else "0", "1" and so on. A frame as it is."""
    if hasattr(type(given), "toarray"):
        raise TreefeatError("got a sparse matrix, and sparse input is not supported. Pass it dense, with .toarray().")
    if hasattr(type(given), "columns") or not (hasattr(given, "__array__") or isinstance(given, list)):
        return given
    array = np.asarray(given)
    if array.ndim != 2:
        raise TreefeatError(
            f"got an array of {array.ndim} dimensions. Reshape your data to rows by columns, or pass a DataFrame. "
            "To transform one row, pass a dict, such as `series.to_dict()`."
        )
    if array.dtype.kind == "c":
        raise TreefeatError("Complex data not supported. Pass the real and imaginary parts as columns.")
    if names is None and not array.size:
        raise TreefeatError(
            f"the array has {array.shape[1]} feature(s) (shape={array.shape}) while a minimum of 1 is required, and "
            "as many rows."
        )
    if names is not None and array.shape[1] != len(names):
        raise TreefeatError(
            f"X has {array.shape[1]} features, but Recipe is expecting {len(names)} features as input. An array has "
            "no names, so it needs the columns of training, in their order."
        )
    return pd.DataFrame(array, columns=list(names or map(str, range(array.shape[1]))))


def in_library(frame: Frame, library: str) -> Frame:
    """A frame in memory as one of "pandas" or "polars". Any other frame, or library, leaves it as it is."""
    if library == "polars" and isinstance(frame, PandasFrame):
        result = pl.from_pandas(frame.native)  # it forgets a category's levels, so batches would number them apart
        levels = {name: frame.type(name).levels for name, dtype in result.schema.items() if dtype == pl.Categorical}
        return PolarsFrame(result.cast({name: pl.Enum(each) for name, each in levels.items() if each is not None}))
    return PandasFrame(frame.native.to_pandas()) if library == "pandas" and isinstance(frame, PolarsFrame) else frame
