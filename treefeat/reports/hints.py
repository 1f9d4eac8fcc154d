"""The step that would help a tree with a feature, as a call to paste."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treefeat.algorithms.arrays import LARGEST, Floats
from treefeat.algorithms.periods import NATURAL_DAYS, find_period
from treefeat.algorithms.shifts import find_shifts
from treefeat.algorithms.splits import Splits, needed_splits
from treefeat.core.names import safe
from treefeat.core.step import FittedStep, flatten
from treefeat.errors import listing, quote
from treefeat.frames.types import DATES, FLOAT, NUMBERS, TIMES
from treefeat.frames.values import DAY, duration_text, label, number_text
from treefeat.reports.reading import Feature
from treefeat.steps.periodic.calendar import PARTS

_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|key|index|rownames|row_?number)$)|[a-z]I[dD]$|^Unnamed: 0$")
_ID_SHARE = 0.95
_FEWEST_IDS = 20
_MANY_LEVELS = 30
_MOST_SHIFTS = 3
_MOST_OF = 0.8  # of a feature's signal
_CLEAR = 0.1  # a signal that is no accident of the data
_LEAST_CYCLE = 0.02
_CALENDAR_DAYS = {days: name for days, name in NATURAL_DAYS.items() if days >= 1}  # which the default parts fold
_FOLDED = "|".join(["mod_.+", "cycle_from_.+", *(f"{part}(_sin|_cos)?" for part in PARTS)])
_MARKED = "after_.+|segment_from_.+"


class Hint(NamedTuple):
    call: str | None = None
    reason: str | None = None


class Adviser:
    """Hints for the columns of one frame. None repeats a step that the frame has been through."""

    def __init__(self, names: Sequence[str], steps: Sequence[FittedStep], settings: str) -> None:
        self.names, self.steps = names, flatten(steps)
        self.settings = settings  # how a call names the target
        self.made = {name for each in self.steps for name in each.outputs if name not in each.inputs}

    def hint(self, feature: Feature, found: Splits) -> Hint:
        drop = f".tf.drop({quote(feature.name)})"
        if not feature.distinct or (feature.distinct == 1 and feature.known.all()):
            return Hint(drop, "never varies")
        if feature.name in self.made:
            return Hint()
        if is_id(feature):
            return Hint(drop, "an id will not recur")
        if not feature.ordered:
            return self._levels(feature, found)
        return self._cycle(feature, found) or self._shifts(feature, found) or self._date(feature) or Hint()

    def _derived(self, feature: Feature, verb: str, endings: str) -> bool:
        """Whether the chain, or an earlier one going by the names, took this step on the feature."""
        pattern = re.compile(f"{re.escape(safe(feature.name))}_({endings})")
        in_chain = any(each.step.verb == verb and feature.name in each.inputs for each in self.steps)
        return in_chain or any(map(pattern.fullmatch, self.names))

    def _levels(self, feature: Feature, found: Splits) -> Hint:
        if feature.distinct < _MANY_LEVELS or not found.needed:
            return Hint()
        if self._derived(feature, "target_encode", "target_.*from_.+"):
            return Hint()
        return Hint(f".tf.target_encode({quote(feature.name)}, {self.settings})", f"{feature.distinct:,} levels")

    def _cycle(self, feature: Feature, found: Splits) -> Hint | None:
        period = _period(feature, found)
        if period is None:
            return None
        name, timed = quote(feature.name), feature.type.kind in TIMES
        if feature.type.kind in DATES and period in _CALENDAR_DAYS:
            folded = self._derived(feature, "periodic", _FOLDED)
            return None if folded else Hint(f".tf.periodic({name})", f"repeats every {_CALENDAR_DAYS[period]}")
        length = duration_text(max(round(period * DAY), 1)) if timed else number_text(period)
        if (column := safe(f"{feature.name}_mod_{length}")) in self.names:
            return Hint(None, f"repeats every {length}, which {column} already folds")
        return Hint(f".tf.periodic({name}, {quote(length) if timed else length})", f"repeats every {length}")

    def _shifts(self, feature: Feature, found: Splits) -> Hint | None:
        if not found.needed or self._derived(feature, "breakpoint", _MARKED):
            return None
        points = find_shifts(*feature.sample.series(feature.x))
        if not 0 < len(points) <= _MOST_SHIFTS or not _shifts_explain(feature, found, points):
            return None
        labels = [label(point, feature.type) for point in points.tolist()]
        literals = labels if feature.type.kind in NUMBERS else [quote(each) for each in labels]
        at = literals[0] if len(literals) == 1 else f"[{', '.join(literals)}]"
        return Hint(f".tf.breakpoint({quote(feature.name)}, at={at})", f"the level shifts at {listing(labels)}")

    def _date(self, feature: Feature) -> Hint | None:
        if feature.type.kind not in DATES:
            return None
        call = None if self._derived(feature, "periodic", _FOLDED) else f".tf.periodic({quote(feature.name)})"
        return Hint(call, "a raw date will not recur")


def is_id(feature: Feature) -> bool:
    """Text that seldom repeats, or such integers under a name that says so."""
    count = int(feature.known.sum())
    if count < _FEWEST_IDS or feature.distinct < _ID_SHARE * count:
        return False
    return not feature.ordered or (feature.type.kind == "integer" and bool(_ID_NAME.search(feature.name)))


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
    steps = np.diff(feature.x[feature.known])
    runs = feature.type.kind in TIMES or (steps >= 0).all() or (steps <= 0).all()
    signal = _splits_on(feature, np.where(feature.known, points.searchsorted(feature.x, "right"), np.nan)).signal
    return signal >= _MOST_OF * found.signal if runs else signal >= _CLEAR and found.needed <= len(points)


def _splits_on(feature: Feature, x: Floats) -> Splits:
    sample = feature.sample
    return needed_splits(x, sample.labels, sample.weights, n_classes=sample.data.target.n_classes)
