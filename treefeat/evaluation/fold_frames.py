"""Each feature set's steps, fitted on one fold. The steps that several sets begin with are fitted once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats, Fold, Indices
from treefeat.core.data import Context, Data, Offer
from treefeat.core.roles import COLUMN_ROLES, Roles
from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep, Search
from treefeat.driver.replay import Replay
from treefeat.driver.tables import with_tables
from treefeat.errors import TreefeatError, quote
from treefeat.evaluation.refitting import refit_step
from treefeat.evaluation.rows import ScoredRows, looks_back
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.past.spans import Span
from treefeat.modelling.folds import set_aside
from treefeat.steps.pipe import Pipe
from treefeat.steps.require import Require

Path = tuple[Hashable, ...]  # equal where fitting gives the same result


class Job(NamedTuple):
    steps: Sequence[FittedStep]
    aside: bool  # some training rows are kept from the steps, to stop or calibrate on
    draw: int | None = None  # which random imputation

    @property
    def in_time(self) -> bool:
        return any((scope := each.step.scope()) and scope.time for each in flatten(self.steps))


class Refitted(NamedTuple):
    steps: list[FittedStep]
    frame: Frame  # the rows that they were fitted on, after them


class Parts(NamedTuple):
    """Positions among the scored rows."""

    train: Indices
    aside: Indices
    test: Indices


class FoldFrames:
    def __init__(self, rows: ScoredRows, fold: Fold, jobs: Mapping[Hashable, Job]) -> None:
        self.rows, self.fold, self.jobs = rows, fold, jobs
        self._lock = Lock()
        self._paths = {key: _path(job, rows.experiment.hidden) for key, job in jobs.items()}
        self._resumes = _shared_starts(self._paths)
        self._awaited = Counter(self._resumes.values())
        self._kept: dict[Path, Refitted] = {}
        self._offsets: dict[bool, Floats] = {}

    def parts(self, aside: bool) -> Parts:
        train, seed = self.fold.train, self.rows.experiment.options.seed
        fitting, held = set_aside(train, self.rows.splitter.units, seed) if aside else (train, train[:0])
        return Parts(fitting, held, self.fold.test)

    def source(self, *parts: Indices) -> EagerFrame:
        return self.rows.experiment.source.rows(self.rows.positions[np.concatenate(parts)])

    def refit(self, key: Hashable) -> Refitted:
        """The steps of a job, fitted on the training rows. What no later job will start from is not kept."""
        job, path, start = self.jobs[key], self._paths[key], self._resumes[key]
        with self._lock:
            self._awaited[start] -= 1
            state = self._kept.get(start) if self._awaited[start] else self._kept.pop(start, None)
            done = 0 if state is None else len(start) - 1
            state = state or self._start(job)
            for position in range(done, len(job.steps)):
                state = self._next(job, position, state)
                if self._awaited[path[: position + 2]]:
                    self._kept[path[: position + 2]] = state
        return state

    def offsets(self, aside: bool) -> Floats:
        """For the scored rows. An offset that a step made is made again from this fold, and may then lack some."""
        experiment = self.rows.experiment
        name, steps = experiment.offset, experiment.history.steps
        if name is None or name in experiment.source:
            return self.rows.offsets
        with self._lock:
            if aside not in self._offsets:
                last = max(n for n, each in enumerate(steps, 1) if any(name in p.outputs for p in flatten([each])))
                self._offsets[aside] = self._made(name, Job(steps[:last], aside))
        return self._offsets[aside]

    def _made(self, name: str, job: Job) -> Floats:
        state, (train, *others) = self._start(job), self.parts(job.aside)
        for position in range(len(job.steps)):
            state = self._next(job, position, state)
        values = np.full(len(self.rows.y), np.nan)
        for rows, frame in ((train, state.frame), (np.concatenate(others), Replay(state.steps)(self.source(*others)))):
            values[rows] = Data(Offer(frame), "evaluate", [name]).sample(len(rows)).numbers(name)
        if not np.isfinite(values[train]).any() or not np.isfinite(values[self.fold.test]).any():
            raise TreefeatError(f"the offset {quote(name)} is missing throughout a fold. Fill its gaps, or lower cv=.")
        return values

    def _start(self, job: Job) -> Refitted:
        return Refitted([], self.source(self.parts(job.aside).train))

    def _next(self, job: Job, position: int, state: Refitted) -> Refitted:
        source, groups, frame = self.rows.experiment.source, self.rows.experiment.roles.groups, state.frame
        learns = job.steps[position].target is not None
        lent = groups if groups and learns and groups in source and groups not in frame else None
        if lent:  # inner folds need the groups, even once a step has dropped them
            frame = frame.collect().with_column(lent, self._start(job).frame.collect().series(lent))
        steps, frame = refit_step(job.steps, position, frame, state.steps, self._context(job, position), job.draw)
        self._check_horizon(steps)
        added = with_tables(steps[len(state.steps) :], {}, complete=True)  # a hole in the past is no stale table
        return Refitted([*state.steps, *added], frame.select([n for n in frame.names if n != lent]) if lent else frame)

    def _check_horizon(self, steps: Sequence[FittedStep]) -> None:
        target, asked = self.rows.experiment.target.name, self.rows.experiment.options.gap
        for at, _, gap in looks_back(steps, target) if asked else ():
            if gap is not None and Span.of(gap).longest < Span.of(asked).shortest:
                raise TreefeatError(
                    f"{steps[at].step.verb} reads {quote(target)} with a gap of {quote(gap)}, so it would know more "
                    f"than a forecast with gap={quote(asked)} can. Build the chain with that gap."
                )

    def _context(self, job: Job, position: int) -> Context:
        """Steps that read earlier rows get them all, since a row sees only those that precede it by the gap."""
        experiment = self.rows.experiment
        roles = Roles(groups=experiment.roles.groups)
        if not job.in_time:
            return Context(experiment.hidden, roles=roles)
        roles = Roles(target=experiment.target.name, groups=roles.groups, gap=experiment.options.gap)
        return Context(experiment.hidden, roles=roles, past=self.rows.pasts.get(job.steps[position], experiment.source))


def _path(job: Job, hidden: Collection[str]) -> Path:
    """All that `refit_step` goes by, for each step in turn."""
    steps = job.steps
    targets = frozenset(each.step.target for each in steps) - {None, *hidden}
    named, ready, piped, keys = frozenset[str](), frozenset[str](), False, []
    for each in reversed(steps):
        # A step that learns from the target supplies what later ones name: of its own columns, or of any if it selects.
        selects = isinstance(each.step, Search) or not each.outputs
        supplies = (named if selects else named.intersection(each.outputs), piped) if each.target else None
        keys.append((id(each.template), ready, supplies))
        roles = (getattr(each.step, role, None) for role in COLUMN_ROLES)
        named = named.union(each.step.named(), (name for name in roles if isinstance(name, str)))
        ready = ready.union(each.step.named() if isinstance(each.step, Require) else ())
        piped = piped or isinstance(each.step, Pipe)
    return ((job.aside, job.draw, targets, job.in_time), *reversed(keys))


def _shared_starts(paths: Mapping[Hashable, Path]) -> dict[Hashable, Path]:
    """For each path, its longest start that an earlier one has too."""
    seen: set[Path] = set()
    starts = {}
    for key, path in paths.items():
        prefixes = [path[:length] for length in range(len(path), 1, -1)]
        starts[key] = next((prefix for prefix in prefixes if prefix in seen), ())
        seen.update(prefixes)
    return starts
