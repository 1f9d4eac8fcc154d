"""Stages for dates and cycles, and the lengths of time that suit a column."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.periods import NATURAL_DAYS, find_period
from treefeat.algorithms.suggestions.keys import spacing
from treefeat.algorithms.suggestions.trials import Candidate
from treefeat.frames.past.spans import Span
from treefeat.frames.types import DATES, ORDERED, TIMES
from treefeat.frames.values import DAY
from treefeat.steps.periodic.calendar import PARTS
from treefeat.steps.suggest.selection import Selection

# A part says something of its own only where the times are closer together than so many days.
_WEEKLY = {"weekday": 7, "is_weekend": 7, "hour": 1, "minute_of_day": 1 / 24, "is_holiday": 7}
_YEARLY = {"day": 28.0, "month": 365.0, "day_of_year": 28.0}
_DURATIONS = ("1min", "10min", "1h", "3h", "1d", "7d", "28d", "91d", "1y", "3y", "10y")
_MOST_DATES = 4
_MOST_CYCLES = 6
_FEWEST_MOMENTS = 50  # to find a cycle among


def span(times: Floats) -> float:
    return float(np.fmax.reduce(times) - np.fmin.reduce(times))


def durations(step: float, length: float, dated: bool, count: int = 3) -> list[str | float]:
    """Windows from the shortest that holds two steps to half the `length`, evenly apart in ratio."""
    if not 0 < 2 * step <= length / 2:
        return []
    if not dated:
        return list(dict.fromkeys(float(f"{each:.1g}") for each in np.geomspace(2 * step, length / 2, count + 1)[:-1]))
    fitting = [each for each in _DURATIONS if 2 * step <= Span.of(each).longest <= length / 2]
    places = np.linspace(0, len(fitting) - 1, min(count, len(fitting)))
    return [fitting[round(place)] for place in places]


def _dates(selection: Selection) -> list[str]:
    return selection.by_usage(selection.columns.of_kind(DATES, selection.names))[:_MOST_DATES]


def calendar(selection: Selection, country: str | None) -> None:
    for name in _dates(selection):
        days = selection.columns.values(name) / DAY
        weekly, yearly = (_parts(selection, name, parts, spacing(days), country) for parts in (_WEEKLY, _YEARLY))
        # With less than a year seen, the months to come would be taken for the nearest ones in number.
        known = span(days) > 365 or not selection.rows.problem.forward
        if not (yearly and known and selection.offer(weekly + yearly, selection.top)):
            selection.offer(weekly, selection.top)
    between = [selection.workshop.cross("sub", (a,), (b,)) for a, b in combinations(_dates(selection), 2)]
    selection.offer([each for made in between for each in made], _MOST_DATES)


def _parts(
    selection: Selection, name: str, parts: dict[str, float], step: float, country: str | None
) -> list[Candidate]:
    kind, make = selection.columns.types[name].kind, selection.workshop.make
    wanted = [part for part, days in parts.items() if step < 0.99 * days and kind in PARTS[part].kinds]
    made = make("periodic", columns=[name], parts=[part for part in wanted if part != "is_holiday"])
    if country and "is_holiday" in wanted:
        made += make("periodic", columns=[name], parts=["is_holiday"], country=country)
    return made


def cycles(selection: Selection) -> None:
    """A cycle in what the model gets wrong, along a time or a number."""
    columns, trials = selection.columns, selection.trials
    names = [name for name in columns.of_kind(ORDERED, selection.names) if columns.distinct(name) >= _FEWEST_MOMENTS]
    for name in sorted(selection.by_usage(names), key=lambda n: columns.types[n].kind not in TIMES)[:_MOST_CYCLES]:
        timed = columns.types[name].kind in TIMES
        x, weights = columns.values(name)[trials.rows] / (DAY if timed else 1), trials.problem.weights[trials.rows]
        known, residuals = np.isfinite(x), trials.residuals(selection.features, early=True)
        if found := find_period(x[known], residuals[known], weights[known], natural=NATURAL_DAYS if timed else ()):
            length = float(f"{found:.8g}")
            period = f"{np.format_float_positional(length, trim='-')}d" if timed else length
            selection.attempt(selection.workshop.make("periodic", columns=[name], period=period), z=2)


def raw_dates(selection: Selection) -> None:
    """Trees carry a date's last leaf into the future. Its level shifts alone, or nothing, may do better."""
    clock = selection.rows.clock
    for name in _dates(selection):
        if not clock or name != clock.name:
            selection.attempt(drop=[(name,)])
    if not clock or (date := (clock.name,)) not in selection.features:
        return
    may_trend = clock.type.kind not in DATES or span(clock.times) > 365 * DAY  # within a year, it may be the season
    if selection.distrust([date], may_trend=may_trend, has_past=_reads_own_past(selection)):
        return
    if shifts := selection.learn("breakpoint", column=clock.name, at="auto"):
        selection.attempt(shifts, [date], z=2)


def _reads_own_past(selection: Selection) -> bool:
    """Whether a feature is made from earlier targets."""
    workshop = selection.workshop
    made = [each[0] for each in selection.features if workshop.verb(each) in ("rolling", "lag", "cross")]
    return workshop.target.name in workshop.sources(made)
