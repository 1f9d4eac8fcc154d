"""The questions that a step or a report may ask of its rows."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.threads import map_columns
from treefeat.core.roles import NO_ROLES, Roles
from treefeat.core.spellings import find_twins
from treefeat.core.statistics import Statistics
from treefeat.core.target import Target, describe_target
from treefeat.errors import TreefeatError, quote, warn
from treefeat.frames.frame import EagerFrame, Frame, Query, Table
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT, NUMBERS, TEXT, TEXTS, USABLE

SAMPLE_ROWS = 1_000_000
_MOST_TYPED_LEVELS = 5_000
_LARGEST_WEIGHT = 1e150  # so that sums and quotients of weights stay within floats
_BATCH_CELLS = 2_000_000

T = TypeVar("T")


class TargetSums(NamedTuple):
    keys: list[Any]  # sorted, with None last
    counts: list[int]  # of all rows, with or without a target
    sums: Floats  # a row per key: each class's weight, or the weight and the sums of y and y² around the center


@dataclass(frozen=True)
class Context:
    """What the surrounding call asks of a step."""

    hidden: Collection[str] = ()  # from a step that chooses its own columns
    protected: Collection[str] = ()  # from selection
    target: Target | None = None  # decided already, on all rows
    quiet: bool = False  # the rows are part of a frame that has been looked over already
    names_only: bool = False  # nothing will read the values of the result
    targets: Collection[str] = ()  # that the caller or the other steps have named, in the frame or not
    copies: Collection[str] = ()  # of the target, under other names
    roles: Roles = NO_ROLES  # that hold before the first step
    past: Frame | None = None  # source rows that stand for the past, in place of the rows that are fitted on


NO_CONTEXT = Context()


@dataclass(frozen=True)
class Offer:
    """A frame before any of it is read: what a step chooses its columns from."""

    frame: Frame
    roles: Roles = NO_ROLES  # `target` is the one to learn from, and any other is excluded
    context: Context = NO_CONTEXT
    in_name_order: bool = False  # so that the order of the frame's columns decides nothing

    @cached_property
    def hidden(self) -> set[str]:
        return {*self.context.hidden, *self.roles.hidden, *(self.context.copies if self.roles.target else ())}

    def others(self, kinds: Collection[str] = USABLE) -> list[str]:
        """The columns of these kinds that may be features."""
        names = sorted(self.frame.names) if self.in_name_order else self.frame.names
        return [name for name in names if name not in self.hidden and self.frame.type(name).kind in kinds]


class Data(Statistics):
    """The `columns` to work on, with the target, the weights and any columns that are read `also`."""

    def __init__(
        self, offer: Offer, method: str, columns: Sequence[str] | None = None, also: Sequence[str] = (), seed: int = 0
    ) -> None:
        self.offer, self.roles, self.context, self.seed = offer, offer.roles, offer.context, seed
        self.columns = offer.others() if columns is None else list(columns)
        target = self.roles.target
        self.weighed_by = [name for name in (self.roles.weight, self.roles.exposure) if name is not None]
        learned_from = [] if target is None else [target, *self.weighed_by]
        super().__init__(offer.frame, [*self.columns, *also, *learned_from], method)
        if target in self.columns:
            raise TreefeatError(f"the target {quote(target)} is among the columns. Leave it out of them.")

    def inferred(self, names: Iterable[str] | None = None) -> Self:
        """For a method that takes each column as what it holds: ISO text is dates, and misread numbers are refused."""
        names = list(self.columns if names is None else names)
        data = self.with_dates(names)
        if not self.context.quiet:
            data.refuse_misread(names)
        return data

    def note(self, message: str) -> None:
        if not self.context.quiet:
            warn(f"{self.method}: {message}")

    def note_spellings(self, name: str, levels: Collection[Any]) -> None:
        """Say so if two levels may be one, typed in two ways. Among many they are ids, which differ that way."""
        if self.types[name].kind not in TEXTS or len(levels) > _MOST_TYPED_LEVELS or self.context.quiet:
            return
        if twins := find_twins(levels):
            self.note(
                f"column {quote(name)} holds {twins[0][:80]!a} and {twins[1][:80]!a}, which differ only in case, "
                "spaces, a full stop or Unicode form, and count as two levels. If they are one, clean the column "
                "first."
            )

    # The target

    @cached_property
    def target(self) -> Target:
        roles = self.roles
        assert roles.target is not None
        if roles.exposure is not None and (roles.task == "classification" or self.types[roles.target].kind in TEXTS):
            raise TreefeatError(f"exposure= is for counts, but {quote(roles.target)} holds classes. Leave it out.")
        task = roles.task if roles.exposure is None else "regression"
        return self.context.target or describe_target(self, roles.target, task, roles.positive)

    @cached_property
    def y(self) -> Expr:
        """The target as a float: a quantity, the number of a class, or a count per unit of its exposure."""
        y = self.plan.let(self.target.encode(self.column(self.target.name)))
        if self.roles.exposure is None:
            return y
        exposure = self._amounts(self.roles.exposure, y.is_not_null(), "exposures")
        return self.plan.let(self.plan.when(exposure > 0, y / exposure))

    @cached_property
    def w(self) -> Expr:
        """Each row's weight times its exposure, in units of `weight_unit`. It is null where `y` is."""
        if not self.weighed_by:
            return self.plan.let(self.plan.when(self.y.is_not_null(), self.plan.lit(1.0, FLOAT)))
        return self.plan.let(self._given_weights / self.weight_unit)

    @cached_property
    def weight_unit(self) -> float:
        """The mean of the weights above 0. Weights are relative, so their scale must change nothing."""
        if not self.weighed_by:
            return 1.0
        given = self._given_weights
        unit = self.summary([self.plan.when(given > 0, given).mean()])[0] or 1.0
        if not 1 / _LARGEST_WEIGHT < unit < _LARGEST_WEIGHT:
            raise TreefeatError(
                f"the weights in {quote(self.weighed_by[0])} are beyond {_LARGEST_WEIGHT} or below "
                f"{1 / _LARGEST_WEIGHT}. Rescale them: only their proportions matter."
            )
        return unit

    @cached_property
    def _given_weights(self) -> Expr:
        first, *rest = (self._amounts(name, self.y.is_not_null(), "weights") for name in self.weighed_by)
        return self.plan.let(first * rest[0]) if rest else first

    def _amounts(self, name: str, known: Expr, what: str) -> Expr:
        """A column that must hold a number of 0 or more in the `known` rows. It is null in the others."""
        self.expect(name, NUMBERS)
        column = self.column(name)
        bad = known & ~((column.number >= 0) & column.number.is_finite()).fill_null(False)
        shown = self.plan.cast(column.number, TEXT).fill_null("missing")
        problem = f"{self.method}: the {what} in {quote(name)} must be numbers of 0 or more."
        return self.plan.let(self.plan.checked(self.plan.when(known, column.number), bad, shown, problem))

    @cached_property
    def center(self) -> float:
        """Close to a regression target's mean. Sums around it keep their precision."""
        return self.describe({"y": self.y}, ["mean"])["y"][0] or 0.0

    def target_sums_by(self, keys: Sequence[Expr], *, squares: bool = False) -> list[TargetSums]:
        """For each key, the target summed over the rows of each of its values."""
        y, n_classes, weighted = self.y, self.target.n_classes, bool(self.weighed_by)
        stats = {"count": self.plan.count(), "sum0": self.w.sum() if weighted else y.count()}
        if n_classes == 2:  # the second class's weight is the sum of y
            terms = [y]
        elif n_classes:
            terms = [self.plan.cast(y == code, FLOAT) for code in range(1, n_classes)]
        else:
            y = self.plan.let(y - self.center)
            terms = [y, y * y] if squares else [y]
        stats |= {f"sum{at}": (term * self.w if weighted else term).sum() for at, term in enumerate(terms, 1)}
        return [self._sorted_sums(table) for table in self.query([Query(stats, {"key": key}) for key in keys])]

    def _sorted_sums(self, table: Table) -> TargetSums:
        keys = table.pop("key")
        order = list(range(len(keys)))
        missing = [order.pop(keys.index(None))] if None in keys else []
        order = sorted(order, key=keys.__getitem__) + missing
        found = np.array([np.array(values, float) for values in table.values()]).take(order, axis=1)
        counts, *sums = np.where(np.isnan(found), 0.0, found)  # in SQL, a sum of no values is null
        if self.target.n_classes:  # from the total to the first class's weight, without what rounding leaves of none
            first = sums[0] - sum(sums[1:])
            sums[0] = np.where(first > 1e-12 * sums[0], first, 0.0)
        return TargetSums(list(map(keys.__getitem__, order)), counts.astype(int).tolist(), np.transpose(sums))

    # In memory

    def sample(self, rows: int = SAMPLE_ROWS) -> Sample:
        """All rows if there are at most `rows`, else about that many, drawn by the seed."""
        frame = self._rows().sample(self._names, rows, self.seed, self.roles.target)
        if frame is self.frame:
            return Sample(self, frame, 1.0)
        data = copy(self)
        if self.roles.target is not None:
            data.context = replace(self.context, target=self.target)
        for cached in ("y", "w", "_given_weights"):
            vars(data).pop(cached, None)
        data._open(frame, self._names)
        whole = frame is self._rows()
        return Sample(data, frame, 1.0 if whole else self.count_rows() / max(frame.height, 1))


