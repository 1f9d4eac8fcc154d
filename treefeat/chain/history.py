"""The source and the steps behind each frame that a chain returned."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from typing import Any

from treefeat.core.step import FittedStep
from treefeat.frames import wrap
from treefeat.frames.frame import EagerFrame, Frame


@dataclass(frozen=True)
class History:
    source: Frame
    steps: tuple[FittedStep, ...] = ()

    def remaining(self) -> EagerFrame:
        """The rows of the source that the chain's frame still has, in memory."""
        return self.source.collect()


# By the id of a living frame: its history, and a twin that does not keep it alive.
_RECORDS: dict[int, tuple[History, Frame | None]] = {}


def open_frame(native: Any) -> tuple[Frame, History]:
    """A frame and its history. One that no chain returned, or that has changed since, starts its own."""
    history, twin = _RECORDS.get(id(native), (None, None))
    if history and not isinstance(twin, EagerFrame):  # a query cannot change in place
        return twin or wrap(native), history
    frame = wrap(native)
    return frame, history if history and twin and twin.same(frame) else History(frame.snapshot())


def remember(result: Frame, history: History, *steps: FittedStep) -> Any:
    """Record that `result` came from these further steps, and return it as its library's own object."""
    key = id(result.native)
    _RECORDS[key] = History(history.source, history.steps + steps), result.twin()
    weakref.finalize(result.native, _RECORDS.pop, key, None).atexit = False
    return result.native
