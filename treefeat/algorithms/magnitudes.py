"""Numbers so large or so small that their squares are not floats."""

from __future__ import annotations

import math

import numpy as np

from treefeat.algorithms.arrays import Floats

_MOST_EXPONENT = 100  # of two: about 1e30


def within_reach(x: Floats) -> tuple[Floats, int]:
    """Finite numbers divided by a power of two, which changes no digit, and that power. Ordinary ones stay."""
    exponent = math.frexp(np.abs(x).max(initial=0.0))[1]
    return (x, 0) if abs(exponent) < _MOST_EXPONENT else (np.ldexp(x, -exponent), exponent)
