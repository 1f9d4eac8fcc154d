"""The order in which changes are tried, and the evidence that each needs."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from treefeat.algorithms.additive import most_coefficients
from treefeat.algorithms.periods import NATURAL_DAYS, find_period
from treefeat.algorithms.suggestions.candidates import Candidate, Problem, column, count_distinct
from treefeat.algorithms.suggestions.screening import Screen
from treefeat.algorithms.suggestions.trials import Features, Gain, Split, Trials

_LEAST_GAIN = 0.003
_MANY_LEVELS = 10
_MOST_CROSSES = 5
_MOST_COEFFICIENTS = 1_000
_PIECES = (1, 6)
_WORST_SCORE_ERROR = 1.3  # beyond this multiple of the model's squared error, a score misleads the trees
_WEEKLY_PARTS = ("weekday", "is_weekend", "hour", "minute_of_day", "is_holiday")


class Selection:
    """The features so far. Call each of `STAGES` on it, or as many as time allows, then `result`."""

    def __init__(
        self, problem: Problem, split: Split, keep: Collection[int], top: int, allowed: Callable[[Candidate], bool]
    ) -> None:
        self.problem, self.trials, self.top, self.allowed = problem, Trials(problem, split), top, allowed
        self.raw = self.features = tuple(map(column, range(len(problem.kinds))))
        self.kept = set(map(column, keep))

    @property
    def room(self) -> int:
        """How many more columns may be added."""
        return self.top - sum(map(self._width, self.features))

    def attempt(self, add: Sequence[Candidate] = (), drop: Collection[Candidate] = (), z: float = 1.25) -> bool:
        """Make a change if it gains `z` standard errors, and more where a mistake would be costly."""
        return self._change(add, drop, lambda gain: gain.z > min(z + 50 * gain.error, 3) and gain.share > _LEAST_GAIN)

    def simplify(self, drop: Collection[Candidate]) -> bool:
        """Remove features without proof of a gain, if there is no loss."""
        return self._change((), drop, lambda gain: gain.share >= 0)

    def result(self) -> Features:
        """Any change can win by luck when there is nothing to predict, so the model must beat a constant."""
        return self.features if self.features != self.raw and self.trials.signal(self.features).z > 3 else self.raw

    def _change(self, add: Sequence[Candidate], drop: Collection[Candidate], enough: Callable[[Gain], bool]) -> bool:
        staying = [each for each in self.features if each not in drop or each in self.kept]
        new = tuple(dict.fromkeys([*staying, *filter(self.allowed, add)]))
        possible = bool(new) and new != self.features and sum(map(self._width, new)) <= self.top
        accepted = possible and enough(self.trials.compare(self.features, new))
        if accepted:
            self.features = new
        return accepted

    def _width(self, feature: Candidate) -> int:
        return self.problem.outputs.shape[1] if feature.kind in ("target", "additive") else feature.kind != "column"


def _calendar(selection: Selection) -> None:
    problem = selection.problem
    for position, calendar in problem.calendars.items():
        parts = [Candidate("part", (position,), name) for name, x in calendar.items() if count_distinct(x) > 1]
        days = problem.x[:, position]
        # With less than a year seen, the months to come would be taken for the nearest ones in number.
        yearly = np.fmax.reduce(days) - np.fmin.reduce(days) > 365
        if not (yearly and selection.attempt(parts[: selection.room])):
            selection.attempt([part for part in parts if part.setting in _WEEKLY_PARTS][: selection.room])


def _periods(selection: Selection) -> None:
    problem, trials = selection.problem, selection.trials
    usage, residuals = trials.usage(selection.features), trials.residuals(selection.features, early=True)
    ordered = [i for i, kind in enumerate(problem.kinds) if kind != "category" and problem.distinct[i] >= 50]
    for position in sorted(ordered, key=lambda i: (problem.kinds[i] != "time", -usage.get(column(i), 0)))[:6]:
        x, weights = problem.x[trials.rows, position], problem.weights[trials.rows]
        known, natural = np.isfinite(x), NATURAL_DAYS if problem.kinds[position] == "time" else ()
        period = find_period(x[known], residuals[known], weights[known], natural=natural)
        if period and selection.attempt([Candidate("period", (position,), float(f"{period:.8g}"))], z=2):
            residuals = trials.residuals(selection.features, early=True)


def _raw_dates(selection: Selection) -> None:
    """Trees carry a date's last leaf into the future. Its level shifts alone, or nothing, may do better."""
    for position in selection.problem.calendars:
        date = [column(position)]
        dropped = selection.simplify(date) if selection.trials.split.forward else selection.attempt(drop=date)
        if not dropped:
            selection.attempt([Candidate("shifts", (position,))], date, z=2)


