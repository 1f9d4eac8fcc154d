"""Whether a recipe that looks back can be served from rows as the chain's source had them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from treefeat.algorithms.arrays import distinct_values
from treefeat.chain.events import Rows, Settled
from treefeat.chain.trail import Trail
from treefeat.core.sequence import flatten
from treefeat.core.step import PAST, FittedStep
from treefeat.driver.replay import Replay
from treefeat.driver.tables import table_steps, with_tables
from treefeat.errors import TreefeatError, quote
from treefeat.frames.frame import Frame
from treefeat.frames.function_trials import same_values

_MOST_ROWS = 10_000


def check_pasts(source: Frame, events: Sequence[Settled]) -> None:
    """Refuse a choice of rows that thinned out a later step's past, since no recipe can thin out a fresher one."""
    last = max((at for at, event in enumerate(events) if _times_looked_back_along(event)), default=0)
    if not any(isinstance(event, Rows) for event in events[:last]):
        return
    found = None
    with suppress(Exception):  # steps that cannot take the rows left out will say so when they are given such a past
        found = _thinned(source, events[: last + 1])
    if found:
        call, name = found
        raise TreefeatError(
            f"{call} left out rows before {quote(name)} was made from the past. A recipe cannot leave them out of a "
            "fresher past, so it would serve other values than it was trained on. Choose the rows after that step, "
            "or else before the chain's first step, and choose those of each fresher past in the same way."
        )


def _times_looked_back_along(event: Settled) -> list[str]:
    steps = table_steps(each.step for each in flatten([event])) if isinstance(event, FittedStep) else []
    return [scope.time for step in steps if step.held().name == PAST and (scope := step.scope()) and scope.time]


def _thinned(source: Frame, events: Sequence[Settled]) -> tuple[str, str] | None:
    """The first call that left out rows, and a column which they would have changed."""
    trail = Trail(source, events)
    every = np.arange(trail.source.height)
    calls = [event.call for event, rows in trail.after.items() if len(distinct_values(rows)) < len(every)]
    if not calls:
        return None
    steps = [event for event in events if isinstance(event, FittedStep)]
    trained, served = (
        Replay(with_tables(steps, tables, complete=True))(trail.inputs(trail.rows)).collect()
        for tables in ({}, {PAST: trail.inputs(every)})
    )
    # The early rows may differ harmlessly: dropping those that have no lag yet only starts the series later.
    order = trained.series(_times_looked_back_along(events[-1])[0]).arg_sort().to_numpy()
    late = order[max(len(order) // 2, len(order) - _MOST_ROWS) :]
    trained, served = trained.rows(late), served.rows(late)
    return next(((calls[0], name) for name in trained.names if not same_values(trained, served, name)), None)
