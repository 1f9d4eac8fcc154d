"""What can happen to a chain's frame, other than a step."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from treefeat.chain.computing import Repeat
from treefeat.chain.matching import Match, match_rows, row_keys
from treefeat.core.step import FittedStep
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.function_trials import Trial, check_row_by_row, is_elementwise, picks, run_trial, trial_of
from treefeat.frames.functions import ROW
from treefeat.frames.polars_frames import LazyFrame, PolarsFrame
from treefeat.steps.pipe import piped_on
from treefeat.steps.require import Require, Required


@dataclass(frozen=True, eq=False)
class Lost:
    """A call that no recipe can repeat."""

    call: str
    did: str  # completes a sentence that begins with the call
    frame: Frame  # after it
    instead: str = "as a step (fill_na, or .tf.pipe with a function of each row)"

    def refusal(self) -> TreefeatError:
        return TreefeatError(
            f"{self.call} {self.did}, so the steps before it cannot be replayed or refitted. Do that before the "
            f"first step, or {self.instead}. To start a new chain without the earlier steps, put .tf.restart() "
            "after it."
        )


@dataclass(frozen=True, eq=False)
class Collected:
    """A query was run. Running it again may give its rows in another order."""

    call: str
    frame: EagerFrame


@dataclass(eq=False)
class Rows:
    """Rows were chosen or ordered. In polars, which ones is found out only if somebody asks."""

    call: str
    match: Match | None = None
    frames: tuple[Frame, Frame] | None = None  # before and after, until there is a match
    repeat: Repeat | None = None  # the same call
    at_random: bool = False  # among rows that are alike, any is as good a guess as another

    def shrink(self) -> None:
        """Let go of the frames, if their values settle the matter."""
        if (frames := self.frames) and isinstance(before := frames[0], EagerFrame):
            after = frames[1].collect()
            # Repeating the call is far quicker than hashing the rows, but a user's function must not run again yet.
            match = self._repeated(before, after) if self.repeat and not self.repeat.calls_python else None
            if match is None and not (self.repeat and self._has_twins(before, after)):
                match = match_rows(before, after, at_random=self.at_random)
            if match:
                self.match, self.frames, self.repeat = match, None, None

    def between(self, before: EagerFrame, after: EagerFrame) -> Match | None:
        match = self._repeated(before, after) if self.repeat and self._has_twins(before, after) else None
        return match or match_rows(before, after, at_random=self.at_random)

    def _repeated(self, before: EagerFrame, after: EagerFrame) -> Match | None:
        assert self.repeat
        with suppress(Exception):  # an expression over all the columns met the row numbers
            numbered = self.repeat(before.native.with_row_index(ROW))
            if PolarsFrame(numbered).select(after.names).same(after):
                return Match(numbered[ROW].to_numpy().astype(int))
        return None

    @staticmethod
    def _has_twins(before: EagerFrame, after: Frame) -> bool:
        return (
            len(pl.Series(row_keys(before, [name for name in after.names if name in before])).unique()) < before.height
        )


@dataclass(frozen=True, eq=False)
class Ready:
    """Columns were added from values that the recipe cannot compute."""

    call: str
    names: tuple[str, ...]
    values: Frame  # it has those columns
    query: Frame | None = None  # a lazy frame before the call, whose rows the call must keep
    function: FittedStep | None = None  # that computed them, but not row by row
    learned: bool = False  # they come from another chain, which had learned from a target

    def step(self, spared: Sequence[str] = ()) -> FittedStep:
        """Replay asks for the columns, other than the `spared`."""
        asked = [name for name in self.names if name not in spared]
        inputs = {name: self.values.type(name).without_levels for name in asked}
        return FittedStep(Require(columns=self.names), Required(columns=asked), inputs)

    def checked(self) -> Ready | Lost:
        if self.query is not None:
            before, after = (each.native.select(pl.len()).collect().item() for each in (self.query, self.values))
            if before != after:
                return Lost(self.call, f"turned {before:,} rows into {after:,}", self.values)
        return self


@dataclass(eq=False)
class Computed:
    """Columns were computed by the user's expressions or functions, which are tried only when a recipe is needed."""

    call: str
    fitted: FittedStep  # of `pipe`
    written: Sequence[str]
    before: Frame
    after: Frame
    trial: Trial | None = None

    def shrink(self) -> None:
        """Keep only what the check needs, and the new columns in case it fails."""
        if self.trial is None and isinstance(self.before, EagerFrame):
            self.trial = self._trial()
            self.before, self.after = self.trial.before, self.after.select(list(self.fitted.outputs))

    def _trial(self) -> Trial:
        before, after = trial_of(self.before.collect(), self.after.collect(), self.written)
        return Trial(before, after.select(self.written).collect())

    def checked(self) -> FittedStep | Ready | Lost:
        function: Any = vars(self.fitted.step)["function"]
        lazy, library = isinstance(self.before, LazyFrame), self.before.library
        try:
            if lazy:
                picked = check_row_by_row(function, self.before, self.after)
            elif isinstance(self.before, PolarsFrame) and _is_plain(function, self.before):
                picked = picks(function, library, (self.trial or self._trial()).before)
            else:
                picked = run_trial(function, library, self.trial or self._trial())
        except (TreefeatError, pl.exceptions.PolarsError):
            if changed := [name for name in self.written if name not in self.fitted.outputs]:
                did = f"changed {listing(map(quote, changed))} in a way that depends on more than each row"
                return Lost(self.call, did, self.after)
            query = self.before if lazy else None
            return Ready(self.call, tuple(self.fitted.outputs), self.after, query, self.fitted).checked()
        return replace(self.fitted, learned=piped_on(self.before, picked)) if picked else self.fitted


def _is_plain(function: Repeat, frame: Frame) -> bool:
    """A lambda inside an expression cannot be frozen, so it is tried in case its variables have changed."""
    return not function.calls_python and is_elementwise(function, frame)


Settled = FittedStep | Rows | Collected | Ready | Lost
Event = Settled | Computed
