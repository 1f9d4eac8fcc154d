"""The step that would help a tree with a feature, as a call to paste."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import LARGEST, Floats
from treefeat.algorithms.periods import NATURAL_DAYS, find_period
from treefeat.algorithms.shifts import find_shifts
from treefeat.algorithms.splits import Splits, needed_splits
from treefeat.core.data import Context, Sample
from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep
from treefeat.driver.fitting import fit_step
from treefeat.errors import TreefeatError, listing
from treefeat.frames.hidden_dates import written_days
from treefeat.frames.types import DATES, FLOAT, NUMBERS, TIMES
from treefeat.frames.values import DAY, duration_text, label, number_text
from treefeat.modelling.clock import spaced
from treefeat.recipe.recipe import Recipe
from treefeat.reports.reading import Feature

_MANY_LEVELS = 30
_MOST_SHIFTS = 3
_MOST_OF = 0.8  # of a feature's signal
_CLEAR = 0.1  # a signal that is no accident of the data
_LEAST_CYCLE = 0.02
_TRIAL_ROWS = 200  # enough for a step to show what it would call its columns
_CALENDAR_DAYS = {days: name for days, name in NATURAL_DAYS.items() if days >= 1}  # which the default parts fold
_COORDINATE = re.compile(r"(|.*[^a-z])(?:(lat|latitude)|lon|lng|long|longitude)(|[^a-z].*)")


class Call(NamedTuple):
    verb: str
    arguments: tuple[Any, ...]  # the columns come first
    settings: dict[str, Any]

    def __str__(self) -> str:
        given = [*map(_literal, self.arguments), *(f"{name}={_literal(v)}" for name, v in self.settings.items())]
        return f".tf.{self.verb}({', '.join(given)})"


def _call(verb: str, *arguments: Any, **settings: Any) -> Call:
    return Call(verb, arguments, settings)


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return number_text(value) if isinstance(value, float) else repr(value)


class Hint(NamedTuple):
    call: Call | None = None
    reason: str | None = None


class Adviser:
    """Hints for the columns of one frame. None repeats a step that the frame has been through."""

    def __init__(self, sample: Sample, steps: Sequence[FittedStep]) -> None:
        self.sample, self.steps = sample, flatten(steps)
        roles = {name: getattr(sample.data.roles, name) for name in ("target", "task", "positive", "weight")}
        self.learning = {name: value for name, value in roles.items() if value is not None}
        self.made = {name for each in self.steps for name in each.outputs if name not in each.inputs}
        self.places = _places(sample)

    def hint(self, feature: Feature, found: Splits) -> Hint:
        drop = _call("drop", feature.name)
        if not feature.distinct or (feature.distinct == 1 and feature.known.all()):
            return Hint(drop, "never varies")
        if feature.name in self.made:
            return Hint()
        if not feature.ordered and written_days(self.sample.frame.series(feature.name)) is not None:
            return Hint(None, "dates as text: pass their format= to periodic")
        if feature.is_id:
            return Hint(drop, "an id will not recur")
        if not feature.ordered:
            return self._parts(feature) or self._levels(feature, found)
        finders = self._place, self._cycle, self._shifts, self._date
        return next(filter(None, (find(feature, found) for find in finders)), Hint())

    def lists(self, name: str) -> Hint:
        return self._in_place_of(_call("onehot", name), "lists of tags")

    def _taken(self, call: Call) -> bool:
        """Whether the chain took this step on the column, or an earlier chain did, going by the names."""
        first = call.arguments[0][0] if isinstance(call.arguments[0], list) else call.arguments[0]
        return any(each.step.verb == call.verb and first in each.inputs for each in self.steps) or bool(self._had(call))

    def _had(self, call: Call) -> list[str]:
        """The columns that the call would make and the frame has already. Only the step knows their names."""
        data, columns = self.sample.data, call.arguments[0]
        read = [*(columns if isinstance(columns, list) else [columns]), data.target.name, *data.weighed_by]
        rows = (
            self.sample.frame if set(read) <= set(self.sample.frame.names) else data.frame.sample(read, _TRIAL_ROWS, 0)
        )
        trial = rows.select(read).collect().rows(np.arange(0, rows.height, rows.height // _TRIAL_ROWS + 1))
        (step,) = getattr(Recipe(), call.verb)(*call.arguments, **call.settings).steps
        try:
            fitted, _ = fit_step(step, trial, context=Context(target=data.target, quiet=True))
        except TreefeatError:  # so few rows need not suit it
            return []
        return [name for name in fitted.outputs if name in data.frame]

    def _in_place_of(self, call: Call, holds: str) -> Hint:
        """For a column that no model can use, once a step has taken what it holds."""
        if self._taken(call):
            return Hint(_call("drop", call.arguments[0]), f"{holds}, which {call.verb} has read")
        return Hint(call, holds)

    def _parts(self, feature: Feature) -> Hint | None:
        if separator := feature.tag_separator:
            return self._in_place_of(_call("onehot", feature.name, separator=separator), "tags")
        if feature.is_prose:
            return self._in_place_of(_call("text", feature.name, **self.learning), "free text")
        return None

    def _levels(self, feature: Feature, found: Splits) -> Hint:
        call = _call("target_encode", feature.name, **self.learning)
        if feature.distinct >= _MANY_LEVELS and found.needed and not self._taken(call):
            return Hint(call, f"{feature.distinct:,} levels")
        if feature.type.kind == "text":
            return Hint(_call("categorize", feature.name), "models take categories, not text")
        return Hint()

    def _place(self, feature: Feature, found: Splits) -> Hint | None:
        if feature.name not in self.places:
            return None
        call = _call("nearby", self.places[feature.name], **self.learning)
        return Hint() if self._taken(call) else Hint(call, "a place on the map")

    def _cycle(self, feature: Feature, found: Splits) -> Hint | None:
        period = _period(feature, found)
        if period is None:
            return None
        if feature.type.kind in DATES and period in _CALENDAR_DAYS:
            call = _call("periodic", feature.name)
            return None if self._taken(call) else Hint(call, f"repeats every {_CALENDAR_DAYS[period]}")
        timed = feature.type.kind in TIMES
        length = duration_text(max(round(period * DAY), 1)) if timed else number_text(period)
        call = _call("periodic", feature.name, length if timed else float(period))
        if had := self._had(call):
            return Hint(None, f"repeats every {length}, which {had[0]} already folds")
        return Hint(call, f"repeats every {length}")

    def _shifts(self, feature: Feature, found: Splits) -> Hint | None:
        if not found.needed:
            return None
        points = find_shifts(*feature.sample.series(feature.x))
        if not 0 < len(points) <= _MOST_SHIFTS or not _shifts_explain(feature, found, points):
            return None
        labels = [label(point, feature.type) for point in points.tolist()]
        at = [json.loads(each.lower()) for each in labels] if feature.type.kind in NUMBERS else labels
        call = _call("breakpoint", feature.name, at=at[0] if len(at) == 1 else at)
        return None if self._taken(call) else Hint(call, f"the level shifts at {listing(labels)}")

    def _date(self, feature: Feature, found: Splits) -> Hint | None:
        if feature.type.kind not in DATES:
            return None
        call = _call("periodic", feature.name)
        return Hint(None if self._taken(call) else call, "a raw date will not recur")


def _places(sample: Sample) -> dict[str, list[str]]:
    """For each latitude and longitude, the pair that it belongs to, going by names such as `pickup_lat`."""
    data = sample.data
    pairs: dict[tuple[str, str], dict[bool, str]] = {}
    for name in data.columns:
        match = _COORDINATE.fullmatch(spaced(name))
        if match and data.types[name].kind in NUMBERS:
            pairs.setdefault((match[1], match[3]), {})[bool(match[2])] = name
    return {name: [pair[True], pair[False]] for pair in pairs.values() if len(pair) == 2 for name in pair.values()}


def _period(feature: Feature, found: Splits) -> float | None:
    """In days for times, which are folded on the wall clock."""
    sample, x, timed = feature.sample, feature.x, feature.type.kind in TIMES
    if feature.type.kind in DATES:
        x = sample.arrays([sample.data.plan.cast(sample.data.column(feature.name).wall, FLOAT)])[0]
    x = np.where(np.abs(x) < LARGEST, x, np.nan) / (DAY if timed else 1)
    series = sample.series(x)
    period = find_period(*series, natural=NATURAL_DAYS if timed else ())
    if period is None or (timed and period in _CALENDAR_DAYS):
        return period
    # Values that heap at zero or at round numbers show periods too, but folding by those gains nothing.
    folded = _splits_on(feature, x % period)
    uncovers = folded.signal > max(2 * found.signal, _LEAST_CYCLE)
    saves = folded.signal >= _MOST_OF * found.signal > _LEAST_CYCLE and 2 * folded.needed < found.needed
    return period if uncovers or saves or _signal_off_trend(*series, period) >= _CLEAR else None


def _signal_off_trend(x: Floats, y: Floats, weights: Floats | None, period: float) -> float:
    rest = y[:, 0] - np.polynomial.Polynomial.fit(x, y[:, 0], 2)(x)
    return needed_splits(x % period, rest, weights).signal


def _shifts_explain(feature: Feature, found: Splits, points: Floats) -> bool:
    """Any bend in a curve passes for a shift, so a feature that does not run like time must be plainly stepped."""
    x = feature.x[feature.known]
    runs = feature.type.kind in TIMES or (x[1:] >= x[:-1]).all() or (x[1:] <= x[:-1]).all()
    signal = _splits_on(feature, np.where(feature.known, points.searchsorted(feature.x, "right"), np.nan)).signal
    return signal >= _MOST_OF * found.signal if runs else signal >= _CLEAR and found.needed <= len(points)


def _splits_on(feature: Feature, x: Floats) -> Splits:
    sample = feature.sample
    return needed_splits(x, sample.labels, sample.weights, n_classes=sample.data.target.n_classes)
