"""Columns as small whole numbers, so that `bincount` can sum over their groups."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


def joined_codes(a: Floats, b: Floats) -> Floats:
    """A code per pair of values, as floats so that a third column can be joined."""
    right = level_codes(b)
    return level_codes((level_codes(a) * (right.max() + 1) + right).astype(float)).astype(float)


def level_codes(values: Floats) -> Codes:
    """A small integer per distinct value, with one for missing."""
    codes = np.where(np.isnan(values), 0, values + 1)
    if not (values < 0).any() and codes.max() < len(values) and (codes == np.floor(codes)).all():
        return codes.astype(np.intp)
    return np.unique(values, return_inverse=True)[1]


def quantile_codes(values: Floats, count: int) -> Codes:
    """Roughly equal bins, with one more for missing. The rows are shuffled, so the first few suffice."""
    head = np.sort(values[: 32 * count])
    head = head[~np.isnan(head)]
    codes = np.isnan(values) * np.uint8(count)
    # Comparisons are vectorized, and beat the binary search of `searchsorted` several times over.
    for edge in head[np.arange(1, count) * len(head) // count] if len(head) else ():
        codes += values > edge
    return codes.astype(np.intp)
