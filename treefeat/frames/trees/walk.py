"""Trees of any depth in NumPy: every row takes one step down every tree at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treefeat.frames.trees.tree import Tree, ValuedTree, features_used

_BATCH_ROWS = 4_096
_BATCH_WALKS = 32_768  # rows times trees. Their state, and the nodes that they visit, then stay in the cache.
_STEPS_AT_ONCE = 3  # between two looks for the walks that have ended


class WalkedTrees:
    """Nodes are numbered so that a right child follows its sibling. A leaf is its own left child."""

    batch_rows = _BATCH_ROWS

    def __init__(self, trees: Sequence[ValuedTree]) -> None:
        self.count, self.features = len(trees), features_used(*(tree for tree, _ in trees))
        places = {feature: place for place, feature in enumerate(self.features)}
        members: list[bool] = [False]  # for each split on levels: whether each code goes right, then False
        fields: list[tuple[Any, ...]] = []
        roots = []
        for tree, values in trees:
            roots.append(first := len(fields))
            nodes: list[Tree] = [tree]
            for node in nodes:
                if not isinstance(node, list):
                    fields.append((len(fields), 0, np.nan, False, 0, 0, values[node]))
                    continue
                feature, test, missing_goes_right, *children = node
                start = width = 0
                if isinstance(test, list):
                    start, width = len(members), max(test, default=-1) + 1
                    members += map(set(test).__contains__, range(width + 1))
                    test = np.nan
                fields.append((first + len(nodes), places[feature], test, missing_goes_right, start, width, 0.0))
                nodes += children
        self.left, self.place, self.test, self.missing_goes_right, self.start, self.width, self.value = map(
            np.array, zip(*fields, strict=True)
        )
        self.roots, self.members = np.array(roots), np.array(members)

    def add_to(self, total: NDArray[np.float64], columns: Mapping[int, NDArray[np.float64]]) -> None:
        cells, size = np.column_stack([columns[f] for f in self.features]), max(_BATCH_WALKS // len(total), 1)
        gaps = bool(np.isnan(cells).any())
        for first in range(0, self.count, size):
            roots = self.roots[first : first + size]
            node, row = np.repeat(roots, len(total)), np.tile(np.arange(len(total)), len(roots))
            while len(node):
                starts = row * cells.shape[1]
                for _ in range(_STEPS_AT_ONCE):
                    node = self._step(node, cells.take(starts + self.place.take(node)), gaps)
                total += np.bincount(row, self.value.take(node), len(total))
                going = np.flatnonzero(self.left.take(node) != node)
                node, row = node.take(going), row.take(going)

    def _step(self, node: NDArray[np.intp], x: NDArray[np.float64], gaps: bool) -> NDArray[np.intp]:
        right = x >= self.test.take(node)
        if len(self.members) > 1:
            code = np.fmax(np.fmin(x, self.width.take(node)), 0).astype(np.intp)  # NaN becomes the width
            right |= self.members.take(self.start.take(node) + code)
        if gaps:
            right |= np.isnan(x) & self.missing_goes_right.take(node)
        return self.left.take(node) + right
