"""Fits a tree model: gives it the columns in the form that it takes, and keeps it within a limit on leaves."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.core.data import Sample
from treefeat.errors import TreefeatError, check_limit
from treefeat.frames.trees.tree import leaf_count
from treefeat.modelling.compiled.catalog import family_of
from treefeat.modelling.compiled.constraints import declared_categories, place_constraints
from treefeat.modelling.compiled.ensembles import Ensemble, read_ensemble
from treefeat.modelling.compiled.forest import Input, as_inputs, tree_input
from treefeat.modelling.compiled.training import Training
from treefeat.modelling.encoding import encoding_without_ids, learn_encoding

FEWER_TREES = "Grow fewer or shallower trees"
_ESTIMATE_MARGIN = 2  # later trees may be smaller than the first, so only an estimate this far over the limit counts
_LIGHTGBM_LEVELS = {"categorical_feature", "categorical_features", "categorical_column", "cat_feature", "cat_column"}


class TreeTraining(Training):
    """Only the `shifted` columns may lose an offset before they become float32.

    `without_ids`, the rare levels of a column that has many count as gaps.
    """

    def __init__(
        self, model: Any, sample: Sample, y: Floats, shifted: Collection[str], *, without_ids: bool = False
    ) -> None:
        super().__init__(model, sample, y)
        self.family, names = family_of(model), sample.data.columns
        place_constraints(self.model, names)
        params = self.model.get_params(deep=False)
        if params.get("booster") == "gblinear":
            raise TreefeatError('booster="gblinear" grows no trees. Pass a tree booster.')
        double = self.family in ("lightgbm", "histogram")
        self.inputs = _inputs(sample, declared_categories(self.model, names), () if double else shifted, without_ids)
        for how in self.inputs:
            if double:
                how["double"] = True
            if (code := _missing_code(params)) is not None and "levels" not in how:
                how["missing"] = code
        exprs = [tree_input(sample.data.column(how["name"]), how) for how in self.inputs]
        self.x = sample.matrix(exprs, np.float64 if double else np.float32)
        self._declare_levels(params)

    def _declare_levels(self, params: dict[str, Any]) -> None:
        """Tell the model which columns are levels, in its own way."""
        texts = [feature for feature, how in enumerate(self.inputs) if how.get("levels")]
        if self.family == "lightgbm":
            if said := params.keys() & _LIGHTGBM_LEVELS:
                raise TreefeatError(f"the model has {min(said)}=. Leave it out, and make those columns Categorical.")
            if texts:
                self.model.set_params(categorical_column=texts)
            return
        if self.family == "xgboost":
            native = params["tree_method"] != "exact" and bool(texts)
            types = ["c" if native and how.get("levels") else "q" for how in self.inputs]
            self.model.set_params(feature_types=types, enable_categorical=native, missing=np.nan)
            if native:
                return
        for feature in texts:
            self._renumber(feature, self._level_order(feature, params))
        if self.family == "histogram":
            self.model.set_params(categorical_features=texts or None)

    def _level_order(self, feature: int, params: dict[str, Any]) -> Indices:
        x, size = self.x[self.rows, feature], len(self.inputs[feature]["levels"])
        codes, y = x[~np.isnan(x)].astype(np.intp), self.y[self.rows][~np.isnan(x)]
        counts = np.bincount(codes, minlength=size)
        if self.family == "histogram":  # it takes few levels, and renumbers them unless each has a row
            return np.sort(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), params["max_bins"])])
        if len(self.classes) > 2:
            return np.arange(size)
        # Codes are split as numbers. In the order of their mean target, the best split is among those.
        return np.argsort(np.bincount(codes, y, size) / np.maximum(counts, 1), kind="stable")

    def _renumber(self, feature: int, order: Indices) -> None:
        """Keep these levels, in this order. Any others become missing."""
        how, x = self.inputs[feature], self.x[:, feature]
        codes = np.full(len(how["levels"]) + 1, np.nan)
        codes[order] = np.arange(len(order))
        x[:] = codes[np.nan_to_num(x, nan=-1).astype(np.intp)]
        how["levels"] = [how["levels"][code] for code in order]

    @property
    def planned_trees(self) -> int:
        """How many the model will grow. Under early stopping, the most."""
        per_class = len(self.classes) > 2 and self.family != "forest"
        return self._rounds()[1] * (len(self.classes) if per_class else 1)

    def _rounds(self) -> tuple[str, int]:
        setting = "max_iter" if self.family == "histogram" else "n_estimators"
        rounds = self.model.get_params(deep=False).get(setting, 1)
        return setting, int(rounds) if isinstance(rounds, int | np.integer) else 100  # XGBoost's None

    @property
    def may_stop_early(self) -> bool:
        params = self.model.get_params(deep=False)
        by_itself = params.get("n_iter_no_change") is not None and params.get("early_stopping") is not False
        return self.aside is not None or by_itself

    def grow(self, max_leaves: int) -> Ensemble:
        """Where the trees may have far too many leaves, one round is grown first, to refuse before the work is done."""
        setting, rounds = self._rounds()
        hopeless = _ESTIMATE_MARGIN * max_leaves
        if rounds > 1 and not self.may_stop_early and self.planned_trees * self._most_leaves() > hopeless:
            self.model.set_params(**{setting: 1})
            expected = self._grown()[1] * rounds
            self.model.set_params(**{setting: rounds})
            if expected > hopeless:
                check_limit(expected, "leaves or so would be grown", "max_leaves", max_leaves, FEWER_TREES)
        ensemble, leaves = self._grown()
        check_limit(leaves, "leaves were grown", "max_leaves", max_leaves, FEWER_TREES)
        return ensemble

    def _grown(self) -> tuple[Ensemble, int]:
        self.fit(self.x)
        ensemble = read_ensemble(self.model)
        return ensemble, sum(leaf_count(each.tree) for each in ensemble.trees)

    def _most_leaves(self) -> int:
        """In one tree."""
        params = self.model.get_params(deep=False)
        depth = 6 if self.family == "xgboost" and params["max_depth"] is None else params["max_depth"]
        bounds = [params.get(key) for key in ("max_leaves", "num_leaves", "max_leaf_nodes")]
        bounds += [2 ** min(depth, 62)] if isinstance(depth, int) and depth > 0 else []
        return min([len(self.rows), *(bound for bound in bounds if isinstance(bound, int) and bound > 0)])


def _inputs(sample: Sample, categories: Sequence[str], shifted: Collection[str], without_ids: bool) -> list[Input]:
    data = sample.data
    encode = encoding_without_ids if without_ids else learn_encoding
    encoding = encode(sample, data.columns)
    declared = data.levels([name for name in categories if "levels" not in encoding[name]])
    encoding |= {name: {"offset": 0.0} for name, how in encoding.items() if "offset" in how and name not in shifted}
    return as_inputs(encoding | {name: {"levels": found.values} for name, found in declared.items()})


def _missing_code(params: dict[str, Any]) -> float | None:
    code = 0.0 if params.get("zero_as_missing") else params.get("missing")
    return None if code is None or math.isnan(code) else float(code)
