"""The column along which rows are held out forward in time."""

from __future__ import annotations

import numpy as np

from treefeat.core.data import Sample
from treefeat.errors import quote
from treefeat.frames.types import DATES, ORDERED


def find_clock(sample: Sample, named: str | None, *, allow_gaps: bool = False) -> str | None:
    """The named column, or else the date that the rows are sorted by. If there are dates but none is, warn."""
    data = sample.data
    if named is not None:
        data.expect(named, ORDERED, "time= needs dates, ISO text or numbers. Convert it first.")
        return named
    unsorted = []
    for name in (name for name in data.columns if data.types[name].kind in DATES):
        times = sample.numbers(name)
        steps = np.diff(times[~np.isnan(times)])
        is_sorted = ((steps >= 0).all() or (steps <= 0).all()) and np.count_nonzero(steps) >= 2
        if is_sorted and (allow_gaps or len(steps) == len(times) - 1):
            return name
        unsorted += [name] * bool(steps.any())
    for name in unsorted[:1]:
        data.note(
            f"the frame has the date column {quote(name)}, but its rows are shuffled into folds, which flatters "
            f"features of time. Pass time={quote(name)} to go forward in time, or time=False to shuffle."
        )
    return None
