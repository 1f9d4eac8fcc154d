"""Which rows train and which rows test."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Fold, Indices, distinct_values
from treefeat.algorithms.copies import find_copies
from treefeat.algorithms.edges import quantile_edges
from treefeat.core.data import Data, Sample
from treefeat.errors import TreefeatError, quote
from treefeat.frames.past.spans import check_units, earlier_times
from treefeat.frames.types import TEXTS
from treefeat.frames.values import number_text
from treefeat.modelling.clock import Clock, find_clock, named_clock, sample_index

Gap = float | str | None

_SET_ASIDE = 0.15


class Groups(NamedTuple):
    name: str
    codes: Indices


@dataclass(frozen=True)
class Splitter:
    """What ties rows together, and the folds that respect it."""

    rows: int
    clock: Clock | None = None
    gap: Gap = None
    groups: Groups | None = None
    copies: Indices | None = None  # the same number for rows that are copies of each other

    def take(self, rows: Indices) -> Splitter:
        """For some of the rows, in that order."""
        return replace(
            self,
            rows=len(rows),
            clock=self.clock and self.clock._replace(times=self.clock.times[rows]),
            groups=self.groups and self.groups._replace(codes=self.groups.codes[rows]),
            copies=None if self.copies is None else self.copies[rows],
        )

    @property
    def units(self) -> Indices | None:
        """The same number for rows that must stay together, if any must."""
        return self.groups.codes if self.groups else self.copies

    @property
    def timed(self) -> NDArray[np.bool_]:
        """Which rows can be in a fold: along a clock, only those that have a time."""
        return np.isfinite(self.clock.times) if self.clock else np.ones(self.rows, bool)

    def folds(self, count: int, seed: int, classes: Indices | None = None, start: float | None = None) -> list[Fold]:
        """Forward along the clock, else by group, else shuffled and stratified by the `classes`.

        Going forward, the first `start` of the rows only train; by default as many as each fold tests. Coarse times
        and long gaps can leave fewer than `count` folds.
        """
        from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

        if self.groups and (found := len(np.unique(self.groups.codes))) < (2 if self.clock else count):
            raise TreefeatError(
                f"column {quote(self.groups.name)} holds {found} groups: too few distinct values for {count} folds. "
                "Ask for fewer folds, or pass another column as groups=."
            )
        if self.clock:
            return self._forward(self.clock, count, seed, start)
        shuffled = KFold if classes is None else StratifiedKFold
        kind = GroupKFold if self.groups else shuffled
        dealt = np.zeros(self.rows, np.intp)
        pairs = kind(count, shuffle=True, random_state=seed).split(dealt, classes, self.groups and self.groups.codes)
        for number, (_, test) in enumerate(list(pairs)):
            dealt[test] = number
        if self.copies is not None:
            _, first, copy_of = np.unique(self.copies, return_index=True, return_inverse=True)
            dealt = dealt[first[copy_of]]
        return [Fold(np.flatnonzero(dealt != number), np.flatnonzero(dealt == number)) for number in np.unique(dealt)]

    def _forward(self, clock: Clock, count: int, seed: int, start: float | None) -> list[Fold]:
        """Each fold tests one stretch of time, and trains on the rows that its first moment may see."""
        check_units("gap", self.gap, clock.name, clock.type)
        times, ordered = clock.times, np.sort(clock.times[self.timed])
        later = ordered[int((start or 0) * len(ordered)) :]
        edges = [*later[:1], *quantile_edges(later, count)] if start else quantile_edges(later, count + 1)
        if len(edges) < 2:
            raise TreefeatError(
                f"column {quote(clock.name)} has too few distinct values, and so too few moments to go forward along. "
                "Pass time=False."
            )
        stretch = np.where(self.timed, np.searchsorted(edges, times, "right"), 0)
        folds = []
        for number in np.unique(stretch[stretch > 0]).tolist():
            test = stretch == number
            first = times[test].min(keepdims=True)
            train = self.timed & (times < first) & (times <= earlier_times(first, self.gap, clock.type))
            if self.groups:
                train, test = _parted(train, test, self.groups.codes, count, number, seed)
            if train.sum() > 1 and test.any():
                folds.append(Fold(np.flatnonzero(train), np.flatnonzero(test)))
        if not folds:
            raise TreefeatError(
                f"going forward along {quote(clock.name)} with gap={quote(self.gap)} leaves no rows to train on. "
                "Pass rows that span more time, or a shorter gap."
            )
        return folds

    def describe(self, *, stratified: bool = False) -> str:
        words = []
        if self.clock:
            words.append(f"forward in time by {self.clock.name}")
            if self.gap:
                words.append(f"gap {self.gap if isinstance(self.gap, str) else number_text(self.gap)}")
            if untimed := self.rows - self.timed.sum():
                words.append(f"without the {untimed:,} rows that have no time")
        if self.groups:
            words.append(f"grouped by {self.groups.name}")
        if not words:
            words.append("shuffled, stratified" if stratified else "shuffled")
            if self.copies is not None:
                words.append("copies kept together")
        return ", ".join(words)


def sample_for_folds(
    data: Data, rows: int, *, time: str | Literal[False] | None = None, groups: str | None = None, gap: Gap = None
) -> tuple[Sample, Splitter]:
    """`data.sample(rows)`, and how to split it.

    With no `time`, a clock is looked for in every column that `data` reads and in a pandas index, unless `groups` say
    how to split and no `gap` asks for one. Copies are rows that agree in all of `data.columns`.
    """
    sample, clock = data.sample(rows), None
    if isinstance(time, str):
        clock = named_clock(sample, time, {} if time in data.types else sample_index(data, sample, rows))
    elif time is None and (groups is None or gap):
        clock = find_clock(sample, sample_index(data, sample, rows))
    # Rows with no group are kept together, since they may belong together.
    grouped = None if groups is None else Groups(groups, np.unique(_values(sample, groups), return_inverse=True)[1])
    copies = None if grouped or not data.columns else find_copies(_numbers_first(sample), sample.y)
    return sample, Splitter(len(sample.y), clock, gap, grouped, copies)


def _values(sample: Sample, name: str) -> Floats:
    """Numbers that are equal where the column's values are."""
    data, column = sample.data, sample.data.column(name)
    exact = column.type.kind == "float"
    return sample.arrays([column.number if exact else column.code(data.levels([name])[name].values)])[0].astype(float)


