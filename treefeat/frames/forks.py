"""A forked process has none of its parent's threads, so polars would wait for its own for ever."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from treefeat.errors import TreefeatError

_THREADS = Path("/proc/self/task")
_WORKER = re.compile(r"polars-\d|rayon-\d|async-executor")


class _Polars:
    used = False  # by treefeat, in this process
    running = False  # its threads, when this process last forked
    lost = False  # those threads, since this process is a fork of one that had them


def refuse_after_fork() -> None:
    """Call this before polars computes anything."""
    if _Polars.lost:
        raise TreefeatError(
            "this process was forked after polars had started its threads, so a frame would hang here. Start workers "
            'with multiprocessing.get_context("spawn"), or fork before any frame is used: treefeat.load uses none. '
            "A dict of plain values works in any process, unless the recipe calls code of your own."
        )
    _Polars.used = True


def _has_workers() -> bool:
    """Linux lists the threads, which shows the user's own queries. A thread is nameless until it has first run."""
    for name in _THREADS.glob("*/comm"):
        with suppress(OSError):  # it has just ended
            if _WORKER.match(name.read_text(errors="replace")):
                return True
    return False


def _before_fork() -> None:
    _Polars.running = _Polars.running or _Polars.used or _has_workers()


def _in_child() -> None:
    _Polars.lost = _Polars.running


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
