"""Statistics of each row's group, frozen at training."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, Self, TypedDict

from treefeat.core.data import Data, Offer
from treefeat.core.settings import Count, Names
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.frame import Frame
from treefeat.frames.selectors import resolve
from treefeat.frames.types import FLOAT, NUMBERS, USABLE
from treefeat.steps.shared.tuples import Tuples, sort_tuples, tuple_code, tuple_query

Stat = Literal["mean", "median", "min", "max", "std", "sum", "count", "diff", "ratio"]  # as expressions name them
_OF_ROW = ("diff", "ratio")  # the row against its group's mean


class Groups(TypedDict):
    groups: Tuples
    stats: dict[str, dict[str, list[float | None]]]  # by column and statistic, a value for each group


class Aggregate(Step[Groups]):
    verb = "aggregate"
    accepts = NUMBERS

    by: Names
    stats: Stat | tuple[Stat, ...]
    max_levels: Count

    @property
    def wanted(self) -> tuple[str, ...]:
        return (self.stats,) if isinstance(self.stats, str) else tuple(dict.fromkeys(self.stats or ()))

    def check(self) -> None:
        if not self.by or not self.wanted:
            raise TreefeatError("by= needs the columns that form the groups, and stats= at least one statistic.")

    def named(self) -> tuple[str, ...]:
        return (*super().named(), *self.by)

    def resolved(self, frame: Frame, reserved: set[str]) -> Self:
        """A selector in `columns` passes over the keys, whose statistics would only repeat them."""
        by = resolve(self.by, frame, reserved)
        return super(Aggregate, replace(self, by=by)).resolved(frame, reserved | set(by))

    def choose(self, offer: Offer) -> list[str]:
        return [name for name in super().choose(offer) if self.columns or name not in self.by]

    def consults(self, offer: Offer, columns: Sequence[str]) -> list[str]:
        return list(self.by)

    def fit(self, data: Data) -> Groups:
        for name in self.by:
            data.expect(name, USABLE)
        stats = dict.fromkeys("mean" if stat in _OF_ROW else stat for stat in self.wanted)
        numbers = [data.plan.let(data.plan.finite(data.column(name).number)) for name in data.columns]
        exprs = {f"{stat}{at}": getattr(x, stat)() for at, x in enumerate(numbers) for stat in stats}
        exprs |= {f"sum{at}": x.sum().fill_null(0.0) for at, x in enumerate(numbers) if "sum" in stats}
        (table,) = data.query([tuple_query(data, self.by, exprs)])
        groups, table = sort_tuples(data, self.by, table, self.max_levels)
        rows = [row for row, key in enumerate(zip(*groups, strict=True)) if None not in key]
        return {
            "groups": [[values[row] for row in rows] for values in groups],
            "stats": {
                name: {stat: [_finite(table[f"{stat}{at}"][row]) for row in rows] for stat in stats}
                for at, name in enumerate(data.columns)
            },
        }

    def reads(self, learned: Groups, sources: Sequence[str]) -> Sequence[str]:
        return sources if set(self.wanted) & set(_OF_ROW) else self.by

    def features(self, learned: Groups, read: Read) -> Iterator[Feature]:
        keys = [read(name) for name in self.by]
        plan = keys[0].plan
        group = plan.let(tuple_code(keys, learned["groups"]))
        for name, stats in learned["stats"].items():
            for stat in self.wanted:
                value = plan.take(group, stats["mean" if stat in _OF_ROW else stat], FLOAT)
                if stat in _OF_ROW:
                    own = read(name).number
                    value = plan.finite(own - value if stat == "diff" else own / value)
                yield Feature(f"{name}_{stat}_by_{'_x_'.join(self.by)}", value, FLOAT, (name, *self.by))

    def describe(self, fitted: FittedStep[Groups]) -> Iterator[Description]:
        groups = f"{len(fitted.learned['groups'][0]):,} groups of {listing(map(quote, self.by))}"
        return (([name], f"{listing(self.wanted)} in {groups}") for name in fitted.learned["stats"])


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
