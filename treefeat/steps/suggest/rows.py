"""The rows that the search works on, and their folds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np
import polars as pl

from treefeat.algorithms.arrays import Floats, Fold, Indices
from treefeat.algorithms.suggestions.keys import count_distinct, latest, series_key, whole_histories
from treefeat.algorithms.suggestions.trials import FOLDS, Problem
from treefeat.algorithms.texts import ID_NAME
from treefeat.core.data import Data, Offer, Sample
from treefeat.core.limits import MAX_LEVELS
from treefeat.errors import TreefeatError, quote
from treefeat.frames.frame import EagerFrame
from treefeat.frames.polars_frames import PolarsFrame
from treefeat.frames.types import TEXTS, USABLE
from treefeat.modelling.clock import Clock
from treefeat.modelling.folds import Gap, Splitter, sample_for_folds

LEAST_ROWS = 50
MOST_CLASSES = 8  # that are judged apart, and that a step may make a column each for

_SAMPLE_ROWS = (2_000, 30_000)
_SAMPLE_CELLS = 1_500_000
_HISTORY_ROWS = 60_000
_ALL_ROWS = 2**62
_HELD_OUT_ROWS = (7_000, 24_000)  # small frames are reshuffled to score the first many; large ones stop at the second
_FORWARD_FOLDS = 3
_FORWARD_ROWS = (15_000, 5_000)  # the most that a forward fold trains on, and tests
_TRAIN_ONLY = 0.55  # the earliest share of the rows, which is never tested
_TIME_BLOCKS = 50
_STRATUM_ROWS = 40


class Columns:
    """What a frame's columns hold, each read once."""

    def __init__(self, frame: EagerFrame, scale: float = 1.0) -> None:
        """Each of its rows stands for `scale` rows of the frame that was searched."""
        self.frame, self.scale = frame, scale
        usable = [name for name in frame.names if frame.type(name).kind in USABLE]
        self._sample = Data(Offer(frame), "suggest", usable).with_dates(usable).sample(_ALL_ROWS)
        self.types = self._sample.data.types
        self.levels, self.values, self.distinct = cache(self._levels), cache(self._values), cache(self._distinct)

    def _levels(self, name: str) -> list[str]:
        return self._sample.data.levels([name])[name].values

    def _values(self, name: str) -> Floats:
        """Numbers, with times in microseconds and text as codes."""
        if self.types[name].kind in TEXTS:
            return self.frame.series(name).cast(pl.String).rank("dense").cast(pl.Float64).to_numpy()
        return self._sample.numbers(name).astype(float)

    def _distinct(self, name: str) -> int:
        x = self.values(name)
        return len(np.unique(x[~np.isnan(x)]))

    def of_kind(self, kinds: frozenset[str], among: Sequence[str]) -> list[str]:
        """Those that vary."""
        return [n for n in among if n in self.types and self.types[n].kind in kinds and self.distinct(n) > 1]

    def are_ids(self, name: str) -> bool:
        """Whether the values name things rather than measure them."""
        kind = self.types[name].kind
        return kind in TEXTS or (kind == "integer" and bool(ID_NAME.search(name)))

    def recur(self, *names: str) -> bool:
        """Whether the columns' combinations form groups, unlike identifiers of rows."""
        return 1 < count_distinct(*map(self.values, names)) <= self.frame.height * 2 / 3 and self.countable(*names)

    def countable(self, *names: str) -> bool:
        """Whether a step could keep all their combinations, those in the rows that were not sampled too."""
        counts = pl.DataFrame([pl.Series(str(at), self.values(name)) for at, name in enumerate(names)])
        singles = int(counts.is_unique().sum())
        return counts.n_unique() + singles * (self.scale - 1) < MAX_LEVELS

    def series_key(self, among: Sequence[str], times: Floats) -> list[str] | None:
        names = self.of_kind(TEXTS, among) + self.of_kind(frozenset({"integer", "boolean"}), among)
        return series_key({name: self.values(name) for name in names}, times)


@dataclass(frozen=True)
class Rows:
    columns: Columns
    problem: Problem
    clock: Clock | None
    described: str  # how they are held out
    center: float  # the judged target is a quantity less this,
    unit: float  # in these units

    @cached_property
    def frame(self) -> EagerFrame:
        return self.columns.frame


