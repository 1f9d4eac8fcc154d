"""Time as whole ticks, the windows that settings stand for, and how old a past may be."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TypedDict

import numpy as np

from treefeat.algorithms.windows.timeline import Ticks
from treefeat.errors import TreefeatError, quote
from treefeat.frames.column import Column
from treefeat.frames.past.question import Edge, Window
from treefeat.frames.past.spans import Calendar, Span
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.type_data import TypeData, as_type
from treefeat.frames.types import DATES, INTEGER
from treefeat.frames.values import DAY, duration_text, label, number_text, to_python
from treefeat.steps.shared.past.settings import ALL, Length

_MOST_TICKS = 2**62 - 1  # so that a time less a span stays within 64 bits
_MEAN_MONTH = 30.436875 * DAY
_RECENT_EVENTS = 100  # at a steady rate, a pause of twice the longest among so many comes once in 5,000
_EXACT_DIGITS = 15  # of a float
_EVEN = 1 / 8  # steps that differ by less than this share are even: those of months, and of days as clocks change


class Scale(TypedDict):
    types: list[TypeData]  # of the time in the frame, and in the table
    digits: int  # a tick is this decimal place of a numeric time. For dates it is a microsecond.
    month_ends: bool


def decimal_places(largest: float) -> int:
    """Times are rounded to these, so that 0.3 less 0.1 is the time 0.2, with room for far larger ones."""
    if not largest or not math.isfinite(largest):
        return 6
    exact = _EXACT_DIGITS - math.ceil(math.log10(largest))
    if largest < 1:
        return min(exact - 6, 300)
    return min(max(exact, 0), 6) if largest < _MOST_TICKS else exact


def ticks(time: Column, digits: int) -> Expr:
    plan = time.plan
    if time.type.kind in DATES:
        return time.values
    scaled = plan.let(plan.finite(time.number) * 10.0**digits)
    too_large = scaled.abs() > float(_MOST_TICKS)
    if time.held.kind == "integer" and digits >= 0:
        whole = plan.cast(plan.when(~too_large, time.values), INTEGER) * 10**digits
    else:
        whole = plan.cast(scaled.round(0), INTEGER)
    return plan.let(time.checked(whole, too_large, "holds a time far beyond those of training. Use the same unit."))


class Clock:
    """Counts back from the time of a plan's rows. `times` gathers what must be computed by the calendar."""

    def __init__(self, scale: Scale, plan: Plan, time: Expr) -> None:
        self.type, self.digits = as_type(scale["types"][0]), scale["digits"]
        self.calendar, self.plan, self.times = Calendar(self.type.zone, scale["month_ends"]), plan, [time]
        self._counted: dict[tuple[Edge, Span], Edge] = {}
        self.window = lru_cache(typed=True)(self._window)  # each column and statistic asks for the same few

    @property
    def unit(self) -> float:
        """The ticks in a day, or in 1 of a numeric time."""
        return float(DAY) if self.type.kind in DATES else 10.0**self.digits

    def length(self, span: Span) -> float:
        """In ticks, with months of their mean length."""
        return span.amount + span.months * _MEAN_MONTH if span.is_duration else span.amount * self.unit

    def moment(self, edge: Edge) -> Expr:
        return self.times[edge.clock] - edge.back

    def earlier(self, edge: Edge, span: Span) -> Edge:
        if not self.calendar.varies(span):
            return Edge(edge.clock, min(edge.back + math.ceil(round(self.length(span), 3)), _MOST_TICKS))
        if (edge, span) not in self._counted:
            self._counted[edge, span] = Edge(len(self.times))
            self.times.append(self.calendar.earlier(self.plan, self.plan.let(self.moment(edge)), span))
        return self._counted[edge, span]

    def visible(self, gap: Length | None) -> Edge:
        """The latest time that a row may see."""
        cut = self.earlier(Edge(), Span.of(gap))
        return cut.less(1) if cut == Edge() else cut

    def _window(self, length: Length, gap: Length | None) -> Window:
        """Without a gap a window holds its start and not its end, and with one its end and not its start."""
        until, cut = self.visible(gap), self.earlier(Edge(), Span.of(gap))
        if length == ALL or isinstance(length, int):
            return Window(until, moments=length if isinstance(length, int) else None)
        return Window(until, self.earlier(cut, Span.of(length)).less(until.back - cut.back))

    def lag(self, length: Length, gap: Length | None) -> Window:
        if isinstance(length, int):
            return Window(self.visible(gap), moments=length, oldest=True)
        return Window(self.visible(length), self.visible(length).less(1))

    def shown(self, time: int) -> str:
        return label(time, self.type) if self.type.kind in DATES else number_text(time / self.unit)

    def shown_gap(self, time: int, end: int) -> str:
        """The gap that reaches from one back to the other: in months, if it is a whole number of them."""
        if self.type.kind not in DATES:
            return number_text((time - end) / self.unit)
        later, earlier = (to_python(each, self.type) for each in (time, end))
        months = 12 * (later.year - earlier.year) + later.month - earlier.month
        whole = months > 0 and (self.calendar.month_ends or str(later)[8:19] == str(earlier)[8:19])  # day and clock
        return quote(f"{months}mo" if whole else duration_text(time - end))


def check_lag(lag: Length, gap: Length | None) -> None:
    ours, theirs = Span.of(lag), Span.of(gap)
    shorter = ours.months < theirs.months if ours.months and theirs.months else ours.longest < theirs.shortest
    if shorter and not isinstance(lag, int) and ours.is_duration == theirs.is_duration:
        raise TreefeatError(
            f"the lag {quote(lag)} is shorter than the gap {quote(gap)}, so that value is not known yet when it is "
            "needed. Use a lag of at least the gap, or the lag 1 for the latest value that is known."
        )


def reach(untils: Ticks, known: Ticks) -> int | None:
    """How far a row's latest visible time may lie beyond the last known one, going by those of training."""
    if not len(known) or not len(untils := untils[np.searchsorted(untils, known[0]) :]):
        return None
    steps = np.diff(known)
    if len(untils) == len(steps) and np.array_equal(untils + 1, known[1:]):  # each row sees up to the one before
        furthest = int(steps.max()) - 1
    else:
        furthest = int((untils - known[np.searchsorted(known, untils, "right") - 1]).max())
    if len(steps) and steps.max() <= steps.min() * (1 + _EVEN):
        return furthest + int(steps.min() * _EVEN)
    # How close a few cut-off dates fell to an event is luck, so the pauses between the events before them count too.
    pauses = np.diff(known[: np.searchsorted(known, untils[-1], "right")][-_RECENT_EVENTS:])
    if len(untils) < len(pauses):
        furthest = max(furthest, int(pauses.max()) - 1)
    return min(2 * (furthest + 1), _MOST_TICKS)