class Sample:
    """Rows in memory. Where the step has a target, only rows that have one and some weight."""

    def __init__(self, data: Data, frame: EagerFrame, scale: float) -> None:
        self.data, self.frame = data, frame
        self.scale = scale  # how many of the frame's rows each of these stands for
        self.y: Floats = np.empty(0)
        self.weights: Floats | None = None
        self.kept: Any = slice(None)
        if data.roles.target is None:
            return
        y, *weights = self.arrays([data.y, data.w] if data.weighed_by else [data.y])
        kept = weights[0] > 0 if weights else ~np.isnan(y)
        if not kept.any():
            raise TreefeatError(f"no row has both a value of {quote(data.roles.target)} and some weight.")
        self.kept = slice(None) if kept.all() else kept
        self.y, self.weights = y[self.kept], weights[0][self.kept] if weights else None

    def arrays(self, exprs: Sequence[Expr]) -> list[NDArray[Any]]:
        return [array[self.kept] for array in self.frame.arrays(self.data.plan, exprs)]

    def each(self, exprs: Mapping[str, Expr], work: Callable[[str, Floats], T]) -> dict[str, T]:
        """Work on each expression's values: a few at a time, to save memory, and on every core if they are long."""
        names, size = list(exprs), max(_BATCH_CELLS // max(self.frame.height, 1), os.cpu_count() or 1)
        results: list[T] = []
        for batch in (names[start : start + size] for start in range(0, len(names), size)):
            results += map_columns(work, batch, self.arrays([exprs[name] for name in batch]), rows=self.frame.height)
        return dict(zip(names, results, strict=True))

    def numbers(self, name: str) -> Floats:
        """A column as floats, with NaN where it is missing. Times are in microseconds."""
        return self.arrays([self.data.column(name).number])[0]

    def matrix(self, exprs: Sequence[Expr], dtype: type = np.float32) -> NDArray[Any]:
        """A column for each expression, in Fortran order."""
        arrays = self.arrays(exprs)
        return np.array(arrays, dtype).T if arrays else np.empty((self.frame.height, 0), dtype)[self.kept]

    @cached_property
    def labels(self) -> NDArray[Any]:
        """`y`, as whole numbers where it holds classes."""
        return self.y.astype(np.intp) if self.data.target.classes else self.y

    def series(self, x: Floats) -> tuple[Floats, Floats, Floats | None]:
        """The rows where `x` is finite: x, the target with a column per class beyond two, and weights."""
        known, n_classes = np.isfinite(x), self.data.target.n_classes
        y = self.y[known, None]
        y = (y == np.arange(n_classes)).astype(float) if n_classes > 2 else y
        return x[known], y, None if self.weights is None else self.weights[known]
