"""Which of a frame's rows a native call kept, found by their values."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Indices
from treefeat.frames.frame import EagerFrame
from treefeat.frames.pandas_blocks import SHARING_IS_SAFE
from treefeat.frames.pandas_frame import PandasFrame

_SPOT_CHECKS = 1_000


class Match(NamedTuple):
    rows: Indices  # for each row after the call, its position before
    # Where rows were alike in every column, so that one may have been taken for another: a number for each row
    # before the call, shared by those. It is -1 for the others.
    ties: Indices | None = None


def match_keys(before: NDArray[Any], after: NDArray[Any], *, at_random: bool = False) -> Match | None:
    """Pair the n-th row that has a key with the n-th that had it, or with any of them. None if a key is new."""
    codes, keys = pd.factorize(np.concatenate([before, after]))
    old, new = codes[: len(before)], codes[len(before) :]
    had, have = np.bincount(old, minlength=len(keys)), np.bincount(new, minlength=len(keys))
    if not had.all():
        return None
    if len(keys) == len(before):
        return Match(new)
    order = np.random.default_rng(0).permutation(len(old)) if at_random else np.arange(len(old))
    order = order[np.argsort(old[order], kind="stable")]
    nth = pd.Series(new).groupby(new).cumcount().to_numpy()
    rows = order[(np.cumsum(had) - had)[new] + nth % had[new]]
    unsure = (had > 1) & (have > 0) & (have != had)
    return Match(rows, np.where(unsure[old], old, -1) if unsure.any() and not at_random else None)


def row_keys(frame: EagerFrame, names: Sequence[str], *, index: bool = False) -> NDArray[np.uint64]:
    """A hash of each row's values in these columns, and of its pandas `index`."""
    keys = np.zeros(frame.height, np.uint64)
    columns: list[Any] = [frame.native.index] if index else []
    for name in names:
        columns.append(
            frame.native.iloc[:, frame.positions[name]] if isinstance(frame, PandasFrame) else frame.series(name)
        )
    for column in columns:
        with suppress(TypeError):  # objects that have no hash
            keys = keys * np.uint64(1_000_003) + _hashes(column)
    return keys


def _hashes(column: Any) -> NDArray[np.uint64]:
    if not isinstance(column, pl.Series):
        return pd.util.hash_pandas_object(column, index=False).to_numpy()
    if column.dtype == pl.Object:
        raise TypeError
    return column.to_frame().hash_rows().to_numpy()


def match_rows(before: EagerFrame, after: EagerFrame, *, at_random: bool = False) -> Match | None:
    shared = [name for name in after.names if name in before]
    return match_keys(row_keys(before, shared), row_keys(after, shared), at_random=at_random)


def match_runs(first: EagerFrame, second: EagerFrame) -> Match | None:
    """The rows of two runs of a query, which may come in any order. The second may have further steps."""
    shared = [name for name in second.names if name in first]
    intact = [name for name in shared if row_keys(first, [name]).sum() == row_keys(second, [name]).sum()]
    if first.height != second.height:
        return None
    old, new = row_keys(first, intact), row_keys(second, intact)
    if np.array_equal(old, new):
        return Match(np.arange(first.height))
    match = match_keys(old, new)
    return match and Match(match.rows, pd.factorize(old)[0])


def match_pandas(
    before: PandasFrame, after: PandasFrame, *, by_index: bool, at_random: bool, in_place: bool
) -> Match | None:
    """None if some row is not one of those before. `by_index` says that rows are likely to have kept their labels."""
    shared = [name for name in after.names if name in before]
    old, new = columns_of(before, shared), columns_of(after, shared)
    labels, new_labels = old.index, new.index
    renumbered = isinstance(new_labels, pd.RangeIndex)

    def holds(match: Match | None, every: int = 1) -> bool:
        if match is None or (match.rows < 0).any():
            return False
        return same_cells(old.take(match.rows[::every]), new.iloc[::every])

    if len(old) == len(new) and (not by_index or labels.equals(new_labels)) and same_cells(old, new):
        return Match(np.arange(len(old)))
    if labels.is_unique and labels.nlevels == new_labels.nlevels:
        # A call that chose rows by itself changed no value, and copy-on-write shows that nothing else did.
        chose = SHARING_IS_SAFE and by_index and not (in_place or renumbered or labels.equals(new_labels))
        with suppress(TypeError, ValueError, pd.errors.InvalidIndexError):  # labels of another kind
            if holds(match := Match(labels.get_indexer(new_labels)), len(new) // _SPOT_CHECKS + 1 if chose else 1):
                return match
    for index in (True,) if in_place and not renumbered else (True, False):
        keys = row_keys(before, shared, index=index), row_keys(after, shared, index=index)
        if holds(found := match_keys(*keys, at_random=at_random)):
            return found
    return None


def columns_of(frame: PandasFrame, names: Sequence[str]) -> pd.DataFrame:
    positions = [frame.positions[name] for name in names]
    first = positions == list(range(len(positions)))  # a slice copies nothing
    return frame.native.iloc[:, slice(len(positions)) if first else positions]


def same_cells(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Whether they are equal by position, whatever their labels."""
    if first.shape != second.shape:
        return False
    second = second.copy(deep=False)
    second.index, second.columns = first.index, first.columns
    return first.equals(second)
