"""NumPy work on several cores. NumPy releases the interpreter's lock, so threads are enough."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
_LEAST_ROWS = 50_000  # below this, starting threads costs more than they save


def map_columns(work: Callable[..., T], *arguments: Sequence[Any], rows: int) -> list[T]:
    """`map`, on a thread per core if each call works through many `rows`."""
    if rows < _LEAST_ROWS or len(arguments[0]) < 2:
        return list(map(work, *arguments))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, *arguments))
