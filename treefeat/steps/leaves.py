"""The leaf that each row reaches in each tree of a small model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Matrix
from treefeat.algorithms.trees import Tree, leaf_count, sklearn_tree, xgboost_trees
from treefeat.core.data import Data, Sample
from treefeat.core.limits import check_columns
from treefeat.core.settings import Count, Estimator
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.errors import TreefeatError, check_choice, check_limit, quote
from treefeat.frames.types import INDICATOR, ColumnType, integers_to
from treefeat.modelling import tree_models
from treefeat.modelling.encoding import Encoding, feature_types, float32_offset, learn_encoding, model_matrix
from treefeat.modelling.forest import Forest, learned_forest


class Leaves(Step):
    verb = "leaves"
    supervised = True

    model: Estimator
    n_estimators: Count
    max_depth: Count | None
    output: Literal["index", "category", "onehot"]
    name: str
    max_columns: Count
    max_cells: Count
    max_leaves: Count

    def check(self) -> None:
        check_columns(self.n_estimators, self.max_columns, "Lower n_estimators=")
        if isinstance(self.model, str):
            check_choice("model", self.model, tree_models.PRESETS)
        else:
            tree_models.class_name(self.model)

    def saved(self, settings: dict[str, Any]) -> dict[str, Any]:
        plain = isinstance(self.model, str | Mapping)
        return settings if plain else settings | {"model": tree_models.as_data(self.model)}

    def reading(self, data: Data) -> Data:
        return super().reading(data).inferred()

    def fit(self, data: Data) -> dict[str, Any]:
        if not data.columns:
            raise TreefeatError(f"the frame has no column to predict {quote(self.target)} from. Add one.")
        sample = data.sample()
        encoding = learn_encoding(sample, data.columns)
        trees = self._grow(sample, encoding)
        leaves = sum(map(leaf_count, trees))
        check_limit(leaves, "leaves were grown", "max_leaves", self.max_leaves, "Grow fewer or shallower trees")
        columns = leaves if self.output == "onehot" else len(trees)
        check_columns(columns, self.max_columns, "Grow fewer or shallower trees")
        # A tree that never splits still needs some column, to have a value for each row.
        return learned_forest(trees, encoding) | {"first": data.columns[0]}

    def _estimator(self, classifies: bool) -> Any:
        from sklearn.base import clone, is_classifier

        if isinstance(self.model, str):
            params = {"max_depth": self.max_depth, "random_state": self.seed}
            params |= {} if self.model == "tree" else {"n_estimators": self.n_estimators, "n_jobs": -1}
            return tree_models.build(tree_models.PRESETS[self.model][classifies], params)
        model = tree_models.from_data(self.model) if isinstance(self.model, Mapping) else clone(self.model)
        if is_classifier(model) != classifies:
            task = "classification" if is_classifier(model) else "regression"
            raise TreefeatError(
                f"{type(model).__name__} does not suit the target {quote(self.target)}, which holds "
                f"{'classes' if classifies else 'a quantity'}. Pass another model, or task={quote(task)}."
            )
        return model.set_params(random_state=self.seed) if model.random_state is None else model

    def _grow(self, sample: Sample, encoding: Encoding) -> list[Tree]:
        n_classes = sample.data.target.n_classes
        model = self._estimator(bool(n_classes))
        boosted = tree_models.class_name(model).startswith("XGB")
        x, y = model_matrix(sample, encoding), _model_target(sample)
        if boosted:
            if model.get_params()["booster"] == "gblinear":
                raise TreefeatError('booster="gblinear" grows no trees. Pass a tree booster.')
            model.set_params(feature_types=feature_types(encoding), enable_categorical=True, missing=np.nan)
        elif n_classes <= 2:
            _order_levels_by_target(x, y, encoding)
        try:
            model.fit(x, y, sample_weight=sample.weights)
        except ValueError as error:
            raise TreefeatError(f"{type(model).__name__} could not be fitted: {error}") from error
        if boosted:
            return [tree for tree, _ in xgboost_trees(model.get_booster())]
        return [sklearn_tree(each.tree_) for each in np.ravel(getattr(model, "estimators_", [model]))]

    def reads(self, learned: dict[str, Any], sources: Any) -> list[str]:
        return [how["name"] for how in learned["inputs"] if how] or [learned["first"]]

    def features(self, learned: dict[str, Any], read: Read) -> Iterator[Feature]:
        forest, first = Forest(learned, read), read(self.reads(learned, ())[0])
        plan = first.plan
        for number, tree in enumerate(learned["trees"]):
            name, count, sources = f"{self.name}_{number}", leaf_count(tree), forest.sources(tree)
            type = integers_to(count, complete=True)
            leaf = forest.descend(plan, tree, lambda leaf, type=type: plan.lit(leaf, type))  # type: ignore[misc]
            if count == 1:
                leaf = plan.when(first.missing, leaf, leaf)
            if self.output == "index":
                yield Feature(name, leaf, type, sources)
            elif self.output == "category":
                type = ColumnType("category", levels=tuple(map(str, range(count))))
                yield Feature(name, plan.category(leaf, type), type, sources)
            else:
                leaf = plan.let(leaf)
                for each in range(count):
                    yield Feature(f"{name}_{each}", plan.cast(leaf == each, INDICATOR), INDICATOR, sources)

    def describe(self, fitted: FittedStep) -> Iterator[Description]:
        trees = fitted.learned["trees"]
        yield list(fitted.inputs), f"{len(trees)} trees with {sum(map(leaf_count, trees))} leaves"


def _model_target(sample: Sample) -> NDArray[Any]:
    """Classes numbered without gaps; a quantity at a place and a scale at which float32 trees can split it."""
    y = sample.y
    if sample.data.target.classes:
        return np.cumsum(np.bincount(sample.labels) > 0)[sample.labels] - 1
    y = y - float32_offset(y)
    spread = y.std()
    return y / spread if 0 < spread < 0.01 or spread > 1e12 else y


def _order_levels_by_target(x: Matrix, y: NDArray[Any], encoding: Encoding) -> None:
    """scikit-learn splits codes as numbers. In the order of their mean target, the best split is among those."""
    for position, how in enumerate(encoding.values()):
        if how.get("levels"):
            known = ~np.isnan(x[:, position])
            codes, size = x[known, position].astype(np.intp), len(how["levels"])
            means = np.bincount(codes, y[known], size) / np.maximum(np.bincount(codes, minlength=size), 1)
            order = np.argsort(means, kind="stable")
            how["levels"] = [how["levels"][code] for code in order]
            x[known, position] = np.argsort(order)[codes]
