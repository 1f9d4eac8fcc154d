"""Between polars dtypes and column types."""

from __future__ import annotations

from functools import lru_cache

import polars as pl

from treefeat.frames.types import OTHER, TAGS, TEXTS, ColumnType
from treefeat.frames.values import fixed_offset

_TYPES: dict[pl.DataType, ColumnType] = {
    **{getattr(pl, f"Int{bits}")(): ColumnType("integer", bits) for bits in (8, 16, 32, 64, 128)},
    **{getattr(pl, f"UInt{bits}")(): ColumnType("integer", bits, signed=False) for bits in (8, 16, 32, 64)},
    pl.Float32(): ColumnType("float", 32),
    pl.Float64(): ColumnType("float"),
    pl.Boolean(): ColumnType("boolean"),
    pl.String(): ColumnType("text"),
    pl.Date(): ColumnType("date"),
    pl.Time(): ColumnType("time"),
    pl.Null(): ColumnType("empty"),
}
_TYPES_BY_CLASS = {type(dtype): each for dtype, each in _TYPES.items()}
_DTYPES = {(type.kind, type.bits, type.signed): dtype for dtype, type in _TYPES.items()}


def column_type(dtype: pl.DataType) -> ColumnType:
    if plain := _TYPES_BY_CLASS.get(type(dtype)):
        return plain
    if isinstance(dtype, pl.Enum):
        return ColumnType("category", levels=tuple(dtype.categories.to_list()), ordered=True)
    if isinstance(dtype, pl.Categorical):
        return ColumnType("category")
    if isinstance(dtype, pl.Datetime):
        return ColumnType("datetime", unit=dtype.time_unit, zone=dtype.time_zone)
    if isinstance(dtype, pl.Duration):
        return ColumnType("duration", unit=dtype.time_unit)
    if isinstance(dtype, pl.Decimal):
        return ColumnType("float", 128)
    if isinstance(dtype, pl.List | pl.Array):
        return TAGS if column_type(dtype.inner).kind in (*TEXTS, "integer", "empty") else OTHER  # type: ignore[arg-type]
    return _TYPES.get(dtype) or (ColumnType("float", 16) if dtype.is_float() else OTHER)


@lru_cache(maxsize=64)
def polars_dtype(type: ColumnType) -> pl.DataType:
    if type.kind == "category":
        return pl.Categorical() if type.levels is None else pl.Enum(type.levels)
    if type.kind == "datetime":  # polars has no zones of a fixed offset
        return pl.Datetime(type.unit, "UTC" if type.zone and fixed_offset(type.zone) is not None else type.zone)
    if type.kind == "duration":
        return pl.Duration(type.unit)
    return _DTYPES[type.kind, type.bits, type.signed]
