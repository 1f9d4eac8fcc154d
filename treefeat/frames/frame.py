"""What the rest of the library may ask of a frame, whatever holds its data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from treefeat.errors import TreefeatError, quote
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.types import ColumnType

Table = dict[str, list[Any]]


@dataclass(frozen=True)
class Query:
    """Statistics per group, or over all rows. Null is a group, and groups come in any order."""

    stats: Mapping[str, Expr]
    by: Mapping[str, Expr] = field(default_factory=dict)

    @property
    def exprs(self) -> list[Expr]:
        return [*self.by.values(), *self.stats.values()]


class Frame(ABC):
    library: ClassVar[str]
    engine: str  # frames with the same engine and column types can run the same plan

    def __init__(self, native: Any, names: Sequence[str]) -> None:
        self.native = native
        self.names = list(names)
        self.positions = dict(zip(self.names, range(len(names)), strict=True))
        if len(self.positions) < len(self.names):
            name = Counter(self.names).most_common(1)[0][0]
            raise TreefeatError(f"the frame has several columns named {quote(name)}. Rename all but one.")

    def __contains__(self, name: object) -> bool:
        return name in self.positions

    @abstractmethod
    def type(self, name: str) -> ColumnType: ...

    @abstractmethod
    def plan(self, types: Mapping[str, ColumnType]) -> Plan:
        """An empty plan that can read these columns."""

    @abstractmethod
    def attach(self, plan: Plan, names: Sequence[str]) -> Frame:
        """A new frame of these columns: the plan's where it made them, else this frame's."""

    def select(self, names: Sequence[str]) -> Frame:
        """Always a new frame."""
        return self.attach(self.plan({}), list(names))

    @abstractmethod
    def aggregate(self, plan: Plan, queries: Sequence[Query]) -> list[Table]: ...

    def value_counts(self, plan: Plan, exprs: Sequence[Expr]) -> Iterator[Table]:
        """For each expression, each `level` and the `count` of its rows, in any order. Null is a level."""
        return iter(self.aggregate(plan, [Query({"count": plan.count()}, {"level": expr}) for expr in exprs]))

    def describe(self, plan: Plan, exprs: Sequence[Expr], stats: Sequence[str]) -> list[Sequence[Any]]:
        """For each such statistic as "min" or "count", its value for each expression."""
        asked = {f"{stat}{at}": getattr(expr, stat)() for stat in stats for at, expr in enumerate(exprs)}
        (table,) = self.aggregate(plan, [Query(asked)])
        return [[table[f"{stat}{at}"][0] for at in range(len(exprs))] for stat in stats]

    def focus(self, names: Sequence[str]) -> Frame:
        """A frame to fit on, which may lack other columns. This may run a query."""
        return self

    @abstractmethod
    def sample(self, names: Sequence[str], rows: int, seed: int, present: str | None = None) -> EagerFrame:
        """These columns in memory: all rows, or about `rows` of them drawn evenly from the whole frame.

        Rows where the column `present` is missing may be left out, and do not count towards `rows`.
        """

    @abstractmethod
    def collect(self) -> EagerFrame:
        """All columns in memory, for a report. A database or a cluster gives a seeded sample of its rows."""

    def collect_all(self) -> EagerFrame:
        """Every row in memory, however many there are."""
        return self.collect()

    def snapshot(self) -> Self:
        """A frame that later changes to this one do not reach."""
        return self

    def same(self, other: Frame) -> bool:
        return self.native is other.native


class EagerFrame(Frame):
    height: int

    def collect(self) -> Self:
        return self

    @abstractmethod
    def arrays(self, plan: Plan, exprs: Sequence[Expr]) -> list[NDArray[Any]]:
        """Numbers with NaN for null. The arrays may be read-only."""

    @abstractmethod
    def rows(self, positions: NDArray[Any]) -> Self: ...

    @abstractmethod
    def with_column(self, name: str, values: Any) -> Self:
        """Add or replace a column, by position, from a series, an array or a list."""

    @abstractmethod
    def series(self, name: str) -> Any:
        """One column, as a polars Series."""