def _many_levels(selection: Selection) -> None:
    """Trees overfit a category with many levels. Drop it if it earns little, or else encode it."""
    problem, trials = selection.problem, selection.trials
    worth, usage = trials.worth(selection.features), trials.usage(selection.features)
    many = [
        feature
        for feature in sorted(usage, key=lambda each: -usage[each])
        if problem.is_category(feature)
        and usage[feature] > 0.005
        and problem.distinct[feature.sources[0]] >= _MANY_LEVELS
    ]
    selection.attempt(drop=[feature for feature in many if worth[feature] < 0.1 * usage[feature]])
    many = [feature for feature in many if feature in selection.features and problem.has_groups(*feature.sources)]
    many = many[: selection.room // problem.outputs.shape[1]]
    selection.attempt([Candidate("target", feature.sources) for feature in many], many)


def _joins(selection: Selection) -> None:
    trials, features = selection.trials, selection.features
    screen = Screen(selection.problem, trials.rows, trials.residuals(features))
    selection.attempt(screen.joins(trials.usage(features), min(2, selection.room)))


def _combinations(selection: Selection) -> None:
    trials, features = selection.trials, selection.features
    screen = Screen(selection.problem, trials.rows, trials.residuals(features, early=True))
    selection.attempt(screen.combinations(trials.usage(features), min(_MOST_CROSSES, selection.room)))


def _additive_score(selection: Selection) -> None:
    problem, trials, features = selection.problem, selection.trials, selection.features
    sources = _score_sources(problem, trials.usage(features))
    if len(sources) < 2:
        return
    scores = [Candidate("additive", sources, pieces) for pieces in _PIECES]
    ratios = {score: trials.error_ratio(score, features) for score in scores}
    best = min(scores, key=lambda score: ratios[score] * (1 + 0.002 * score.setting))
    if ratios[best] < _WORST_SCORE_ERROR:
        selection.attempt([best], z=0.5 if ratios[best] < 1 else 1.0)


def _score_sources(problem: Problem, usage: Mapping[Candidate, float]) -> Features:
    """The most used features, with categories in place of their encodings. Time would not extrapolate."""
    times = {column(i) for i, kind in enumerate(problem.kinds) if kind == "time" or i in problem.calendars}
    chosen, size = set(), 0
    plain = {each: column(*each.sources) if each.kind == "target" else each for each in usage if each.kind != "shifts"}
    for each in sorted(plain, key=lambda each: -usage[each]):
        source = plain[each]
        levels = math.prod(problem.distinct[i] for i in source.sources) if problem.is_category(source) else None
        size += most_coefficients(levels, _PIECES[-1])
        if size <= _MOST_COEFFICIENTS and source not in times:
            chosen.add(source)
    return tuple(dict.fromkeys(source for source in plain.values() if source in chosen))


def _prune(selection: Selection) -> None:
    """Remove what earns nothing on held-out rows: new features readily, the caller's columns on evidence."""
    trials = selection.trials
    worth = trials.worth(selection.features)
    selection.simplify([each for each in worth if each.kind != "column" and worth[each] <= 0])
    worth = trials.worth(selection.features)
    selection.attempt(drop=[each for each in worth if worth[each] <= 0], z=1.5)


STAGES: tuple[Callable[[Selection], None], ...] = (
    _calendar,
    _periods,
    _raw_dates,
    _many_levels,
    _combinations,
    _joins,
    _additive_score,
    _prune,
)
