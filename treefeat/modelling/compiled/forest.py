"""Fitted trees as a step keeps them, and as expressions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NotRequired, TypedDict, cast

import numpy as np

from treefeat.algorithms.arrays import LARGEST, Floats
from treefeat.core.step import Read
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.trees import tree_terms
from treefeat.frames.trees.tree import Tree, ValuedTree, features_used, leaf_count
from treefeat.frames.types import FLOAT, ColumnType
from treefeat.modelling.sums import total

_LARGEST_DOUBLE = 1e300  # as LightGBM bounds its own inputs


class Input(TypedDict):
    """How a column reaches the trees: as the position among its `levels`, or as a number."""

    name: str
    levels: NotRequired[list[Any]]
    offset: NotRequired[float]  # to subtract, where float32 would lose the differences
    missing: NotRequired[float]  # a number that the model takes for a gap
    double: NotRequired[bool]  # the model compares it in 64 bits, and not in 32


class LearnedForest(TypedDict):
    trees: list[Tree]
    inputs: list[Input | None]  # by feature. None is one that no tree splits on.


def as_inputs(encoding: Mapping[str, Mapping[str, Any]]) -> list[Input]:
    return [cast(Input, {"name": name, **how}) for name, how in encoding.items()]


def learned_forest(trees: Sequence[Tree], inputs: Sequence[Input]) -> LearnedForest:
    used = set(features_used(*trees))
    return {"trees": list(trees), "inputs": [how if feature in used else None for feature, how in enumerate(inputs)]}


def input_names(learned: LearnedForest) -> list[str]:
    return [how["name"] for how in learned["inputs"] if how]


def size_in_words(learned: LearnedForest) -> str:
    return f"{len(learned['trees']):,} trees with {sum(map(leaf_count, learned['trees'])):,} leaves"


def tree_input(column: Column, how: Input) -> Expr:
    if "levels" in how:
        return column.code(how["levels"])
    x, largest = column.number, _LARGEST_DOUBLE if how.get("double") else LARGEST
    if "missing" in how:
        x = column.plan.when(x != column.rounded([how["missing"]])[0], x)
    return (x - offset if (offset := how.get("offset")) else x).clip(-largest, largest)


def summable(base: float, leaves: Sequence[Floats]) -> tuple[float, list[list[float]]]:
    """The values, rounded in their last bits so that every sum is exact. Engines may then add them in any order."""
    bound = abs(base) + sum(float(np.abs(values).max()) for values in leaves)
    unit = 2 * math.ulp(bound)
    return round(base / unit) * unit, [(np.rint(values / unit) * unit + 0.0).tolist() for values in leaves]


class Forest:
    """`anchor` is any column. Trees that never split need it to have a value for each row."""

    def __init__(self, learned: LearnedForest, read: Read, anchor: Column) -> None:
        self.plan, self._anchor = anchor.plan, anchor
        self._inputs = {feature: how for feature, how in enumerate(learned["inputs"]) if how}
        self._values = {at: self.plan.let(tree_input(read(how["name"]), how)) for at, how in self._inputs.items()}
        self._unrounded = cache(_unrounded)
        self._trees = [self._in_doubles(tree) for tree in learned["trees"]]

    def _in_doubles(self, tree: Tree) -> Tree:
        """The tree with thresholds for inputs that are not rounded to float32, which some engines lack."""
        if not isinstance(tree, list):
            return tree
        feature, test, missing_goes_right, left, right = tree
        if not isinstance(test, list) and not self._inputs[feature].get("double"):
            test = self._unrounded(test)
        return [feature, test, missing_goes_right, self._in_doubles(left), self._in_doubles(right)]

    def sources(self, number: int) -> tuple[str, ...]:
        return tuple(self._inputs[feature]["name"] for feature in features_used(self._trees[number]))

    def leaf(self, number: int, type: ColumnType) -> Expr:
        """The leaf that each row reaches in one tree."""
        tree = self._trees[number]
        if not isinstance(tree, list):
            return constant(self._anchor, tree, type)
        return tree_terms(self.plan, self._values, [ValuedTree(tree, range(leaf_count(tree)))], type)[0]

    def sum(self, base: float, leaves: Iterable[tuple[int, Sequence[float]]]) -> Expr:
        """`base`, plus the value of each row's leaf in some trees, given with their numbers."""
        trees = [ValuedTree(self._trees[number], values) for number, values in leaves]
        start = constant(self._anchor, base, FLOAT)
        return total(self.plan, [start, *tree_terms(self.plan, self._values, trees, FLOAT)])


def constant(anchor: Column, value: float, type: ColumnType) -> Expr:
    """A literal alone would not have a value for each row."""
    literal = anchor.plan.lit(value, type)
    return anchor.plan.when(anchor.missing, literal, literal)


def _unrounded(threshold: float) -> float:
    """The least float64 that rounds to the float32 `threshold` or above."""
    middle = (threshold + float(np.nextafter(np.float32(threshold), np.float32(-np.inf)))) / 2
    return middle if float(np.float32(middle)) >= threshold else math.nextafter(middle, math.inf)
