"""Fitted trees as expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from treefeat.algorithms.trees import Tree, features_used
from treefeat.core.step import Read
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.types import FLOAT32
from treefeat.modelling.encoding import Encoding, encode


def learned_forest(trees: Sequence[Tree], encoding: Encoding) -> dict[str, Any]:
    """The trees, and the encoding of just the columns that they split on."""
    used = set().union(*map(features_used, trees))
    inputs = [
        {"name": name, **how} if position in used else None for position, (name, how) in enumerate(encoding.items())
    ]
    return {"trees": list(trees), "inputs": inputs}


class Forest:
    def __init__(self, learned: dict[str, Any], read: Read) -> None:
        self.inputs = learned["inputs"]
        columns = {position: read(how["name"]) for position, how in enumerate(self.inputs) if how}
        self.values = {at: column.plan.let(encode(column, self.inputs[at])) for at, column in columns.items()}

    def sources(self, tree: Tree) -> tuple[str, ...]:
        return tuple(self.inputs[position]["name"] for position in sorted(features_used(tree)))

    def descend(self, plan: Plan, tree: Tree, leaf: Callable[[int], Expr]) -> Expr:
        """The expression `leaf` gives for the leaf that each row reaches."""
        if not isinstance(tree, list):
            return leaf(tree)
        feature, test, missing_goes_right, *children = tree
        x = self.values[feature]
        left, right = (self.descend(plan, child, leaf) for child in children)
        if isinstance(test, list):
            goes_right, goes_left = x.is_in(test), ~x.is_in(test)
        else:
            bound = plan.lit(test, FLOAT32) if "offset" in self.inputs[feature] else test
            goes_right, goes_left = x >= bound, x < bound
        # A missing value fails either test, so it takes the second branch.
        return plan.when(goes_left, left, right) if missing_goes_right else plan.when(goes_right, right, left)
