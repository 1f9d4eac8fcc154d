"""Marks a change, given or found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

from treefeat.algorithms.shifts import find_shifts
from treefeat.core.data import Data, Offer
from treefeat.core.limits import check_columns
from treefeat.core.settings import Count, Name
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.types import FLAG, NUMBERS, integers_to
from treefeat.frames.values import label, to_plan_value


class Points(TypedDict):
    points: list[float]  # in microseconds for times


class Breakpoint(Step[Points]):
    verb = "breakpoint"

    column: Name
    at: Any
    name: str | None
    format: str | None
    exposure: Name | None
    max_columns: Count
    max_cells: Count

    @property
    def points(self) -> tuple[Any, ...]:
        return self.at if isinstance(self.at, tuple) else (self.at,)

    def check(self) -> None:
        if not self.points or None in self.points:
            raise TreefeatError('at= needs a number or a date, a list of them, or "auto".')
        check_columns(len(self.points), self.max_columns, "Pass fewer points")

    def wants_target(self) -> str | None:
        return 'at="auto"' if self.at == "auto" else None

    def named(self) -> tuple[str, ...]:
        return (self.column,)

    def choose(self, offer: Offer) -> list[str]:
        return [self.column]

    def reading(self, data: Data) -> Data:
        data = super().reading(data)
        if any(isinstance(point, str) for point in self.points):
            return data.as_dates(data.columns, self.format)
        return data.expecting(data.columns, NUMBERS, "A number as at= is for numbers. Dates take a date or ISO text.")

    def fit(self, data: Data) -> Points:
        name = self.column
        if self.at != "auto":
            return {"points": list(dict.fromkeys(to_plan_value(p, name, data.types[name]) for p in self.points))}
        sample = data.sample()
        points = find_shifts(*sample.series(sample.numbers(name))).tolist()
        if not points:
            data.note(f"found no shift of {quote(self.target)} along {quote(name)}, so added no column.")
        return {"points": points}

    def features(self, learned: Points, read: Read) -> Iterator[Feature]:
        column, points, sources = read(self.column), learned["points"], (self.column,)
        if self.at == "auto":
            if points:
                name = self.name or f"{self.column}_segment"
                yield Feature(name, column.bin(points), integers_to(len(points)), sources)
            return
        for point in points:
            name = f"{self.name or f'{self.column}_after'}_{label(point, column.type)}"
            name = self.name if self.name and len(points) == 1 else name
            yield Feature(name, column.plan.cast(column.at_least(point), FLAG), FLAG, sources)

    def reads(self, learned: Points, sources: Sequence[str]) -> tuple[str, ...]:
        return self.named()

    def describe(self, fitted: FittedStep[Points]) -> Iterator[Description]:
        points = [label(point, fitted.inputs[self.column]) for point in fitted.learned["points"]]
        yield [self.column], f"changes at {listing(points, 20)}" if points else "no shift found"
