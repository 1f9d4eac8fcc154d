"""Among the few rows that share a text or a place, which may be copies of one record."""

from __future__ import annotations

import numpy as np

from treefeat.core.data import Sample
from treefeat.core.step import Read
from treefeat.frames.plan import Expr
from treefeat.frames.types import INTEGER

_STEPS = 2.0**28  # that the target's range is cut into
_SCATTER = 3**18  # so that a step of the target never equals a likely difference between two keys
# Leaving out the rows that share a row's target by chance tells of that target, the more the commoner it is, as
# a cap or a zero may be.
_MOST_SHARE = 0.02


def copy_key(key: Expr, sample: Sample, read: Read) -> Expr:
    """An integer that copies share: the `key`, and the target too if it seldom has one value twice.

    Two sales at one address then inform each other, as they will inform a later sale there.
    """
    target = sample.data.target
    if target.classes:
        return key
    (y,) = sample.arrays([target.encode(sample.data.column(target.name))])
    least, span = float(y.min()), float(y.max()) - float(y.min())
    if not 0 < span < np.inf:
        return key
    _, counts = np.unique(np.floor((y - least) / span * _STEPS), return_counts=True)
    if counts.max() - 1 > _MOST_SHARE * len(y):
        return key
    column = read(target.name)
    steps = (((target.encode(column) - least) / span).clip(0.0, 1.0) * _STEPS).floor()
    return key + column.plan.cast(steps, INTEGER).fill_null(0) * _SCATTER
