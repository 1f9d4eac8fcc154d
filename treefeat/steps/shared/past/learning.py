"""What a step learns of its frame and its table: how to read them, and how fresh the table was."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
import polars as pl

from treefeat.algorithms.arrays import distinct_values
from treefeat.algorithms.windows.timeline import Ticks
from treefeat.core.statistics import Statistics
from treefeat.errors import TreefeatError, quote
from treefeat.frames.frame import Query
from treefeat.frames.past.spans import Calendar, Span, check_units
from treefeat.frames.past.table import Table
from treefeat.frames.plan import Expr
from treefeat.frames.polars_frames import MemoryFrame
from treefeat.frames.type_data import TypeData, as_data
from treefeat.frames.types import DATES, USABLE
from treefeat.steps.shared.past.clock import Clock, Scale, decimal_places, reach, ticks
from treefeat.steps.shared.past.reading import Value, check_alike, key_types
from treefeat.steps.shared.past.settings import ALL, Length

_TIME_KINDS = DATES | {"integer", "float"}
_NOT_A_TIME = 'A time is a number, a date, a datetime or ISO text such as "2021-03-15". Convert it first.'


class Link(TypedDict):
    names: list[str]  # in the frame and in the table
    types: list[TypeData]  # that each is read as


class Seen(TypedDict):
    """When a column of the table may be seen."""

    gap: Length | None
    nearest: Length | None  # how far back the nearest feature looks, at least
    reach: int | None  # the most ticks by which that may lie beyond the column's last known time


class Learned(TypedDict):
    keys: list[Link]
    time: list[str] | None
    scale: Scale | None
    columns: dict[str, TypeData]
    per: str | None
    per_type: TypeData | None
    levels: list[Any]
    seen: dict[str, Seen]
    rows_seen: Seen


class Wanted(NamedTuple):
    name: str
    value: Value
    stat: str  # or "lag"
    length: Length = ALL
    smoothing: float = 0.0


class Request(NamedTuple):
    verb: str
    links: Sequence[tuple[str, str]]
    times: tuple[str, str] | None
    columns: Sequence[str]
    per: str | None
    gaps: Mapping[str | None, Length]
    lengths: Mapping[str, Sequence[Length]]
    alone: bool  # the table holds the frame's own rows


def learn(request: Request, data: Statistics, table: Table) -> Learned:
    dated = [theirs for ours, theirs in request.links if data.types[ours].kind in DATES]
    theirs = Statistics(table.frame, table.frame.names, request.verb)
    theirs = theirs.expecting(theirs.types, USABLE).with_dates([*dated, *(request.times or ())[1:]])
    if strays := [name for name in request.gaps if name is not None and name not in (*request.columns, request.per)]:
        raise TreefeatError(f"gap= names {quote(strays[0])}, which the step does not read.")
    if request.gaps and not request.times:
        raise TreefeatError("gap= counts back from a row's time. Pass time= too, or leave gap= out.")
    keys = []
    for our_name, their_name in request.links:
        types = key_types((our_name, their_name), data.types[our_name], theirs.types[their_name])
        keys.append(Link(names=[our_name, their_name], types=list(map(as_data, types))))
    per = request.per
    times = _Times(request, data, theirs, request.times) if request.times else None
    seen = {name: times.seen(name) if times else _ALWAYS for name in (*request.columns, None)}
    return Learned(
        keys=keys,
        time=list(request.times) if request.times else None,
        scale=times.scale if times else None,
        columns={name: as_data(theirs.types[name]) for name in request.columns},
        per=per,
        per_type=None if per is None else as_data(theirs.types[per]._replace(levels=None)),
        levels=[] if per is None else theirs.levels([per])[per].values,
        rows_seen=seen.pop(None),
        seen={name: each for name, each in seen.items() if name is not None},
    )


_ALWAYS = Seen(gap=None, nearest=None, reach=None)


class _Times:
    """The distinct times of the frame and of the table."""

    def __init__(self, request: Request, ours: Statistics, theirs: Statistics, names: tuple[str, str]) -> None:
        self.request, self.theirs = request, theirs
        ours = theirs if request.alone else ours  # they are in memory already
        sides = list(zip((ours, theirs), names, strict=True))
        for side, name in sides:
            side.expect(name, _TIME_KINDS, _NOT_A_TIME)
        types = [side.types[name] for side, name in sides]
        check_alike("time", names, *types)
        if not (known := [each for each in types if each.kind in _TIME_KINDS]):
            raise TreefeatError(f"the time {quote(names[0])} has no values. {_NOT_A_TIME}")
        types = [each if each.kind in _TIME_KINDS else known[0] for each in types]
        spans = [("gap", gap) for gap in request.gaps.values()]
        for setting, lengths in request.lengths.items():
            spans += [(setting, each) for each in lengths if each != ALL and not isinstance(each, int)]
        for setting, length in spans:
            check_units(setting, length, names[0], types[0])
        digits = 0
        if types[0].kind not in DATES:
            sizes = [side.finite_summary({name: side.column(name).number.abs()}, ["max"]) for side, name in sides]
            digits = decimal_places(max(size or 0 for each in sizes for (size,) in each.values()))
        self._their_ticks = ticks(theirs.column(names[1]), digits)
        self._known = _distinct(theirs, self._their_ticks)
        self.times = self._known if request.alone else _distinct(ours, ticks(ours.column(names[0]), digits))
        by_month = any(Span.of(length).months for _, length in spans)
        month_ends = by_month and Calendar.of(self.times, types[0].zone).month_ends
        self.scale = Scale(types=list(map(as_data, types)), digits=digits, month_ends=month_ends)
        self._reaches: dict[Any, int | None] = {}

    def seen(self, column: str | None) -> Seen:
        request, frame = self.request, self.theirs.frame
        gaps = [request.gaps[name] for name in (column, request.per or column) if name in request.gaps]
        gap = nearest = max(gaps, key=lambda each: Span.of(each).longest, default=None)
        if (lags := request.lengths.get("lags")) and not any(isinstance(each, int) for each in lags):
            nearest = min(lags, key=lambda each: Span.of(each).shortest)
        assert isinstance(frame, MemoryFrame)
        gappy = column if column is not None and frame.narrow([column])[column].has_nulls() else None
        if (key := (gappy, repr(nearest))) not in self._reaches:
            known = self._known
            if gappy is not None:
                when = self.theirs.plan.when(~self.theirs.column(gappy).missing, self._their_ticks)
                known = _distinct(self.theirs, when)
            self._reaches[key] = reach(self._untils(nearest), known)
        return Seen(gap=gap, nearest=nearest, reach=self._reaches[key])

    def _untils(self, gap: Length | None) -> Ticks:
        clock, span = Clock(self.scale, self.theirs.plan, self._their_ticks), Span.of(gap)
        if clock.calendar.varies(span):
            return distinct_values(clock.calendar.earlier_times(self.times, span))
        return self.times - clock.visible(gap).back


def _distinct(data: Statistics, times: Expr) -> Ticks:
    frame = data.frame
    if isinstance(frame, MemoryFrame):
        series = frame.computed(data.plan, {"time": times}).to_series()
    else:
        (found,) = data.query([Query({}, {"time": times})])
        series = pl.Series(found["time"], dtype=pl.Int64)
    return distinct_values(np.asarray(series.drop_nulls().to_numpy(), np.int64))
