"""The rows that are scored, and the folds that all feature sets share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats, Fold
from treefeat.core.data import Data, Offer, Sample
from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep
from treefeat.driver.lineage import original_name
from treefeat.errors import TreefeatError, listing, quote
from treefeat.evaluation.experiment import Experiment, name_at
from treefeat.evaluation.source import as_held, with_made
from treefeat.frames.hidden_dates import index_dates
from treefeat.frames.past.spans import Span
from treefeat.frames.types import NUMBERS, USABLE
from treefeat.modelling.folds import Gap, given_folds, sample_for_folds


class LookBack(NamedTuple):
    """How a step reads earlier rows."""

    position: int  # among the steps
    time: str  # by its name in the source
    gap: Gap  # with which it reads the target, if it does


def looks_back(steps: Sequence[FittedStep], target: str) -> list[LookBack]:
    return [
        LookBack(at, original_name(steps[:at], scope.time), scope.gaps.get(name_at(steps, at, target)))
        for at, fitted in enumerate(steps)
        for part in flatten([fitted])
        if (scope := part.step.scope()) and scope.time
    ]


class ScoredRows:
    """Those that have a target, some weight, and any offset and time that is needed."""

    def __init__(self, experiment: Experiment, sets: Iterable[Sequence[FittedStep]]) -> None:
        self.experiment = experiment
        source, roles, options = experiment.source, experiment.roles, experiment.options
        history, steps, target = experiment.history, experiment.history.steps, experiment.target.name
        # Rows that the chain left out only after a step are still that step's past.
        self.pasts = {steps[at]: history.remaining(before=at) for at, _, _ in looks_back(steps, target)}
        scopes = [scope for each in sets for scope in looks_back(each, target)]
        time, gap = self._time(scopes), self._gap(scopes)
        named = [name for name in (time, roles.groups, experiment.offset, roles.weight, roles.exposure) if name]
        frame = with_made(source, steps, named, dates=time is not False)
        usable = [name for name in frame.names if frame.type(name).kind in USABLE]
        features = [name for name in usable if name in source and name not in experiment.hidden]
        also = [*usable, *(name for name in named if name != time or name not in index_dates(frame))]
        data = as_held(Data(Offer(frame, roles), "evaluate", features, also, options.seed), steps)
        sample, splitter = sample_for_folds(data, source.height, time=time, groups=roles.groups, gap=gap)
        if options.gap and not splitter.clock:
            raise TreefeatError("gap= is for folds that go forward in time. Pass time= too, and a number as cv=.")
        if options.time and not scopes and not splitter.timed.all():
            raise TreefeatError(
                f"column {quote(options.time)} has gaps, so some rows have no place in time. Remove those rows."
            )
        offsets = self._offsets(sample)
        kept = np.flatnonzero(np.isfinite(offsets))
        self.positions = np.arange(source.height)[sample.kept][kept]  # in the source
        self.y, self.offsets = sample.labels[kept], offsets[kept]
        self.weights = None if sample.weights is None else sample.weights[kept]
        self.splitter = splitter.take(kept)
        self.folds, self.split = self._folds()

    def _time(self, scopes: Sequence[LookBack]) -> str | Literal[False] | None:
        """None leaves it to be found."""
        options, time = self.experiment.options, self.experiment.roles.time
        if not isinstance(options.cv, int):
            if options.time:
                raise TreefeatError("time= makes its own folds, and so does a splitter as cv=. Pass one of them.")
            return False
        clocks = sorted({scope.time for scope in scopes})
        if options.time is not None or time or not clocks:
            return time
        if len(clocks) > 1:
            raise TreefeatError(
                f"the steps look back along {listing(map(quote, clocks))}. Pass time= with the one to go forward along."
            )
        return clocks[0]

    def _gap(self, scopes: Sequence[LookBack]) -> Gap:
        """The horizon that was named, else the longest at which a step reads the target."""
        named = self.experiment.roles.gap
        gaps = [scope.gap for scope in scopes] if named is None else [named]
        return max(gaps, key=lambda gap: Span.of(gap).longest, default=None)

    def _offsets(self, sample: Sample) -> Floats:
        name, target = self.experiment.offset, self.experiment.target
        if name is None:
            return np.zeros(len(sample.y))
        if target.classes:
            raise TreefeatError(f'offset= is for a quantity. If {quote(target.name)} is one, pass task="regression".')
        if self.experiment.roles.exposure is not None:
            raise TreefeatError("offset= and exposure= each change what the model learns. Pass one of them.")
        sample.data.expect(name, NUMBERS)
        return sample.numbers(name)

    def _folds(self) -> tuple[list[Fold], str]:
        options, target, cv = self.experiment.options, self.experiment.target, self.experiment.options.cv
        if not isinstance(cv, int):
            how = " ".join(repr(cv).split()) if hasattr(cv, "split") else "given folds"
            return given_folds(cv, self.y, self.splitter.groups), how
        if len(self.y) < 2 * cv:
            raise TreefeatError(f"{len(self.y)} rows have a target, too few for {cv} folds. Pass more, or lower cv=.")
        if target.classes and (counts := np.bincount(self.y, minlength=target.n_classes)).min() < cv:
            raise TreefeatError(
                f"the class {target.labels[counts.argmin()]} of {quote(target.name)} has {counts.min()} of the "
                f"{len(self.y):,} rows, too few for {cv} folds. Merge it with another, remove its rows, or lower cv=. "
                'If the target is a count, pass task="regression".'
            )
        folds = self.splitter.folds(cv, options.seed, self.y if target.classes else None)
        return folds, self.splitter.describe(stratified=bool(target.classes))
