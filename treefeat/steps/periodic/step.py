"""Folds a cycle, so that one split reaches every repeat."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Literal, NotRequired, TypedDict

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.periods import NATURAL_DAYS, find_period
from treefeat.core.data import Data, Sample
from treefeat.core.limits import check_columns
from treefeat.core.settings import Count, Name
from treefeat.core.step import ColumnStep
from treefeat.errors import TreefeatError, check_choice, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import DATES, FLOAT, NUMBERS, TIMES, ColumnType
from treefeat.frames.values import DAY, UNITS, number_text, parse_duration
from treefeat.steps.periodic.calendar import CLOCK_PARTS, DATE_PARTS, PARTS, Calendar, holiday_days, holiday_years

_SEARCH_ROWS = 250_000
_SHORTEST, _LONGEST = 1e-290, 1e290  # a period, in microseconds too, and its reciprocal must be finite
_DEFAULT_PARTS = {"date": DATE_PARTS, "datetime": DATE_PARTS + CLOCK_PARTS, "time": CLOCK_PARTS}


class Cycle(TypedDict):
    name: str
    length: float  # in microseconds for times, as `unit` is
    unit: int  # of the folded values


class Folds(TypedDict):
    cycles: list[Cycle]
    parts: list[str]
    holidays: NotRequired[list[int]]  # as days since the epoch
    years: NotRequired[list[list[int]]]  # the first and the last of each stretch that `holidays` covers


class Periodic(ColumnStep[Folds]):
    verb = "periodic"

    period: float | str | tuple[float | str, ...] | None
    parts: str | tuple[str, ...] | None
    output: Literal["value", "sincos"]
    format: str | None
    exposure: Name | None
    country: str | None
    subdivision: str | None
    max_columns: Count
    max_cells: Count

    @property
    def periods(self) -> tuple[Any, ...]:
        return () if self.period is None else self.period if isinstance(self.period, tuple) else (self.period,)

    @property
    def wanted_parts(self) -> tuple[str, ...]:
        return (self.parts,) if isinstance(self.parts, str) else self.parts or ()

    def check(self) -> None:
        self._check_size(len(self.periods) * len(self.columns or "1"))
        for part in self.wanted_parts:
            check_choice("parts", part, PARTS)
        for period in self.periods:
            if period == "auto":
                continue
            size = parse_duration(period)[0] if isinstance(period, str) else period
            if type(size) not in (int, float) or not 0 < size < math.inf:
                raise TreefeatError(f'period={quote(period)} is not a positive number, a duration or "auto".')
            if not _SHORTEST <= size <= _LONGEST:
                raise TreefeatError(f"period={quote(period)} is too extreme to fold by. Rescale the column.")
        if "is_holiday" in self.wanted_parts and not self.country:
            raise TreefeatError('the part "is_holiday" needs country=, such as country="US".')
        if self.subdivision and not self.country:
            raise TreefeatError('subdivision= needs country=, such as country="US".')
        if self.country and self.parts and "is_holiday" not in self.wanted_parts:
            raise TreefeatError('country= is for the part "is_holiday". Add that to parts=.')

    def _check_size(self, cycles: int, others: int = 0) -> None:
        count = cycles * (2 if self.output == "sincos" else 1) + others
        check_columns(count, self.max_columns, "Pass fewer columns, periods or parts")

    def wants_target(self) -> str | None:
        return 'period="auto"' if "auto" in self.periods else None

    def reading(self, data: Data) -> Data:
        data = super().reading(data)
        if not self.periods or any(isinstance(period, str) for period in self.periods):
            return data.as_dates(data.columns, self.format)
        fix = 'A number as period= is for numbers. Dates take a duration such as "14d".'
        return data.expecting(data.columns, NUMBERS, fix)

    def fit(self, data: Data) -> dict[str, Folds]:
        parts = {name: self._parts(name, data.types[name]) for name in data.columns}
        cyclic = [PARTS[part].cycle is not None for each in parts.values() for part in each]
        self._check_size(len(self.periods) * len(parts) + sum(cyclic), cyclic.count(False))
        found = _found_cycles(data.sample(_SEARCH_ROWS)) if "auto" in self.periods else {}
        learned: dict[str, Folds] = {}
        for name in data.columns:
            cycles = [found[name] if each == "auto" else _cycle(name, data.types[name], each) for each in self.periods]
            learned[name] = {"cycles": [cycle for cycle in cycles if cycle], "parts": parts[name]}
            if self.country:
                learned[name]["holidays"] = holiday_days(self.country, self.subdivision)
                learned[name]["years"] = holiday_years(self.country, self.subdivision)
        return learned

    def _parts(self, name: str, type: ColumnType) -> list[str]:
        default = () if self.periods else _DEFAULT_PARTS.get(type.kind, ())
        parts = list(dict.fromkeys(self.wanted_parts or default))
        if self.country and "is_holiday" not in parts:
            parts.append("is_holiday")
        if not parts and not self.periods:
            raise TreefeatError(
                f"column {quote(name)} holds {type}, which have no calendar. Pass period= with the length of "
                'the cycle, or period="auto" with target=.'
            )
        for part in parts:
            if type.kind not in PARTS[part].kinds:
                fix = "Leave that out of parts=" if type.kind in TIMES else "Convert it to dates"
                raise TreefeatError(f"column {quote(name)} holds {type}, which have no {part}. {fix}.")
        return parts

    def column_features(self, learned: Folds, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        calendar = Calendar(column, learned.get("holidays", ()), learned.get("years"))
        for name in learned["parts"]:
            part = PARTS[name]
            yield from self._shape(column, name, part.compute(calendar), part.type, part.cycle)
        for cycle in learned["cycles"]:
            folded = _fold(column, cycle["length"], cycle["unit"], exact=self.output == "value")
            yield from self._shape(column, cycle["name"], folded, FLOAT, cycle["length"] / cycle["unit"])

    def _shape(
        self, column: Column, name: str, value: Expr, type: ColumnType, cycle: float | None
    ) -> Iterator[tuple[str, Expr, ColumnType]]:
        if self.output == "value" or cycle is None:
            yield name, column.plan.cast(value, type), type
            return
        # One tangent of half the angle gives both, in two thirds of the time of a sine and a cosine.
        plan = column.plan
        tangent = plan.let((plan.cast(value, FLOAT) * (math.pi / cycle)).tan())
        scale = plan.let(2.0 / (tangent * tangent + 1.0))
        yield f"{name}_sin", plan.finite(tangent * scale), FLOAT
        yield f"{name}_cos", plan.finite(scale - 1.0), FLOAT

    def describe_column(self, learned: Folds, type: ColumnType) -> str:
        unit = " days" if type.kind in TIMES else ""
        cycles = [
            f"period {cycle['length'] / cycle['unit']:g}{unit}" if cycle["name"] == "cycle" else cycle["name"]
            for cycle in learned["cycles"]
        ]
        return listing([*learned["parts"], *cycles], 20) or "no period found"


def _cycle(name: str, type: ColumnType, period: Any) -> Cycle:
    timed = type.kind in TIMES
    if timed != isinstance(period, str):
        fix = 'a duration such as "14d"' if timed else "a number"
        raise TreefeatError(f"column {quote(name)} holds {type}, so period= must be {fix}.")
    if not timed:
        return {"name": f"mod_{number_text(period)}", "length": period, "unit": 1}
    count, unit_name = parse_duration(period)
    length = max(round(count * UNITS[unit_name]), 1)
    if length >= 2**63:
        raise TreefeatError(f"period={quote(period)} is longer than any span of dates. Pass a shorter one.")
    return {"name": f"mod_{number_text(count)}{unit_name}", "length": length, "unit": UNITS[unit_name]}


def _found_cycles(sample: Sample) -> dict[str, Cycle | None]:
    data = sample.data

    def search(name: str, x: Floats) -> Cycle | None:
        if data.types[name].kind in TIMES:
            days = find_period(*sample.series(x / DAY), natural=NATURAL_DAYS)
            return None if days is None else {"name": "cycle", "length": max(round(days * DAY), 1), "unit": DAY}
        length = find_period(*sample.series(x))
        return {"name": "cycle", "length": length, "unit": 1} if length and length >= _SHORTEST else None

    found = sample.each({name: data.plan.cast(_position(data.column(name)), FLOAT) for name in data.columns}, search)
    for name in (name for name, cycle in found.items() if cycle is None):
        data.note(f"found no period of {quote(data.target.name)} along {quote(name)}, so added no column.")
    return found


def _position(column: Column) -> Expr:
    return column.wall if column.type.kind in DATES else column.values


def _fold(column: Column, length: float, unit: int, *, exact: bool) -> Expr:
    plan = column.plan
    if column.held.kind == "integer" and length == int(length) < 2**63:
        rest = _position(column) % int(length)
        if unit == 1:
            return plan.cast(rest, FLOAT)
        return plan.cast(rest // unit, FLOAT) + plan.cast(rest % unit, FLOAT) * (1 / unit)
    x, length = column.number, float(length)
    rest = plan.let(x - (x * (1 / length)).floor() * length)
    if not exact:
        return rest
    # Rounding can make the quotient one too large or too small, so the rest is moved back into range.
    rest = plan.let(plan.when(rest < 0, rest + length, plan.when(rest >= length, rest - length, rest)))
    return plan.when((rest >= 0) & (rest < length), rest, plan.when(x.is_finite(), plan.lit(0.0, FLOAT)))