def draw_rows(data: Data, time: str | Literal[False] | None, groups: str | None, gap: Gap, seed: int) -> Rows | None:
    """None if there are too few to judge by. With a `gap`, rows will look at their past, so it is kept whole."""
    size = int(np.clip(_SAMPLE_CELLS / max(len(data.columns), 1), *_SAMPLE_ROWS))
    sample, splitter = sample_for_folds(data, size if gap is None else _ALL_ROWS, time=time, groups=groups, gap=gap)
    rng, rows = np.random.default_rng(seed), np.flatnonzero(splitter.timed)
    if len(rows) < LEAST_ROWS:
        return None
    if gap is not None and not (splitter.clock and splitter.clock.name in data.types):
        raise TreefeatError(f"gap={quote(gap)} counts back from a row's time. Pass time= with the name of its column.")
    if gap is not None and splitter.clock and len(rows) > _HISTORY_ROWS:
        rows = _with_histories(sample, rows, splitter.clock, groups, rng)
    scale = sample.scale * len(sample.y) / len(rows)
    splitter, y = splitter.take(rows), sample.y[rows]
    weights = np.ones(len(rows)) if sample.weights is None else sample.weights[rows] / sample.weights[rows].mean()
    n_classes, center, unit = data.target.n_classes, 0.0, 1.0
    if n_classes > MOST_CLASSES:  # the cost grows with each class, so the rarest are judged as one
        ranks = np.argsort(np.argsort(-np.bincount(y.astype(np.intp)), kind="stable"))
        y, n_classes = np.minimum(ranks[y.astype(np.intp)], MOST_CLASSES - 1).astype(float), MOST_CLASSES
    elif not n_classes:  # XGBoost works in float32
        center, unit = float(y.mean()), float(y.std()) or 1.0
    y = (y - center) / unit
    if clock := splitter.clock:
        folds = splitter.folds(_FORWARD_FOLDS, seed, start=_TRAIN_ONLY)[::-1]  # the latest is most like the future
        units = np.searchsorted(np.sort(clock.times), clock.times) * _TIME_BLOCKS // len(rows)
        most = min(_FORWARD_ROWS[0], size), _FORWARD_ROWS[1]
    else:
        folds, most = _shuffled(splitter, y, len(data.columns), seed), (len(rows), len(rows))
        units = np.arange(len(rows)) if splitter.units is None else np.unique(splitter.units, return_inverse=True)[1]
    folds = [Fold(rng.permutation(train)[: most[0]], rng.permutation(test)[: most[1]]) for train, test in folds]
    problem = Problem(y, weights.astype(np.float32).astype(float), n_classes, folds, units, forward=bool(clock))
    return Rows(Columns(_frame(sample, rows), scale), problem, clock, splitter.describe(), center, unit)


def _frame(sample: Sample, rows: Indices, names: Sequence[str] | None = None) -> PolarsFrame:
    positions, names = np.arange(sample.frame.height)[sample.kept][rows], names or list(sample.data.types)
    return PolarsFrame(pl.DataFrame({name: sample.frame.series(name).gather(positions) for name in names}))


def _with_histories(
    sample: Sample, rows: Indices, clock: Clock, groups: str | None, rng: np.random.Generator
) -> Indices:
    """The rows of some series; in a log of events, those of some of the entities that there are most of."""
    names = [*filter(None, [groups]), *(name for name in sample.data.columns if name != clock.name)]
    recent = rows[latest(clock.times[rows], _HISTORY_ROWS)]
    probe = Columns(_frame(sample, recent))
    key = probe.series_key(names, clock.times[recent])
    if not key:
        entities = [name for name in probe.of_kind(USABLE, names) if probe.are_ids(name) and probe.recur(name)]
        key = sorted(entities, key=probe.distinct)[-1:]
    codes = list(map(Columns(_frame(sample, rows, key)).values, key)) if key else []
    return rows[whole_histories(codes, clock.times[rows], _HISTORY_ROWS, rng)]


def _shuffled(splitter: Splitter, y: Floats, width: int, seed: int) -> list[Fold]:
    """Rows with neighbouring targets go to different folds."""
    count = int(np.clip(len(y) // _STRATUM_ROWS, 1, 50))
    strata = np.argsort(np.argsort(y, kind="stable")) * count // len(y)
    passes = int(np.clip(round(_HELD_OUT_ROWS[0] / len(y) / max(1, width / 30)), 1, 4))
    folds = [fold for n in range(passes) for fold in splitter.folds(FOLDS, (seed + n) % 2**32, strata)]
    return folds[: max(2, FOLDS * _HELD_OUT_ROWS[1] // len(y))]
