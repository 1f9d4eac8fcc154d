"""A decision tree as plain data.

A tree is a leaf's number, or a split: `[feature, test, missing_goes_right, left, right]`. A row goes right if its
value is at least the number `test`, or is among the list `test`, which holds the codes of levels. Leaves count
from 0, left to right.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Tree = int | list[Any]


class ValuedTree(NamedTuple):
    tree: Tree
    values: Sequence[float]  # by leaf


def leaf_count(tree: Tree) -> int:
    while isinstance(tree, list):
        tree = tree[-1]
    return tree + 1


def depth_of(tree: Tree) -> int:
    return 1 + max(depth_of(tree[3]), depth_of(tree[4])) if isinstance(tree, list) else 0


def splits(tree: Tree) -> Iterator[list[Any]]:
    waiting = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), list):
            yield node
            waiting += node[3:]


def features_used(*trees: Tree) -> list[int]:
    return sorted({split[0] for tree in trees for split in splits(tree)})
