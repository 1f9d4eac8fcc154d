"""Whether rows were chosen by a column that was made with the target.

A mask does not say where it came from. So small trees describe which rows were kept, with and without those
columns, and the shorter description wins (Rissanen's minimum description length).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices

_MOST_ROWS = 2_000  # of the kept, and of the others
_FEW_LEVELS = 10  # to leave out some of so few, whichever they are, moves a score very little
_MOST_CONDITIONS = 4  # that people write in one filter
_MOST_CLASSES = 5
_MUCH_SHORTER = 0.8  # a column that merely resembles those behind a choice saves less
_NEARLY_EXACT = 0.25  # the share of the bits that a cut through ties may leave

Mask = NDArray[np.bool_]


class Candidate(NamedTuple):
    name: str
    values: pl.Series
    knows_target: bool


class _Description(NamedTuple):
    bits: float  # for the splits, and for the rows that they get wrong
    unexplained: float
    gains: Floats  # by column


def chosen_by(kept: Mask, candidates: Sequence[Candidate], y: pl.Series, positions: Indices) -> str | None:
    """The name of that column, if there is one. `positions` are those of the rows in the source."""
    suspects = [each for each in candidates if each.knows_target]
    if not suspects or kept.all() or not kept.any():
        return None
    plain = [y, pl.Series(positions), *(each.values for each in candidates if not each.knows_target)]
    if _is_plain_choice(kept, plain):
        return None
    generator = np.random.default_rng(0)
    rows = np.concatenate([generator.permutation(np.flatnonzero(side))[:_MOST_ROWS] for side in (kept, ~kept)])
    kept, y = kept[rows], y.gather(rows)
    known = [(each.name, each.values.gather(rows)) for each in suspects]
    classes = _ranks(y) if y.n_unique() <= _MOST_CLASSES else np.zeros(len(rows))
    if y.dtype.is_numeric() and not classes.any():  # rows may be chosen by a model's error
        known += [(name, (x.cast(pl.Float64) - y).abs()) for name, x in known if x.dtype.is_numeric()]
    without = np.column_stack([_ranks(series.gather(rows)) for series in plain])
    only = np.column_stack([_ranks(series) for _, series in known])
    split = np.log2(len(rows) * (without.shape[1] + only.shape[1]))  # bits to name a column and a threshold

    if _is_choice_of_levels(kept, without, split):
        return None

    def described(x: NDArray[Any]) -> _Description:
        ways = [np.zeros(len(rows)), classes] if classes.any() else [classes]
        return min((_describe(x, kept, groups, split) for groups in ways), key=lambda each: each.bits)

    nothing, plainly = described(np.zeros((len(rows), 1))), described(without)
    alone, together = described(only), described(np.hstack([only, without]))
    if alone.gains.any() and alone.bits <= plainly.bits + 1 and alone.unexplained <= _NEARLY_EXACT * nothing.bits:
        return known[int(alone.gains.argmax())][0]
    if together.bits < _MUCH_SHORTER * plainly.bits - split:
        return known[int(together.gains[: len(known)].argmax())][0]
    return None


def _is_plain_choice(kept: Mask, columns: Sequence[pl.Series]) -> bool:
    """Whether gaps, one threshold or a few levels of a column account for every row, as in most filters."""
    gaps = np.zeros(len(kept), bool)
    for series in columns:
        x = _ranks(series)
        ours, others = x[kept], x[~kept]
        gaps |= (x == 0) & ours.all()
        known = others[others > 0]  # a comparison leaves out the gaps too
        of_levels = ours.min() == ours.max() or (x.max() <= _FEW_LEVELS and 2 * len(ours) >= len(x))
        if not len(known) or ours.min() > known.max() or ours.max() < known.min():
            if ours.all() or not (others == 0).any():
                return True
        elif of_levels and not np.isin(others, ours).any():
            return True
    return bool((gaps == ~kept).all())


def _is_choice_of_levels(kept: Mask, x: NDArray[Any], split: float) -> bool:
    """Whether levels of two or three columns account for every row. Their encodings would describe it as briefly."""
    levels = [(at, level) for at in np.flatnonzero(x.max(axis=0) <= _FEW_LEVELS) for level in np.unique(x[:, at])]
    if not levels:
        return False
    flags = np.column_stack([x[:, at] == level for at, level in levels])
    found = _describe(flags, kept, np.zeros(len(kept)), split)
    used = [levels[at][0] for at in np.flatnonzero(found.gains)]
    return found.unexplained == 0 and len(set(used)) > 1 and len(used) <= _MOST_CONDITIONS


def _ranks(series: pl.Series) -> NDArray[Any]:
    """From 1, with 0 for a gap."""
    if isinstance(series.dtype, pl.Categorical | pl.Null):
        series = series.cast(pl.String)
    series = series.fill_nan(None) if series.dtype.is_float() else series.to_physical()
    return series.rank("dense").fill_null(0).to_numpy()


def _describe(x: NDArray[Any], kept: Mask, groups: NDArray[Any], split: float) -> _Description:
    """A tree for each group of rows, with the splits that save more than the bits that they cost."""
    from sklearn.tree import DecisionTreeClassifier

    splits, unexplained, gains = 0, 0.0, np.zeros(x.shape[1])
    for group in np.unique(groups):
        rows = groups == group
        model = DecisionTreeClassifier(criterion="entropy", min_impurity_decrease=split / rows.sum(), random_state=0)
        tree = model.fit(x[rows], kept[rows]).tree_
        leaves = tree.children_left < 0
        splits += int((~leaves).sum())
        unexplained += float(tree.impurity[leaves] @ tree.n_node_samples[leaves])
        gains += model.feature_importances_
    return _Description(splits * split + unexplained, unexplained, gains)
