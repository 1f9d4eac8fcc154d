"""Folds a cycle, so that one split reaches every repeat."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Literal

from treefeat.algorithms.periods import NATURAL_DAYS, find_period
from treefeat.core.data import Data
from treefeat.core.limits import check_columns
from treefeat.core.settings import Count
from treefeat.core.step import ColumnStep
from treefeat.errors import TreefeatError, check_choice, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.sql.dialects import Dialect
from treefeat.frames.sql.formats import engine_format
from treefeat.frames.types import DATES, FLOAT, NUMBERS, TIMES, ColumnType
from treefeat.frames.values import DAY, UNITS, number_text, parse_duration
from treefeat.steps.periodic.calendar import CLOCK_PARTS, DATE_PARTS, PARTS, Calendar, holiday_days

_SEARCH_ROWS = 250_000
_DEFAULT_PARTS = {"date": DATE_PARTS, "datetime": DATE_PARTS + CLOCK_PARTS, "time": CLOCK_PARTS}


class Periodic(ColumnStep):
    verb = "periodic"

    period: float | str | tuple[float | str, ...] | None
    parts: str | tuple[str, ...] | None
    output: Literal["value", "sincos"]
    format: str | None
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
        check_columns(len(self.periods) * len(self.columns or "1"), self.max_columns, "Pass fewer periods")
        for part in self.wanted_parts:
            check_choice("parts", part, PARTS)
        for period in self.periods:
            if period == "auto":
                continue
            size = parse_duration(period)[0] if isinstance(period, str) else period
            if type(size) not in (int, float) or not 0 < size < math.inf:
                raise TreefeatError(f'period={quote(period)} is not a positive number, a duration or "auto".')
        if "is_holiday" in self.wanted_parts and not self.country:
            raise TreefeatError('the part "is_holiday" needs country=, such as country="US".')
        if self.country and self.parts and "is_holiday" not in self.wanted_parts:
            raise TreefeatError('country= is for the part "is_holiday". Add that to parts=.')

    def wants_target(self) -> str | None:
        return 'period="auto"' if "auto" in self.periods else None

    def check_dialect(self, dialect: Dialect) -> None:
        if self.format:
            engine_format(self.format, dialect)

    def reading(self, data: Data) -> Data:
        data = super().reading(data)
        if not self.periods or any(isinstance(period, str) for period in self.periods):
            return data.as_dates(data.columns, self.format)
        fix = 'A number as period= is for numbers. Dates take a duration such as "14d".'
        return data.expecting(data.columns, NUMBERS, fix)

    def fit_column(self, data: Data, name: str) -> dict[str, Any]:
        cycles = [cycle for period in self.periods if (cycle := self._cycle(data, name, period))]
        learned: dict[str, Any] = {"cycles": cycles, "parts": self._parts(name, data.types[name])}
        if self.country:
            learned["holidays"] = holiday_days(self.country, self.subdivision)
        return learned

    def _parts(self, name: str, type: ColumnType) -> list[str]:
        default = () if self.periods else _DEFAULT_PARTS.get(type.kind, ())
        parts = list(dict.fromkeys([*(self.wanted_parts or default), *["is_holiday"] * bool(self.country)]))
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

    def _cycle(self, data: Data, name: str, period: Any) -> dict[str, Any] | None:
        """A cycle's `length` and the `unit` of its values, both in microseconds for times."""
        timed = data.types[name].kind in TIMES
        if period == "auto":
            sample = data.sample(_SEARCH_ROWS)
            unit = DAY if timed else 1
            x = sample.arrays([sample.data.plan.cast(_position(sample.data.column(name)), FLOAT)])[0] / unit
            found = find_period(*sample.series(x), natural=NATURAL_DAYS if timed else ())
            if found is None:
                data.note(f"found no period of {quote(self.target)} along {quote(name)}, so added no column.")
                return None
            return {"name": "cycle", "length": max(round(found * DAY), 1) if timed else found, "unit": unit}
        if timed != isinstance(period, str):
            fix = 'a duration such as "14d"' if timed else "a number"
            raise TreefeatError(f"column {quote(name)} holds {data.types[name]}, so period= must be {fix}.")
        if not timed:
            return {"name": f"mod_{number_text(period)}", "length": period, "unit": 1}
        count, unit_name = parse_duration(period)
        length = max(round(count * UNITS[unit_name]), 1)
        return {"name": f"mod_{number_text(count)}{unit_name}", "length": length, "unit": UNITS[unit_name]}

    def column_features(self, learned: Any, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        calendar = Calendar(column, learned.get("holidays", ()))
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

    def describe_column(self, learned: Any, type: ColumnType) -> str:
        unit = " days" if type.kind in TIMES else ""
        cycles = [
            f"period {cycle['length'] / cycle['unit']:g}{unit}" if cycle["name"] == "cycle" else cycle["name"]
            for cycle in learned["cycles"]
        ]
        return listing([*learned["parts"], *cycles], 20) or "no period found"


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
