"""Rows as a series: the weighted mean of the target at each distinct x, in order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.magnitudes import within_reach

MAX_CLASSES = 10
_FARTHEST = 1e300  # beyond it, the distance between two rows could overflow


class Series(NamedTuple):
    x: Floats
    y: Floats  # standardized
    weight: Floats  # of the rows at each x
    square_weight: Floats  # the sum of their squared weights


def as_series(x: Floats, y: Floats, weights: Floats | None, min_size: int, *, spikes: bool = False) -> list[Series]:
    """One series per column of `y` that varies; none with fewer than `min_size` distinct x.

    Far outliers are pulled in. With `spikes`, a column that they dominate also comes as it is.
    """
    weight = np.ones(len(x)) if weights is None else weights
    rows = np.flatnonzero((weight > 0) & (np.abs(x) < _FARTHEST))
    if len(rows) < min_size:
        return []
    rows = rows[np.argsort(x[rows])]
    x, weight = x[rows], weight[rows] / weight.max()
    starts = np.flatnonzero(np.r_[True, x[1:] > x[:-1]])
    if len(starts) < min_size:
        return []

    def pool(values: Floats) -> Floats:
        return values if len(starts) == len(x) else np.add.reduceat(values, starts)

    total, square = pool(weight), pool(weight**2)
    series = []
    for column in np.argsort(-y.sum(axis=0), kind="stable")[:MAX_CLASSES] if y.shape[1] > 1 else [0]:
        for values in _versions(within_reach(y[rows, column])[0], spikes):
            means = pool(weight * values) / total
            if np.ptp(means) > 1e-9:
                means -= np.average(means, weights=total)
                means /= np.sqrt(np.average(means**2, weights=total))
                series.append(Series(x[starts], means, total, square))
    return series


def _versions(values: Floats, spikes: bool) -> list[Floats]:
    """The values with outliers clipped, and perhaps without, each scaled to the range 0 to 1."""
    ordered = np.sort(values)
    tail = max(len(values) // 100, 1)
    low, high = ordered[tail], ordered[-1 - tail]
    versions = [values]
    if high > low:  # or else the rare values are all there is to learn from
        clipped = values.clip(low - (high - low) / 2, high + (high - low) / 2)
        scale = ordered[-1] - ordered[0]
        is_spiky = spikes and np.var(values / scale) > 1.2 * np.var(clipped / scale)
        versions = [clipped, values] if is_spiky else [clipped]
    return [(version - version.min()) / (np.ptp(version) or 1.0) for version in versions]
