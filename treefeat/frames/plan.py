"""A plan: new columns as expressions, in stages, for one engine.

Steps are written once against this class. They combine expressions with operators and the plain methods
that polars gives them (`is_null`, `floor`, `sum`, ...), and come here for all that engines spell differently.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from treefeat.errors import TreefeatError
from treefeat.frames.types import CODE, FLOAT, ColumnType, integers_to

if TYPE_CHECKING:
    import polars as pl

Expr: TypeAlias = "pl.Expr"

T = TypeVar("T")

_MOST_NESTED_EDGES = 31


@contextmanager
def failures_like(pattern: re.Pattern[str]) -> Iterator[None]:
    """Turn the engine's error behind `Plan.checked` into ours. The pattern's groups are the message and the value."""
    try:
        yield
    except Exception as error:
        match = pattern.search(str(error))
        if not match:
            raise
        failure = TreefeatError(f"{match[1]} Found: {match[2]}.")
        failure.method = match[1].partition(":")[0]
        raise failure from None


class Joins(Protocol):
    """Columns from other rows, which a SQL plan's slots read as if the table had them."""

    def around(self, table: str) -> tuple[str, list[str]]:
        """What to write after FROM in place of the table, and the columns that this adds."""

    def onto(self, query: Any) -> Any:
        """A DuckDB relation or a Spark DataFrame, with the columns added."""


