"""A time zone as a table, for engines that have none."""

from __future__ import annotations

from functools import cache

import numpy as np
import polars as pl

from treefeat.frames.values import DAY, SECOND

_DAYS = range(-47_482, 47_847)  # 1840 to 2100: from before the first standard time to where polars' rules end


@cache
def zone_offsets(zone: str) -> list[tuple[int, int]]:
    """Each instant from which the zone has a new offset from UTC, and that offset, in microseconds."""

    def offsets(instants: np.ndarray) -> np.ndarray:
        walls = pl.Series(instants).cast(pl.Datetime("us", zone)).dt.replace_time_zone(None)
        return walls.to_physical().to_numpy() - instants

    days = np.array(_DAYS, dtype=np.int64) * DAY
    daily = offsets(days)
    changes = np.flatnonzero(np.diff(daily))
    before = days[changes]
    for power in reversed(range((DAY // SECOND).bit_length())):  # a binary search for the last second before each
        later = before + SECOND * 2**power
        before = np.where(offsets(later) == daily[changes], later, before)
    starts = [int(days[0]), *(before + SECOND).tolist()]
    return list(zip(starts, daily[[0, *changes + 1]].tolist(), strict=True))
