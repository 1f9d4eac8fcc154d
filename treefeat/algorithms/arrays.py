"""The kinds of array that the algorithms take, the bound on what they give a model, and distinct values."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]  # positions of rows, or codes of levels
Matrix = NDArray[np.float32]  # as tree models take it

FLOAT32_MAX = float(np.finfo(np.float32).max)
LARGEST = 1e30  # models refuse infinity, and scikit-learn sums float32 to look for it


class Fold(NamedTuple):
    train: Indices
    test: Indices


def distinct_values(whole: NDArray[np.int64]) -> NDArray[np.int64]:
    """Sorted. `np.unique` hashes whole numbers, which takes ten times as long where many differ."""
    falls = whole[1:] < whole[:-1]
    if falls.any():
        period = int(falls.argmax()) + 1  # series of the same days, one after another, need no sort
        whole = whole[:period] if np.array_equal(whole[period:], whole[:-period]) else np.sort(whole)
    return whole[np.concatenate([[True], whole[1:] != whole[:-1]])] if len(whole) else whole
