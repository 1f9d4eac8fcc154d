"""Removes the columns that say least about the target."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.association import Outcome, applies, auto_method, chance_score
from treefeat.algorithms.contributions import held_out_importance
from treefeat.core.data import SAMPLE_ROWS, Data, Offer, Sample
from treefeat.core.settings import Amount, Count, NameSet
from treefeat.core.step import Description, FittedStep, Step
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.plan import Expr
from treefeat.frames.types import TEXTS, USABLE
from treefeat.modelling.encoding import feature_types, learn_encoding, model_matrix

SIGNIFICANCE = 0.05
_Z_AT_SIGNIFICANCE = 1.645
_FEWEST_SAMPLED = 20_000
_SAMPLE_CELLS = 250_000_000
_MODEL_ROWS = 200_000
_MODEL_CELLS = 20_000_000
_SYMBOLS = {"pearson": "r", "spearman": "rho", "anova": "F", "chi2": "chi2", "iv": "IV", "importance": "share"}

Measures = dict[str, dict[str, Any]]  # by column: its `method`, `statistic`, `score`, and whether it `beats_chance`


class Select(Step):
    verb = "select"
    supervised = True

    method: Literal["auto", "pearson", "spearman", "anova", "chi2", "iv", "importance"]
    top: Count | None
    threshold: Amount | None
    keep: NameSet

    def named(self) -> tuple[str, ...]:
        return self.keep

    def choose(self, offer: Offer) -> list[str]:
        return offer.others(USABLE | {"empty"})

    def reading(self, data: Data) -> Data:
        return data.inferred(name for name in data.columns if name not in self.keep)

    def fit(self, data: Data) -> dict[str, Any]:
        self._check_target(data)
        if not data.columns:
            return {"columns": {}, "removed": []}
        measures = _importances(data) if self.method == "importance" else _associations(data, self.method)
        if unscored := [name for name in data.columns if name not in measures and name not in self.keep]:
            data.note(
                f"method={quote(self.method)} needs an order, so these were kept unscored: "
                f'{listing(map(quote, unscored))}. Pass method="auto" to score them, or list them in keep=.'
            )
        rivals = {name: measure for name, measure in measures.items() if name not in self.keep}
        winners = self._winners(rivals)
        if rivals and not winners:
            data.note(f"no column reaches threshold={self.threshold}. recipe.describe() shows what each reached.")
        spared = {*winners, *data.context.protected}
        return {
            "columns": {name: measures.get(name) for name in data.columns},
            "removed": [name for name in rivals if name not in spared],
        }

    def _check_target(self, data: Data) -> None:
        n_classes = data.target.n_classes
        if not applies(self.method, levels=False, n_classes=n_classes):
            wanted = "two classes" if self.method == "iv" else 'two classes or a quantity (task="regression")'
            raise TreefeatError(
                f"method={quote(self.method)} needs a target of {wanted}, but {quote(self.target)} holds "
                f'{f"{n_classes} classes" if n_classes else "a quantity"}. Pass method="auto".'
            )

    def _winners(self, measures: Measures) -> list[str]:
        ranked = sorted(measures, key=lambda name: -round(measures[name]["score"], 12))  # ties go to the first
        if self.threshold is not None:
            key = "score" if self.method == "auto" else "statistic"
            ranked = [name for name in ranked if abs(measures[name][key]) >= self.threshold]
        elif self.top is None:
            return [name for name in ranked if measures[name]["beats_chance"]] or ranked[:1]
        return ranked[: self.top]

    def removes(self, learned: dict[str, Any], columns: Sequence[str]) -> Sequence[str]:
        return list(learned["removed"])

    def describe(self, fitted: FittedStep) -> Iterator[Description]:
        removed = set(fitted.removed)
        for name, measure in fitted.learned["columns"].items():
            yield [name], f"{'removed' if name in removed else 'kept'}: {_in_words(measure)}"


def _in_words(measure: dict[str, Any] | None) -> str:
    if measure is None:
        return "not scored"
    method = measure["method"]
    words = f"{method} {_SYMBOLS[method]} = {measure['statistic']:.6g}"
    return words if method == "importance" else f"{words}, score {measure['score']:.4f}"


def _sample(data: Data, rows: int, cells: int) -> Sample:
    return data.sample(min(rows, max(cells // len(data.columns), _FEWEST_SAMPLED)))


def _associations(data: Data, method: str) -> Measures:
    sample = _sample(data, SAMPLE_ROWS, _SAMPLE_CELLS)
    n_classes = data.target.n_classes
    outcome = Outcome(sample.y, sample.weights, n_classes)
    chance = chance_score(outcome.size, SIGNIFICANCE)
    scales = {name: data.types[name].scale for name in data.columns}
    names = [name for name in scales if applies(method, levels=scales[name] == "unordered", n_classes=n_classes)]

    def measure(name: str, x: Floats) -> dict[str, Any]:
        chosen = auto_method(scales[name], n_classes) if method == "auto" else method
        # Ordered levels are numbers to a correlation, and groups to the other methods.
        grouped = data.types[name].kind in TEXTS and method in ("anova", "chi2", "iv")
        statistic, score = outcome.associate(np.asarray(x, np.float64), chosen, grouped or scales[name] == "unordered")
        return {"method": chosen, "statistic": statistic, "score": score, "beats_chance": score > chance}

    return sample.each(dict(zip(names, _numbers(sample.data, names), strict=True)), measure)


def _numbers(data: Data, names: Sequence[str]) -> list[Expr]:
    """Each column as numbers, or as the positions of its levels."""
    found = data.levels([name for name in names if data.types[name].scale == "unordered"])

    def number(name: str) -> Expr:
        type = data.types[name]
        if type.kind in TEXTS:
            return data.column(name).code(found[name].values if name in found else type.levels or ())
        return data.column(name).number

    return [number(name) for name in names]


def _importances(data: Data) -> Measures:
    sample = _sample(data, _MODEL_ROWS, _MODEL_CELLS)
    encoding = learn_encoding(sample, data.columns, recurring=True)
    x, types = model_matrix(sample, encoding), feature_types(encoding)
    found = held_out_importance(x, sample.y, sample.weights, types, data.target.n_classes, data.seed)
    return {
        name: {"method": "importance", "statistic": share, "score": share, "beats_chance": z > _Z_AT_SIGNIFICANCE}
        for name, share, z in zip(encoding, found.share.tolist(), found.z.tolist(), strict=True)
    }
