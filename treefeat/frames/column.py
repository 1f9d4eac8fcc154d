"""A column as a fitted step sees it: of the type it had in training, however it arrives."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from treefeat.algorithms.arrays import FLOAT32_MAX
from treefeat.errors import quote
from treefeat.frames.levels import INTERVALS, positions_by_number, positions_by_other_text
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.text import text_operations
from treefeat.frames.text_dates import read_dates
from treefeat.frames.types import (
    CODE,
    DATES,
    FLAG,
    FLOAT,
    FLOAT32,
    INTEGER,
    ISO,
    NUMBERS,
    TEXT,
    TEXTS,
    TIMES,
    ColumnType,
)
from treefeat.frames.values import DAY, as_numbers, fixed_offset

TAG_BREAK = "\x1f"  # ASCII's unit separator


def _is_single(type: ColumnType) -> bool:
    return type.kind == "float" and type.bits == 32


def _single(number: float) -> float:
    return float(np.float32(number)) if abs(number) <= FLOAT32_MAX else float(number)


class Column:
    """`values` holds `held`: numbers of any width, text or categories, or microseconds as integers.

    A list of tags is held as one text, with `TAG_BREAK` between them.
    """

    def __init__(self, plan: Plan, name: str, type: ColumnType, method: str) -> None:
        self.plan, self.name, self.method = plan, name, method
        self.arrived = plan.types[name]
        self.type = self.arrived if type.kind == "empty" else type
        self.values, self.held = plan.shared(name, (self.type, "read"), self._conform)

    @cached_property
    def missing(self) -> Expr:
        return self.values.is_null()

    @cached_property
    def number(self) -> Expr:
        """As 64-bit floats; times in microseconds."""
        if self.held.kind in TEXTS:  # only a column that was empty in training
            return self.plan.when(self.missing, self.plan.lit(None, FLOAT))
        exact = self.held.kind == "float" and self.held.bits == 64
        return self.values if exact else self.plan.let(self.plan.cast(self.values, FLOAT))

    @cached_property
    def text(self) -> Expr:
        return self.plan.cast(self.values, TEXT)

    @cached_property
    def wall(self) -> Expr:
        """Microseconds on the clock of the training zone."""
        return self._on_clock(self.values, self.type.zone)

    def as_spelled(self) -> Column:
        """This column of text, with whatever arrived in it as the engine spells it."""
        column = Column(self.plan, self.name, self.arrived, self.method)
        column.type = column.held = TEXT
        column.values = self.plan.cast(self.plan.stored(self.name), TEXT)
        return column

    def rounded(self, numbers: Sequence[float]) -> list[float]:
        """Numbers at this column's precision, so that 0.7 equals a 0.7 that is stored in 32 bits."""
        if _is_single(self.held):
            return list(map(_single, numbers))
        return [float(number) for number in numbers]

    def _comparable(self, numbers: Sequence[float]) -> tuple[Expr, list[float]]:
        """The column and these numbers, rounded to 32 bits if training or the new rows hold it so."""
        if _is_single(self.type) and not _is_single(self.held):
            narrowed = self.plan.let(self.plan.cast(self.plan.cast(self.number, FLOAT32), FLOAT))
            return narrowed, list(map(_single, numbers))
        return self.number, self.rounded(numbers)

    def at_least(self, value: float) -> Expr:
        if self.held.kind == "integer" and isinstance(value, int) and abs(value) < 2**63:
            return self.values >= value
        number, (point,) = self._comparable([value])
        return number >= point

    def bin(self, edges: Sequence[float]) -> Expr:
        return self.plan.bin(*self._comparable(edges))

    def code(self, levels: Sequence[Any]) -> Expr:
        """The position of each value among `levels`; null where it is missing or not among them."""
        return self.plan.shared(self.name, (self.type, tuple(levels)), lambda: self.plan.let(self._code(levels)))

    def _code(self, levels: Sequence[Any]) -> Expr:
        plan = self.plan
        if not levels or (isinstance(levels[0], str) and self.held.kind not in TEXTS):  # it was empty in training
            return plan.when(self.missing, plan.lit(None, CODE))
        if self.type.kind == "category":
            return self._category_code(levels)
        if self.held.kind in TEXTS or (self.held.kind == "integer" and all(type(v) is int for v in levels)):
            return plan.lookup(self.values, self.held, levels)
        number, rounded = self._comparable(levels)
        positions = {level: position for position, level in enumerate(rounded)}
        code = plan.lookup(number, FLOAT, list(positions))
        return code if len(positions) == len(levels) else plan.take(code, list(positions.values()), CODE)

    def _category_code(self, levels: Sequence[str]) -> Expr:
        plan = self.plan
        code = plan.lookup(self.values, self.held, levels)
        others: dict[Any, int]
        if self.arrived.kind in ("integer", "float"):
            others = positions_by_number(levels)
            if _is_single(self.arrived):
                others = {_single(number): position for number, position in others.items()}
            values, type = plan.cast(plan.values(self.name), FLOAT), FLOAT
        else:
            others, values, type = positions_by_other_text(levels), self.values, self.held
        if not others:
            return code
        return code.fill_null(plan.take(plan.lookup(values, type, list(others)), list(others.values()), CODE))

    def code_or_next(self, levels: Sequence[Any]) -> Expr:
        """As `code`, but a value that is not among the levels gets the next number."""
        return self.plan.when(~self.missing, self.code(levels).fill_null(len(levels)))

    def checked(self, x: Expr, bad: Expr, problem: str) -> Expr:
        """`x`, unless a row is `bad`: then an error that quotes the row's value."""
        shown = self.plan.cast(self.plan.stored(self.name), TEXT)
        return self.plan.checked(x, bad, shown, f"{self.method}: column {quote(self.name)} {problem}")

    def _on_clock(self, instant: Expr, zone: str | None) -> Expr:
        offset = fixed_offset(zone) if zone else 0
        if zone and offset is None:
            return self.plan.let(self.plan.to_wall(instant, zone))
        return instant + offset if offset else instant

    def _conform(self) -> tuple[Expr, ColumnType]:
        plan, type, arrived = self.plan, self.type, self.arrived
        values = plan.values(self.name)
        if type.kind in NUMBERS and arrived.kind in NUMBERS:
            return (plan.cast(values, FLAG), FLAG) if arrived.kind == "boolean" else (values, arrived)
        if type.kind in TEXTS and arrived.kind in TEXTS:
            return values, arrived
        if type.kind in TEXTS and arrived == INTERVALS:
            return values, TEXT
        if type.tags and arrived.tags:
            return plan.let(text_operations(plan).join(values, TAG_BREAK)), TEXT
        if type.kind in DATES and arrived.kind in TEXTS:
            return self._text_dates(plan.cast(values, TEXT)), INTEGER
        if type.kind in DATES and arrived.kind in DATES:
            if type.kind == "datetime" and not type.format and bool(type.zone) != bool(arrived.zone):
                return self._refuse(values, "Give it a zone if it had one, and none if it had none.")
            return self._whole_days(values if type.zone else self._on_clock(values, arrived.zone)), INTEGER
        if type.kind in TIMES and arrived.kind == type.kind:
            return values, INTEGER
        if type.kind == "category" and arrived.kind in NUMBERS:
            return plan.let(self._number_levels(values)), TEXT
        if type.kind in NUMBERS and arrived.levels and (numbers := as_numbers(arrived.levels)):
            return plan.let(plan.take(plan.lookup(values, arrived, arrived.levels), numbers, FLOAT)), FLOAT
        return self._refuse(values, f"Convert it to {type}.")

    def _whole_days(self, micros: Expr) -> Expr:
        if self.type.kind == "date" and self.arrived.kind != "date":
            return self.plan.let(micros - micros % DAY)
        return micros

    def _text_dates(self, text: Expr) -> Expr:
        format = self.type.format or ISO
        micros, bad = read_dates(self.plan, text, format, self.type.zone)
        problem = (
            'holds text that is not an ISO date such as "2021-03-15". '
            'For another spelling, pass format=, such as format="%d/%m/%Y".'
            if format == ISO
            else f"holds text that does not follow format={quote(format)}. Correct the text or the format."
        )
        return self._whole_days(self.plan.let(self.checked(micros, bad, problem)))

    def _number_levels(self, numbers: Expr) -> Expr:
        """Numbers spelled as the levels of a category of numbers are."""
        plan = self.plan
        if self.arrived.kind == "boolean":
            return plan.when(numbers, plan.lit("True", TEXT), plan.when(~numbers, plan.lit("False", TEXT)))
        whole = plan.cast(numbers, INTEGER)
        return plan.when(whole == numbers, plan.cast(whole, TEXT), plan.cast(numbers, TEXT))

    def _refuse(self, values: Expr, fix: str) -> tuple[Expr, ColumnType]:
        """Fail on any value. A column of nothing but missing values passes, whatever its type."""
        held = TEXT if self.type.kind in TEXTS or self.type.tags else INTEGER if self.type.kind in TIMES else FLOAT
        nothing = self.plan.when(values.is_null(), self.plan.lit(None, held))
        if self.arrived.kind == "empty":
            return nothing, held
        problem = f"holds {self.arrived}, but held {self.type} in training. {fix}"
        if self.arrived.kind in ("other", "duration"):  # no engine shows these as text
            shown, message = self.plan.lit("...", TEXT), f"{self.method}: column {quote(self.name)} {problem}"
            return self.plan.let(self.plan.checked(nothing, values.is_not_null(), shown, message)), held
        return self.plan.let(self.checked(nothing, values.is_not_null(), problem)), held
