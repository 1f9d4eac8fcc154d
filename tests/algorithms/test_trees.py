"""Each way of running trees, against a plain descent, on random trees."""

import itertools
import math

import numpy as np
import polars as pl
import pytest

from treefeat.frames.polars_frames import PolarsFrame
from treefeat.frames.row.plan import RowPlan
from treefeat.frames.trees import tree_terms
from treefeat.frames.trees.tree import ValuedTree, leaf_count
from treefeat.frames.types import FLOAT, INTEGER

TYPES = {"a": FLOAT, "b": FLOAT, "code": INTEGER}


def random_tree(rng, depth, branching):
    leaves = itertools.count()

    def grow(depth, must):
        if not depth or not (must or rng.random() < branching):
            return next(leaves)
        feature, side = int(rng.integers(3)), rng.random() < 0.5
        test = np.flatnonzero(rng.random(12) < 0.4).tolist() if feature == 2 else float(rng.integers(-9, 9)) / 2
        return [
            feature,
            test,
            bool(rng.integers(2)),
            grow(depth - 1, must and side),
            grow(depth - 1, must and not side),
        ]

    tree = grow(depth, True)
    return ValuedTree(tree, rng.integers(-99, 99, leaf_count(tree)).astype(float).tolist())


def descend(tree, row):
    while isinstance(tree, list):
        feature, test, missing_goes_right, left, right = tree
        x = row[feature]
        tree = right if (missing_goes_right if x is None else x in test if feature == 2 else x >= test) else left
    return tree


@pytest.mark.parametrize("rows", [1, 77, 8_203])
def test_trees_of_every_depth(rows):
    rng = np.random.default_rng(rows)
    trees = [random_tree(rng, depth, 0.8 if depth < 10 else 0.3) for depth in [*range(10), 6, 6, 8, 14, 120]]
    assert sum(leaf_count(tree) for tree, _ in trees) > 450  # or else they would be nested conditions
    numbers = [None, math.inf, -math.inf, *(np.arange(-10, 10) / 2).tolist()]
    data = {
        "a": rng.choice(numbers, rows),
        "b": rng.choice(numbers, rows),
        "code": rng.choice([None, *range(15)], rows),
    }
    frame = pl.DataFrame({name: each.tolist() for name, each in data.items()}, {"a": float, "b": float, "code": int})
    expected = [sum(values[descend(tree, row)] for tree, values in trees) for row in frame.rows()]

    def total(plan):
        (term,) = tree_terms(plan, dict(enumerate(map(plan.values, TYPES))), trees, FLOAT)
        return term

    plan = PolarsFrame(frame).plan(TYPES)
    assert PolarsFrame(frame).arrays(plan, [total(plan)])[0].tolist() == expected
    plan = RowPlan(TYPES)
    plan.put("total", total(plan), FLOAT)
    function = plan.function(["total"])
    assert [function(row)["total"] for row in frame.head(500).to_dicts()] == expected[:500]
