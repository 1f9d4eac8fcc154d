"""Searches the other steps for features that help on held-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from time import monotonic
from typing import Annotated, Any, Literal

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.suggestions.candidates import Problem
from treefeat.algorithms.suggestions.search import STAGES, Selection
from treefeat.algorithms.suggestions.trials import forward_split, shuffled_split
from treefeat.core.data import Data, Offer, Sample
from treefeat.core.progress import progress
from treefeat.core.registry import make_step
from treefeat.core.settings import Count, Name, NameSet, is_number, rule
from treefeat.core.step import Search, Step
from treefeat.errors import TreefeatError, quote
from treefeat.frames.types import DATES, TEXTS, TIMES
from treefeat.frames.values import DAY
from treefeat.modelling.folds import sample_for_folds
from treefeat.steps.periodic.calendar import CLOCK_PARTS, DATE_PARTS, PARTS, Calendar, holiday_days
from treefeat.steps.suggest.calls import MOST_CLASSES, Calls

_LEAST_ROWS = 50
_SAMPLE_ROWS = (2_000, 30_000)
_SAMPLE_CELLS = 1_500_000
_FORWARD_FOLDS = 3
_TRAIN_ONLY = 0.55  # the earliest share of the rows, which is never tested

Seconds = Annotated[float, rule("a positive number of seconds", lambda value: is_number(value) and value > 0)]


class Suggest(Search):
    verb = "suggest"
    supervised = True

    top: Count
    time: Name | Literal[False] | None
    groups: Name | None
    keep: NameSet
    time_budget: Seconds | None
    country: str | None

    def check(self) -> None:
        if self.target in self._roles:
            raise TreefeatError(f"the target {quote(self.target)} cannot also order or group the rows.")

    @property
    def _roles(self) -> list[str]:
        return [name for name in (self.time, self.groups) if isinstance(name, str)]

    def named(self) -> tuple[str, ...]:
        return (*self._roles, *self.keep)

    def choose(self, offer: Offer) -> list[str]:
        return [name for name in super().choose(offer) if name != self.groups]

    def consults(self, offer: Offer, columns: Sequence[str]) -> list[str]:
        return self._roles

    def reading(self, data: Data) -> Data:
        return data.inferred().with_dates(self._roles)

    def search(self, data: Data) -> tuple[dict[str, Any], Sequence[Step]]:
        deadline = monotonic() + (self.time_budget or np.inf)
        holidays = holiday_days(self.country, None) if self.country else []
        names = data.columns
        size = int(np.clip(_SAMPLE_CELLS / max(len(names), 1), *_SAMPLE_ROWS))
        sample, splitter = sample_for_folds(data, size, time=self.time, groups=self.groups, gap=data.roles.gap)
        rows = np.random.default_rng(self.seed).permutation(len(sample.y))
        rows = rows[splitter.timed[rows]]
        if len(rows) < _LEAST_ROWS or not names:
            data.note(f"needs a feature and {_LEAST_ROWS} rows with a target to judge by, so changed nothing.")
            return {}, []
        splitter = splitter.take(rows)
        problem = _problem(sample, rows, splitter.clock.name if splitter.clock else None, holidays)
        if splitter.clock:
            split = forward_split(splitter.folds(_FORWARD_FOLDS, self.seed, start=_TRAIN_ONLY), splitter.clock.times)
        else:
            split = shuffled_split(problem, splitter.units, self.seed)
        if not split.folds:
            raise TreefeatError(
                f"column {quote(self.groups)} has too few distinct values to hold rows out. Pass another as groups=."
            )
        calls = Calls(data, self, self.country)
        protected = {*self.keep, *data.context.protected}
        kept = [position for position, name in enumerate(names) if name in protected]
        selection = Selection(problem, split, kept, self.top, calls.allowed)
        for stage in progress(STAGES, "suggest"):
            if monotonic() > deadline:
                data.note(f"time_budget={self.time_budget} ran out, so the search stopped with what it had found.")
                break
            stage(selection)
        return {}, [make_step(*call) for call in calls.making(selection.result())]


def _problem(sample: Sample, rows: Any, clock: str | None, holidays: Sequence[int]) -> Problem:
    data, names = sample.data, sample.data.columns
    codes = _level_codes(sample, [name for name in names if data.types[name].kind in TEXTS])
    x = np.array([(codes[name] if name in codes else _numbers(sample, name))[rows] for name in names]).T
    kinds: list[Any] = [
        "category" if n in codes else "time" if data.types[n].kind in TIMES else "number" for n in names
    ]
    calendars = {
        position: {part: values[rows] for part, values in _calendar(sample, name, holidays).items()}
        for position, name in enumerate(names)
        if name == clock or data.types[name].kind in DATES
    }
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows] / sample.weights[rows].mean()
    y, n_classes = sample.y[rows], data.target.n_classes
    if n_classes > MOST_CLASSES:  # the cost grows with each class, so the rarest are judged as one
        y, n_classes = np.minimum(_by_frequency(y), MOST_CLASSES - 1), MOST_CLASSES
    elif not n_classes:  # XGBoost works in float32
        y = (y - y.mean()) / (y.std() or 1)
    return Problem(x, kinds, y, weights, n_classes, calendars)


def _numbers(sample: Sample, name: str) -> Floats:
    column = sample.data.column(name)
    x = sample.arrays([column.wall if column.type.kind in DATES else column.number])[0].astype(float)
    return np.where(np.isfinite(x), x / DAY if column.type.kind in TIMES else x, np.nan)


def _level_codes(sample: Sample, names: Sequence[str]) -> dict[str, Floats]:
    levels = sample.data.levels(names)
    codes = sample.matrix([sample.data.column(name).code(levels[name].values) for name in names], np.float64)
    return dict(zip(names, map(_by_frequency, codes.T), strict=True))


def _by_frequency(codes: Floats) -> Floats:
    known, ranks = ~np.isnan(codes), codes.copy()
    present = codes[known].astype(np.intp)
    ranks[known] = np.argsort(np.argsort(-np.bincount(present), kind="stable"))[present]
    return ranks


def _calendar(sample: Sample, name: str, holidays: Sequence[int]) -> dict[str, Floats]:
    column = sample.data.column(name)
    wanted = (*DATE_PARTS, *CLOCK_PARTS, *["is_holiday"] * bool(holidays))
    parts = [part for part in wanted if column.type.kind in DATES and column.type.kind in PARTS[part].kinds]
    calendar = Calendar(column, holidays)
    values = sample.matrix([PARTS[part].compute(calendar) for part in parts], np.float64)
    return dict(zip(parts, values.T, strict=True))
