"""The history of each living frame of a chain.

A native call only leaves a note: its name and a snapshot of its result. Notes are read when a history is asked for.
"""

from __future__ import annotations

import inspect
import operator
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import polars as pl

from treefeat.chain.calls import IN_PLACE, Call, events_of, schema_after
from treefeat.chain.events import Event, Lost
from treefeat.chain.timeline import History
from treefeat.frames import wrap
from treefeat.frames.frame import Frame
from treefeat.frames.pandas_blocks import SHARING_IS_SAFE, copied
from treefeat.frames.polars_frames import LazyFrame
from treefeat.frames.sql.frame import SqlFrame

__all__ = ["History", "open_frame", "remember", "restart"]

_MOST_NOTES = 16  # in a row. Each holds a frame's memory until it is read.
_UNFOLLOWED = "is not a call that treefeat can follow"


class _Snapshot:
    """A frame as it was, in an object that does not keep the frame alive."""

    def __init__(self, native: Any, frame: Frame | None = None) -> None:
        self.parts = _parts(native)
        self.native: Any = None
        if isinstance(native, pd.DataFrame):  # `copy` would be followed
            self.native = copied(native)
        elif isinstance(native, pl.DataFrame | pl.LazyFrame):
            self.native = inspect.unwrap(type(native).clone)(native)
        self.schema = frame.schema if isinstance(frame, LazyFrame) else None  # a long query's is slow to find

    def frame(self) -> Frame:
        if not isinstance(self.native, pl.LazyFrame):
            return wrap(self.native)
        frame = LazyFrame(self.native, self.schema)
        self.schema = frame.schema
        return frame

    def seems_current(self, native: Any) -> bool:
        """A quick look. It misses only a write into the memory of a pandas frame that lacks copy-on-write."""
        parts = _parts(native)
        if isinstance(native, pl.DataFrame):
            return bool(self.parts) and parts[0] is self.parts[0] and parts[1:] == self.parts[1:]
        return len(parts) == len(self.parts) and all(map(operator.is_, parts, self.parts))


def _parts(native: Any) -> list[Any]:
    """While a snapshot shares a pandas frame's data, copy-on-write replaces one of these at any change."""
    if isinstance(native, pd.DataFrame):
        return [native.index, native.columns, *(block.values for block in native._mgr.blocks)]
    return [native._df, native.columns, native.height] if isinstance(native, pl.DataFrame) else []


@dataclass(eq=False)
class Record:
    """A frame's history, or a note of the call that made the frame from its parent."""

    snapshot: _Snapshot | None  # None after a call that is not followed
    state: History | tuple[Record, Call]
    notes: int = 0
    overwritten: set[str] = field(default_factory=set)  # columns, since the snapshot

    def unread(self) -> tuple[list[tuple[Record, Record, Call]], History]:
        """The notes that lead here, the latest first, and the history that they start from."""
        record, notes = self, []
        while not isinstance(state := record.state, History):
            notes.append((record, *state))
            record = state[0]
        return notes, state

    def read(self) -> History:
        notes, history = self.unread()
        while notes:
            record, parent, call = notes.pop()
            assert parent.snapshot and record.snapshot
            history = history.then(_events(call, parent.snapshot, record.snapshot, history))
            record.state, record.notes = history, 0
        return history


def _events(call: Call, before: _Snapshot, after: _Snapshot, history: History) -> list[Event]:
    try:
        given = before.frame()
        if isinstance(given, LazyFrame) and isinstance(after.native, pl.LazyFrame):
            after.schema = schema_after(call, given)
        return events_of(call, given, after.frame(), history.known)
    except Exception as error:  # such as two columns of one name. Further steps must run all the same.
        return [Lost(call.label, f"could not be followed ({str(error).partition('. ')[0]})", history.source)]


_RECORDS: dict[int, Record] = {}  # by the id of a living frame


