"""The features that the search can propose, computed on arrays as the steps would compute them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from treefeat.algorithms.additive import fit_additive
from treefeat.algorithms.arithmetic import ARITHMETIC, combined
from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.codes import held_out_means, joined_codes, level_codes
from treefeat.algorithms.shifts import find_shifts

_SMOOTHING_ROWS = 10


class Candidate(NamedTuple):
    """A source column, or what a step makes. `sources` are column positions; for "additive", candidates."""

    kind: str
    sources: tuple[Any, ...]
    setting: Any = None


def column(position: int) -> Candidate:
    return Candidate("column", (position,))


@dataclass(frozen=True)
class Problem:
    """Rows in random order. Missing values are NaN, times are days, and categories are codes, commonest first."""

    x: Floats
    kinds: Sequence[Literal["number", "category", "time"]]
    y: Floats
    weights: Floats
    n_classes: int
    calendars: Mapping[int, Mapping[str, Floats]] = field(default_factory=dict)  # parts of the times

    @cached_property
    def outputs(self) -> Floats:
        """The target with a column per class; one column for two classes or a quantity."""
        if self.n_classes <= 2:
            return self.y[:, None]
        return (self.y[:, None] == np.arange(self.n_classes)).astype(float)

    @cached_property
    def distinct(self) -> list[int]:
        return [count_distinct(x) for x in self.x.T]

    def has_groups(self, position: int) -> bool:
        """Whether a column is a category whose levels recur, unlike an identifier."""
        return self.kinds[position] == "category" and self.distinct[position] <= len(self.y) / 2

    def is_category(self, candidate: Candidate) -> bool:
        return candidate.kind == "cat" or (
            candidate.kind == "column" and self.kinds[candidate.sources[0]] == "category"
        )

    def values(self, candidate: Candidate, train: Indices) -> Sequence[Floats]:
        """The candidate's columns on all rows, learned from the `train` rows alone."""
        return _VALUES[candidate.kind](self, candidate, train)

    def sources(self, candidate: Candidate) -> list[Floats]:
        return [self.x[:, position] for position in candidate.sources]


def count_distinct(x: Floats) -> int:
    return len(np.unique(x[~np.isnan(x)]))


def _counts(problem: Problem, candidate: Candidate, train: Indices) -> list[Floats]:
    codes = level_codes(*problem.sources(candidate))
    return [np.bincount(codes[train], minlength=codes.max() + 1)[codes].astype(float)]


def _group_statistic(problem: Problem, candidate: Candidate, train: Indices) -> list[Floats]:
    x, by = problem.sources(candidate)
    codes, known = level_codes(by), train[np.isfinite(x[train]) & ~np.isnan(by[train])]
    sums, counts = (np.bincount(codes[known], terms, codes.max() + 1) for terms in (x[known], None))
    mean = combined(np.divide, [sums.astype(float), counts.astype(float)])[codes]
    return [mean if candidate.setting == "mean" else combined(np.subtract, [x, mean])]


def _target_means(problem: Problem, candidate: Candidate, train: Indices) -> list[Floats]:
    codes, weights = level_codes(*problem.sources(candidate)), problem.weights[train]
    excess = problem.outputs[train] - np.average(problem.outputs[train], axis=0, weights=weights)
    return [held_out_means(codes, output, weights, train, _SMOOTHING_ROWS) for output in excess.T]


def _segments(problem: Problem, candidate: Candidate, train: Indices) -> list[Floats]:
    (x,) = problem.sources(candidate)
    known = train[np.isfinite(x[train])]
    points = find_shifts(x[known], problem.outputs[known], problem.weights[known])
    return [np.where(np.isnan(x), np.nan, np.searchsorted(points, x, "right"))]


def _additive_score(problem: Problem, candidate: Candidate, train: Indices) -> list[Floats]:
    columns = [problem.values(source, train)[0] for source in candidate.sources]
    categorical = [problem.is_category(source) for source in candidate.sources]
    y, weights = problem.outputs[train], problem.weights[train]
    return list(
        fit_additive([x[train] for x in columns], categorical, y, weights, candidate.setting).predict(columns).T
    )


_VALUES: dict[str, Callable[[Problem, Candidate, Indices], Sequence[Floats]]] = {
    "column": lambda problem, candidate, _: problem.sources(candidate),
    "part": lambda problem, candidate, _: [problem.calendars[candidate.sources[0]][candidate.setting]],
    "period": lambda problem, candidate, _: [problem.sources(candidate)[0] % candidate.setting],
    "cat": lambda problem, candidate, _: [reduce(joined_codes, problem.sources(candidate))],
    "count": _counts,
    "aggregate": _group_statistic,
    "target": _target_means,
    "shifts": _segments,
    "additive": _additive_score,
    **dict.fromkeys(
        ARITHMETIC, lambda problem, candidate, _: [combined(ARITHMETIC[candidate.kind], problem.sources(candidate))]
    ),
}
