"""Any usable column as the float32 numbers that tree models take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from treefeat.algorithms.arrays import LARGEST, Floats, Matrix
from treefeat.algorithms.boosting import MOST_LEVELS
from treefeat.core.data import Sample
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT32, TEXTS, ColumnType

Encoding = dict[str, dict[str, Any]]  # by column: its `levels`, or the `offset` to subtract

_FEWEST_LEVEL_ROWS = 5
_FEW_LEVELS = 32  # so few are no ids, however rare some are
_PROBE_ROWS = 10_000


def learn_encoding(sample: Sample, names: Sequence[str], *, recurring: bool = False, few: int = 0) -> Encoding:
    """With `recurring`, rare levels count as missing, so that a model spends no splits on memorizing ids.

    A column of at most `few` levels keeps them all.
    """
    data = sample.data
    texts = [name for name in names if data.types[name].kind in TEXTS]
    encoding: Encoding = {name: {"offset": 0.0} for name in names if _fits_float32(data.types[name])}
    numbers = [name for name in names if name not in encoding and data.types[name].kind not in TEXTS]
    for name, (values, counts, _) in data.levels(texts).items():
        kept = np.sort(np.argsort(np.negative(counts), kind="stable")[:MOST_LEVELS])
        least = _FEWEST_LEVEL_ROWS if recurring and len(values) > few else 0
        encoding[name] = {"levels": [values[at] for at in kept if counts[at] >= least]}
    for name, x in zip(numbers, sample.arrays([data.column(name).number for name in numbers]), strict=True):
        encoding[name] = {"offset": float32_offset(x)}
    return {name: encoding[name] for name in names}


def encoding_without_ids(sample: Sample, names: Sequence[str]) -> Encoding:
    """For the library's own model. One text id among a few hundred rows would leave it no better than the mean."""
    return learn_encoding(sample, names, recurring=True, few=_FEW_LEVELS)


def _fits_float32(type: ColumnType) -> bool:
    return type.kind == "boolean" or (type.kind == "integer" and type.bits <= 16)


def float32_offset(x: Floats) -> float:
    """The median, if subtracting it lets float32 tell more values apart (epoch seconds); else 0."""
    x = x[:: len(x) // _PROBE_ROWS + 1]
    x = np.unique(x[np.abs(x) < LARGEST])
    if not len(x):
        return 0.0
    middle = float(x[len(x) // 2])
    plain, shifted = (np.count_nonzero(np.diff(values.astype(np.float32))) for values in (x, x - middle))
    return middle if plain < 0.99 * shifted else 0.0


def encode(column: Column, how: dict[str, Any]) -> Expr:
    """A level's position, or the number as float32."""
    if "levels" in how:
        return column.code(how["levels"])
    if _fits_float32(column.held) and not how["offset"]:
        return column.plan.cast(column.values, FLOAT32)
    number = column.number - how["offset"] if how["offset"] else column.number
    return column.plan.cast(number.clip(-LARGEST, LARGEST), FLOAT32)


def model_matrix(sample: Sample, encoding: Encoding) -> Matrix:
    return sample.matrix([encode(sample.data.column(name), how) for name, how in encoding.items()])


def feature_types(encoding: Encoding) -> list[str]:
    """In XGBoost's terms: categorical or quantitative."""
    return ["c" if how.get("levels") else "q" for how in encoding.values()]
