"""Single values, between what a user writes and what a plan computes with.

A plan holds every date, time and duration as whole microseconds: since the epoch (in UTC where there is a
zone), since midnight, or in all.
"""

from __future__ import annotations

import datetime as dt
import math
import re
from collections.abc import Iterable
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from treefeat.errors import TreefeatError, quote
from treefeat.frames.types import DATES, TEXTS, ColumnType

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "min": MINUTE, "m": MINUTE, "s": SECOND, "ms": 1000, "us": 1}

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
_SPELLED_UNITS = {"week": "w", "day": "d", "hour": "h", "minute": "min", "second": "s", "sec": "s"}


def fixed_offset(zone: str) -> int | None:
    """The microseconds east of UTC of a zone such as "+05:30"; None for a named zone."""
    match = re.fullmatch(r"([+-])(\d\d):(\d\d)", zone)
    if not match:
        return 0 if zone == "UTC" else None
    return int(match[1] + "1") * (int(match[2]) * HOUR + int(match[3]) * MINUTE)


def time_zone(zone: str) -> dt.tzinfo:
    offset = fixed_offset(zone)
    return ZoneInfo(zone) if offset is None else dt.timezone(offset * _MICROSECOND)


def parse_duration(text: object) -> tuple[float, str]:
    """Split "14d" into 14 and "d"."""
    match = re.fullmatch(r"\s*(-?\d+\.?\d*)\s*([a-zA-Z]+)\s*", text) if isinstance(text, str) else None
    if match and match[2] != "M":  # pandas users mean a month by it
        word = match[2].lower()
        unit = _SPELLED_UNITS.get(word.removesuffix("s"), word)
        if unit in UNITS:
            return float(match[1]), unit
    raise TreefeatError(
        f'{quote(text)} is not a fixed duration. Write it like "14d", with the unit w, d, h, min, s or ms.'
    )


def duration_text(micros: float) -> str:
    unit = next((unit for unit in ("d", "h", "min", "s", "ms") if micros % UNITS[unit] == 0), "us")
    return f"{number_text(micros / UNITS[unit])}{unit}"


def number_text(number: float) -> str:
    return str(int(number)) if abs(number) < 1e21 and number == int(number) else repr(float(number))


def to_plan_value(value: Any, column: str, type: ColumnType) -> Any:
    """A value from a step's settings, as a plan holds the values of that column."""
    try:
        if type.kind in TEXTS:
            return level_text(value)
        if type.kind in DATES:
            return _moment_micros(dt.datetime.fromisoformat(value.strip()), type)
        if type.kind == "time":
            return (dt.datetime.combine(_EPOCH, dt.time.fromisoformat(value)) - _EPOCH) // _MICROSECOND
        if type.kind == "duration":
            count, unit = parse_duration(value)
            return round(count * UNITS[unit])
        if type.kind == "empty" or not math.isnan(value):
            return value
    except (TypeError, ValueError, AttributeError):
        pass
    example = 'an ISO date such as "2021-03-15"' + ("" if type.zone else ", with no zone")
    raise TreefeatError(
        f"column {quote(column)} holds {type}, and {quote(value)} is not one of those. "
        f"Pass {example if type.kind in DATES else 'a value of the same type'}."
    )


def level_text(value: object) -> str:
    """A level of a category as text, with 1 and 1.0 spelled alike."""
    return number_text(value) if isinstance(value, float) else str(value)


def _moment_micros(moment: dt.datetime, type: ColumnType) -> int:
    if type.zone:
        zoned = moment if moment.tzinfo else moment.replace(tzinfo=time_zone(type.zone))
        moment = zoned.astimezone(dt.UTC).replace(tzinfo=None)
    elif type.format:  # dates held as text are read as written
        moment = moment.replace(tzinfo=None)
    return (moment - _EPOCH) // _MICROSECOND


def to_python(value: Any, type: ColumnType) -> Any:
    """The inverse of `to_plan_value`: a date, time, duration or boolean where the column holds those."""
    if value is None or type.kind not in (*DATES, "time", "duration", "boolean"):
        return value
    if type.kind == "boolean":
        return bool(value) if value in (0, 1) else value
    span = round(value) * _MICROSECOND
    if type.kind == "duration":
        return span
    moment = _EPOCH + span
    if type.kind == "time":
        return moment.time()
    if type.zone:
        return moment.replace(tzinfo=dt.UTC).astimezone(time_zone(type.zone))
    return moment.date() if type.kind == "date" and value % DAY == 0 else moment


def label(value: Any, type: ColumnType) -> str:
    """A plan's value as it reads in a name or a table."""
    shown = to_python(value, type)
    if isinstance(shown, dt.datetime):
        return shown.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
    if isinstance(shown, dt.timedelta):
        return duration_text(value)
    if isinstance(shown, float) and type.bits == 32:
        shown = float(str(np.float32(shown)))
    return number_text(shown) if isinstance(shown, float) else str(shown)


def sorted_levels(levels: Iterable[Any], type: ColumnType) -> list[Any]:
    """Sort levels. A category's levels are held as text, so those that are all numbers sort as numbers."""
    levels = sorted(levels)
    numbers = as_numbers(levels) if type.kind == "category" else None
    return [level for _, level in sorted(zip(numbers, levels, strict=True))] if numbers else levels


def as_numbers(levels: Iterable[str]) -> list[float] | None:
    """The numbers that these levels spell, if each is written as `number_text` would write it."""
    try:
        pairs = [(float(level), level) for level in levels]
    except ValueError:
        return None
    return [number for number, _ in pairs] if all(number_text(n) == text for n, text in pairs) else None
