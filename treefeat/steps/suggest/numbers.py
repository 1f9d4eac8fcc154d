"""Stages that combine numbers."""

from __future__ import annotations

import math
import re

import numpy as np

from treefeat.algorithms.additive import most_coefficients
from treefeat.algorithms.suggestions.trials import Candidate
from treefeat.frames.types import NUMBERS, TEXTS, TIMES
from treefeat.modelling.clock import spaced
from treefeat.steps.suggest.selection import Selection

_AXES = (r"lat(itude)?|northing|y", r"lon(g|gitude)?|lng|easting|x")
_FEWEST_VALUES = 50  # of a coordinate, or of a number whose repeats may say something
_MOST_PLACES = 3
_MOST_CROSSES = 5
_MOST_GROUPINGS = 3
_MOST_AGGREGATED = 6
_MOST_COUNTED = 12
_MOST_COEFFICIENTS = 1_000
_MOST_DIFFERENCES = 5
_FEW_FEATURES = 12
_NOT_COMBINED = ("periodic", "cross", "breakpoint")
_PIECES = (1, 6)
_WORST_SCORE_ERROR = 1.3  # beyond this multiple of the model's squared error, a score misleads the trees


def _measurements(selection: Selection) -> list[str]:
    columns, clock = selection.columns, selection.rows.clock
    names = [name for name in columns.of_kind(NUMBERS, selection.names) if not clock or name != clock.name]
    return selection.by_usage([name for name in names if columns.distinct(name) >= _FEWEST_VALUES])


def places(selection: Selection) -> None:
    """Coordinates go by their names, such as `pickup_lat` and `pickup_lon`."""
    names = _measurements(selection)
    north, east = (
        {re.sub(pattern, "", spaced(name)): name for name in names if re.search(pattern, spaced(name))}
        for pattern in (rf"(?<![a-z])({axis})(?![a-z])" for axis in _AXES)
    )
    pairs = [(north[rest], east[rest]) for rest in north if rest in east]
    for pair in pairs[:_MOST_PLACES]:
        selection.attempt(selection.learn("nearby", columns=list(pair)), z=2)


def surface(selection: Selection) -> None:
    """Whatever their names, the two numbers that are used most may be a plane."""
    pair = _measurements(selection)[:2]
    if len(pair) == 2 and not any(selection.workshop.verb(each) == "nearby" for each in selection.features):
        selection.attempt(selection.learn("nearby", columns=pair), z=2)


def combinations_of(selection: Selection) -> None:
    """What a strong combination explains hides the next ones, so a success earns another round."""
    if _combinations(selection):
        _combinations(selection)


def _combinations(selection: Selection) -> bool:
    """Arithmetic, counts of a value, and statistics of a group: those that sort the model's errors best."""
    workshop, columns, screen = selection.workshop, selection.columns, selection.screen(early=True)
    numbers = {n: share for n, share in selection.numbers().items() if workshop.verb((n,)) not in _NOT_COMBINED}
    groupings = [name for name in selection.categories() if columns.distinct(name) >= 4][:_MOST_GROUPINGS]
    repeated = [n for n in _measurements(selection)[:_MOST_COUNTED] if columns.distinct(n) < 0.9 * columns.frame.height]
    counted = [*groupings, *filter(columns.countable, repeated)]
    made = {name: () for (name,) in workshop.make("count_encode", columns=counted, others=True)}
    own = [name for name in screen.strongest(numbers) if name in selection.names][:_MOST_AGGREGATED]
    found: dict[str, tuple[str, ...]] = dict(made)
    for by in groupings:
        for (name,) in workshop.make("aggregate", columns=own, by=by, stats=["mean", "diff"]):
            found[name] = workshop.origins[name].sources[:1]
    chosen: list[Candidate] = []
    for op, sources in screen.combinations(numbers, found, _MOST_CROSSES):
        chosen += [sources] if op == "number" else workshop.cross(op, *((name,) for name in sources))
    return selection.attempt(chosen) or (len(chosen) > 1 and selection.attempt(chosen[:1], z=2))


