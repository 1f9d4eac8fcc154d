"""Refuses a chain that knows the target in a way that refitting in each fold would not undo."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.giveaways import is_group_statistic, origin
from treefeat.chain.events import Ready, Rows
from treefeat.chain.history import History
from treefeat.core.data import Context
from treefeat.core.names import is_marked
from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep, TableStep
from treefeat.driver.fitting import fit_step
from treefeat.driver.lineage import FUNCTION, Lineage, names_through
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, listing, quote
from treefeat.evaluation.row_choice import Candidate, chosen_by
from treefeat.frames.frame import EagerFrame
from treefeat.frames.function_trials import same_values
from treefeat.frames.pandas_frame import PandasFrame
from treefeat.frames.types import NUMBERS, USABLE
from treefeat.steps.pipe import Pipe

_MOST_CLASSES = 10
_TABLE = "a table of its statistics"  # in the place of a method's name


def check_leaks(
    history: History, target: str, hidden: Collection[str], gap: float | str | None = None, *, every_step: bool = False
) -> None:
    """`target` goes by its name in the source. With `every_step`, the features after each step are to be scored."""
    inputs = [*history.source.names, *(n for each in history.settled if isinstance(each, Ready) for n in each.names)]
    _check_marks(history.steps, inputs, target, hidden)
    walk, visible = _Walk(history, target, hidden, gap), dict.fromkeys(inputs)
    for event in history.settled:
        if isinstance(event, Ready):
            walk.ready(event)
        elif isinstance(event, Rows):
            walk.rows(event)
        elif isinstance(event, FittedStep):
            for fitted in flatten([event]):
                walk.step(fitted)
                visible |= dict.fromkeys(fitted.outputs)
                for name in fitted.removed:
                    visible.pop(name, None)
            if every_step:
                walk.check([name for name in visible if name not in hidden])
    walk.check([name for name in visible if name not in hidden])


def _check_marks(steps: Sequence[FittedStep], inputs: Sequence[str], target: str, hidden: Collection[str]) -> None:
    named = {name for each in flatten(steps) if each.outputs for name in each.step.named()}
    aliases = names_through(steps, target)
    for name in inputs:
        if any(is_marked(name, alias) for alias in aliases) and (name not in hidden or name in named):
            raise TreefeatError(
                f"column {quote(name)} was learned from {quote(target)} before this chain began, so it cannot be "
                "refitted in each fold and its score would be too good. Start from the frame as it was before that "
                "step, or exclude the column. If the name is a coincidence, rename the column before the chain."
            )


class _Walk:
    """Goes along a chain. Functions and choices of rows cannot be read, so the chain is replayed to try them."""

    def __init__(self, history: History, target: str, hidden: Collection[str], gap: float | str | None) -> None:
        self.lineage, self.trail, self.hidden = Lineage(target), history.trail, hidden
        self.gap = gap  # until the target is known
        self.done: list[FittedStep] = []
        self.teacher: str | None = None  # the first method that learned from a target, or read it
        self.positions = np.arange(self.trail.source.height)
        events = history.settled
        self.awaited = {name for each in events if isinstance(each, Ready) for name in each.names}
        tried = any(isinstance(each, Ready) for each in events) or any(map(_is_opaque, flatten(history.steps)))
        may_know = tried or any(each.target or target in each.inputs for each in flatten(history.steps))
        self.left = sum(isinstance(each, Rows) for each in events) if may_know else 0  # choices of rows still to judge
        self.frame = self.trail.inputs(self.positions) if tried or self.left else None
        self.candidates: list[Candidate] = []  # each column that there has been, while choices are to come
        if self.frame:
            self.y = self.frame.series(target)
            self._note(self.frame, [name for name in self.frame.names if name != target])

    def check(self, features: Sequence[str]) -> None:
        for name in features:
            if self.lineage.tainted.get(name) == _TABLE:
                raise TreefeatError(
                    f"column {quote(name)} comes from a table of the statistics of {quote(self.lineage.target)} in "
                    "these very rows, so it holds the held-out answers. Use target_encode, which learns them again in "
                    "each fold, or exclude the column."
                )
        self.lineage.check(features)

    def _note(self, frame: EagerFrame, names: Collection[str]) -> None:
        known = self.lineage.learned | self.lineage.tainted
        for name in names if self.left else ():
            if name in frame and frame.type(name).kind in USABLE:
                self.candidates.append(Candidate(name, frame.series(name), name in known))

    def step(self, fitted: FittedStep) -> None:
        if isinstance(fitted.step, TableStep):
            self._check_gaps(fitted.step)
        self.lineage.add(fitted)
        if (before := self.frame) is not None:
            self.frame = after = Replay([fitted])(before).collect()
            changed = self._try(fitted, before, after) if isinstance(fitted.step, Pipe) else []
            if _is_opaque(fitted):
                self._find_statistics(after, changed or fitted.outputs)
            self._note(after, {*fitted.outputs, *changed} - {self.lineage.target})
            if self.left and fitted.is_out_of_fold:
                context = Context(self.hidden, target=fitted.target, quiet=True)  # the user saw out-of-fold values
                self._note(fit_step(fitted.step, before, self.done, context)[1].collect(), fitted.outputs)
        if fitted.target or self.lineage.tainted:
            self.teacher = self.teacher or fitted.step.verb
        self.done.append(fitted)

    def _find_statistics(self, frame: EagerFrame, names: Collection[str]) -> None:
        """A table of the target's means may be joined, or hidden in a function, and is then the same in each fold."""
        lineage = self.lineage
        for name in names:
            known = name in (lineage.target, *lineage.tainted, *lineage.learned)
            if not known and name in frame and frame.type(name).kind in NUMBERS:
                values = _numbers(frame.series(name))
                if any(is_group_statistic(values, each) for each in _readings(self.y)):
                    lineage.tainted[name] = _TABLE

    def _check_gaps(self, step: TableStep) -> None:
        """The gap of `roles` reaches only the target itself, since a step cannot tell what a function read."""
        gaps = scope.gaps if (scope := step.scope()) else {}
        early = [name for name in step.from_past() if name in self.lineage.tainted and name not in gaps]
        if early and (gap := self.gap):
            raise TreefeatError(
                f"{step.verb} reads the past of {quote(early[0])} without a gap, but that column comes from the "
                f"target, which is known only after {quote(gap)}. Pass gap={quote(gap)} to {step.verb}."
            )

    def _try(self, fitted: FittedStep, before: EagerFrame, after: EagerFrame) -> list[str]:
        """Find what a function made from the target or from learned columns, and return what it changed."""
        lineage, target = self.lineage, self.lineage.target
        changed = _differing(before, after)
        if target in changed and target in before:
            raise TreefeatError(
                f"a piped function or a native call changes the target {quote(target)}, so the feature sets would not "
                "be scored on the same thing. Change the target before the chain."
            )
        for known, sources in ((lineage.tainted, [target, *lineage.tainted]), (lineage.learned, [*lineage.learned])):
            if any(name in before for name in sources):
                moved = _differing(after, Replay([fitted])(_shuffled(before, sources)).collect())
                known |= {name: FUNCTION for name in moved if name in changed and name not in known}
        return changed

    def ready(self, event: Ready) -> None:
        names, target, frame = listing(map(quote, event.names)), self.lineage.target, self.frame
        assert frame is not None
        if (self.teacher or event.learned) and not all(_is_index(frame, name) for name in event.names):
            whence = f"after {self.teacher} had learned" if self.teacher else "from a chain that had learned"
            raise TreefeatError(
                f"{event.call} added {names} as ready values {whence} from the target, so they may carry what was "
                "learned, and cannot be made again in each fold. Add them before that step, or compute them from "
                "each row with an expression or a function."
            )
        if event.function is not None and target in frame and target not in event.names:
            given = frame.select([name for name in frame.names if name not in event.names]).collect()
            with suppress(Exception):  # it may hold values for other rows than these
                first, again, shuffled = (
                    Replay([event.function])(each).collect() for each in (given, given, _shuffled(given, [target]))
                )
                steady = set(event.names) - set(_differing(first, again))
                self.lineage.tainted |= {name: FUNCTION for name in _differing(first, shuffled) if name in steady}
        self._judge_values(event, frame)

    def _judge_values(self, event: Ready, frame: EagerFrame) -> None:
        """Find the ready columns that were computed from the target, and perhaps from those that came before."""
        tainted = self.lineage.tainted
        usable = [name for name in frame.names if frame.type(name).kind in USABLE and name != self.lineage.target]
        earlier = [name for name in usable if name not in self.awaited and name not in tainted]
        self.awaited -= set(event.names)
        # An excluded column may be the target in another form, and must not vouch for what resembles it.
        earlier = [name for name in earlier if name not in self.hidden or not _origin(frame.series(name), self.y, [])]
        others = [_numbers(frame.series(name)) for name in earlier]
        for name in event.names:
            if name in usable and name not in self.hidden and (found := _origin(frame.series(name), self.y, others)):
                tainted[name] = event.call if found == "group" else FUNCTION

    def rows(self, event: Rows) -> None:
        before, self.positions = self.positions, self.trail.after[event]
        if self.frame is None:
            return
        if self.left and (name := chosen_by(np.isin(before, self.positions), self.candidates, self.y, before)):
            raise TreefeatError(
                f"{event.call} chose rows by {quote(name)}, which was made with the target, so the held-out rows were "
                "picked with their answers in view. Choose the rows before that column is made, or by other columns."
            )
        places = np.empty(self.trail.source.height, np.intp)
        places[before] = np.arange(len(before))
        kept, self.left = places[self.positions], max(self.left - 1, 0)
        self.frame, self.y = self.frame.rows(kept), self.y.gather(kept)
        self.candidates = [each._replace(values=each.values.gather(kept)) for each in self.candidates if self.left]


