"""The four operations of `cross`, which take arrays and expressions alike."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from treefeat.algorithms.arrays import Floats

Function = Callable[[Any, Any], Any]

ARITHMETIC: dict[str, Function] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}


def combined(function: Function, columns: Iterable[Floats]) -> Floats:
    """The columns folded from the left, and missing where the result is not finite."""
    with np.errstate(all="ignore"):
        values = np.asarray(reduce(function, columns), dtype=float)
    return np.where(np.isfinite(values), values, np.nan)
