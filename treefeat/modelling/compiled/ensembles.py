"""Reads the fitted trees of XGBoost, LightGBM and scikit-learn into one form."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import FLOAT32_MAX, Floats
from treefeat.errors import TreefeatError
from treefeat.frames.trees.tree import Tree
from treefeat.modelling.compiled.catalog import family_of
from treefeat.modelling.compiled.links import Link

Split = tuple[int, Any, bool, Any, Any]  # as in a `Tree`, but with the library's own nodes as children

_MOST_DEPTH = 200  # JSON and the compiler recurse, within Python's limit
_BEYOND_INPUTS = 1e308  # stands for an infinite threshold, which parts the missing values from all others

_XGBOOST_LINKS: dict[str, Link] = {
    "binary:logistic": "logistic", "reg:logistic": "logistic", "multi:softprob": "softmax", "multi:softmax": "softmax",
    "count:poisson": "log", "reg:gamma": "log", "reg:tweedie": "log", "survival:cox": "log",
}  # fmt: skip
_LIGHTGBM_LINKS: dict[str, Link] = {
    "binary": "logistic", "cross_entropy": "logistic", "multiclass": "softmax",
    "poisson": "log", "gamma": "log", "tweedie": "log",
}  # fmt: skip


class Grown(NamedTuple):
    tree: Tree
    values: dict[int, Floats]  # for each of the sums that the tree adds to, what each leaf adds


class Ensemble(NamedTuple):
    trees: list[Grown]
    bases: Sequence[float]  # where each sum starts. There is one sum, or one for each class beyond two.
    link: Link


def read_ensemble(model: Any) -> Ensemble:
    """Of a fitted estimator. After early stopping, it has only the trees that the estimator predicts with."""
    return _READERS[family_of(model)](model)


def _nest(root: Any, split_at: Callable[[Any], Split | None]) -> tuple[Tree, list[Any]]:
    """The tree, and the library's own node for each leaf."""
    leaves: list[Any] = []

    def visit(node: Any, depth: int) -> Tree:
        split = split_at(node)
        if split is None:
            leaves.append(node)
            return len(leaves) - 1
        if depth == _MOST_DEPTH:
            raise TreefeatError(f"a tree is deeper than the limit of {_MOST_DEPTH}. Set the model's max_depth.")
        *test, left, right = split
        return [*test, visit(left, depth + 1), visit(right, depth + 1)]

    return visit(root, 0), leaves


def _above(threshold: float) -> float:
    """For a library that goes left at or below a 64-bit threshold, the first number that goes right."""
    return min(math.nextafter(threshold, math.inf), _BEYOND_INPUTS)


