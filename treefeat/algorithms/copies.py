"""Rows that are copies of each other, which a model would recognize if a fold parted them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices

_MOST_COPIES = 50  # of the average row. So many are the levels of something, not an accident of a join.
_MEASURED = 0.2  # distinct fractions per row, from which on a column could have held any number
_BY_CHANCE = 0.1  # of the equal pairs; well under 1, since related columns agree more often than independent ones


def find_copies(columns: Iterable[Floats], y: Floats) -> Indices | None:
    """For each row, the first that it is a copy of. None if there are no copies, or if they are natural.

    They are natural where the columns have so few values that rows would meet by chance, or where equal rows mostly
    differ in their target. New rows will then repeat old ones too. Rows that agree in a measurement are copies
    even if each has an id of its own.

    >>> find_copies([np.array([0.31, 0.72, 0.31, 0.55])], np.array([1.0, 0.0, 1.0, 0.0])).tolist()
    [0, 1, 0, 3]
    """
    n = len(y)
    rows, chance = np.zeros(n, np.intp), 1.0
    measured = has_ids = False
    for column in columns:
        values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(values) == n and (np.floor(values) == values).all():
            has_ids = True
            continue
        rows = _joined(rows, codes)
        if rows.max() + 1 == n:
            return None
        chance *= ((counts / n) ** 2).sum()
        measured = measured or _is_measured(values, n)
    if has_ids and not measured:
        return None
    outcomes, codes = np.unique(y, return_inverse=True)
    with_target = _joined(rows, codes)
    if _is_measured(outcomes, n):
        rows, measured = with_target, True
    sizes = np.bincount(rows)
    if not 1 < n / len(sizes) <= _MOST_COPIES:
        return None
    repeated = sizes[rows] > 1
    disagree = (np.bincount(with_target)[with_target] < sizes[rows])[repeated].mean() > 0.5
    if disagree or (not measured and chance * n**2 >= _BY_CHANCE * (sizes * (sizes - 1)).sum()):
        return None
    return np.unique(rows, return_index=True)[1][rows]


def _joined(rows: Indices, codes: Indices) -> Indices:
    return np.unique(rows * (codes.max() + 1) + codes, return_inverse=True)[1] if rows.any() else codes


def _is_measured(values: Floats, rows: int) -> bool:
    return len(values) >= _MEASURED * rows and bool((np.floor(values) < values).any())
