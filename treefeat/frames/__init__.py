"""The only place that knows which library holds the data."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from treefeat.errors import TreefeatError
from treefeat.frames.forks import refuse_after_fork
from treefeat.frames.frame import Frame, Table
from treefeat.frames.pandas_frame import PandasFrame
from treefeat.frames.polars_frames import LazyFrame, PolarsFrame
from treefeat.frames.sql.duckdb_frame import DuckDBFrame
from treefeat.frames.sql.spark_frame import SparkFrame

HOSTS = (pd.DataFrame, pl.DataFrame, pl.LazyFrame)


def wrap(native: Any) -> Frame:
    if isinstance(native, HOSTS):
        refuse_after_fork()
    if isinstance(native, pl.DataFrame):
        return PolarsFrame(native)
    if isinstance(native, pd.DataFrame):
        return PandasFrame(native)
    if isinstance(native, pl.LazyFrame):
        return LazyFrame(native)
    if _is_a(native, "duckdb", "DuckDBPyRelation"):
        return DuckDBFrame.wrap(native)
    if _is_a(native, "pyspark.sql", "DataFrame"):
        return SparkFrame.wrap(native)
    raise TreefeatError(
        f"got {type(native).__name__}. Pass a pandas DataFrame, or a polars DataFrame or LazyFrame, "
        "a DuckDB relation or a PySpark DataFrame."
    )


def _is_a(native: Any, module: str, name: str) -> bool:
    """Whoever holds such an object has imported its module already."""
    return isinstance(native, getattr(sys.modules.get(module), name, ()))


def report(library: str, table: Table) -> Any:
    """A table as an eager frame: of polars for polars frames, else of pandas."""
    if library in (PolarsFrame.library, LazyFrame.library):
        refuse_after_fork()
        return pl.DataFrame(table, strict=False).fill_nan(None)
    whole = [name for name, values in table.items() if {type(value) for value in values} == {int, type(None)}]
    return pd.DataFrame(table).astype(dict.fromkeys(whole, "Int64"))


def labelled_matrix(x: NDArray[np.float32], names: Sequence[str], sizes: Sequence[int]) -> pd.DataFrame:
    """A matrix for a user's estimator. A column with a size holds codes, and becomes a category of those."""
    frame = pd.DataFrame(x, columns=list(names))
    for name, size in zip(names, sizes, strict=True):
        if size:
            frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), range(size))
    return frame
