"""Removes the columns that say least about the target."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Literal, NotRequired, Self, TypedDict

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.association import Outcome, applies, auto_method, chance_score
from treefeat.algorithms.contributions import held_out_importance
from treefeat.algorithms.evidence import as_rows
from treefeat.core.data import SAMPLE_ROWS, Data, Offer, Sample
from treefeat.core.names import is_marked
from treefeat.core.settings import Amount, Count, Name, NameSet, Probability
from treefeat.core.step import Description, FittedStep, Step
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.plan import Expr
from treefeat.frames.types import TEXTS, USABLE
from treefeat.modelling.encoding import feature_types, learn_encoding, model_matrix
from treefeat.modelling.likeness import like_columns
from treefeat.steps.discretize.step import binned_columns

SIGNIFICANCE = 0.05
_Z_AT_SIGNIFICANCE = 1.645
_FEWEST_SAMPLED = 20_000
_SAMPLE_CELLS = 250_000_000
_MODEL_ROWS = 200_000
_MODEL_CELLS = 20_000_000
_SYMBOLS = {"pearson": "r", "spearman": "rho", "anova": "F", "chi2": "chi2", "iv": "IV", "importance": "share"}


class Measure(TypedDict):
    method: str
    statistic: float
    score: float
    beats_chance: bool


class Selection(TypedDict):
    columns: dict[str, Measure | None]  # None where the method does not apply
    removed: list[str]
    like: NotRequired[dict[str, str]]  # for a column that was removed as redundant, the one that stands for it


Measures = dict[str, Measure]


class Select(Step[Selection]):
    verb = "select"
    supervised = True

    method: Literal["auto", "pearson", "spearman", "anova", "chi2", "iv", "importance"]
    top: Count | None
    threshold: Amount | None
    correlation: Probability | None
    keep: NameSet
    exposure: Name | None
    # The columns that earlier steps binned, with their sources. Each of their values is a bin already.
    binned: Mapping[Name, Name] = field(default_factory=dict)

    def following(self, earlier: Sequence[FittedStep]) -> Self:
        return replace(self, binned={each.output: each.source for each in binned_columns(earlier)})

    def named(self) -> tuple[str, ...]:
        return self.keep

    def choose(self, offer: Offer) -> list[str]:
        return offer.others(USABLE | {"empty"})

    def reading(self, data: Data) -> Data:
        return data.inferred(name for name in data.columns if name not in self.keep)

    def fit(self, data: Data) -> Selection:
        self._check_target(data)
        if not data.columns:
            return {"columns": {}, "removed": []}
        measures = (
            _importances(data) if self.method == "importance" else _associations(data, self.method, set(self.binned))
        )
        if unscored := [name for name in data.columns if name not in measures and name not in self.keep]:
            data.note(
                f"method={quote(self.method)} needs an order, so these were kept unscored: "
                f'{listing(map(quote, unscored))}. Pass method="auto" to score them, or list them in keep=.'
            )
        rivals = {name: measure for name, measure in measures.items() if name not in self.keep}
        like = {} if self.correlation is None else self._redundant(data, measures, self.correlation)
        winners = self._winners({name: measure for name, measure in rivals.items() if name not in like})
        if rivals.keys() - like.keys() and not winners:
            data.note(f"no column reaches threshold={self.threshold}. recipe.describe() shows what each reached.")
        spared = {*winners, *data.context.protected}
        return {
            "columns": {name: measures.get(name) for name in data.columns},
            "removed": [name for name in rivals if name not in spared],
            "like": like,
        }

    def _check_target(self, data: Data) -> None:
        n_classes = data.target.n_classes
        if not applies(self.method, levels=False, n_classes=n_classes):
            wanted = "two classes" if self.method == "iv" else 'two classes or a quantity (task="regression")'
            raise TreefeatError(
                f"method={quote(self.method)} needs a target of {wanted}, but {quote(self.target)} holds "
                f'{f"{n_classes} classes" if n_classes else "a quantity"}. Pass method="auto".'
            )

    def _redundant(self, data: Data, measures: Measures, correlation: float) -> dict[str, str]:
        """For each column that another stands for: one in `keep`, or else the best of its group.

        A source often scores above its own bins, but it was binned to be replaced, and a scorecard needs the bins.
        """
        replaced = {source for name, source in self.binned.items() if name in measures}
        like: dict[str, str] = {}
        usable = [name for name in measures if data.types[name].kind != "empty"]
        for group in like_columns(data, usable, correlation):
            ranked = _ranked({name: measures[name] for name in group})
            best = min(ranked, key=lambda name: (name not in self.keep, name in replaced))
            like |= {name: best for name in group if name != best and name not in self.keep}
        return like

    def _winners(self, measures: Measures) -> list[str]:
        ranked = _ranked(measures)
        if self.threshold is not None:
            key: Literal["score", "statistic"] = "score" if self.method == "auto" else "statistic"
            ranked = [name for name in ranked if abs(measures[name][key]) >= self.threshold]
        elif self.top is None:
            return [name for name in ranked if measures[name]["beats_chance"]] or ranked[:1]
        return ranked[: self.top]

    def removes(self, learned: Selection, columns: Sequence[str]) -> Sequence[str]:
        return list(learned["removed"])

    def describe(self, fitted: FittedStep[Selection]) -> Iterator[Description]:
        removed, like = set(fitted.removed), fitted.learned.get("like", {})
        for name, measure in fitted.learned["columns"].items():
            removal = f"removed, like {quote(like[name])}" if name in like else "removed"
            yield [name], f"{removal if name in removed else 'kept'}: {_in_words(measure)}"


def _ranked(measures: Measures) -> list[str]:
    """Best first. Names break ties, so that neither rounding nor the order of the columns does."""
    return sorted(measures, key=lambda name: (-round(measures[name]["score"], 10), name))


def _in_words(measure: Measure | None) -> str:
    if measure is None:
        return "not scored"
    method = measure["method"]
    words = f"{method} {_SYMBOLS[method]} = {measure['statistic']:.6g}"
    return words if method == "importance" else f"{words}, score {measure['score']:.4f}"


def _sample(data: Data, rows: int, cells: int) -> Sample:
    return data.sample(min(rows, max(cells // len(data.columns), _FEWEST_SAMPLED)))


def _associations(data: Data, method: str, binned: set[str]) -> Measures:
    sample = _sample(data, SAMPLE_ROWS, _SAMPLE_CELLS)
    n_classes = data.target.n_classes
    outcome = Outcome(sample.y, sample.weights, n_classes)
    tested = outcome
    if n_classes and sample.weights is not None:
        tested = Outcome(sample.y, as_rows(sample.y, sample.weights, n_classes), n_classes)
    chance = chance_score(tested.size, SIGNIFICANCE)
    scales = {name: data.types[name].scale for name in data.columns}
    names = [name for name in scales if applies(method, levels=scales[name] == "unordered", n_classes=n_classes)]
    # Each bin that has seen the target fits some of it by chance, as a level does. A correlation would allow for one.
    learned = {name for name in binned if is_marked(name, data.target.name)}

    def measure(name: str, x: Floats) -> Measure:
        scale = "unordered" if name in learned else scales[name]
        chosen = auto_method(scale, n_classes) if method == "auto" else method
        if chosen in ("pearson", "spearman"):
            grouped = False  # even ordered levels are numbers to a correlation
        elif name in learned or (name in binned and chosen != "anova"):
            grouped = True
            x = np.where(np.isnan(x), np.nan, np.unique(x, return_inverse=True)[1])
        else:
            grouped = scale == "unordered" or (data.types[name].kind in TEXTS and method != "auto")
        x = np.asarray(x, np.float64)
        statistic, score = outcome.associate(x, chosen, grouped)
        if tested is not outcome:
            score = tested.associate(x, chosen, grouped).score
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
    encoding = learn_encoding(sample, sorted(data.columns), recurring=True)
    x, types = model_matrix(sample, encoding), feature_types(encoding)
    found = held_out_importance(x, sample.y, sample.weights, types, data.target.n_classes, data.seed)
    return {
        name: {"method": "importance", "statistic": share, "score": share, "beats_chance": z > _Z_AT_SIGNIFICANCE}
        for name, share, z in zip(encoding, found.share.tolist(), found.z.tolist(), strict=True)
    }
