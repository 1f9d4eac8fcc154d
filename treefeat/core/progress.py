"""Progress bars that appear only for slow work that someone is watching."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")
DELAY_SECONDS = 2


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    if not ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, delay=DELAY_SECONDS, leave=False)