def _enter(native: Any, record: Record) -> Record:
    key = id(native)
    if key not in _RECORDS:
        weakref.finalize(native, _RECORDS.pop, key, None).atexit = False
    _RECORDS[key] = record
    return record


def _current(native: Any, *, sure: bool = False) -> Record:
    """A frame's record, with a note of any change in place. To be `sure` may take a pass over the rows."""
    record = _RECORDS[id(native)]
    snapshot = record.snapshot
    if snapshot is None or snapshot.native is None or isinstance(native, pl.LazyFrame):
        return record
    if not record.overwritten and snapshot.seems_current(native):
        trusted = not sure or SHARING_IS_SAFE or isinstance(native, pl.DataFrame)
        if trusted or snapshot.frame().same(wrap(native)):
            return record
    # pandas builds some results by changing a copy.
    builder = None if isinstance(record.state, History) else record.state[1].name
    label = f"{builder}, or {IN_PLACE} after it," if builder in ("eval", "reset_index", "set_index") else IN_PLACE
    call = Call(IN_PLACE, label=label, overwritten=record.overwritten)
    return _enter(native, Record(_Snapshot(native), (record, call), record.notes + 1))


def note_call(native: Any, call: Call, result: Any) -> None:
    """Note that a call which is followed made `result` from a chain's frame."""
    parent = _current(native)
    if parent.snapshot is None:
        _enter(result, parent)
        return
    record = _enter(result, Record(_Snapshot(result), (parent, call), parent.notes + 1))
    if record.notes > _MOST_NOTES and not isinstance(result, pl.LazyFrame):
        parent.read()
        record.notes = 1


def note_loss(native: Any, label: str, result: Any) -> None:
    """Note that a call which is not followed made `result`, which need not be a frame."""
    parent = _RECORDS[id(native)]
    _enter(result, parent if parent.snapshot is None else Record(None, (parent, Call(label))))


def note_change(native: Any) -> None:
    """Note that a polars frame may have changed in a way that leaves no other trace."""
    if snapshot := _RECORDS[id(native)].snapshot:
        snapshot.parts = []


def note_overwriting(native: pd.DataFrame, labels: Iterable[Any]) -> None:
    _RECORDS[id(native)].overwritten.update(map(str, labels))


def has_learned(native: Any) -> bool:
    """Whether this is a frame of a chain in which a step learned from a target."""
    record = _RECORDS.get(id(native))
    return record is not None and any(each.target for each in record.unread()[1].known)


def open_frame(native: Any) -> tuple[Frame, History]:
    """A frame and its history. One that is in no chain starts its own."""
    if id(native) not in _RECORDS:
        frame = wrap(native)
        return frame, History(frame.snapshot())
    record = _current(native, sure=True)
    if record.snapshot is None:
        assert not isinstance(record.state, History)
        (parent, call), snapshot = record.state, _Snapshot(native)
        lost = Lost(call.label, _UNFOLLOWED, snapshot.frame())
        record = _enter(native, Record(snapshot, parent.read().then([lost])))
    assert record.snapshot
    history = record.read()
    # Working on a polars snapshot keeps treefeat's own calls from being followed.
    frame = record.snapshot.frame() if isinstance(native, pl.DataFrame | pl.LazyFrame) else wrap(native)
    return frame, history


def remember(result: Frame, history: History, *events: Event) -> Any:
    """Record that `result` came from these further steps, and return it as its library's own object."""
    history = history.then(events)
    if history.known or history.restarted:
        _enter(result.native, Record(_Snapshot(result.native, result), history))
    return result.native


def restart(native: Any) -> Any:
    """The same frame, as the source of a new chain."""
    frame = wrap(native)
    result = frame.select(frame.names)
    if isinstance(frame, SqlFrame):  # its query still shows the earlier steps
        _enter(result.native, Record(_Snapshot(result.native), History(frame, restarted=True)))
    else:
        _RECORDS.pop(id(result.native), None)
    return result.native
