"""Trees as nested conditions, which any plan can run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import singledispatch

from treefeat.frames.plan import Expr, Plan
from treefeat.frames.trees.tree import Tree, ValuedTree, leaf_count
from treefeat.frames.types import ColumnType

FEW_SPLITS = 400  # so few cost little as nested conditions, on any engine


@singledispatch
def tree_terms(plan: Plan, inputs: Mapping[int, Expr], trees: Sequence[ValuedTree], type: ColumnType) -> list[Expr]:
    """Terms of `type` that add up to the values of the leaves that each row reaches. One tree gives one term.

    `inputs` holds each feature as 64-bit floats, or as the codes of levels.
    """
    return nested_conditions(plan, inputs, trees, type)


def is_small(trees: Sequence[ValuedTree], most: int = FEW_SPLITS) -> bool:
    return sum(leaf_count(tree) - 1 for tree, _ in trees) < most


def nested_conditions(
    plan: Plan, inputs: Mapping[int, Expr], trees: Sequence[ValuedTree], type: ColumnType
) -> list[Expr]:
    def descend(node: Tree, values: Sequence[float]) -> Expr:
        if not isinstance(node, list):
            return plan.lit(values[node], type)
        feature, test, missing_goes_right, *children = node
        x = inputs[feature]
        left, right = (descend(child, values) for child in children)
        # A missing value fails either test, so it takes the second branch.
        if missing_goes_right:
            return plan.when(~x.is_in(test) if isinstance(test, list) else x < test, left, right)
        return plan.when(x.is_in(test) if isinstance(test, list) else x >= test, right, left)

    return [descend(*each) for each in trees]
