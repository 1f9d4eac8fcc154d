"""The source and the steps behind each frame that a chain returned."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from typing import Any

from treefeat.frames.frame import EagerFrame, Frame
from treefeat.steps.step import FittedStep


@dataclass(frozen=True)
class History:
    source: Frame
    steps: tuple[FittedStep, ...] = ()


# By the id of a living frame: its history and, if it could be changed in place, a snapshot of it.
_RECORDS: dict[int, tuple[History, Frame | None]] = {}


def history_of(frame: Frame) -> History:
    """The frame's history. One that no chain returned, or that has changed since, starts its own."""
    record = _RECORDS.get(id(frame.native))
    if record:
        history, snapshot = record
        if snapshot is None or snapshot.same(frame):
            return history
    return History(frame.snapshot())


def remember(result: Frame, history: History, *steps: FittedStep) -> Any:
    """Record that `result` came from these further steps, and return it as its library's own object."""
    key = id(result.native)
    snapshot = result.snapshot() if isinstance(result, EagerFrame) else None
    _RECORDS[key] = History(history.source, history.steps + steps), snapshot
    weakref.finalize(result.native, _RECORDS.pop, key, None).atexit = False
    return result.native
