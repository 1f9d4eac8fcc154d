"""Fits an estimator of the catalog on a step's rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.core.data import Sample
from treefeat.errors import TreefeatError
from treefeat.modelling import estimators
from treefeat.modelling.classes import with_class_codes
from treefeat.modelling.folds import set_aside

_LONGEST_REASON = 400  # characters of a library's own error


class Training:
    """The rows that a model learns from, and any that it stops early on. Those where `y` is missing are neither."""

    def __init__(self, model: Any, sample: Sample, y: Floats) -> None:
        self.sample, target = sample, sample.data.target
        self.rows, self.aside = np.flatnonzero(~np.isnan(y)), None
        if estimators.stops_early(model):
            self.rows, self.aside = _stopping_split(sample, self.rows)
        self.classes: list[int] = []  # the target's that these rows hold. The model numbers them without gaps.
        self.y: NDArray[Any] = y
        if target.classes:
            self.classes = np.unique(sample.labels[self.rows]).tolist()
            self.y = np.searchsorted(self.classes, sample.labels)
            self.aside = None if self.aside is None else self.aside[np.isin(y[self.aside], self.classes)]
            model = with_class_codes(model, target, self.classes)
        self.model = model
        # Rounded, so that the last bits, which the weights' scale can change, settle no tie between two splits.
        self.weights = None if sample.weights is None else sample.weights.astype(np.float32).astype(float)

    def _part(self, x: NDArray[Any], rows: Indices) -> tuple[NDArray[Any], NDArray[Any], Floats | None]:
        chosen = slice(None) if len(rows) == len(x) else rows
        return x[chosen], self.y[chosen], None if self.weights is None else self.weights[chosen]

    def fit(self, x: NDArray[Any]) -> None:
        try:
            estimators.fit(
                self.model, *self._part(x, self.rows), None if self.aside is None else self._part(x, self.aside)
            )
        except (MemoryError, Warning):
            raise
        except Exception as error:  # each library has its own
            reason = str(error).partition("Stack trace")[0].strip()[:_LONGEST_REASON]
            raise TreefeatError(f"{type(self.model).__name__} could not be fitted: {reason}") from error


def _stopping_split(sample: Sample, rows: Indices) -> tuple[Indices, Indices]:
    """The latest rows if the roles name a time, and else rows or whole groups at random."""
    data = sample.data
    time, groups = data.roles.time, data.roles.groups
    codes = None
    if groups is not None and groups in data.types:
        codes = sample.arrays([data.column(groups).code(data.levels([groups])[groups].values).fill_null(-1)])[0]
    fitting, aside = set_aside(rows, codes, data.seed)
    if isinstance(time, str) and time in data.types:
        times = sample.arrays([data.with_dates([time]).column(time).number.fill_null(-np.inf)])[0][rows]
        late = times >= np.sort(times)[-len(aside)]
        if 0 < late.sum() < len(rows):
            return rows[~late], rows[late]
    return fitting, aside
