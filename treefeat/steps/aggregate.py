"""Statistics of each row's group, frozen at training."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from treefeat.core.data import Data
from treefeat.core.step import Description, Feature, FittedStep, Learned, Read, Step
from treefeat.errors import TreefeatError, check_choice, listing, quote
from treefeat.frames.types import FLOAT, NUMBERS, USABLE
from treefeat.steps.shared.tuples import sort_tuples, tuple_code, tuple_query

_OF_GROUP = ("mean", "median", "min", "max", "std", "sum", "count")  # named as expressions name them
_OF_ROW = ("diff", "ratio")  # the row against its group's mean


@dataclass(frozen=True, kw_only=True)
class Aggregate(Step):
    verb = "aggregate"
    accepts = NUMBERS

    by: tuple[str, ...]
    stats: str | tuple[str, ...]
    max_levels: int

    @property
    def wanted(self) -> tuple[str, ...]:
        return (self.stats,) if isinstance(self.stats, str) else tuple(dict.fromkeys(self.stats or ()))

    def check(self) -> None:
        if not self.by or not self.wanted:
            raise TreefeatError("by= needs the columns that form the groups, and stats= at least one statistic.")
        for stat in self.wanted:
            check_choice("stats", stat, _OF_GROUP + _OF_ROW)

    def named(self) -> tuple[str, ...]:
        return (*super().named(), *self.by)

    def choose(self, data: Data) -> list[str]:
        return [name for name in super().choose(data) if self.columns or name not in self.by]

    def consults(self, data: Data) -> list[str]:
        return list(self.by)

    def fit(self, data: Data) -> Learned:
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

    def reads(self, learned: Learned, sources: Sequence[str]) -> Sequence[str]:
        return sources if set(self.wanted) & set(_OF_ROW) else self.by

    def features(self, learned: Learned, read: Read) -> Iterator[Feature]:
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

    def describe(self, fitted: FittedStep) -> Iterator[Description]:
        groups = f"{len(fitted.learned['groups'][0]):,} groups of {listing(map(quote, self.by))}"
        return (([name], f"{listing(self.wanted)} in {groups}") for name in fitted.learned["stats"])


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
