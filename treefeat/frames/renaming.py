"""Columns under other names, with their values and dtypes as they are."""

from __future__ import annotations

from collections.abc import Mapping

from treefeat.frames import wrap
from treefeat.frames.frame import Frame
from treefeat.frames.pandas_frame import PandasFrame
from treefeat.frames.polars_frames import LazyFrame, PolarsFrame


def renamed(frame: Frame, names: Mapping[str, str]) -> Frame:
    """A new frame. `names` holds the new name by the old one."""
    if isinstance(frame, PandasFrame):
        labels = {frame.labels[frame.positions[old]]: new for old, new in names.items()}
        return PandasFrame(frame.native.rename(columns=labels))
    if isinstance(frame, PolarsFrame | LazyFrame):
        return wrap(frame.native.rename(dict(names)))
    plan = frame.plan({old: frame.type(old) for old in names})
    for new, column, type in [(new, plan.stored(old), frame.type(old)) for old, new in names.items()]:
        plan.put(new, column, type)
    return frame.attach(plan, [names.get(name, name) for name in frame.names])
