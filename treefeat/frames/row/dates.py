"""The calendar and time zones for single values, as polars has them."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable

from treefeat.frames.values import DAY, time_zone

EPOCH = dt.datetime(1970, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)
SPAN = -(2**58), 2**58  # microseconds that hold the years 0 to 9999

_CYCLE = 146_097  # days in 400 years, after which the calendar repeats, weekdays included
_FIRST = EPOCH.toordinal()
_ISO_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_date = dt.date.fromordinal

# Of days since the epoch, each with the range of its values. By the cycle, they reach beyond Python's years.
PARTS: dict[str, tuple[Callable[[int], int], tuple[int, int]]] = {
    "day": (lambda day: _date(day % _CYCLE + _FIRST).day, (1, 31)),
    "month": (lambda day: _date(day % _CYCLE + _FIRST).month, (1, 12)),
    "day_of_year": (lambda day: _date(day % _CYCLE + _FIRST).timetuple().tm_yday, (1, 366)),
    "week": (lambda day: _date(day % _CYCLE + _FIRST).isocalendar().week, (1, 53)),
    "year": (lambda day: _date(day % _CYCLE + _FIRST).year + day // _CYCLE * 400, (-(2**23), 2**23)),
}

# No zone changes its offset before the first, and polars knows of no change after the second.
_EARLIEST, _LATEST = ((dt.datetime(year, 1, 1) - EPOCH) // MICROSECOND for year in (1000, 2100))
_UTC_EPOCH = EPOCH.replace(tzinfo=dt.UTC)


class Zone:
    def __init__(self, name: str) -> None:
        self._zone = time_zone(name)

    def wall(self, instant: int) -> int:
        moment = _UTC_EPOCH + min(max(instant, _EARLIEST), _LATEST) * MICROSECOND
        return instant + (moment.astimezone(self._zone).utcoffset() or dt.timedelta()) // MICROSECOND

    def instant(self, wall: int) -> int | None:
        """The earlier one where clocks go back, and None where they skip that time."""
        tries = (wall - (self.wall(near) - near) for near in (wall - DAY, wall + DAY))
        return next((instant for instant in tries if self.wall(instant) == wall), None)


def iso_day(text: str) -> int | None:
    """The microseconds of the midnight that "2021-03-15" begins with, or None if it is no date."""
    if not _ISO_DAY.fullmatch(text):
        return None
    cycles, year = divmod(int(text[:4]), 400)
    try:
        date = dt.date(year + 400, int(text[5:7]), int(text[8:]))  # Python has no year 0
    except ValueError:
        return None
    return (date.toordinal() - _FIRST + (cycles - 1) * _CYCLE) * DAY