def _is_opaque(fitted: FittedStep) -> bool:
    """Whether its values come from the user's code, or from a table that is not read by time."""
    scope = fitted.step.scope()
    return isinstance(fitted.step, Pipe) or (isinstance(fitted.step, TableStep) and not (scope and scope.time))


def _differing(before: EagerFrame, after: EagerFrame) -> list[str]:
    return [name for name in after.names if name not in before or not same_values(before, after, name)]


def _shuffled(frame: EagerFrame, names: Sequence[str]) -> EagerFrame:
    other = frame.rows(np.random.default_rng(0).permutation(frame.height))
    for name in names:
        if name in frame:
            column = other.native[name] if name in other.native.columns else other.series(name)
            frame = frame.with_column(name, column)
    return frame


def _is_index(frame: EagerFrame, name: str) -> bool:
    """Whether a column only repeats the source's pandas index, as after `reset_index`."""
    if not isinstance(frame, PandasFrame):
        return False
    index, values = frame.native.index, pd.Index(frame.native.iloc[:, frame.positions[name]])
    return any(index.get_level_values(level).equals(values) for level in range(index.nlevels))


def _numbers(values: pl.Series) -> Floats:
    """Levels go by their order, and dates by their time."""
    if values.dtype in (pl.String, pl.Categorical):
        values = values.cast(pl.String).rank("dense") - 1
    return values.to_physical().cast(pl.Float64).to_numpy()


def _readings(y: pl.Series) -> list[Floats]:
    """The target as numbers, and each of its classes against the rest."""
    target = _numbers(y)
    classes = np.unique(target[np.isfinite(target)])
    if len(classes) > _MOST_CLASSES:
        return [target]
    return [target, *(np.where(np.isnan(target), np.nan, target == each) for each in classes)]


def _origin(x: pl.Series, y: pl.Series, others: Sequence[Floats]) -> str | None:
    values, targets = _numbers(x), _readings(y)
    if x.dtype in (pl.String, pl.Categorical) and x.n_unique() <= _MOST_CLASSES:  # perhaps the names of bins
        values = pd.Series(targets[0]).groupby(values).mean().rank().reindex(values).to_numpy()
    return next(filter(None, (origin(values, each, others) for each in targets)), None)
