"""The objects in a row: the type of column that each would make, and its value in a plan."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from treefeat.frames.row.dates import EPOCH, MICROSECOND
from treefeat.frames.types import BOOLEAN, EMPTY, FLOAT, FLOAT32, INTEGER, OTHER, TAGS, TEXT, TEXTS, ColumnType
from treefeat.frames.values import DAY, fixed_offset, to_python

HUGE = ColumnType("integer", 2048)  # holds the whole part of any float
_DATE, _DATETIME, _TIME, _DURATION = (ColumnType(kind) for kind in ("date", "datetime", "time", "duration"))
_DECIMAL, _UNSIGNED, _LONG = ColumnType("float", 128), ColumnType("integer", signed=False), ColumnType("integer", 128)
_EXACT = 2**53  # every integer up to this is also a float
_LARGEST = int(np.finfo(float).max)

# The commonest objects are read in the row's own function, since a call takes longer than reading them does.
WORDS = {"date": dt.date, "datetime": dt.datetime, "epoch": EPOCH, "microsecond": MICROSECOND}
SHORT_CUTS = {
    FLOAT: "{0} if type({0}) is float and {0} == {0} else ",
    INTEGER: f"{{0}} if type({{0}}) is int and {-(2**63)} <= {{0}} < {2**63} else ",
    TEXT: "{0} if type({0}) is str else ",
    BOOLEAN: "{0} if type({0}) is bool else ",
    _DATE: f"({{0}}.toordinal() - {EPOCH.toordinal()}) * {DAY} if type({{0}}) is {{date}} else ",
    _DATETIME: "({0} - {epoch}) // {microsecond} if type({0}) is {datetime} and {0}.tzinfo is None else ",
}

_INTEGER_TEXT = re.compile(r"[+-]?[0-9]{1,40}")
_FLOAT_TEXT = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan)", re.I | re.A)


class OtherTypeError(Exception):
    """A value is not of the type that its row's function was built for."""


def read(value: Any) -> tuple[ColumnType | None, Any]:
    """The type is `EMPTY` for any spelling of missing, and None for an object that only pandas can place."""
    if value is None:
        return EMPTY, None
    if isinstance(value, float):
        return (FLOAT, float(value)) if value == value else (EMPTY, None)
    if isinstance(value, bool | np.bool_):
        return BOOLEAN, bool(value)
    if isinstance(value, int):
        return _read_integer(int(value))
    if isinstance(value, str):
        return TEXT, str.__str__(value)  # `str` of an Enum's member is its name
    if value is pd.NA or value is pd.NaT:
        return EMPTY, None
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        return _read_time(value)
    if isinstance(value, np.generic):
        return _read_numpy(value)
    if isinstance(value, Decimal):
        return (EMPTY, None) if value.is_nan() else (_DECIMAL, float(value))
    if isinstance(value, list | tuple | set) or (isinstance(value, np.ndarray) and value.ndim == 1):
        return _read_list(value)
    return (OTHER, value) if isinstance(value, dict) else (None, None)


def _read_integer(value: int) -> tuple[ColumnType, Any]:
    if -(2**63) <= value < 2**64:
        return INTEGER if value < 2**63 else _UNSIGNED, value
    if abs(value) < 2**127:
        return _LONG, value
    return (FLOAT, float(value)) if abs(value) <= _LARGEST else (OTHER, value)


def _read_list(items: Iterable[Any]) -> tuple[ColumnType, Any]:
    found = [read(item) for item in items]
    kinds = {type and type.kind for type, _ in found} - {"empty"}
    return TAGS if kinds <= {"text"} or kinds == {"integer"} else OTHER, [value for _, value in found]


def _read_time(value: dt.date | dt.time | dt.timedelta) -> tuple[ColumnType | None, Any]:
    if isinstance(value, dt.timedelta):
        micros = value // MICROSECOND
        return _DURATION if abs(micros) < 2**63 else None, micros
    if isinstance(value, dt.time):
        return _TIME, (dt.datetime.combine(EPOCH, value, None) - EPOCH) // MICROSECOND
    if not dt.MINYEAR <= value.year <= dt.MAXYEAR:  # pandas goes further
        return None, None
    if not isinstance(value, dt.datetime):
        return _DATE, (value.toordinal() - EPOCH.toordinal()) * DAY
    wall, offset = dt.datetime.combine(value.date(), value.time()) - EPOCH, value.utcoffset()
    if offset is None:
        return _DATETIME, wall // MICROSECOND
    named = getattr(value.tzinfo, "key", None) or getattr(value.tzinfo, "zone", None)
    if not named and offset % dt.timedelta(minutes=1):
        return None, None
    zone = named or (value.isoformat()[-len("+05:30") :] if offset else "UTC")
    return ColumnType("datetime", zone=zone), (wall - offset) // MICROSECOND


def _read_numpy(value: Any) -> tuple[ColumnType | None, Any]:
    kind, bits = value.dtype.kind, 8 * value.itemsize
    if kind in "iu":
        return ColumnType("integer", bits, signed=kind == "i"), int(value)
    if kind in "fMm" and value != value:
        return EMPTY, None
    if kind == "f":
        return FLOAT32 if bits <= 32 else FLOAT, float(value)
    plain = value.astype(f"{kind}8[us]").item() if kind in "Mm" else None
    return _read_time(plain) if isinstance(plain, dt.datetime | dt.timedelta) else (None, None)


def read_as(cell: Any, whole_as_float: bool) -> tuple[ColumnType | None, Any]:
    type, value = read(cell)
    return (FLOAT, float(value)) if whole_as_float and type is INTEGER and abs(value) <= _EXACT else (type, value)


def usual_type(trained: ColumnType) -> ColumnType:
    """Of the Python objects that stand for the values of such a column."""
    if trained.kind in TEXTS or trained.format:
        return TEXT
    return trained._replace(bits=64, signed=True, unit="us", complete=False)


def reader(type: ColumnType, whole_as_float: bool) -> Callable[[Any], Any]:
    """From an object in a column of this type to its value."""
    whole_as_float = whole_as_float and type == FLOAT

    def value_of(cell: Any) -> Any:
        if cell is None:
            return None
        found, value = read_as(cell, whole_as_float)
        if found is type or found is EMPTY or found == type:
            return value
        raise OtherTypeError

    return value_of


def as_time(micros: int, type: ColumnType) -> Any:
    """As polars hands it out, which has no zones of a fixed offset."""
    time = to_python(micros, type)
    return time.astimezone(ZoneInfo("UTC")) if type.zone and fixed_offset(type.zone) is not None else time


def as_text(cell: Any) -> str:
    """As polars casts it to text."""
    type, value = read(cell)
    if type in (FLOAT, FLOAT32):
        text = str(np.float32(value) if type == FLOAT32 else value)
        return format(Decimal(text), "f") if text.endswith("e-05") else text.replace("e-0", "e-")
    if type == BOOLEAN:
        return str(value).lower()
    if type == _TIME:
        return cell.strftime("%H:%M:%S")
    if type and type.kind == "datetime":
        return (cell if type.zone else to_python(value, type)).isoformat(" ", "microseconds")
    return str(value if type and type.kind == "integer" else cell)


def integer_in(text: str) -> int | None:
    return int(text) if _INTEGER_TEXT.fullmatch(text) else None


def float_in(text: str) -> float | None:
    return float(text) if _FLOAT_TEXT.fullmatch(text) else None