def additive_score(selection: Selection) -> None:
    trials, features = selection.trials, selection.features
    sources = _score_sources(selection)
    scores = {
        score: pieces
        for number, (names, pieces) in enumerate(
            (n, p) for n in (sources, _around_level(selection, sources)) for p in _PIECES
        )
        if len(names) > 1
        for score in selection.learn("additive", columns=names, pieces=pieces, name=f"additive{number or ''}")
    }
    ratios = {score: trials.error_ratio(score, features) for score in scores}
    best = min(scores, key=lambda score: ratios[score] * (1 + 0.002 * scores[score]), default=None)
    if best and ratios[best] < _WORST_SCORE_ERROR:
        settings = {**selection.workshop.origins[best[0]].unit.settings, "name": "additive"}
        selection.workshop.forget(scores)
        score = selection.workshop.make("additive", **settings)
        if ratios[best] < 1 and selection.rows.problem.forward:  # it follows a drift that trees cannot
            selection.expect(score)
        else:
            selection.attempt(score, z=0.5 if ratios[best] < 1 else 1.0)
    elif best:
        selection.note(f"a sum of the features has {ratios[best]:.1f} times the squared error of the trees")


def _score_sources(selection: Selection) -> list[str]:
    """The most used features. Time would not extrapolate."""
    workshop, clock, chosen, size = selection.workshop, selection.rows.clock, list[str](), 0
    for name in (
        name for each in selection.usage if workshop.verb(each) not in ("breakpoint", "onehot") for name in each
    ):
        kind = workshop.type(name).kind
        size += most_coefficients(selection.distinct(name) if kind in TEXTS else None, _PIECES[-1])
        if size <= _MOST_COEFFICIENTS and kind not in TIMES and not (clock and name == clock.name):
            chosen.append(name)
    return chosen


def _around_level(selection: Selection, sources: list[str]) -> list[str]:
    """With the features that follow the target closely as differences from one of them.

    The first rows of a series lack its longer windows. A sum can do without a difference, but not without a level.
    """
    workshop, problem = selection.workshop, selection.rows.problem
    if problem.n_classes or not problem.forward:
        return []
    train, missing = problem.folds[0].train, {}
    y = problem.y[train] * selection.rows.unit + selection.rows.center
    for name in (name for name in sources if workshop.verb((name,)) in ("rolling", "lag", "cross")):
        errors = workshop.values(name, 0).x[: len(train)] - y
        known = np.isfinite(errors)
        if known.any() and math.sqrt(np.mean(errors[known] ** 2)) < selection.rows.unit:
            missing[name] = round(1 - known.mean(), 3)
    if len(missing) < 2:
        return []
    level = min(missing, key=missing.__getitem__)
    others = [name for name in missing if name != level][:_MOST_DIFFERENCES]
    differences = [made for name in others for (made,) in workshop.cross("sub", (name,), (level,))]
    return [level, *differences, *(name for name in sources if name not in missing)]


def prune(selection: Selection) -> None:
    """Remove what is new and earns nothing on held-out rows."""
    worth = selection.trials.worth(selection.features)
    new = [each for each in worth if each not in selection.raw]
    selection.simplify([each for each in new if worth[each] <= 0])


def shorten(selection: Selection) -> None:
    """Features that stand in for each other all seem to earn something, so the weakest third is tried too."""
    prune(selection)
    while True:
        worth = selection.trials.worth(selection.features)
        new = sorted((each for each in worth if each not in selection.raw), key=worth.__getitem__)
        if len(new) <= _FEW_FEATURES or not selection.simplify(new[: len(new) // 3]):
            return


def prune_all(selection: Selection) -> None:
    """The caller's columns too, but only on evidence."""
    prune(selection)
    worth = selection.trials.worth(selection.features)
    selection.attempt(drop=[each for each in worth if each in selection.raw and worth[each] <= 0], z=1.5)
