"""A fitted model's prediction, so that one recipe holds both the features and the model."""

from __future__ import annotations

import math
import warnings
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.magnitudes import within_reach
from treefeat.core.data import Data, Offer, Sample
from treefeat.core.settings import Count, Name
from treefeat.core.step import Description, Feature, FittedStep, Read
from treefeat.errors import TreefeatError, quote
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT, NUMBERS, TIMES
from treefeat.modelling.compiled.catalog import TREES, family_of, unfitted
from treefeat.modelling.compiled.ensembles import Ensemble
from treefeat.modelling.compiled.forest import (
    Forest,
    LearnedForest,
    constant,
    input_names,
    learned_forest,
    size_in_words,
    summable,
)
from treefeat.modelling.compiled.linear import LearnedLinear, LinearTraining, linear_sums
from treefeat.modelling.compiled.links import Link, responses
from treefeat.modelling.compiled.tree_training import TreeTraining
from treefeat.modelling.models import PATIENCE, XGBOOST
from treefeat.steps.shared.model_step import ModelStep

_MOST_ROUNDS = 300  # of the preset. At its learning rate they go as far as XGBoost's default 100.
_FEWEST_ROWS_TO_STOP = 20
# A few rows are a poor judge: on 150 rows of real data, five trials cut the worst loss from 2.3 times the best to 1.1.
_MOST_TRIALS, _ENOUGH_ROWS_ASIDE = 5, 1_000
_FAR_FROM_ZERO = 256  # standard deviations. Beyond them, float32 loses a target's digits to its mean.
_CHECKED_ROWS = 400
_TOLERANCE = 1e-4  # of the largest prediction. XGBoost's own sums are in float32.


class TreeSum(TypedDict):
    base: float
    trees: list[int]  # their numbers
    leaves: list[list[float]]  # what each leaf of each of those adds


class Output(TypedDict):
    name: str
    position: int | None  # among the model's own classes; None for one that its rows lacked


class LearnedModel(TypedDict):
    outputs: list[Output]
    classes: int  # of the model; 0 for a quantity
    link: Link
    first: str  # a column to read where no tree splits
    linear: NotRequired[LearnedLinear]
    forest: NotRequired[LearnedForest]
    sums: NotRequired[list[TreeSum]]


class Scale(NamedTuple):
    """The model learns `(y - center) / unit`."""

    center: float = 0.0
    unit: float = 1.0


