"""The column along which rows are held out forward in time."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.core.data import Data, Sample
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.frame import EagerFrame
from treefeat.frames.hidden_dates import index_dates, written_days
from treefeat.frames.types import DATES, ORDERED, TEXTS, ColumnType
from treefeat.frames.values import DAY

_FEWEST_MOMENTS = 3  # one to train on and two to test
_MOST_MISSING = 0.1  # a date that more rows lack marks an event of some of them, such as a cancellation
_RUNS_ONE_WAY = 0.75  # of the changes from row to row, in series that follow one another. Shuffled rows give a half.
_FEWEST_CHANGES = 50  # for chance not to reach that share
_EPOCH_SECONDS = (6.3e8, 4.1e9)  # from 1990 to 2100
_YEARS = (1800, 2200)
_STAMP_NAME = re.compile(r"(^|[^a-z])(date|datetime|dt|time|timestamp|ts|epoch|day)($|[^a-z])|_at$")
_COUNTER_NAME = re.compile(
    r"(?:^|[^a-z])(time_?idx|date|datetime|dt|time|timestamp|ts|timestep|step|period|hour|day|week|month|quarter|year)"
    r"(?:_?(?:block|id|idx|index|no|nr|num|number))*$"
)
_CYCLES = {"hour": 24, "day": 366, "week": 53, "month": 12, "quarter": 4, "time": 2400}  # as parts of a calendar


class Clock(NamedTuple):
    name: str
    times: Floats  # microseconds for dates, and NaN where a row has no time
    type: ColumnType


def sample_index(data: Data, sample: Sample, rows: int) -> dict[str, Clock]:
    """The dates in a pandas index, for the rows of `data.sample(rows)`."""
    clocks = {}
    for name, dates in index_dates(data.frame).items():
        assert isinstance(data.frame, EagerFrame)
        target = data.roles.target
        names = [name] if target is None else [name, target]
        drawn = data.frame.with_column(name, dates).sample(names, rows, data.seed, target)  # the same draw
        plan = drawn.plan({name: drawn.type(name)})
        times = drawn.arrays(plan, [plan.values(name)])[0].astype(float)
        clocks[name] = Clock(name, times[sample.kept], drawn.type(name))
    return clocks


def named_clock(sample: Sample, name: str, index: Mapping[str, Clock]) -> Clock:
    data = sample.data
    if name not in data.types:
        return index[name]
    if clock := _written(sample, name):
        return clock
    data.expect(name, ORDERED, "time= needs dates, ISO text or numbers. Convert it first.")
    return Clock(name, sample.numbers(name), data.types[name])


def find_clock(sample: Sample, index: Mapping[str, Clock]) -> Clock | None:
    """The date that the rows are sorted by, else a number that looks like time and sorts them, else the only date."""
    columns = [*index.values(), *_columns(sample)]
    spelled = _spelled_out(columns)
    dates = _finest_first([each for each in columns if each.type.kind in DATES])
    numbers = _finest_first([each for each in columns if each.type.kind not in DATES and _looks_like_time(each)])
    candidates = [*dates, *_finest_first([*numbers, *spelled])]
    for in_order in (_is_sorted, _is_sorted_in_runs):
        if found := next((clock for clock in candidates if in_order(clock.times)), None):
            return found
    dates = dates or [each for each in numbers if _is_stamp(each.times) and _STAMP_NAME.search(spaced(each.name))]
    if any(not _follows(other, dates[0]) for other in dates[1:]):
        raise TreefeatError(
            f"the frame has several dates ({listing(quote(each.name) for each in dates)}) and is sorted by none of "
            "them. Pass time= with the one that says when a row happened, or time=False to shuffle the rows."
        )
    return next(iter(dates or spelled), None)


def _spelled_out(columns: Sequence[Clock]) -> list[Clock]:
    """The date in columns that are called year and month, and perhaps day, if there is one."""
    named = {each.name.lower(): each for each in columns}
    if "year" not in named or "month" not in named:
        return []
    year, month = named["year"].times, named["month"].times
    valid = (year >= _YEARS[0]) & (year <= _YEARS[1]) & np.isin(month, range(1, 13))
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    days = months.astype("datetime64[D]").astype(float) + (named["day"].times - 1 if "day" in named else 0)
    name = "-".join(named[part].name for part in ("year", "month", "day") if part in named)
    return _finest_first([Clock(name, np.where(valid, days * DAY, np.nan), ColumnType("date"))])


def _columns(sample: Sample) -> Iterator[Clock]:
    data = sample.data
    types = {name: type for name, type in data.types.items() if name not in (data.roles.target, data.roles.weight)}
    yield from filter(None, (_written(sample, name) for name in types))
    names = [name for name, type in types.items() if type.kind in (*DATES, "integer", "float")]
    for name, times in zip(names, sample.arrays([data.column(name).number for name in names]), strict=True):
        yield Clock(name, times, types[name])


def _written(sample: Sample, name: str) -> Clock | None:
    days = written_days(sample.frame.series(name)) if sample.data.types[name].kind in TEXTS else None
    if days is None:
        return None
    return Clock(name, days.to_physical().to_numpy().astype(float)[sample.kept] * DAY, ColumnType("date"))


def _known(times: Floats) -> Floats:
    return times[np.isfinite(times)]


def _finest_first(clocks: Sequence[Clock]) -> list[Clock]:
    """Those that folds can be cut along. The order of the frame's columns plays no part."""
    whole = [clock for clock in clocks if np.isfinite(clock.times).mean() >= 1 - _MOST_MISSING]
    counted = [(len(np.unique(_known(clock.times))), clock) for clock in whole]
    counted.sort(key=lambda each: (-each[0], each[1].name))
    return [clock for moments, clock in counted if moments >= _FEWEST_MOMENTS]


