"""What a plan's rows ask of other rows, in terms that every engine can answer. Times are whole numbers of ticks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import NamedTuple

from treefeat.algorithms.windows.track import Statistic
from treefeat.frames.past.table import Table
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.types import FLOAT, ColumnType


class Edge(NamedTuple):
    """For each row that asks, the moment `clocks[clock] - back`."""

    clock: int = 0
    back: int = 0

    def less(self, ticks: int) -> Edge:
        return Edge(self.clock, self.back + ticks)


class Window(NamedTuple):
    """The rows with the same key that are later than `after` and no later than `until`."""

    until: Edge | None = None
    after: Edge | None = None
    moments: int | None = None  # of those, only the rows of so many latest moments
    oldest: bool = False  # and of those, only the rows of the `moments`-th


class Measure(NamedTuple):
    value: int  # its position among the values
    window: Window
    statistic: Statistic


class Freshness(NamedTuple):
    """Rows are refused if their `until` lies more than `reach` beyond the last time at which the value is known."""

    value: int
    until: Edge
    reach: int
    explain: Callable[[tuple[int, int] | None], str]  # from the time of the latest such row and that last time
    time: str  # the column to quote of a row that is refused
    guards: Collection[int]  # the values that come from the same column


class Rows(NamedTuple):
    keys: Sequence[Expr]  # each of them text, an integer or a float
    time: Expr | None
    values: Sequence[Expr]


class Source(NamedTuple):
    """A table, and how to read it from a plan of its columns."""

    table: Table
    read: Callable[[Plan], Rows]
    keyed: bool  # a step may also read its table without the keys


@dataclass(frozen=True)
class Question:
    """The rows that are asked about are the table's, and the asking rows if those have `values`.

    Asking rows count only if one of them has a value. Each then counts if it is later than all of the table's rows
    with its key. An earlier one gives only the values that the table's rows of its key and moment all lack.
    A row with a missing key or time is not asked about, and all its answers are missing.
    """

    verb: str
    asking: Rows
    clocks: Sequence[Expr]  # the asking rows' time, and times that were counted back from it by the calendar
    source: Source | None
    key_types: Sequence[ColumnType]
    value_types: Sequence[ColumnType]  # floats; or text or integers, of which `min` is exact
    measures: Sequence[Measure]
    freshness: Sequence[Freshness]
    training: bool  # the rows are those that the step was fitted on

    @property
    def answer_types(self) -> list[ColumnType]:
        return [self.value_types[each.value] if each.statistic.name == "min" else FLOAT for each in self.measures]


@singledispatch
def ask(plan: Plan, question: Question) -> list[Expr]:
    """The answer to each measure, for each row. None is infinite or NaN."""
    raise NotImplementedError(type(plan))