class Plan(ABC):
    joins: Joins | None = None

    def __init__(self, types: Mapping[str, ColumnType]) -> None:
        self.types = dict(types)  # of the columns that can be read: the frame's, then those made here
        self.sources: dict[str, Expr] = {}
        self.made: dict[str, str] = {}  # a new column's name -> its slot
        self.stages: list[dict[str, Expr]] = []  # slot -> expression; each reads only earlier stages
        self.has_checks = False  # whether running it may refuse a value
        self._depths: dict[str, int] = {}
        self._roots: dict[str, Iterable[str]] = {}
        self._shared: dict[Hashable, Any] = {}

    def let(self, expr: Expr) -> Expr:
        """Compute an expression once, however often the result is used."""
        return self.column(self._place(expr))

    def put(self, name: str, expr: Expr, type: ColumnType) -> None:
        """Make a column, which later steps of the same plan can read."""
        self.made[name] = self._place(expr)
        self.types[name] = type

    def forget(self, names: Iterable[str]) -> None:
        """Take back columns that were `put` only to be read."""
        for name in names:
            del self.made[name], self.types[name]

    def shared(self, name: str, key: Hashable, build: Callable[[], T]) -> T:
        """Build something from a column once for all the steps of the plan, until the column is replaced."""
        key = name, self.made.get(name), key
        if key not in self._shared:
            self._shared[key] = build()
        return self._shared[key]

    def _place(self, expr: Expr, note: str = "") -> str:
        slot = f"__tf{len(self._depths)}{note}"
        roots = self._roots[slot] = self.roots(expr)
        depth = max([self._depths.get(name, -1) for name in roots], default=-1) + 1
        if depth == len(self.stages):
            self.stages.append({})
        self.stages[depth][slot] = expr
        self._depths[slot] = depth
        return slot

    def _expr_in(self, slot: str) -> Expr:
        return self.stages[self._depths[slot]][slot]

    def live_stages(self, wanted: Iterable[Expr]) -> list[dict[str, Expr]]:
        """The stages, with just the slots that these expressions need."""
        if not self._depths:
            return []
        live: set[str] = set()
        waiting = [root for expr in wanted for root in self.roots(expr)]
        while waiting:
            if (slot := waiting.pop()) in self._depths and slot not in live:
                live.add(slot)
                waiting += self._roots[slot]
        stages: dict[int, dict[str, Expr]] = {}
        for slot in sorted(live, key=lambda slot: (self._depths[slot], len(slot), slot)):
            stages.setdefault(self._depths[slot], {})[slot] = self._expr_in(slot)
        return list(stages.values())

    def stored(self, name: str) -> Expr:
        """A column in the engine's own type."""
        if name in self.made:
            return self.column(self.made[name])
        if name not in self.sources:
            self.sources[name] = self.source(name)
        return self.sources[name]

    def values(self, name: str) -> Expr:
        """A column with null as its only missing value, and any time as whole microseconds."""
        stored, type = self.stored(name), self.types[name]
        if name in self.made and type.kind == "float":  # steps emit no NaN
            return stored
        return self.shared(name, "values", lambda: self.canonical(stored, type))

    def finite(self, x: Expr) -> Expr:
        """The float `x`, with null for NaN and infinity."""
        x = self.let(x)
        return self.when(x.is_finite(), x)

    def bin(self, x: Expr, edges: Sequence[float]) -> Expr:
        """How many of the sorted edges are at or below the float `x`."""
        type = integers_to(len(edges))

        def nest(low: int, high: int) -> Expr:
            if low == high:
                return self.lit(low, type)
            if high == 1:  # a null fails every comparison, so it ends here
                return self.cast(x >= edges[0], type)
            middle = (low + high) // 2
            return self.when(x >= edges[middle], nest(middle + 1, high), nest(low, middle))

        if len(edges) <= _MOST_NESTED_EDGES:
            return nest(0, len(edges)) if edges else self.when(x.is_not_null(), self.lit(0, type))
        # A binary search, one stage per halving. Beyond the last edge the comparison is null.
        levels = len(edges).bit_length()
        padded = [*edges, *[None] * (2**levels - 1 - len(edges))]
        node = self.when(x.is_not_null(), self.lit(0, CODE))
        for level in reversed(range(levels)):
            edge = self.take(node, padded[2**level - 1 :: 2 ** (level + 1)], FLOAT)
            node = self.let(node * 2 + self.cast((x >= edge).fill_null(False), CODE))
        return self.cast(node, type)

    # Reading columns

    @abstractmethod
    def column(self, slot: str) -> Expr: ...

    @abstractmethod
    def source(self, name: str) -> Expr:
        """A column of the frame, its name taken literally."""

    @abstractmethod
    def roots(self, expr: Expr) -> Iterable[str]:
        """The columns and slots that an expression reads."""

    @abstractmethod
    def canonical(self, stored: Expr, type: ColumnType) -> Expr:
        """See `values`."""

    # Row by row. Null gives null unless stated.

    @abstractmethod
    def lit(self, value: Any, type: ColumnType) -> Expr:
        """A constant, or a null, in the stored form of `type`. Times are given in microseconds."""

    @abstractmethod
    def cast(self, x: Expr, type: ColumnType) -> Expr:
        """`x` in the stored form of `type`, from microseconds for a time. What does not fit is null."""

    @abstractmethod
    def when(self, condition: Expr, then: Expr, otherwise: Expr | None = None) -> Expr:
        """A null condition takes `otherwise`."""

    @abstractmethod
    def lookup(self, x: Expr, type: ColumnType, levels: Sequence[Any]) -> Expr:
        """The position of `x`, which holds `type`, among distinct levels, as a `CODE`; null if absent."""

    @abstractmethod
    def take(self, index: Expr, values: Sequence[Any], type: ColumnType) -> Expr:
        """`values[index]`, for an index within range. Values are numbers or None."""

    @abstractmethod
    def category(self, index: Expr, type: ColumnType) -> Expr:
        """`type.levels[index]`, as a category."""

    @abstractmethod
    def to_wall(self, instant: Expr, zone: str) -> Expr:
        """What a clock in the named zone shows at an instant, both in microseconds."""

    @abstractmethod
    def to_instant(self, wall: Expr, zone: str) -> Expr:
        """The inverse of `to_wall`: the earlier instant where clocks go back."""

    @abstractmethod
    def calendar(self, day: Expr, part: str) -> Expr:
        """`day`, `month`, `day_of_year`, `week` (ISO) or `year`, of whole days since the epoch."""

    @abstractmethod
    def parse_time(self, text: Expr, format: str) -> Expr:
        """Microseconds since the epoch by a strftime format; null for text that does not follow it."""

    @abstractmethod
    def checked(self, x: Expr, bad: Expr, shown: Expr, message: str) -> Expr:
        """`x`, but computing it fails with `message` and the text `shown` of a row that is `bad`."""

    # Over rows: for fitting, and for the frame that a step is fitted on. Never for replay.

    @abstractmethod
    def count(self) -> Expr:
        """The number of rows in a group."""

    @abstractmethod
    def random_fold(self, folds: int, seed: int) -> Expr:
        """A number below `folds` that does not depend on the row's values."""

    @abstractmethod
    def sum_over(self, x: Expr, key: Expr) -> Expr:
        """For each row, the sum of `x` over the rows with the same key."""
