"""The calendar parts of `periodic`."""

from __future__ import annotations

import datetime as dt
import warnings
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property, reduce
from itertools import groupby
from operator import or_
from typing import NamedTuple

from treefeat.errors import TreefeatError, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import CODE, DATES, FLAG, ColumnType, integers_to
from treefeat.frames.values import DAY, MINUTE

DATE_PARTS = ("weekday", "is_weekend", "day", "month", "day_of_year")
CLOCK_PARTS = ("hour", "minute_of_day")

_HOLIDAY_YEARS = (1900, 2100)
_SHORT = integers_to(9999)
_CLOCKS = ("datetime", "time")


def _day_number(date: dt.date) -> int:
    return (date - dt.date(1970, 1, 1)).days


class Calendar:
    """What the parts of one column share, each worked out once."""

    def __init__(self, column: Column, holidays: Sequence[int], years: Sequence[Sequence[int]] | None = None) -> None:
        """`years` are the first and the last of each stretch whose holidays are known."""
        self.column, self.plan, self.holidays, self.years = column, column.plan, holidays, years or [_HOLIDAY_YEARS]

    @cached_property
    def day(self) -> Expr:
        return self.plan.let(self.plan.cast(self.column.wall // DAY, CODE))

    @cached_property
    def weekday(self) -> Expr:
        return self.plan.let(self.plan.cast((self.day + 3) % 7, FLAG) + 1)  # day 0 was a Thursday

    @cached_property
    def minute(self) -> Expr:
        return self.plan.let(self.plan.cast(self.column.wall % DAY // MINUTE, _SHORT))

    def part(self, name: str, days_later: int = 0) -> Expr:
        return self.plan.calendar(self.day + days_later if days_later else self.day, name)

    def is_holiday(self) -> Expr:
        known = (
            (self.day >= _day_number(dt.date(first, 1, 1))) & (self.day <= _day_number(dt.date(last, 12, 31)))
            for first, last in self.years
        )
        return self.plan.when(reduce(or_, known), self.day.is_in(self.holidays))


class Part(NamedTuple):
    compute: Callable[[Calendar], Expr]
    type: ColumnType = FLAG
    cycle: int | None = None
    kinds: Collection[str] = DATES


PARTS = {
    "weekday": Part(lambda c: c.weekday, cycle=7),
    "is_weekend": Part(lambda c: c.weekday >= 6),
    "day": Part(lambda c: c.part("day"), cycle=31),
    "month": Part(lambda c: c.part("month"), cycle=12),
    "day_of_year": Part(lambda c: c.part("day_of_year"), _SHORT, 366),
    "hour": Part(lambda c: c.minute // 60, FLAG, 24, _CLOCKS),
    "minute_of_day": Part(lambda c: c.minute, _SHORT, 1440, _CLOCKS),
    "minute": Part(lambda c: c.minute % 60, FLAG, 60, _CLOCKS),
    "week": Part(lambda c: c.part("week"), cycle=53),
    "quarter": Part(lambda c: (c.part("month") + 2) // 3, cycle=4),
    "year": Part(lambda c: c.part("year"), CODE),
    "is_month_end": Part(lambda c: c.part("day", days_later=1) == 1),
    "is_holiday": Part(Calendar.is_holiday),
}


def holiday_days(country: str, subdivision: str | None) -> list[int]:
    """The public holidays as days since the epoch, so that replay needs no package."""
    return sorted({day for days in _holidays_by_year(country, subdivision).values() for day in days})


def holiday_years(country: str, subdivision: str | None) -> list[list[int]]:
    """The first and the last year of each stretch that `holiday_days` covers."""
    years = enumerate(_holidays_by_year(country, subdivision))
    runs = [[year for _, year in run] for _, run in groupby(years, lambda each: each[1] - each[0])]
    return [[run[0], run[-1]] for run in runs]


@cache
def _holidays_by_year(country: str, subdivision: str | None) -> dict[int, list[int]]:
    """Of the years that the package knows in full. It gives no days for others, or warns that some are lacking."""
    try:
        with warnings.catch_warnings(action="ignore"):  # some versions warn of their future as they load
            import holidays
    except ImportError:
        raise TreefeatError("holidays need the holidays package. Install treefeat's holidays extra.") from None
    found = {}
    for year in range(_HOLIDAY_YEARS[0], _HOLIDAY_YEARS[1] + 1):
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                dates = holidays.country_holidays(country, subdiv=subdivision, years=year)
            except NotImplementedError as error:
                raise TreefeatError(f'country={quote(country)}: {error}. Pass an ISO code such as "US".') from None
        if dates and not any(each.category is UserWarning for each in caught):
            found[year] = list(map(_day_number, dates))
    if not found:
        raise TreefeatError(f"the holidays package lists no public holidays for country={quote(country)}.")
    return found
