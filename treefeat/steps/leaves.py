"""The leaf that each row reaches in each tree of a small model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.magnitudes import within_reach
from treefeat.core.data import Data
from treefeat.core.limits import check_columns
from treefeat.core.settings import Count
from treefeat.core.step import Description, Feature, FittedStep, Read
from treefeat.frames.trees.tree import leaf_count
from treefeat.frames.types import INDICATOR, ColumnType, integers_to
from treefeat.modelling.compiled.catalog import TREES
from treefeat.modelling.compiled.forest import Forest, LearnedForest, input_names, learned_forest, size_in_words
from treefeat.modelling.compiled.tree_training import FEWER_TREES, TreeTraining
from treefeat.modelling.encoding import float32_offset
from treefeat.steps.shared.model_step import ModelStep


class LearnedLeaves(LearnedForest):
    first: str  # a column to read where no tree splits


class Leaves(ModelStep[LearnedLeaves]):
    verb = "leaves"
    families = TREES

    n_estimators: Count
    max_depth: Count | None
    output: Literal["index", "category", "onehot"]
    max_columns: Count

    def check(self) -> None:
        super().check()
        check_columns(self.n_estimators, self.max_columns, "Lower n_estimators=")

    def fit(self, data: Data) -> LearnedLeaves:
        model, sample = self.estimator(data), data.sample()
        if isinstance(self.model, str):
            model.set_params(max_depth=self.max_depth or (-1 if self.model == "lightgbm" else None))
            if self.model != "tree":
                model.set_params(n_estimators=self.n_estimators)
        y = sample.y if data.target.classes else _splittable(sample.y)
        training = TreeTraining(model, sample, y, shifted=set(data.columns))
        if not training.may_stop_early:
            check_columns(training.planned_trees, self.max_columns, FEWER_TREES)
        trees = [each.tree for each in training.grow(self.max_leaves).trees]
        columns = sum(map(leaf_count, trees)) if self.output == "onehot" else len(trees)
        check_columns(columns, self.max_columns, FEWER_TREES)
        return {**learned_forest(trees, training.inputs), "first": data.columns[0]}

    def reads(self, learned: LearnedLeaves, sources: Sequence[str]) -> list[str]:
        return input_names(learned) or [learned["first"]]

    def features(self, learned: LearnedLeaves, read: Read) -> Iterator[Feature]:
        forest = Forest(learned, read, read(self.reads(learned, ())[0]))
        plan = forest.plan
        for number, tree in enumerate(learned["trees"]):
            name, count, sources = f"{self.name}_{number}", leaf_count(tree), forest.sources(number)
            type = integers_to(count, complete=True)
            leaf = forest.leaf(number, type)
            if self.output == "index":
                yield Feature(name, leaf, type, sources)
            elif self.output == "category":
                type = ColumnType("category", levels=tuple(map(str, range(count))))
                yield Feature(name, plan.category(leaf, type), type, sources)
            else:
                leaf = plan.let(leaf)
                for each in range(count):
                    yield Feature(f"{name}_{each}", plan.cast(leaf == each, INDICATOR), INDICATOR, sources)

    def describe(self, fitted: FittedStep[LearnedLeaves]) -> Iterator[Description]:
        yield list(fitted.inputs), size_in_words(fitted.learned)


def _splittable(y: Floats) -> Floats:
    """A quantity at a place and a scale at which float32 trees can split it."""
    y = within_reach(y)[0]
    y = y - float32_offset(y)
    spread = y.std()
    return y / spread if 0 < spread < 0.01 or spread > 1e12 else y
