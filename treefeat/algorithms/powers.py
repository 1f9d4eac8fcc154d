"""The power that makes a column most nearly normal."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from treefeat.algorithms.arrays import Floats

_LARGEST_POWER = 10.0
_VANISHING = 18.0  # below exp(-18), subtracting 1 from a power leaves too few digits to tell values apart
_OVERFLOWING = 300.0  # the square of exp(300) is still a float


def box_cox_power(x: Floats) -> float:
    """By maximum likelihood, from the positive values."""
    logs = np.log(x[np.isfinite(x) & (x > 0)])
    return _most_likely(lambda power: _raised(logs, power), logs, *_safe_powers(logs))


def yeo_johnson_power(x: Floats) -> float:
    """By maximum likelihood. Negative values are mirrored, and raised to 2 minus the power."""
    x = x[np.isfinite(x)]
    above, below = np.log1p(x[x >= 0]), np.log1p(-x[x < 0])
    (low, high), (mirrored_low, mirrored_high) = _safe_powers(above), _safe_powers(below)
    if len(below):
        low, high = max(low, 2 - mirrored_high), min(high, 2 - mirrored_low)
    return _most_likely(
        lambda power: np.concatenate([_raised(above, power), -_raised(below, 2 - power)]),
        np.concatenate([above, -below]),
        low,
        high,
    )


def _raised(logs: Floats, power: float) -> Floats:
    return np.expm1(power * logs) / power if power else logs


def _safe_powers(logs: Floats) -> tuple[float, float]:
    if not len(logs):
        return -_LARGEST_POWER, _LARGEST_POWER
    middle = float(np.median(logs))
    down = max(middle / _VANISHING, -logs.min() / _OVERFLOWING, 1 / _LARGEST_POWER)
    up = max(-middle / _VANISHING, logs.max() / _OVERFLOWING, 1 / _LARGEST_POWER)
    return -1 / down, 1 / up


def _most_likely(transform: Callable[[float], Floats], logs: Floats, low: float, high: float) -> float:
    from scipy.optimize import minimize_scalar

    if not len(logs) or logs.min() == logs.max() or low >= high:
        return 1.0
    slope = logs.mean()

    def cost(power: float) -> float:
        return float(np.log(max(transform(power).var(), 1e-300)) / 2 - (power - 1) * slope)

    return float(minimize_scalar(cost, bounds=(low, high), method="bounded", options={"xatol": 1e-8}).x)
