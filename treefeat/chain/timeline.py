"""The source of a chain's frame, and all that has happened to it since."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from treefeat.chain.events import Collected, Computed, Event, Lost, Ready, Rows, Settled
from treefeat.chain.pasts import check_pasts
from treefeat.chain.trail import Trail
from treefeat.core.roles import Roles
from treefeat.core.sequence import Fitted, flatten, roles_after, targets_after
from treefeat.core.step import FittedStep, FrameStep
from treefeat.driver.lineage import names_through, original_name
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, quote
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.passing import dtypes_of
from treefeat.frames.sql.frame import SqlFrame
from treefeat.steps.pipe import Pipe

_MOST_WHOLE = 3  # native calls whose frames are held whole. Letting go of them costs a pass over their rows.


@dataclass(frozen=True, eq=False)
class History:
    source: Frame
    events: tuple[Event, ...] = ()
    known: tuple[FittedStep, ...] = ()  # the steps, with native calls taken on trust: enough to fit a further one
    restarted: bool = False  # the user has said that the chain begins at this source
    _whole: tuple[Rows | Computed, ...] = ()

    def then(self, events: Sequence[Event]) -> History:
        events = [event for event in events if not isinstance(event, Collected) or self._order_may_vary()]
        steps = (event.fitted if isinstance(event, Computed) else event for event in events)
        whole = (*self._whole, *(event for event in events if isinstance(event, Rows | Computed)))
        for event in whole[:-_MOST_WHOLE]:
            event.shrink()
        known = self.known + tuple(step for step in steps if isinstance(step, FittedStep))
        return History(self.source, self.events + tuple(events), known, self.restarted, whole[-_MOST_WHOLE:])

    def _order_may_vary(self) -> bool:
        for event in reversed(self.events):
            if isinstance(event, Collected):
                return False
            if isinstance(event, Rows) and event.frames and not isinstance(event.frames[0], EagerFrame):
                return True
        return not isinstance(self.source, EagerFrame)

    # The steps

    @cached_property
    def settled(self) -> tuple[Settled, ...]:
        """The events, after the user's functions have been tried. Each `Ready` is followed by its step."""
        events = [event.checked() if isinstance(event, Computed | Ready) else event for event in self.events]
        self._mark_optional(events)
        return tuple(self._with_inputs(events) if any(isinstance(event, Ready) for event in events) else events)

    def _mark_optional(self, events: list[Settled]) -> None:
        """A call that only makes the target, or something to lag, reads columns that new rows do not have yet."""
        targets = set(targets_after(self.known))  # under the names that they have at the call
        dropped: set[str] = set()
        for at in reversed(range(len(events))):
            if not isinstance(fitted := events[at], FittedStep):
                continue
            if isinstance(call := self.events[at], Computed):
                if all(name in targets or (name in dropped and name in fitted.outputs) for name in call.written):
                    events[at] = replace(fitted, learned=fitted.learned | {"optional": True})
            elif earlier := {new: old for old, new in fitted.step.renames().items()}:
                targets, dropped = ({earlier.get(name, name) for name in names} for names in (targets, dropped))
            else:
                dropped.update(fitted.removed)

    def _with_inputs(self, events: Sequence[Settled]) -> Iterator[Settled]:
        """Replay is given ready columns at the start, though the chain got them on the way."""
        steps = [event for event in events if isinstance(event, FittedStep)]
        coming = [name for event in events if isinstance(event, Ready) for name in event.names]
        taken = set(self.source.names)
        for event in events:
            if isinstance(event, FittedStep):
                taken.update(name for part in flatten([event]) for name in part.outputs)
                steps = steps[1:]
                hides = isinstance(event.step, Pipe) and coming
                yield replace(event, learned=event.learned | {"aside": coming}) if hides else event
            elif not isinstance(event, Ready):
                yield event
            elif again := [name for name in event.names if name in taken]:
                did = f"added {quote(again[0])}, a name that a column had before"
                from_index = "reset_index" in event.call
                instead = "keep the column with set_index(..., drop=False)" if from_index else "choose another name"
                yield Lost(event.call, did, event.values, instead)
            else:
                coming = [name for name in coming if name not in event.names]
                taken.update(event.names)
                yield from (event, event.step(self._spared(event.names, steps)))

    def _spared(self, names: Sequence[str], later: Sequence[FittedStep]) -> list[str]:
        """Of some ready columns, those that new rows need only if a step reads them."""
        roles = {*roles_after(self.known).hidden, *targets_after(self.known), *(each.step.weight for each in later)}
        removed: set[str] = set()
        for each in flatten(later):
            if isinstance(each.step, FrameStep):
                break
            removed.update(each.removed)
        return [name for name in names if name in removed or names_through(later, name)[-1] in roles]

    @cached_property
    def steps(self) -> tuple[FittedStep, ...]:
        return tuple(event for event in self.settled if isinstance(event, FittedStep))

    def check(self) -> None:
        """Refuse if the steps do not lead from the source to the frame."""
        if isinstance(self.source, SqlFrame) and not self.restarted and self.source.has_steps():
            did = "came after a step, and only those on pandas and polars frames are followed"
            raise Lost(f"a native call on a {self.source.library} frame", did, self.source).refusal()
        for event in self.settled:
            if isinstance(event, Lost):
                raise event.refusal()

    def fitted(self, frame: Frame) -> Fitted:
        """What a recipe holds, for the chain that ends in `frame`."""
        self.check()
        check_pasts(self.source, self.settled)
        fitted = Fitted.between(self.source, self.steps, frame)
        ready = [name for event in self.settled if isinstance(event, Ready) for name in event.names]
        made = {name for each in flatten(self.steps) for name in each.outputs}
        passing = dtypes_of(frame, [name for name in ready if name in frame and name not in made])
        return replace(fitted, columns_in=(*fitted.columns_in, *ready), passing={**fitted.passing, **passing})

    # Columns that were renamed on the way

    def source_name(self, name: Any) -> Any:
        """What one of the frame's columns is called in the source."""
        return original_name(self.steps, name)

    def in_source(self, roles: Roles) -> Roles:
        """The roles under the source's names. A hidden column is also excluded under each name that it gets later."""
        if not any(each.step.renames() for each in self.steps):
            return roles
        roles = roles.renamed({name: self.source_name(name) for name in roles.named})
        later = {alias for name in roles.hidden for alias in names_through(self.steps, name)[1:]} - roles.hidden
        hidden = later | roles.hidden
        renames = [pair for each in self.steps for pair in each.step.renames().items()]
        shared = [new for old, new in renames if new in hidden and old not in hidden]
        for name in sorted([*shared, *(name for name in later if name in self.source)]):
            raise TreefeatError(
                f"two columns go by the name {quote(name)} in turn, and one has a role. Rename before the first step."
            )
        return replace(roles, exclude=(*roles.exclude, *sorted(later)))

    # The rows

    @cached_property
    def trail(self) -> Trail:
        self.check()
        return Trail(self.source, self.settled)

    def remaining(self, before: int | None = None) -> EagerFrame:
        """The rows of the source that the frame still has, or had `before` the step at this position.

        They come in the frame's order, with the ready columns. A row that was repeated counts once, or folds would
        share it.
        """
        rows, steps = np.arange(self.trail.source.height), 0
        for event in self.settled:
            if isinstance(event, Rows):
                rows = self.trail.after[event]
            elif isinstance(event, FittedStep):
                if steps == before:
                    break
                steps += 1
        return self.trail.inputs(rows[np.sort(np.unique(rows, return_index=True)[1])])

    def before(self, fitted: FittedStep) -> Frame:
        """The frame that a step was given, which may be a part of a search. Encodings are those of replay."""
        source, events = self.source, list[Settled]()
        for event in self.settled:
            for each in flatten([event]) if isinstance(event, FittedStep) and event is not fitted else [event]:
                if each is fitted:
                    native = any(isinstance(earlier, Rows | Ready) for earlier in events)
                    rows = (trail := Trail(source, events)).inputs(trail.rows) if native else source
                    return Replay([step for step in events if isinstance(step, FittedStep)])(rows)
                source, events = (each.frame, []) if isinstance(each, Lost) else (source, [*events, each])
        raise ValueError("the step is not in this chain")
