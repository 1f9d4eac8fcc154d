"""What `fill_na` needs to know about each column, and the value that each method fills it with."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.core.data import Data
from treefeat.core.names import safe
from treefeat.frames.types import FLAG, FLOAT, NUMBERS

_SHRINK = 2.0**-64  # keeps a sum of the largest floats finite


class Gaps(NamedTuple):
    rows: int
    flagged: bool = False  # the frame has their indicator already, as onehot leaves it


def count_gaps(data: Data) -> dict[str, Gaps]:
    plan, agreements = data.plan, {}
    for name in data.columns:
        if (flag := safe(f"{name}_missing")) in data.types and data.types[flag].kind in NUMBERS:
            agrees = data.column(flag).number == plan.cast(data.column(name).missing, FLOAT)
            agreements[name] = plan.cast(agrees.fill_null(False), FLAG)
    flagged = {name for name, (always,) in data.describe(agreements, ["min"]).items() if always}
    known = data.describe({name: data.column(name).values for name in data.columns}, ["count"])
    rows = data.count_rows() if known else 0
    return {name: Gaps(rows - count, name in flagged) for name, (count,) in known.items()}


def ranges(data: Data, names: Sequence[str]) -> dict[str, list[Any]]:
    return data.finite_summary({name: data.column(name).number for name in names}, ["min", "max"])


def sentinels(data: Data, names: Sequence[str], side: int = -1) -> dict[str, Any]:
    """Whole numbers at least the range's width beyond it, and far enough for float32 to tell."""
    values = {}
    for name, (low, high) in ranges(data, names).items():
        if low is not None:
            gap = min(max(high - low, abs(low) / 1000, abs(high) / 1000, 1), sys.float_info.max)
            beyond = min(gap - low if side < 0 else high + gap, sys.float_info.max)
            values[name] = side * float(math.ceil(beyond)) + 0.0
    return values


def _averages(data: Data, names: Sequence[str], stat: str) -> dict[str, Any]:
    def averages(chosen: Sequence[str], scale: float) -> dict[str, float]:
        numbers = {
            name: data.column(name).number * scale if scale != 1 else data.column(name).number for name in chosen
        }
        found = data.finite_summary(numbers, [stat])
        return {name: value / scale for name, (value,) in found.items() if value is not None}

    found = averages(names, 1)
    return found | averages([name for name, value in found.items() if not math.isfinite(value)], _SHRINK)


def _medians(data: Data, names: Sequence[str]) -> dict[str, Any]:
    return _averages(data.sample().data, names, "median") if names else {}


def _modes(data: Data, names: Sequence[str]) -> dict[str, Any]:
    """The most frequent finite values; the least of those that tie."""
    floats = {name for name in names if data.types[name].kind == "float"}
    found = data.levels([name for name in names if name not in floats])
    modes = {name: values[counts.index(max(counts))] for name, (values, counts, _) in found.items() if values}
    if floats:  # counting every distinct float could take as much memory as the column
        sample = data.sample()
        modes |= sample.each({name: sample.data.column(name).number for name in floats}, _float_mode)
    return modes


def _float_mode(name: str, x: Floats) -> float | None:
    values, counts = np.unique(x[np.isfinite(x)], return_counts=True)
    return float(values[counts.argmax()]) if len(values) else None


# Each leaves out the columns that it has nothing to go by for. Only "mode" takes text.
METHODS: dict[str, Callable[[Data, Sequence[str]], dict[str, Any]]] = {
    "below": sentinels,
    "above": lambda data, names: sentinels(data, names, side=1),
    "mean": lambda data, names: _averages(data, names, "mean"),
    "median": _medians,
    "mode": _modes,
    "model": _medians,  # where no model is fitted
}
