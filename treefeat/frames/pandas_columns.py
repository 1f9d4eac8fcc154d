"""Single columns, from pandas to polars and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from treefeat.errors import TreefeatError, quote
from treefeat.frames.levels import INTERVALS
from treefeat.frames.polars_types import column_type, polars_dtype
from treefeat.frames.types import OTHER, TAGS, ColumnType
from treefeat.frames.values import level_text, time_zone

NUMPY_TYPES: dict[Any, ColumnType] = {
    **{np.dtype(f"int{bits}"): ColumnType("integer", bits) for bits in (8, 16, 32, 64)},
    **{np.dtype(f"uint{bits}"): ColumnType("integer", bits, signed=False) for bits in (8, 16, 32, 64)},
    **{np.dtype(f"float{bits}"): ColumnType("float", bits) for bits in (32, 64)},
}
_HUGE_BLOCK_CELLS = 20_000_000  # NumPy asks for huge pages and polars does not, which halves the time to fill these


def from_numbers(name: str, values: NDArray[Any]) -> pl.Series:
    return pl.Series(name, values, nan_to_null=True)


def side_by_side(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """`pl.DataFrame(columns)` takes twice as long, and renames a column whose name is empty."""
    return columns[0].to_frame().hstack(list(columns[1:]), in_place=True) if columns else pl.DataFrame()


def from_pandas(column: pd.Series) -> tuple[pl.Series, ColumnType]:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_categorical(column.array)
    if type := NUMPY_TYPES.get(dtype):
        return from_numbers("", column.to_numpy()), type
    if isinstance(dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(dtype, pd.IntervalDtype):
        return spelled(column)[0], INTERVALS
    try:
        return _from_objects(column)
    except UnicodeEncodeError as error:  # such as half an emoji, where text was cut short
        raise TreefeatError(
            f"column {quote(column.name)} holds text that is not valid Unicode, such as {error.object[:80]!a}. "
            'Mend it with .str.encode("utf-8", "replace").str.decode("utf-8").'
        ) from None


def _from_objects(column: pd.Series) -> tuple[pl.Series, ColumnType]:
    try:
        return _from_arrow(pa.array(column, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        return _from_mixed(column)


def _from_categorical(values: pd.Categorical) -> tuple[pl.Series, ColumnType]:
    texts = [level_text(level) for level in values.categories.tolist()]
    levels = {level: position for position, level in enumerate(dict.fromkeys(texts))}
    type = ColumnType("category", levels=tuple(levels), ordered=bool(values.ordered))
    # The code of a missing value, -1, takes the last entry.
    return pl.Series([*texts, None], dtype=polars_dtype(type)).gather(values.codes), type


def _from_arrow(array: Any) -> tuple[pl.Series, ColumnType]:
    if _holds_tags(array.type):
        return pl.Series(array), TAGS
    if pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType):
        return _opaque(np.asarray(array.is_valid()))
    zone = array.type.tz if pa.types.is_timestamp(array.type) else None
    if zone:
        array = array.cast(pa.timestamp(array.type.unit, "UTC"))
    elif pa.types.is_float16(array.type):
        array = array.cast(pa.float32())
    elif pa.types.is_dictionary(array.type):
        return from_pandas(array.to_pandas())
    series = pl.Series(array)
    series = series.fill_nan(None) if series.dtype.is_float() else series
    if not zone:
        return series, column_type(series.dtype)
    type = column_type(series.dtype)._replace(zone=zone)
    return series.cast(polars_dtype(type)), type


def _holds_tags(type: Any) -> bool:
    is_list = pa.types.is_list(type) or pa.types.is_large_list(type) or pa.types.is_fixed_size_list(type)
    items = (pa.types.is_string, pa.types.is_large_string, pa.types.is_integer, pa.types.is_null)
    return is_list and any(holds(type.value_type) for holds in items)


def _from_mixed(column: pd.Series) -> tuple[pl.Series, ColumnType]:
    """Objects of several types. Text among them makes them all text, as a CSV reader would."""
    known = column.notna().to_numpy()
    types = set(map(type, column[known]))
    if types == {pd.Interval}:
        return spelled(column)[0], INTERVALS
    if any(issubclass(each, str) for each in types) and all(map(pd.api.types.is_scalar, column)):
        return spelled(column)
    try:
        if types == {int} and all(abs(value) < 2**127 for value in column[known]):  # floats would merge long ids
            series = pl.Series(column.where(known, None).tolist(), dtype=pl.Int128)
            return series, column_type(series.dtype)
        if column.dtype == object and complex not in types:
            return from_pandas(column.where(known, np.nan).astype(float))
    except (TypeError, ValueError, OverflowError):
        pass
    return _opaque(known)


def spelled(column: pd.Series) -> tuple[pl.Series, ColumnType]:
    text = [level_text(value) if present else None for value, present in zip(column, column.notna(), strict=True)]
    return _from_arrow(pa.array(text, pa.string()))


def _opaque(known: Any) -> tuple[pl.Series, ColumnType]:
    """A stand-in for values that no step reads: it tells only which are missing."""
    return pl.select(pl.when(pl.Series(known)).then(pl.lit(b""))).to_series(), OTHER


def any_series(values: Any) -> pl.Series:
    return values if isinstance(values, pl.Series) else from_pandas(pd.Series(values))[0]


def to_numpy(series: pl.Series) -> NDArray[Any]:
    """With NaN for null. Filling first is several times faster than leaving that to polars' conversion."""
    if series.has_nulls():
        series = (series if series.dtype.is_float() else series.cast(pl.Float64)).fill_null(np.nan)
    return series.to_numpy()


def to_block(columns: Sequence[pl.Series]) -> NDArray[Any]:
    """Columns of one dtype as the rows of a new, writable array. Null is NaN, or 0 among integers."""
    filled = [each.fill_null(0) if each.has_nulls() and not each.dtype.is_float() else each for each in columns]
    if len(columns) * len(columns[0]) < _HUGE_BLOCK_CELLS:
        return side_by_side(filled).to_numpy(order="fortran", writable=True).T
    block = np.empty((len(columns), len(columns[0])), columns[0].clear().to_numpy().dtype)
    for series, row in zip(filled, block, strict=True):
        np.concatenate([to_numpy(piece) for piece in series.get_chunks()], out=row)
    return block


def masked(series: pl.Series, values: NDArray[Any]) -> Any:
    missing = series.is_null().to_numpy(writable=True) if series.has_nulls() else np.zeros(len(series), bool)
    return pd.arrays.IntegerArray(values, missing)


def to_extension(series: pl.Series, type: ColumnType) -> Any:
    """A column that is not plain numbers."""
    if type.levels is not None:
        codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, list(type.levels), ordered=type.ordered, validate=False)
    column = series.to_pandas(date_as_object=True)
    return (column.dt.tz_convert(time_zone(type.zone)) if type.zone else column).copy().array