def _is_sorted(times: Floats) -> bool:
    steps = np.diff(_known(times))
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_sorted_in_runs(times: Floats) -> bool:
    steps = np.diff(_known(times))
    rises = steps[steps != 0] > 0
    return len(rises) >= _FEWEST_CHANGES and bool(max(rises.mean(), 1 - rises.mean()) >= _RUNS_ONE_WAY)


def _follows(coarse: Clock, fine: Clock) -> bool:
    """Whether two clocks put the rows in the same order, as a date and its month do."""
    both = np.isfinite(coarse.times) & np.isfinite(fine.times)
    times = coarse.times[both]
    return bool((np.diff(times[np.lexsort((times, fine.times[both]))]) >= 0).all())


def spaced(name: str) -> str:
    """A name in lower case, with an underscore wherever a capital began a word."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _looks_like_time(clock: Clock) -> bool:
    """A counter such as `month` may start again with each series, unless it could be a part of the calendar."""
    times = _known(clock.times)
    if not len(times):
        return False
    if _is_stamp(times) or (_YEARS[0] <= times.min() and times.max() <= _YEARS[1]):
        return True
    counter = _COUNTER_NAME.search(spaced(clock.name))
    return counter is not None and (times.max() > _CYCLES.get(counter[1], 0) or _is_sorted(times))


def _is_stamp(numbers: Floats) -> bool:
    """Seconds or a finer unit since 1970, or digits that spell yyyymm, yyyymmdd or that with a time of day."""
    numbers = _known(numbers)
    low, high = numbers.min(), numbers.max()
    if any(_EPOCH_SECONDS[0] <= low / unit and high / unit <= _EPOCH_SECONDS[1] for unit in (1, 1e3, 1e6, 1e9)):
        return True
    for year in (1e2, 1e4, 1e6, 1e8, 1e10):
        if _YEARS[0] <= low / year and high / year <= _YEARS[1]:
            months = numbers // (year / 100) % 100
            return bool(((months >= 1) & (months <= 12)).all())
    return False
