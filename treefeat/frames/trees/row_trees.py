"""Trees for one row: a Python function of plain comparisons, in which NaN stands for a missing value."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from treefeat.frames.row.plan import RowPlan
from treefeat.frames.trees.terms import is_small, nested_conditions, tree_terms
from treefeat.frames.trees.tree import Tree, ValuedTree, features_used
from treefeat.frames.types import ColumnType

_MOST_DEPTH = 50  # of one expression, since Python's parser limits nesting


@tree_terms.register
def _(plan: RowPlan, inputs: Mapping[int, Any], trees: Sequence[ValuedTree], type: ColumnType) -> list[Any]:
    if is_small(trees):
        return nested_conditions(plan, inputs, trees, type)
    features = features_used(*(tree for tree, _ in trees))
    variables = {feature: f"x{number}" for number, feature in enumerate(features)}
    parameters, nan = ", ".join(variables.values()), plan.bind(math.nan)

    def source(node: Tree, values: Sequence[float], depth: int = 0) -> str:
        if not isinstance(node, list):
            return plan.operand(values[node]).text
        if depth == _MOST_DEPTH:
            return f"{plan.bind(plan.define(parameters, [f'return {source(node, values)}']))}({parameters})"
        feature, test, missing_goes_right, *children = node
        x = variables[feature]
        left, right = (source(child, values, depth + 1) for child in children)
        if isinstance(test, list):
            codes = frozenset([*test, math.nan] if missing_goes_right else test)  # a set finds NaN by its identity
            return f"({right} if {x} in {plan.bind(codes)} else {left})"
        bound = plan.operand(float(test)).text
        if missing_goes_right:
            return f"({left} if {x} < {bound} else {right})"
        return f"({right} if {x} >= {bound} else {left})"

    lines = [f"if {x} is None: {x} = {nan}" for x in variables.values()]
    lines += [f"total {'+=' if number else '='} {source(*each)}" for number, each in enumerate(trees)]
    function = plan.define(parameters, [*lines, "return total"])
    return [plan.call(function, type, *(inputs[feature] for feature in features), takes_none=True)]
