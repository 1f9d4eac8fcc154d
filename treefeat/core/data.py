"""The questions that a step may ask of its training rows."""

from __future__ import annotations

import math
import os
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.threads import map_columns
from treefeat.core.step import Step
from treefeat.core.target import Target, describe_target
from treefeat.errors import TreefeatError, no_column, quote, warn
from treefeat.frames.column import Column
from treefeat.frames.frame import EagerFrame, Frame, Query, Table
from treefeat.frames.plan import Expr
from treefeat.frames.text_dates import DATE_LENGTH, ISO_PATTERN, has_clock, read_dates
from treefeat.frames.types import FLAG, FLOAT, ISO, NUMBERS, TEXT, TEXTS, ColumnType
from treefeat.frames.values import sorted_levels

SAMPLE_ROWS = 1_000_000
_MOST_TYPED_LEVELS = 5_000
_BATCH_CELLS = 2_000_000

T = TypeVar("T")


class Levels(NamedTuple):
    values: list[Any]  # sorted
    counts: list[int]
    missing: int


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
    quiet: bool = False
    names_only: bool = False  # nothing will read the values of the result
    targets: Collection[str] = ()  # that the caller or the other steps have named, in the frame or not


class Data:
    """A frame, seen by one step. A lazy frame is not queried until a question needs its values."""

    def __init__(self, frame: Frame, step: Step, context: Context) -> None:
        self.frame, self.step, self.context = frame, step, context
        roles = [name for name in (step.target, step.weight) if name is not None]
        for name in (*step.named(), *roles):
            if name not in frame:
                raise no_column(name, frame.names)
        self.columns = step.choose(self)
        if step.target in self.columns:
            raise TreefeatError(f"the target {quote(step.target)} is among the columns. Leave it out of them.")
        self._names = list(dict.fromkeys([*self.columns, *step.consults(self), *roles]))
        self.types = {name: frame.type(name) for name in self._names}  # as the step will read them
        self._open(frame)
        for name in self.columns:
            self.expect(name, step.accepts)

    def _open(self, frame: Frame) -> None:
        self._source = frame
        self.plan = frame.plan({name: frame.type(name) for name in self._names})
        self._columns: dict[tuple[str, ColumnType], Column] = {}

    @cached_property
    def _rows(self) -> Frame:
        return self._source.focus(self._names)

    def others(self, kinds: Collection[str]) -> list[str]:
        """The columns of these kinds that a step may choose for itself."""
        skip = {*self.context.hidden, *self.step.exclude, self.step.target, self.step.weight}
        return [name for name in self.frame.names if name not in skip and self.frame.type(name).kind in kinds]

    def column(self, name: str) -> Column:
        key = name, self.types[name]
        if key not in self._columns:
            self._columns[key] = Column(self.plan, *key, self.step.verb)
        return self._columns[key]

    def expect(self, name: str, kinds: Collection[str], fix: str = "") -> None:
        """Refuse a column of another kind. One with no values at all passes."""
        type = self.types[name]
        if type.kind in kinds or type.kind == "empty":
            return
        found = str(type)
        if type.kind in TEXTS:
            text = self.column(name).text
            odd = self.plan.when(self.plan.cast(text, FLOAT).is_null(), text)
            examples = [each for each in self.summary([odd.min(), text.min()]) if each is not None]
            if not examples:
                self.types[name] = ColumnType("empty")
                return
            found += f", such as {quote(examples[0])}"
        wanted = [str(ColumnType(kind)) for kind in ("float", "date", "text") if kind in kinds]
        fix = fix or f"Convert it to {' or '.join(wanted)}, or leave it out."
        raise TreefeatError(f"column {quote(name)} holds {found}. {fix}")

    def note(self, message: str) -> None:
        if not self.context.quiet:
            warn(f"{self.step.verb}: {message}")

    def note_spellings(self, name: str, levels: Collection[Any]) -> None:
        """Say so if two levels may be one, typed in two ways. Among many they are ids, which differ that way."""
        if self.types[name].kind not in TEXTS or len(levels) > _MOST_TYPED_LEVELS or self.context.quiet:
            return
        seen: dict[str, str] = {}
        for level in filter(None, levels):
            twin = seen.setdefault(unicodedata.normalize("NFKC", level).strip().removesuffix(".").casefold(), level)
            if twin != level:
                return self.note(
                    f"column {quote(name)} holds {twin!a} and {level!a}, which differ only in case, spaces, a "
                    "full stop or Unicode form, and count as two levels. If they are one, clean the column first."
                )

    # Exact, over all rows

    def query(self, queries: Sequence[Query]) -> list[Table]:
        return self._rows.aggregate(self.plan, queries) if queries else []

    def summary(self, stats: Sequence[Expr]) -> list[Any]:
        named = {f"stat{position}": stat for position, stat in enumerate(stats)}
        return [values[0] for values in self.query([Query(named)])[0].values()] if named else []

    def levels(self, names: Sequence[str], check: Callable[[str, int], None] | None = None) -> dict[str, Levels]:
        """The distinct values of each column. `check` may refuse their number before they are sorted."""
        count = {"count": self.plan.count()}
        tables = self.query([Query(count, {"level": self.column(name).values}) for name in names])
        result = {}
        for name, table in zip(names, tables, strict=True):
            if check:
                check(name, len(table["level"]))
            counts = dict(zip(table["level"], table["count"], strict=True))
            missing = counts.pop(None, 0)
            values = sorted_levels(counts, self.types[name])
            result[name] = Levels(values, [counts[value] for value in values], missing)
        return result

    def finite_summary(self, numbers: Mapping[str, Expr], stats: Sequence[str]) -> dict[str, list[Any]]:
        """Such statistics as "min" and "mean", of the finite values of each; None where there is none."""

        def summarize(chosen: Mapping[str, Expr]) -> dict[str, list[Any]]:
            found = iter(self.summary([getattr(x, stat)() for x in chosen.values() for stat in stats]))
            return {name: [next(found) for _ in stats] for name in chosen}

        results = summarize(numbers)  # infinity is rare, so it is only left out where it shows
        odd = [name for name, found in results.items() if not all(v is None or math.isfinite(v) for v in found)]
        return results | summarize({name: self.plan.let(self.plan.finite(numbers[name])) for name in odd})

    def parse_dates(self, name: str, format: str | None = None) -> None:
        """Read a text column as dates from here on. Text that is not a date is then an error."""
        if self.types[name].kind == "empty":
            self.types[name] = ColumnType("datetime", format=format or ISO)
        if self.types[name].kind not in TEXTS:
            return
        if format is None:
            (longest,) = self.summary([self.column(name).text.str.strip_chars().str.len_chars().max()])
        timed = has_clock(format) if format else (longest or 0) > DATE_LENGTH
        self.types[name] = ColumnType("datetime" if timed else "date", format=format or ISO)

    def detect_dates(self, names: Iterable[str]) -> None:
        """Read as dates those text columns that hold nothing else."""
        texts = {name: self.column(name).text for name in names if self.types[name].kind in TEXTS}
        greatest = [self.plan.cast(text.max(), TEXT).str.strip_chars() for text in texts.values()]
        for name, likely in zip(texts, self.summary([x.str.contains(ISO_PATTERN) for x in greatest]), strict=True):
            if likely:
                _, bad = read_dates(self.plan, texts[name], ISO, None)
                if not self.summary([self.plan.cast(bad, FLAG).max()])[0]:
                    self.parse_dates(name)

    # The target

    @cached_property
    def target(self) -> Target:
        step = self.step
        assert step.target is not None
        return self.context.target or describe_target(self, step.target, step.task, step.positive)

    @cached_property
    def y(self) -> Expr:
        """The target as a float: a quantity, or the number of a class."""
        return self.plan.let(self.target.encode(self.column(self.target.name)))

    @cached_property
    def w(self) -> Expr:
        """Each row's weight. It is null where there is no target to learn from."""
        known = self.y.is_not_null()
        if self.step.weight is None:
            return self.plan.let(self.plan.when(known, self.plan.lit(1.0, FLOAT)))
        self.expect(self.step.weight, NUMBERS)
        column = self.column(self.step.weight)
        bad = known & ~((column.number >= 0) & column.number.is_finite()).fill_null(False)
        shown = self.plan.cast(column.number, TEXT).fill_null("missing")
        problem = f"{self.step.verb}: the weights in {quote(column.name)} must be numbers of 0 or more."
        return self.plan.let(self.plan.checked(self.plan.when(known, column.number), bad, shown, problem))

    @cached_property
    def center(self) -> float:
        """Close to a regression target's mean. Sums around it keep their precision."""
        return self.summary([self.y.mean()])[0] or 0.0

    def target_sums(self, key: Expr, *, squares: bool = False) -> TargetSums:
        """The target, summed over the rows of each value of `key`."""
        y, n_classes, weighted = self.y, self.target.n_classes, self.step.weight is not None
        stats = {"count": self.plan.count(), "sum0": self.w.sum() if weighted else y.count()}
        if n_classes == 2:  # the second class's weight is the sum of y
            terms = [y]
        elif n_classes:
            terms = [self.plan.cast(y == code, FLOAT) for code in range(1, n_classes)]
        else:
            y = self.plan.let(y - self.center)
            terms = [y, y * y] if squares else [y]
        stats |= {f"sum{at}": (term * self.w if weighted else term).sum() for at, term in enumerate(terms, 1)}
        (table,) = self.query([Query(stats, {"key": key})])
        keys = table.pop("key")
        order = sorted(range(len(keys)), key=lambda row: (keys[row] is None, keys[row]))
        counts, *sums = np.nan_to_num(np.array(list(table.values()), float))[:, order]
        if n_classes:  # from the total to the first class's weight, without what rounding leaves of none
            first = sums[0] - sum(sums[1:])
            sums[0] = np.where(first > 1e-12 * sums[0], first, 0.0)
        return TargetSums([keys[row] for row in order], counts.astype(int).tolist(), np.transpose(sums))

    # In memory

    def sample(self, rows: int = SAMPLE_ROWS) -> Sample:
        """All rows if there are at most `rows`, else about that many, drawn by the step's seed."""
        frame = self._rows.sample(self._names, rows, self.step.seed, self.step.target)
        if self.step.target is not None:
            self.context = replace(self.context, target=self.target)
        data = copy(self)  # it shares `types`, so dates that it detects count for the step
        for cached in ("_rows", "y", "w"):
            vars(data).pop(cached, None)
        data._open(frame)
        whole = frame is self._rows
        return Sample(data, frame, 1.0 if whole else self.summary([self.plan.count()])[0] / max(frame.height, 1))


class Sample:
    """Rows in memory. Where the step has a target, only rows that have one and some weight."""

    def __init__(self, data: Data, frame: EagerFrame, scale: float) -> None:
        self.data, self.frame = data, frame
        self.scale = scale  # how many of the frame's rows each of these stands for
        self.y: Floats = np.empty(0)
        self.weights: Floats | None = None
        self.kept: Any = slice(None)
        if data.step.target is None:
            return
        y, *weights = self.arrays([data.y] if data.step.weight is None else [data.y, data.w])
        kept = weights[0] > 0 if weights else ~np.isnan(y)
        if not kept.any():
            raise TreefeatError(f"no row has both a value of {quote(data.step.target)} and some weight.")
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