class Predict(ModelStep[LearnedModel]):
    verb = "predict"
    families = (*TREES, "linear")
    predicts = True

    offset: Name | None
    max_rows: Count

    def check(self) -> None:
        super().check()
        if self.offset is not None and self.offset == self.target:
            raise TreefeatError(f"the target {quote(self.target)} cannot also be the offset.")

    @property
    def _offsets(self) -> list[str]:
        return [] if self.offset is None else [self.offset]

    def named(self) -> tuple[str, ...]:
        return (*super().named(), *self._offsets)

    def choose(self, offer: Offer) -> list[str]:
        """What a report hides from every model is hidden from this one too, even if `columns` names it."""
        return [name for name in super().choose(offer) if name not in offer.context.hidden]

    def consults(self, offer: Offer, columns: Sequence[str]) -> Sequence[str]:
        return [*super().consults(offer, columns), *self._offsets]

    def sets_rows_aside(self) -> bool:
        return self.model == "xgboost" or super().sets_rows_aside()

    def reading(self, data: Data) -> Data:
        return super().reading(data).expecting(self._offsets, NUMBERS)

    def fit(self, data: Data) -> LearnedModel:
        model, sample = self.estimator(data), data.sample(self.max_rows)
        if sample.scale > 1:
            data.note(f"fits on a sample of {len(sample.y):,} rows. To use more, raise max_rows=.")
        y, scale = self._wanted(sample), Scale()
        times = {name for name in data.columns if data.types[name].kind in TIMES}
        by_name = isinstance(self.model, str)  # an estimator gets what it would get without us
        training: LinearTraining | TreeTraining
        if family_of(model) == "linear":
            training = LinearTraining(model, sample, y, set(data.columns) if by_name else times, self.max_cells)
            learned = self._outline(data, training.classes)
            learned["linear"], learned["link"] = training.solve()
        else:
            if by_name and not data.target.classes:
                scale = _common_scale(y[~np.isnan(y)])
                y = (y - scale.center) / scale.unit
            if self.model == "xgboost":
                _choose_rounds(model.set_params(**XGBOOST), sample, y, times)
            # Models that take no categories get codes in the order of the target, which an id would give away.
            without_ids = by_name or family_of(model) in ("forest", "boosting")
            training = TreeTraining(model, sample, y, times, without_ids=without_ids)
            learned = self._outline(data, training.classes)
            ensemble = training.grow(self.max_leaves)
            if len(ensemble.bases) > 1 and not training.classes:
                raise TreefeatError("the model predicts several quantities. Call predict for each, with its own name=.")
            learned["forest"] = learned_forest([each.tree for each in ensemble.trees], training.inputs)
            learned["sums"], learned["link"] = _tree_sums(ensemble, model, scale), ensemble.link
        if self.offset is not None and learned["link"] != "identity":
            raise TreefeatError(
                f"offset= is added to the prediction, which does not suit a model with a {learned['link']} link. For "
                "counts over a time at risk, pass that column as exposure=."
            )
        _check_exact(learned, training, scale)
        return learned

    def _wanted(self, sample: Sample) -> Floats:
        """What the model is to predict; missing where the offset is."""
        if self.offset is None:
            return sample.y
        if sample.data.target.classes:
            raise TreefeatError(f'offset= is for a quantity. If {quote(self.target)} is one, pass task="regression".')
        y = sample.arrays([sample.data.plan.finite(sample.data.y - sample.data.column(self.offset).number)])[0]
        if np.isnan(y).all():
            raise TreefeatError(f"no row has both a value of {quote(self.target)} and one of {quote(self.offset)}.")
        return y

    def _outline(self, data: Data, classes: list[int]) -> LearnedModel:
        labels = data.target.labels
        if len(classes) == 1:
            raise TreefeatError(f"the rows to learn from hold only the class {labels[classes[0]]}. Pass more rows.")
        outputs: list[Output] = [{"name": self.name, "position": 1 if labels else 0}]
        if len(labels) > 2:
            outputs = [
                {"name": f"{self.name}_{label}", "position": classes.index(code) if code in classes else None}
                for code, label in enumerate(labels)
            ]
        return {"outputs": outputs, "classes": len(classes), "link": "identity", "first": data.columns[0]}

    def reads(self, learned: LearnedModel, sources: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*_inputs(learned), *self._offsets]))

    def features(self, learned: LearnedModel, read: Read) -> Iterator[Feature]:
        sources = tuple(self.reads(learned, ()))
        anchor, predicted = read(sources[0]), _predicted(learned, read)
        for output in learned["outputs"]:
            x = constant(anchor, 0.0, FLOAT) if output["position"] is None else predicted[output["position"]]
            if self.offset is not None:
                x = x + read(self.offset).number
            yield Feature(output["name"], anchor.plan.finite(x), FLOAT, sources)

    def describe(self, fitted: FittedStep[LearnedModel]) -> Iterator[Description]:
        learned = fitted.learned
        size = size_in_words(learned["forest"]) if "forest" in learned else "a linear model"
        link = "" if learned["link"] == "identity" else f", with a {learned['link']} link"
        yield list(fitted.inputs), size + link


def _common_scale(y: Floats) -> Scale:
    """Tree libraries hold a quantity in float32, and ignore tiny gains. The unit is a power of two, so it is exact."""
    y, exponent = within_reach(y)
    middle, spread = float(np.median(y)), float(y.std())
    center = middle if abs(middle) > _FAR_FROM_ZERO * spread else 0.0
    return Scale(math.ldexp(center, exponent), math.ldexp(1.0, math.frexp(spread)[1] + exponent) or 1.0)


