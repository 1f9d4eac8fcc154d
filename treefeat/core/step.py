"""What every step is, before and after fitting."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from treefeat.errors import TreefeatError, check_choice, check_count, check_limit, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import USABLE, ColumnType

if TYPE_CHECKING:
    from treefeat.core.data import Data
    from treefeat.core.target import Target

MAX_COLUMNS = 5_000  # new ones, from one step
MAX_LEVELS = 500_000  # in one lookup

Learned = dict[str, Any]  # plain JSON data
Description = tuple[Sequence[str], str]  # some columns, and what was learned about them in words
Read = Callable[[str], Column]


def check_columns(count: int, limit: int, way_out: str) -> None:
    check_limit(count, "new columns would be made", "max_columns", limit, way_out)


def check_levels(name: str, count: int, limit: int, way_out: str = "Leave it out") -> None:
    check_limit(count, f"levels are in column {quote(name)}", "max_levels", limit, way_out)


class Feature(NamedTuple):
    """A new column. The driver makes its name safe and adds the target's mark."""

    name: str
    expr: Expr
    type: ColumnType
    sources: tuple[str, ...]
    verbatim: bool = False  # the name is final. If it is among the sources, that column is replaced.


class Output(NamedTuple):
    type: ColumnType
    sources: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Step:
    """Immutable settings. The method of the same name in `methods.py` documents them and holds the defaults."""

    verb: ClassVar[str]
    accepts: ClassVar[frozenset[str]] = USABLE  # the kinds of column that it reads

    columns: tuple[str, ...] | None = None
    drop: bool = False
    target: str | None = None
    task: str | None = None
    positive: Any = None
    weight: str | None = None
    seed: int = 0
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_choice("task", self.task, (None, "regression", "classification"))
        check_choice("drop", self.drop, (False, True))
        check_count("seed", self.seed, 0)
        if self.weight is not None and self.target is None:
            raise TreefeatError("weight= weighs the target's rows. Pass target= too, or leave weight= out.")
        self.check()

    def check(self) -> None:
        """Refuse settings that no data could make right."""

    def need_target(self, purpose: str) -> None:
        if self.target is None:
            raise TreefeatError(f"{purpose} learns from a target. Pass target= with its column's name.")

    def named(self) -> tuple[str, ...]:
        """The columns that the settings name, other than the target and the weights."""
        return self.columns or ()

    def choose(self, data: Data) -> list[str]:
        """The columns to work on."""
        return data.others(self.accepts) if self.columns is None else list(self.columns)

    def consults(self, data: Data) -> list[str]:
        """Further columns that fitting reads."""
        return []

    def fit(self, data: Data) -> Learned:
        return {}

    def features(self, learned: Learned, read: Read) -> Iterator[Feature]:
        """The new columns, from each row alone."""
        return iter(())

    def training_features(self, learned: Learned, read: Read, data: Data) -> Iterator[Feature]:
        """The same columns for the frame that the step was fitted on."""
        return self.features(learned, read)

    def reads(self, learned: Learned, sources: Sequence[str]) -> Sequence[str]:
        """The columns that `features` reads, given the sources of all that it makes."""
        return sources

    def removes(self, learned: Learned, columns: Sequence[str]) -> Sequence[str]:
        return columns if self.drop else ()

    def may_skip(self, learned: Learned) -> Sequence[str]:
        """Columns that replay can do without. `features` is then given `without(learned, absent)`."""
        return ()

    def without(self, learned: Learned, absent: Sequence[str]) -> Learned:
        return learned

    def redrawn(self, draw: int) -> Step:
        """This step, making its `draw`-th random imputation if it makes any."""
        return self

    def describe(self, fitted: FittedStep) -> Iterator[Description]:
        """What was learned, in words."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class ColumnStep(Step):
    """A step that treats each column alone. What it learns is a dict by column."""

    def fit(self, data: Data) -> Learned:
        return {name: self.fit_column(data, name) for name in data.columns}

    def fit_column(self, data: Data, name: str) -> Any:
        raise NotImplementedError

    def features(self, learned: Learned, read: Read) -> Iterator[Feature]:
        for name, about in learned.items():
            for suffix, expr, type in self.column_features(about, read(name)):
                yield Feature(f"{name}_{suffix}", expr, type, (name,))

    def reads(self, learned: Learned, sources: Sequence[str]) -> Sequence[str]:
        return list(learned)

    def column_features(self, learned: Any, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        """For each new column: what its name adds to the source's, its expression and its type."""
        raise NotImplementedError

    def describe(self, fitted: FittedStep) -> Iterator[Description]:
        for name, about in fitted.learned.items():
            yield [name], self.describe_column(about, fitted.inputs[name])

    def describe_column(self, learned: Any, type: ColumnType) -> str:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Search(Step):
    """A step that learns which other steps to take."""

    def search(self, data: Data) -> Sequence[tuple[str, Mapping[str, Any]]]:
        """The calls to make, in order: each a method's name and its arguments."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class FittedStep:
    step: Step
    learned: Learned = field(default_factory=dict)
    inputs: Mapping[str, ColumnType] = field(default_factory=dict)  # what replay reads, as it was in training
    outputs: Mapping[str, Output] = field(default_factory=dict)
    removed: tuple[str, ...] = ()
    target: Target | None = None
    parts: tuple[FittedStep, ...] = ()  # the steps that a search took


@dataclass(frozen=True, eq=False)
class Fitted:
    """Fitted steps, with the columns and the library of the frame that they were fitted on."""

    steps: tuple[FittedStep, ...]
    columns_in: tuple[str, ...]
    columns_out: tuple[str, ...]
    library: str


def flatten(steps: Sequence[FittedStep]) -> list[FittedStep]:
    """The steps that make columns, with each search replaced by what it found."""
    return [part for each in steps for part in (each.parts if isinstance(each.step, Search) else (each,))]