def read_booster(booster: Any) -> Ensemble:
    """Of XGBoost."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    outer = learner["gradient_booster"]
    model = outer.get("gbtree", outer)["model"]
    count = model["iteration_indptr"][int(learner["attributes"].get("best_iteration", -2)) + 1]
    scales = outer.get("weight_drop") or model.get("weight_drop") or [1.0] * count  # of DART
    trees = []
    for tree, adds_to, scale in zip(model["trees"][:count], model["tree_info"], scales, strict=False):
        nested, leaves = _nest(0, _xgboost_splits(tree))
        trees.append(Grown(nested, {adds_to: scale * np.take(tree["split_conditions"], leaves)}))
    link = _XGBOOST_LINKS.get(learner["objective"]["name"], "identity")
    about = learner["learner_model_param"]
    bases = np.broadcast_to(json.loads(about["base_score"]), max(int(about["num_class"]), int(about["num_target"])))
    if link in ("logistic", "log"):
        with np.errstate(divide="ignore"):
            bases = np.log(bases / (1 - bases) if link == "logistic" else bases)
    return Ensemble(trees, bases.tolist(), link)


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


def _read_lightgbm(model: Any) -> Ensemble:
    dump = model.booster_.dump_model()
    name, *details = dump.get("objective", "custom").split()
    sums, scale = dump["num_tree_per_iteration"], 1.0
    if name == "binary":
        scale = float(dict(detail.split(":") for detail in details)["sigmoid"])
    if dump["average_output"]:
        scale /= len(dump["tree_info"]) // sums
    trees = []
    for number, each in enumerate(dump["tree_info"]):
        nested, leaves = _nest(each["tree_structure"], _lightgbm_split)
        trees.append(Grown(nested, {number % sums: scale * np.array([leaf["leaf_value"] for leaf in leaves])}))
    return Ensemble(trees, [0.0] * sums, _LIGHTGBM_LINKS.get(name, "identity"))


def _lightgbm_split(node: dict[str, Any]) -> Split | None:
    if "split_feature" not in node:
        return None
    feature, threshold, left, right = (node[key] for key in ("split_feature", "threshold", "left_child", "right_child"))
    if node["decision_type"] == "==":  # its listed levels go left, and all else right
        return feature, [int(code) for code in str(threshold).split("||")], False, right, left
    as_zero = node["missing_type"] == "None"  # training had no gaps
    return feature, _above(threshold), threshold < 0 if as_zero else not node["default_left"], left, right


def _read_histogram(model: Any) -> Ensemble:
    """scikit-learn has no public way to these trees."""
    categorical = model.is_categorical_
    features = range(model.n_features_in_) if categorical is None else np.argsort(~categorical, kind="stable").tolist()

    def grown(predictor: Any, adds_to: int) -> Grown:
        def split_at(number: int) -> Split | None:
            node = predictor.nodes[number]
            if node["is_leaf"]:
                return None
            feature, gaps_left = features[node["feature_idx"]], bool(node["missing_go_to_left"])
            if not node["is_categorical"]:
                return feature, _above(float(node["num_threshold"])), not gaps_left, node["left"], node["right"]
            goes_left = predictor.raw_left_cat_bitsets[node["bitset_idx"]].astype("<u4").view(np.uint8)
            codes = np.flatnonzero(np.unpackbits(goes_left, bitorder="little")).tolist()
            return feature, codes, gaps_left, node["right"], node["left"]

        nested, leaves = _nest(0, split_at)
        return Grown(nested, {adds_to: predictor.nodes["value"][leaves]})

    trees = [grown(predictor, adds_to) for round in model._predictors for adds_to, predictor in enumerate(round)]
    bases = np.ravel(model._baseline_prediction).tolist()
    return Ensemble(trees, bases, class_link(model) or ("log" if model.loss in ("poisson", "gamma") else "identity"))


def class_link(model: Any) -> Link | None:
    """Of a scikit-learn classifier whose sums are log-odds."""
    if not hasattr(model, "classes_"):
        return None
    return "logistic" if len(model.classes_) == 2 else "softmax"


def _read_boosting(model: Any) -> Ensemble:
    row, link = np.zeros((1, model.n_features_in_), np.float32), class_link(model)
    factor = 2.0 if model.loss == "exponential" else 1.0  # that loss models half the log-odds
    bases = factor * np.ravel(model.decision_function(row) if link else model.predict(row))
    trees = []
    for (_, adds_to), each in np.ndenumerate(model.estimators_):
        nested, leaves = _sklearn_tree(each.tree_)
        values = factor * model.learning_rate * each.tree_.value[:, 0, 0]
        trees.append(Grown(nested, {adds_to: values[leaves]}))
        bases[adds_to] -= values[each.tree_.apply(row)[0]]
    return Ensemble(trees, bases.tolist(), link or "identity")


def _read_forest(model: Any) -> Ensemble:
    members = getattr(model, "estimators_", [model])
    trees = []
    for each in members:
        nested, leaves = _sklearn_tree(each.tree_)
        values = each.tree_.value[leaves, 0].T / len(members)  # a quantity, or each class's share
        trees.append(Grown(nested, dict(enumerate(values[1:] if len(values) == 2 else values))))
    return Ensemble(trees, [0.0] * len(trees[0].values), "identity")


def _sklearn_tree(tree: Any) -> tuple[Tree, list[int]]:
    """From the `tree_` of an estimator."""
    # It holds inputs in float32 and goes left at or below a float64, so the first float32 above that goes right.
    thresholds = np.minimum(tree.threshold, FLOAT32_MAX / 2)
    rounded = thresholds.astype(np.float32)
    tests = np.where(rounded > thresholds, rounded, np.nextafter(rounded, np.float32(np.inf)))
    columns = tree.feature, tests, tree.missing_go_to_left == 0, tree.children_left, tree.children_right
    splits = list(zip(*(column.tolist() for column in columns), strict=True))
    return _nest(0, lambda node: splits[node] if splits[node][3] >= 0 else None)


_READERS: dict[str, Callable[[Any], Ensemble]] = {
    "xgboost": lambda model: read_booster(model.get_booster()),
    "lightgbm": _read_lightgbm,
    "histogram": _read_histogram,
    "boosting": _read_boosting,
    "forest": _read_forest,
}
