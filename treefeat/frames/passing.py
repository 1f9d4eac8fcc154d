"""Columns that a recipe hands on as they are. They get their training dtype back, so that a model takes them.

A request of one row, or a batch with a column of nothing but gaps, arrives with whatever dtypes were guessed for it.
No value is changed or lost: where the training dtype cannot hold a column, the column stays as it came.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from pandas.api.types import infer_dtype, pandas_dtype

from treefeat.frames import wrap
from treefeat.frames.frame import Frame
from treefeat.frames.levels import positions_by_number
from treefeat.frames.pandas_columns import from_pandas
from treefeat.frames.pandas_frame import PandasFrame
from treefeat.frames.polars_frames import LazyFrame, PolarsFrame
from treefeat.frames.polars_plan import failed_checks, literal_column
from treefeat.frames.polars_types import polars_dtype
from treefeat.frames.types import NUMBERS, TEXTS, USABLE, ColumnType
from treefeat.frames.values import level_text


class Dtype(NamedTuple):
    type: ColumnType  # without its levels
    pandas: str | None = None  # its name there, if it came from there
    levels: tuple[Any, ...] | None = None  # of a closed category, as they were: text, numbers or booleans


def dtypes_of(frame: Frame, names: Iterable[str]) -> dict[str, Dtype]:
    if isinstance(frame, PandasFrame):
        found = {name: _from_pandas(frame.array(name).dtype) for name in names}
    else:
        types = {name: frame.type(name) for name in names}
        found = {n: Dtype(_open(type), None, type.levels) for n, type in types.items() if type.kind in USABLE}
    return {name: dtype for name, dtype in found.items() if dtype}


def _open(type: ColumnType) -> ColumnType:
    return type._replace(levels=None) if type.levels is not None else type


def _from_pandas(dtype: Any) -> Dtype | None:
    if not isinstance(dtype, pd.CategoricalDtype):
        return _plain_from_pandas(dtype)
    levels = tuple(dtype.categories.tolist())
    plain = {type(level) for level in levels} in ({str}, {int}, {float}, {bool})
    return Dtype(ColumnType("category", ordered=bool(dtype.ordered)), None, levels) if plain else None


@lru_cache(maxsize=64)
def _plain_from_pandas(dtype: Any) -> Dtype | None:
    if dtype == np.dtype(object) or isinstance(dtype, pd.SparseDtype | pd.PeriodDtype):
        return None
    type = from_pandas(pd.Series([], dtype=dtype))[1]
    try:
        named = pandas_dtype(str(dtype)) == dtype
    except (TypeError, NotImplementedError):
        named = False
    return Dtype(_open(type), str(dtype) if named else None) if type.kind in USABLE else None


def with_dtypes(frame: Frame, trained: Mapping[str, Dtype]) -> Frame:
    if isinstance(frame, PandasFrame):
        odd = [name for name, dtype in trained.items() if name in frame and not _fits(frame.array(name).dtype, dtype)]
        for name in odd:
            if (values := _for_pandas(frame.native.iloc[:, frame.positions[name]], trained[name])) is not None:
                frame = frame.with_column(name, values)
    elif isinstance(frame, PolarsFrame | LazyFrame):
        odd = [name for name, dtype in trained.items() if name in frame and frame.type(name) != dtype.type]
        closed = [name for name in odd if trained[name].levels is not None and frame.type(name).kind in TEXTS]
        held = _held_levels(frame, closed)
        casts = [_for_polars(name, frame.type(name), trained[name], held.get(name, ())) for name in odd]
        if casts := [cast for cast in casts if cast is not None]:
            return wrap(frame.native.with_columns(casts))
    return frame


def _fits(arrived: Any, trained: Dtype) -> bool:
    if trained.pandas is None and trained.levels is None and arrived == _usual_dtype(trained.type):
        return True
    return _from_pandas(arrived) == trained


@lru_cache(maxsize=64)
def _usual_dtype(type: ColumnType) -> Any:
    """What pandas holds a column in that was trained on elsewhere."""
    return pl.Series(dtype=polars_dtype(_computable(type))).to_pandas().dtype


def _for_pandas(column: pd.Series, trained: Dtype) -> Any:
    """The column in its training dtype, or None to leave it."""
    type, gaps = trained.type, column.isna().to_numpy()
    if trained.levels is not None:
        return _as_categorical(column, trained.levels, type.ordered)
    dtype = trained.pandas or _usual_dtype(type)
    if type.kind not in NUMBERS:
        return pd.Series([None] * len(column), dtype=dtype) if gaps.all() else None
    if not gaps.all() and infer_dtype(column) not in ("integer", "floating", "mixed-integer-float", "boolean"):
        return None
    if gaps.any() and isinstance(pandas_dtype(dtype), np.dtype) and type.kind != "float":
        dtype = "boolean" if type.kind == "boolean" else float  # as pandas holds them with a gap
    numbers = column.to_numpy(float, na_value=np.nan) if gaps.any() or column.dtype == object else column.to_numpy()
    try:
        with np.errstate(all="raise"):
            result = pd.Series(numbers).astype(dtype)
    except (TypeError, ValueError, OverflowError, FloatingPointError):
        return None
    return result if result[~gaps].tolist() == column[~gaps].tolist() else None


def _as_categorical(column: pd.Series, trained: tuple[Any, ...], ordered: bool) -> pd.Categorical | None:
    """With the levels of training first. None if the column holds values of another type than theirs."""
    try:
        codes, found = pd.factorize(column)
    except TypeError:  # lists or other objects
        return None
    values, held = found.tolist(), type(trained[0]) if trained else str
    if held is int:  # beside a gap, they arrive as floats
        values = [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]
    elif held is float:
        values = [float(value) if type(value) is int and abs(value) <= 2**53 else value for value in values]
    elif held is str and infer_dtype(values) in ("integer", "floating"):  # codes, as a CSV reader takes them
        padded = {number: trained[position] for number, position in positions_by_number(trained).items()}
        known = set(trained)
        values = [text if (text := level_text(value)) in known else padded.get(value, text) for value in values]
    new = list(set(values).difference(trained))
    if new and infer_dtype(new) != infer_dtype(trained):
        return None
    levels = [*trained, *sorted(new)]
    positions = {level: position for position, level in enumerate(levels)}
    # The code of a missing value, -1, takes the last entry.
    return pd.Categorical.from_codes(np.array([*map(positions.get, values), -1])[codes], levels, ordered=ordered)


def _computable(type: ColumnType) -> ColumnType:
    return ColumnType("float") if type.kind == "float" and type.bits != 32 else type


def _held_levels(frame: PolarsFrame | LazyFrame, names: Sequence[str]) -> dict[str, Sequence[str]]:
    """An Enum's levels are part of the schema, so a LazyFrame must read those columns whose dtype does not tell."""
    held: dict[str, Any] = {name: frame.type(name).levels for name in names}
    if untold := [literal_column(name) for name, levels in held.items() if levels is None]:
        query = frame.native.lazy().select(column.unique().drop_nulls().implode() for column in untold)
        with failed_checks():
            held |= query.collect(engine="streaming" if isinstance(frame, LazyFrame) else "in-memory").row(
                0, named=True
            )
    return held


def _for_polars(name: str, arrived: ColumnType, trained: Dtype, held: Sequence[str]) -> pl.Expr | None:
    type, column = _computable(trained.type), literal_column(name)
    if trained.levels is not None and arrived.kind in TEXTS | {"empty"}:
        levels = tuple(map(level_text, trained.levels))
        if arrived.levels == levels:
            return None
        return column.cast(pl.String).cast(pl.Enum([*levels, *sorted(set(held) - set(levels))]))
    wider = type.kind == arrived.kind == "integer" and type.signed == arrived.signed and type.bits > arrived.bits
    exact = type == ColumnType("float") and (arrived.kind == "integer" or (arrived.kind, arrived.bits) == ("float", 32))
    if arrived.kind == "empty" or wider or exact or (type.kind, arrived.kind) == ("category", "text"):
        return column.cast(polars_dtype(type))
    return None