def _choose_rounds(model: Any, sample: Sample, y: Floats, shifted: Collection[str]) -> None:
    """As many trees as help on rows that are set aside. XGBoost's own defaults can do worse than the mean.

    Each trial does without the rows that earlier ones stopped on, so along a time they stop on earlier stretches.
    """
    y, judged = y.copy(), 0
    rounds: list[int] = []
    while len(rounds) < _MOST_TRIALS and judged < _ENOUGH_ROWS_ASIDE and (~np.isnan(y)).sum() >= _FEWEST_ROWS_TO_STOP:
        stopping = unfitted(model, False).set_params(n_estimators=_MOST_ROUNDS, early_stopping_rounds=PATIENCE)
        trial = TreeTraining(stopping, sample, y, shifted, without_ids=True)
        if len(trial.classes) == 1 or trial.aside is None or not len(trial.aside):
            break
        trial.fit(trial.x)
        rounds.append(trial.model.best_iteration + 1)
        judged += len(trial.aside)
        y[trial.aside] = np.nan
    if rounds:
        model.set_params(n_estimators=round(np.mean(rounds)))


def _tree_sums(ensemble: Ensemble, model: Any, scale: Scale) -> list[TreeSum]:
    sums: list[TreeSum] = []
    for at, start in enumerate(ensemble.bases):
        base = start * scale.unit + scale.center
        values = {n: each.values[at] * scale.unit for n, each in enumerate(ensemble.trees) if at in each.values}
        if not np.isfinite(np.concatenate([[base], *values.values()])).all():
            raise TreefeatError(
                f"{type(model).__name__} cannot be compiled exactly, since some leaves hold no single finite number. "
                "If the target is very large, rescale it."
            )
        base, leaves = summable(base, list(values.values()))
        sums.append({"base": base, "trees": list(values), "leaves": leaves})
    return sums


def _inputs(learned: LearnedModel) -> list[str]:
    if "linear" in learned:
        return [term["name"] for term in learned["linear"]["terms"]]
    return input_names(learned["forest"]) or [learned["first"]]


def _predicted(learned: LearnedModel, read: Read) -> list[Expr]:
    """The quantity, or the probability of each of the model's classes."""
    anchor = read(_inputs(learned)[0])
    if "linear" in learned:
        sums = linear_sums(learned["linear"], read)
    else:
        forest = Forest(learned["forest"], read, anchor)
        sums = [forest.sum(each["base"], zip(each["trees"], each["leaves"], strict=True)) for each in learned["sums"]]
    values = responses(anchor.plan, learned["link"], sums)
    if learned["classes"] and learned["link"] == "identity":  # a forest's shares, whose sum may round above 1
        values = [x.clip(0.0, 1.0) for x in values]
    return [1.0 - values[0], values[0]] if learned["classes"] and len(values) == 1 else values


def _check_exact(learned: LearnedModel, training: TreeTraining | LinearTraining, scale: Scale) -> None:
    """Refuse a model that predicts otherwise than its compiled form, as one with an unknown objective may."""
    sample, model = training.sample, training.model
    rows = training.rows[:: len(training.rows) // _CHECKED_ROWS + 1]
    few = sample.frame.rows(np.arange(sample.frame.height)[sample.kept][rows])
    data = Data(Offer(few), "predict", _inputs(learned)).with_types(sample.data.types)
    ours = np.column_stack(few.arrays(data.plan, _predicted(learned, data.column)))
    method = getattr(model, "predict_proba" if learned["classes"] else "predict", None)
    with warnings.catch_warnings(action="ignore"):  # LightGBM warns that the matrix lacks names which it made up
        theirs = np.empty((0, 0)) if method is None else np.reshape(method(training.x[rows]), (len(rows), -1))
    theirs = theirs.astype(float) * scale.unit + scale.center
    if ours.shape != theirs.shape or not np.abs(ours - theirs).max() <= _TOLERANCE * np.abs(theirs).max():
        raise TreefeatError(
            f"{type(model).__name__} cannot be compiled exactly with these settings. Its prediction must be a sum of "
            "constant leaves or of linear terms, under an identity, logistic, softmax or log link."
        )
