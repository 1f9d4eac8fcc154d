"""What the rest of the library may ask of a frame, whatever holds its data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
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


class Frame(ABC):
    library: ClassVar[str]
    engine: str  # frames with the same engine and column types can run the same plan

    def __init__(self, native: Any, names: Sequence[str]) -> None:
        self.native = native
        self.names = list(names)
        self.positions = {name: position for position, name in enumerate(self.names)}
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

    def twin(self) -> Frame | None:
        """The same data in another of the library's objects, if that is cheap."""
        return None

    def same(self, other: Frame) -> bool:
        return self.native is other.native


class EagerFrame(Frame):
    height: int

    def collect(self) -> Self:
        return self

    def twin(self) -> Self:
        return self.snapshot()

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
