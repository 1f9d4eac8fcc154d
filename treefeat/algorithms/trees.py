"""Fitted XGBoost and scikit-learn trees as plain data.

A tree is a leaf's number, or a split: `[feature, test, missing_goes_right, left, right]`. A row goes right
if its float32 value is at least the number `test`, or is among the list `test`. Leaves count from 0, left
to right.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Tree = int | list[Any]
Split = tuple[int, Any, bool, int, int]

_FLOAT32_MAX = float(np.finfo(np.float32).max)


def _nest(split_at: Callable[[int], Split | None]) -> tuple[Tree, list[int]]:
    """The tree, and the model's own node number for each leaf."""
    leaves: list[int] = []

    def visit(node: int) -> Tree:
        split = split_at(node)
        if split is None:
            leaves.append(node)
            return len(leaves) - 1
        *test, left, right = split
        return [*test, visit(left), visit(right)]

    return visit(0), leaves


def xgboost_trees(booster: Any) -> Iterator[tuple[Tree, list[float]]]:
    """Each tree, with the value of each of its leaves."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    for tree in model.get("gbtree", model)["model"]["trees"]:
        nested, leaves = _nest(_xgboost_splits(tree))
        yield nested, [tree["split_conditions"][node] for node in leaves]


def _xgboost_splits(tree: dict[str, Any]) -> Callable[[int], Split | None]:
    spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    categories = {node: tree["categories"][start : start + size] for node, start, size in spans}

    def split_at(node: int) -> Split | None:
        left, right = tree["left_children"][node], tree["right_children"][node]
        if left < 0:
            return None
        test = categories[node] if node in categories else float(np.float32(tree["split_conditions"][node]))
        return tree["split_indices"][node], test, not tree["default_left"][node], left, right

    return split_at


def sklearn_tree(tree: Any) -> Tree:
    """From the `tree_` of an estimator."""
    # scikit-learn goes left at or below a float64, so the first float32 above it goes right.
    thresholds = np.minimum(tree.threshold, _FLOAT32_MAX / 2)
    rounded = thresholds.astype(np.float32)
    tests = np.where(rounded > thresholds, rounded, np.nextafter(rounded, np.float32(np.inf)))
    columns = tree.feature, tests, tree.missing_go_to_left == 0, tree.children_left, tree.children_right
    splits = list(zip(*(column.tolist() for column in columns), strict=True))
    return _nest(lambda node: splits[node] if splits[node][3] >= 0 else None)[0]


def leaf_count(tree: Tree) -> int:
    while isinstance(tree, list):
        tree = tree[-1]
    return tree + 1


def features_used(tree: Tree) -> set[int]:
    return {tree[0]} | features_used(tree[3]) | features_used(tree[4]) if isinstance(tree, list) else set()
