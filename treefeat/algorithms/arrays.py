"""The kinds of array that the algorithms take, and the bound on what they give a model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]  # positions of rows, or codes of levels
Matrix = NDArray[np.float32]  # as tree models take it

LARGEST = 1e30  # models refuse infinity, and scikit-learn sums float32 to look for it


class Fold(NamedTuple):
    train: Indices
    test: Indices
