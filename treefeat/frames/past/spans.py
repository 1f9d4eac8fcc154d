"""Lengths of time, and the moment that lies such a length before another."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treefeat.errors import TreefeatError, quote
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.text.polars import computed
from treefeat.frames.types import DATES, INTEGER, ColumnType
from treefeat.frames.values import DAY, UNITS, fixed_offset, parse_duration

_MONTHS = {"mo": 1, "month": 1, "q": 3, "quarter": 3, "y": 12, "year": 12}
_MAYBE_MONTHS = re.compile(r"\d\s*(m|MS)\s*$")  # read as minutes or milliseconds, these would find nothing
_DAYS_BEFORE_1970 = 719_468  # from the first of March of the year 0
_LONGEST = 10_000 * 366 * DAY


class Span(NamedTuple):
    """Calendar months, or an `amount`: of microseconds for a duration, else of the time column's own units."""

    amount: float = 0
    months: int = 0
    is_duration: bool = False
    in_days: bool = False  # whole days, which follow the clock on the wall as months do

    @classmethod
    @lru_cache(maxsize=1024, typed=True)
    def of(cls, length: float | str | None) -> Span:
        span = cls._parsed(length) if isinstance(length, str) else cls(length or 0)
        if not 0 <= span.longest < (_LONGEST if span.is_duration else math.inf):
            raise TreefeatError(f"{quote(length)} is not a length of time from 0 to 10,000 years.")
        return span

    @classmethod
    def _parsed(cls, text: str) -> Span:
        if (match := re.fullmatch(r"\s*(\d+)\s*([a-z]+?)s?\s*", text.lower())) and match[2] in _MONTHS:
            return cls(months=int(match[1]) * _MONTHS[match[2]], is_duration=True)
        if not _MAYBE_MONTHS.search(text):
            with suppress(TreefeatError):
                count, unit = parse_duration(text)
                return cls(count * UNITS[unit], is_duration=True, in_days=unit in ("d", "w") and count.is_integer())
        raise TreefeatError(
            f'{quote(text)} is not a duration. Write it like "14d", with the unit y, q, mo, w, d, h, min, s or ms.'
        )

    @property
    def shortest(self) -> float:
        return self.amount + self.months // 12 * 365 * DAY + self.months % 12 * 28 * DAY

    @property
    def longest(self) -> float:
        return self.amount + self.months // 12 * 366 * DAY + self.months % 12 * 31 * DAY


class Calendar(NamedTuple):
    """How days and months are counted back from a time in microseconds."""

    zone: str | None = None
    month_ends: bool = False  # the times are the last days of months, and stay so

    @classmethod
    def of(cls, times: NDArray[np.int64], zone: str | None) -> Calendar:
        (next_days,) = computed(
            [pl.Series(times)], lambda plan, time: [plan.calendar(cls(zone)._wall(plan, time) // DAY + 1, "day")]
        )
        return cls(zone, len(times) > 0 and (next_days == 1).all())

    def varies(self, span: Span) -> bool:
        """Whether the span's length depends on where it ends."""
        return bool(span.months) or (span.in_days and span.amount > 0 and self._offset is None)

    @property
    def _offset(self) -> int | None:
        return fixed_offset(self.zone) if self.zone else 0

    def _wall(self, plan: Plan, time: Expr) -> Expr:
        return plan.let(plan.to_wall(time, self.zone or "") if self._offset is None else time + self._offset)

    def earlier(self, plan: Plan, time: Expr, span: Span) -> Expr:
        wall = self._wall(plan, time)
        back: Any = round(span.amount)
        if span.months:
            day = plan.let(wall // DAY + int(self.month_ends))
            back = plan.let((day - _months_before(plan, day, span.months)) * DAY)
        if self._offset is not None:
            return plan.let(time - back)
        # A time that the clocks skipped keeps the offset that holds now.
        return plan.let(plan.to_instant(plan.let(wall - back), self.zone or "").fill_null(time - back))

    def earlier_times(self, times: NDArray[np.int64], span: Span) -> NDArray[np.int64]:
        (earlier,) = computed([pl.Series(times)], lambda plan, time: [self.earlier(plan, time, span)])
        return earlier.to_numpy()


def _months_before(plan: Plan, day: Expr, months: int) -> Expr:
    """The same day of that month, or its last."""

    def first_day(month: Expr) -> Expr:
        """With years that begin in March, a leap day is a year's last (Hinnant's `days_from_civil`)."""
        year = plan.let(month // 12)
        leap_days = year // 4 - year // 100 + year // 400
        return plan.let(year * 365 + leap_days + (month % 12 * 153 + 2) // 5 - _DAYS_BEFORE_1970)

    year, month, date = (plan.cast(plan.calendar(day, part), INTEGER) for part in ("year", "month", "day"))
    month = plan.let(year * 12 + month - (3 + months))
    same, following = plan.let(first_day(month) + date - 1), first_day(plan.let(month + 1))
    return plan.when(same < following, same, following - 1)


def check_units(setting: str, length: float | str | None, name: str, type: ColumnType) -> None:
    """Refuse a duration along a column of numbers, and a number along one of dates."""
    span = Span.of(length)
    if span.longest and span.is_duration != (type.kind in DATES):
        fix = "Pass a number in its units." if span.is_duration else 'Pass a duration, such as "14d".'
        raise TreefeatError(f"{setting}= holds {quote(length)}, but the time column {quote(name)} holds {type}. {fix}")


def earlier_times(times: NDArray[Any], length: float | str | None, type: ColumnType) -> NDArray[Any]:
    """The times that lie this much before some that are not missing: microseconds for dates, else plain numbers."""
    span = Span.of(length)
    if type.kind not in DATES or not Calendar(type.zone).varies(span):
        return times - span.amount
    micros = times.astype(np.int64)
    return Calendar.of(micros, type.zone).earlier_times(micros, span).astype(times.dtype)
