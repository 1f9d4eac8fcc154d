"""Whether a column was computed from the target, judged by its values alone.

A good predictor must pass, so no test asks how strong a relation is. Each looks for one that is exact.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import lgamma
from typing import Literal

import numpy as np
import pandas as pd

from treefeat.algorithms.arrays import Floats, Indices

_MOST_ROWS = 2_000
_EVIDENCE = 20  # in nats: one column in 500 million would do as well by chance
_EXACT = 1e-6  # of a column's spread, which leaves room for float32
_MOST_DECIMALS = 6
_STATISTICS = ("mean", "median", "min", "max", "sum", "std")
_MATCHING = 0.8  # of the groups. Two that happen to have the same sum look like one with twice that.
_MOST_LAGS = 30
_ROWS_PER_TERM = 3  # with fewer, a linear fit could be exact by chance


def origin(x: Floats, y: Floats, others: Sequence[Floats]) -> Literal["row", "group"] | None:
    """Whether `x` is a formula of the row's own `y`, a statistic of `y` by group, or neither. Gaps are NaN.

    >>> y, z = np.random.default_rng(0).normal(size=(2, 50))
    >>> origin(y / z, y, [z]), origin(y + z / 100, y, [])
    ('row', None)
    """
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if not len(known) or np.ptp(x[known]) == 0 or np.ptp(y[known]) == 0:
        return None
    is_copy = np.array_equal(x[known], y[known])
    if is_copy and len(np.unique(y[known])) > 2:  # a flag may also come from a feature that parts the classes
        return "row"
    rows = np.sort(np.random.default_rng(0).permutation(known)[:_MOST_ROWS])
    ours, target, rest = x[rows], y[rows], [z[rows] for z in others]
    if not is_copy and any(np.array_equal(ours, lag) for lag in _lags(y, rows)):  # a running total's rises with it
        return None
    with np.errstate(all="ignore"):
        if any(_follows(ours, z) for z in rest):  # it tells nothing that this column did not
            return None
        if not is_copy and is_group_statistic(x, y):
            return "group"
        operands = [z for z in (*rest, _earlier(y, 1)[rows]) if not _is_by_level(ours, z)]
        exact = (
            is_copy
            or any(_follows(ours, formula) for formula in _formulas(target, operands))
            or _completes_a_sum(target, [ours], rest)
            or _completes_a_sum(np.log(target), [np.log(ours)], [np.log(z) for z in rest])
            or _completes_a_sum(target, [ours, _earlier(x, 1)[rows]], _lags(y, rows))
        )
    return "row" if exact else None


def _is_by_level(x: Floats, z: Floats) -> bool:
    """Whether `z` has few values, each with one value of `x`. A product with the target may keep those apart."""
    levels = len(np.unique(z))
    return 2 * levels < len(z) and len(np.unique(z + 1j * x)) == levels


def _formulas(y: Floats, others: Sequence[Floats]) -> Iterator[Floats]:
    yield y
    for z in others:
        yield from (y - z, y + z, y * z, y / z, z / y, np.abs(y - z), np.abs(y / z - 1))


def _follows(x: Floats, by: Floats) -> bool:
    """Whether `x` only rises or only falls with `by`, as its logarithm, its bins or a flag for a threshold would."""
    known = np.isfinite(by)
    if 2 * known.sum() < len(x):
        return False
    x, by = x[known], by[known]
    order = np.argsort(by)
    steps, tied = np.diff(x[order]), np.diff(by[order]) == 0
    steps[np.abs(steps) <= _EXACT * np.abs(x[order][1:])] = 0
    if steps[tied].any() or not steps.any() or (steps.min() < 0 < steps.max()):
        return False
    # Of the ways to deal these values to the rows, only two are in order.
    counts = np.unique(x, return_counts=True)[1]
    return bool(lgamma(len(x) + 1) - sum(lgamma(count + 1) for count in counts) > _EVIDENCE)


def is_group_statistic(x: Floats, y: Floats) -> bool:
    """Whether each value of `x` is a statistic of the target where it occurs, to more digits than could be guessed."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    values, codes, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if not 1 < len(values) < len(x):
        return False
    groups, rounding = pd.Series(y).groupby(codes), _resolution(x)
    error = np.sqrt(np.nan_to_num(groups.var().to_numpy()) / sizes)
    # Where rows often meet the value, as they do a list price or a capacity, it is their median or extreme by nature.
    seldom_met = (np.bincount(codes, x == y) <= 1) & (sizes > 2)
    for statistic in _STATISTICS:
        found = groups.agg(statistic).to_numpy()
        matches = np.abs(found - values) <= rounding / 2 + _EXACT * np.abs(values)
        if statistic in ("median", "min", "max"):  # one of the target's own values, so no harder to guess than those
            odds = error[matches & seldom_met] / max(rounding, _resolution(y))
        else:
            odds = error[matches] / rounding
        if np.log(np.maximum(odds, 1)).sum() > _EVIDENCE and matches[sizes > 1].mean() >= _MATCHING:
            return True
    return False


def _resolution(x: Floats) -> float:
    """The last decimal place that the values use."""
    for decimals in range(_MOST_DECIMALS):
        if np.allclose(x, x.round(decimals), rtol=1e-7, atol=0):
            return 10.0**-decimals
    return _EXACT * float(x.std())


def _completes_a_sum(y: Floats, suspects: Sequence[Floats], others: Sequence[Floats]) -> bool:
    """Whether `y` is a weighted sum of the columns, but not without the suspects."""
    rows = np.isfinite([y, *suspects]).all(axis=0)
    terms = [np.ones(len(y)), *(z for z in others if 2 * np.isfinite(z[rows]).sum() > rows.sum())]
    rows &= np.isfinite(terms).all(axis=0)
    if rows.sum() < max(_ROWS_PER_TERM * (len(terms) + len(suspects)), _EVIDENCE):
        return False

    def is_exact(columns: Sequence[Floats]) -> bool:
        matrix = np.column_stack(columns)[rows]
        matrix /= np.maximum(np.abs(matrix).max(axis=0), np.finfo(float).tiny)
        residuals = y[rows] - matrix @ np.linalg.lstsq(matrix, y[rows], rcond=None)[0]
        return bool(residuals.std() <= _EXACT * y[rows].std())

    return is_exact([*terms, *suspects]) and not is_exact(terms)


def _lags(y: Floats, rows: Indices) -> list[Floats]:
    """With these and its own last value, a difference or a running mean that includes its own row gives `y` back."""
    return [_earlier(y, lag)[rows] for lag in range(1, min(_MOST_LAGS, len(rows) // (2 * _ROWS_PER_TERM)) + 1)]


def _earlier(values: Floats, lag: int) -> Floats:
    return np.concatenate([np.full(lag, np.nan), values[:-lag]])