def _numbers_first(sample: Sample) -> Iterator[Floats]:
    """One measurement usually tells all rows apart, and the other columns are then never read."""
    types = sample.data.types
    for name in sorted(sample.data.columns, key=lambda name: (types[name].kind != "float", types[name].kind in TEXTS)):
        yield _values(sample, name)


def _parted(train: Any, test: Any, codes: Indices, count: int, number: int, seed: int) -> tuple[Any, Any]:
    """Of the groups that have rows on both sides, one in `count` keeps only its test rows, and the rest the others."""
    shuffled = np.random.default_rng(seed).permutation(codes.max() + 1)[codes]
    both = np.intersect1d(shuffled[train], shuffled[test])
    turns = max(min(count, len(both)), 1)
    tested = np.isin(shuffled, both[number % turns :: turns])
    return train & ~tested, test & (tested | ~np.isin(shuffled, both))


def given_folds(cv: Any, y: NDArray[Any], groups: Groups | None) -> list[Fold]:
    """From a scikit-learn splitter, or from pairs of row numbers."""
    from sklearn.model_selection import check_cv

    rows = np.arange(len(y))
    try:
        pairs = check_cv(cv).split(y[:, None], y, groups and groups.codes)
        folds = [Fold(np.sort(rows[train]), rows[test]) for train, test in pairs]
    except (ValueError, IndexError, TypeError) as error:
        raise TreefeatError(f"cv={quote(cv)} could not split the rows: {error}") from error
    if not folds or not all(len(fold.train) and len(fold.test) for fold in folds):
        raise TreefeatError(f"cv={quote(cv)} gives no folds, or one with no rows to train on or to test.")
    return folds


def set_aside(train: Indices, groups: NDArray[Any] | None, seed: int) -> tuple[Indices, Indices]:
    """Split a training fold into the rows to fit on and the rows to stop and calibrate on."""
    units = train if groups is None or len(np.unique(groups[train])) < 2 else groups[train]
    distinct = distinct_values(units)
    chosen = np.random.default_rng(seed).choice(distinct, max(round(_SET_ASIDE * len(distinct)), 1), replace=False)
    aside = np.isin(units, chosen)
    return train[~aside], train[aside]
