"""What every step is, before and after fitting."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, Self

from typing_extensions import TypeVar

from treefeat.algorithms.arrays import Floats
from treefeat.core.data import Data, Offer
from treefeat.core.roles import Label, Roles
from treefeat.core.settings import Name, Names, NameSet, Seed, Settings, Task
from treefeat.core.target import Target
from treefeat.errors import TreefeatError, quote
from treefeat.frames.column import Column
from treefeat.frames.frame import Frame
from treefeat.frames.past.table import Table
from treefeat.frames.plan import Expr
from treefeat.frames.selectors import has_selection, resolve
from treefeat.frames.sql.dialects import Dialect
from treefeat.frames.types import USABLE, ColumnType

L = TypeVar("L", default=Any)  # what a step learns. It is plain JSON data, since it is also the file format.

Description = tuple[Sequence[str], str]  # some columns, and what was learned about them in words
Read = Callable[[str], Column]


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


PAST = "past"  # the name of the table that holds a frame's own earlier rows


class Scope(NamedTuple):
    """The rows that a step reads, beyond the one that it makes features for."""

    table: str  # its name
    time: str | None  # the frame's column that says which of them a row may see; None if it sees them all
    gaps: Mapping[str, float | str]  # by a column of the table, how old a value must be before it is seen


class Step(Settings, Generic[L]):
    """A step has three stages: its settings, what `fit` learns from the training rows, and `features` from that.

    A subclass declares its settings as annotated fields, and they are checked by those types. It is a frozen
    dataclass that takes keywords, and every step has the fields `columns`, `exclude`, `drop`, `target`, `task`,
    `positive`, `weight` and `seed`. Put it in a chain with `.tf.step(...)`.
    """

    verb: ClassVar[str]  # its name in errors, tables and files; by default the class's own
    accepts: ClassVar[frozenset[str]] = USABLE  # the kinds of column that it reads
    supervised: ClassVar[bool] = False  # it always needs a target
    in_name_order: ClassVar[bool] = False  # it chooses columns in the order of their names, not the frame's
    learns: ClassVar[bool] = True  # from its `target`, if it has one, rather than only naming it
    predicts: ClassVar[bool] = False  # it is a model: `evaluate` scores a chain that ends in it by `predictions`
    if_lacking: ClassVar[str] = ""  # advice for new rows that lack a column which it reads

    columns: Names | None = None
    drop: bool = False
    target: Name | None = None
    task: Task = None
    positive: Label = None
    weight: Name | None = None
    seed: Seed = 0
    exclude: NameSet = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.verb = vars(cls).get("verb", cls.__name__)

    # Settling the settings

    def wants_target(self) -> str | None:
        """What needs a target under these settings, in words that can begin a sentence."""
        return "this step" if self.supervised else None

    def given(self, roles: Roles) -> Self:
        """This step, told by the roles in force what its own settings leave out."""
        purpose = self.wants_target()
        target = roles.target if purpose and self.target is None else self.target
        if purpose and target is None:
            raise TreefeatError(
                f"{purpose} learns from a target. Pass target= with its column's name, or name it once with roles."
            )
        if self.weight is not None and target is None:
            raise TreefeatError("weight= weighs the target's rows. Pass target= too, or leave weight= out.")
        inherited = ["time", "groups"]
        if target is not None:
            inherited += ["weight", "target", "task", "positive", "exposure"] if target == roles.target else ["weight"]
        unsaid = [role for role in inherited if getattr(self, role, "") is None]
        changes = {role: getattr(roles, role) for role in unsaid if getattr(roles, role) is not None}
        return replace(self, **changes) if changes else self

    def following(self, earlier: Sequence[FittedStep]) -> Self:
        """This step, told what it must know of the steps that made its frame."""
        return self

    def resolved(self, frame: Frame, reserved: set[str]) -> Self:
        """This step with names for its selectors. Those that choose columns to work on pass over the `reserved`."""
        changes: dict[str, Any] = {
            setting: resolve(value, frame, () if setting in ("exclude", "keep") else reserved)
            for setting, value in vars(self).items()
            if has_selection(value)
        }
        return replace(self, **changes) if changes else self

    def declares(self, roles: Roles) -> Roles:
        """The roles that hold after this step."""
        return roles

    def scope(self) -> Scope | None:
        """The other rows that the settled step reads. None says that each row stands alone."""
        return None

    def given_tables(self, tables: Mapping[str, Frame]) -> Self:
        """This step before fitting, with any of these in place of the tables in its settings."""
        return self

    def closing(self, names: Sequence[str]) -> Sequence[Step]:
        """Steps to take after the last one, if these columns would then go straight to a model."""
        return ()

    def check_dialect(self, dialect: Dialect) -> None:
        """Refuse, before any query runs, settings that this SQL has no words for."""

    # Fitting

    def named(self) -> tuple[str, ...]:
        """The columns that the settings name, other than the target and the weights."""
        return self.columns or ()

    def choose(self, offer: Offer) -> list[str]:
        """The columns to work on."""
        return (
            offer.others(self.accepts) if self.columns is None else [n for n in self.columns if n not in self.exclude]
        )

    def consults(self, offer: Offer, columns: Sequence[str]) -> Sequence[str]:
        """Further columns that fitting reads."""
        return ()

    def reading(self, data: Data) -> Data:
        """The data with the type of each column settled. Replay reads the columns as those types too."""
        return data.expecting(data.columns, self.accepts)

    def fit(self, data: Data) -> L:
        """Learn from the training rows, and return plain JSON data."""
        return {}  # type: ignore[return-value]

    # Applying

    def features(self, learned: L, read: Read) -> Iterator[Feature]:
        """The new columns, from each row alone. `read` gives a column by its name."""
        return iter(())

    def training_features(self, learned: L, read: Read, data: Data) -> Iterator[Feature]:
        """The same columns for the frame that the step was fitted on."""
        return self.features(learned, read)

    def predictions(self, learned: L, made: Sequence[Floats]) -> Sequence[Floats]:
        """For a step that `predicts`, from its new columns of numbers: the quantity, the probability of the positive
        class, or that of each class beyond two."""
        return made

    def reads(self, learned: L, sources: Sequence[str]) -> Sequence[str]:
        """The columns that `features` reads, given the sources of all that it makes."""
        return sources

    def removes(self, learned: L, columns: Sequence[str]) -> Sequence[str]:
        return columns if self.drop else ()

    def renames(self) -> Mapping[str, str]:
        """The columns that keep their values under another name: the new name by the old."""
        return {}

    def former_name(self, name: str) -> str:
        """What a column was called before this step."""
        return next((old for old, new in self.renames().items() if new == name), name)

    def arranged(self, names: list[str]) -> list[str]:
        """The columns after this step, in their order."""
        return names

    def may_skip(self, learned: L) -> Sequence[str]:
        """Columns that replay can do without. `features` is then given `without(learned, absent)`."""
        return ()

    def without(self, learned: L, absent: Sequence[str]) -> L:
        return learned

    def invents(self, learned: L, name: str) -> bool:
        """Whether the step made up some of this column's training values."""
        return False

    def redrawn(self, draw: int) -> Step:
        """This step, making its `draw`-th random imputation if it makes any."""
        return self

    def describe(self, fitted: FittedStep[L]) -> Iterator[Description]:
        """What was learned, in words."""
        yield list(fitted.inputs), quote(fitted.learned)

    # Saving

    def saved(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The settings as a file holds them. Functions may stay: they are saved by name."""
        return settings

    def function_name(self, function: Callable[..., Any]) -> str:
        return getattr(function, "__name__", "function")

    @classmethod
    def loaded(cls, settings: dict[str, Any], look_up: Callable[[str], Callable[..., Any]]) -> dict[str, Any]:
        """The inverse of `saved`. `look_up` gives the user's function of a name."""
        return settings


class ColumnStep(Step[dict[str, L]]):
    """A step that treats each column alone. What it learns is a dict by column."""

    def fit(self, data: Data) -> dict[str, L]:
        return {name: self.fit_column(data, name) for name in data.columns}

    def fit_column(self, data: Data, name: str) -> L:
        raise NotImplementedError

    def features(self, learned: dict[str, L], read: Read) -> Iterator[Feature]:
        for name, about in learned.items():
            for suffix, expr, type in self.column_features(about, read(name)):
                yield Feature(f"{name}_{suffix}", expr, type, (name,))

    def reads(self, learned: dict[str, L], sources: Sequence[str]) -> Sequence[str]:
        return list(learned)

    def column_features(self, learned: L, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        """For each new column: what its name adds to the source's, its expression and its type."""
        raise NotImplementedError

    def describe(self, fitted: FittedStep[dict[str, L]]) -> Iterator[Description]:
        for name, about in fitted.learned.items():
            yield [name], self.describe_column(about, fitted.inputs[name])

    def describe_column(self, learned: L, type: ColumnType) -> str:
        return quote(learned)


class FrameStep(Step[L]):
    """A step that runs on a whole frame, outside any plan. What it reads is not known, and it cannot become SQL."""

    def fit_frame(self, frame: Frame) -> tuple[L, Frame]:
        raise NotImplementedError

    def check_frame(self, learned: L, frame: Frame) -> None:
        """Refuse a kind of frame that the step cannot run on, before any step runs."""

    def run(self, learned: L, frame: Frame) -> Frame:
        raise NotImplementedError


class TableStep(Step[L]):
    """A step that keeps a table, or its frame's own past, and finds each row's features there."""

    def held(self) -> Table:
        raise NotImplementedError

    def with_table(self, table: Table) -> Self:
        raise NotImplementedError

    def reads_of_table(self, learned: L | None) -> Sequence[str]:
        """Its columns that the step reads. `learned` is None before fitting."""
        raise NotImplementedError

    def holding(self, rows: Frame | None, learned: L | None) -> Self:
        """This step, keeping in memory what it reads of these rows, or else of the table that it has."""
        raise NotImplementedError

    def from_past(self) -> Sequence[str]:
        """The frame's columns that it reads only in earlier rows. New rows need not have them."""
        return ()

    def check_table(self, learned: L) -> None:
        """Refuse a table that does not suit the step."""

    def vouched_for(self) -> Self:
        """This step, told that its table lacks nothing, however early it ends."""
        return self

    def prepare(self, learned: L) -> None:
        """Arrange the table for single rows."""

    def given_tables(self, tables: Mapping[str, Frame]) -> Self:
        name = self.held().name
        return self.with_table(Table(name, tables[name].snapshot())) if name in tables and name != PAST else self


class Search(Step[L]):
    """A step that learns which other steps to take."""

    def search(self, data: Data) -> tuple[L, Sequence[Step]]:
        """An account of the search, and the steps to take, in order."""
        raise NotImplementedError

    def report(self, learned: L) -> dict[str, list[Any]]:
        """The account of the search, as the columns of a table."""
        raise NotImplementedError

    def offered_tables(self) -> Sequence[str]:
        """The names of the tables that the steps which it finds may read."""
        return ()


@dataclass(frozen=True, eq=False)
class FittedStep(Generic[L]):
    step: Step[L]  # with its selectors resolved, and what it took from the roles filled in
    learned: L
    inputs: Mapping[str, ColumnType] = field(default_factory=dict)  # what replay reads, as it was in training
    outputs: Mapping[str, Output] = field(default_factory=dict)
    removed: tuple[str, ...] = ()
    target: Target | None = None  # that it learned from
    parts: tuple[FittedStep, ...] = ()  # the steps that a search took
    asked: Step[L] | None = None

    @property
    def template(self) -> Step[L]:
        """The step as it was asked for, to be fitted again on other rows."""
        return self.asked or self.step

    @property
    def is_out_of_fold(self) -> bool:
        """Whether the training rows got other values from the target than replay would give them."""
        return self.target is not None and type(self.step).training_features is not Step.training_features

    @cached_property
    def bears_on_roles(self) -> bool:
        """Most steps do not, and each step of a long chain looks back at all the others."""
        step = self.step
        declares = type(step).declares is not Step.declares
        return declares or step.predicts or step.target is not None or bool(step.renames())
