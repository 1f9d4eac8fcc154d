"""Trees in polars. Nested conditions compute every branch for every row, so a large model runs in NumPy instead."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treefeat.frames.memory_plan import MemoryPlan
from treefeat.frames.polars_plan import PolarsPlan
from treefeat.frames.polars_types import polars_dtype
from treefeat.frames.trees.bitsets import MOST_DEPTH, BitsetTrees
from treefeat.frames.trees.terms import FEW_SPLITS, is_small, nested_conditions, tree_terms
from treefeat.frames.trees.tree import ValuedTree, depth_of, features_used
from treefeat.frames.trees.walk import WalkedTrees
from treefeat.frames.types import ColumnType

_MOST_LAZY_SPLITS = 2_500  # a lazy query stays free of Python up to here, at about a second per million rows
_FEWEST_BITSET_ROWS = 500  # for fewer, the number of NumPy calls costs more than the rows do


@tree_terms.register
def _(plan: PolarsPlan, inputs: Mapping[int, pl.Expr], trees: Sequence[ValuedTree], type: ColumnType) -> list[pl.Expr]:
    if is_small(trees, FEW_SPLITS if isinstance(plan, MemoryPlan) else _MOST_LAZY_SPLITS):
        return nested_conditions(plan, inputs, trees, type)
    total = _Total(trees)
    row = pl.struct(inputs[feature].cast(pl.Float64).alias(str(feature)) for feature in total.features)
    return [row.map_batches(total, pl.Float64, is_elementwise=True).cast(polars_dtype(type))]


class _Total:
    """The sum of the trees, for a batch of rows. polars calls it from each of its threads."""

    def __init__(self, trees: Sequence[ValuedTree]) -> None:
        self.trees = trees
        self.features = features_used(*(tree for tree, _ in trees))

    @cached_property
    def _for_few_rows(self) -> list[BitsetTrees | WalkedTrees]:
        return [WalkedTrees(self.trees)]

    @cached_property
    def _for_many_rows(self) -> list[BitsetTrees | WalkedTrees]:
        shallow: list[ValuedTree] = []
        deep: list[ValuedTree] = []
        for each in self.trees:
            (shallow if depth_of(each.tree) <= MOST_DEPTH else deep).append(each)
        return [BitsetTrees(shallow), WalkedTrees(deep)] if deep else [BitsetTrees(shallow)]

    def __call__(self, rows: pl.Series) -> pl.Series:
        columns = {int(column.name): column.to_numpy() for column in rows.struct.unnest()}
        total: NDArray[np.float64] = np.zeros(len(rows))
        for part in self._for_few_rows if len(rows) < _FEWEST_BITSET_ROWS else self._for_many_rows:
            for start in range(0, len(rows), part.batch_rows):
                batch = slice(start, start + part.batch_rows)
                part.add_to(total[batch], {feature: x[batch] for feature, x in columns.items()})
        return pl.Series(total)
