"""Functions of floats as polars has them: infinity or NaN where Python would raise."""

from __future__ import annotations

import math
from collections.abc import Callable
from ctypes import c_float

import numpy as np


def _total(function: Callable[..., float], in_numpy: Callable[..., float]) -> Callable[..., float]:
    """NumPy gives IEEE 754's answer everywhere, but takes ten times as long."""

    def call(*numbers: float) -> float:
        try:
            return function(*numbers)
        except (ValueError, OverflowError):
            with np.errstate(all="ignore"):
                return float(in_numpy(*numbers))

    return call


exp, log, log1p = _total(math.exp, np.exp), _total(math.log, np.log), _total(math.log1p, np.log1p)
sin, cos, tan = _total(math.sin, np.sin), _total(math.cos, np.cos), _total(math.tan, np.tan)
sqrt, power = _total(math.sqrt, np.sqrt), _total(math.pow, np.power)


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def floor(x: float) -> float:
    return x // 1.0 if math.isfinite(x) else x


def floor_divide(a: float, b: float) -> float:
    return floor(divide(a, b))


def modulo(a: float, b: float) -> float:
    return a - b * floor_divide(a, b)


def single(x: float) -> float:
    """The nearest number of 32 bits."""
    return c_float(x).value


def truncated(x: float) -> int | None:
    return int(x) if math.isfinite(x) else None


def sort_key(x: float) -> tuple[bool, float]:
    """NaN equals itself, and is above every number."""
    return (False, x) if x == x else (True, 0.0)
