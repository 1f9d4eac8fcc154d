"""Applies fitted steps to one row, given as a dict."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from treefeat.core.step import FittedStep
from treefeat.driver.replay import Replay
from treefeat.frames.row import frame_row, row_frame


def row_replay(steps: Sequence[FittedStep], order: Sequence[str]) -> Callable[[Mapping[Any, Any]], dict[Any, Any]]:
    replay = Replay(steps, order)
    return lambda row: frame_row(replay(row_frame(row)), row, replay.changed)
