"""Predictions for the gaps in a column, from the row's other values."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from itertools import islice
from typing import Any, NotRequired

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Matrix
from treefeat.algorithms.imputation import FEWEST_ROWS, QUANTILES, fit_imputer, predictor_strengths
from treefeat.core.data import Offer, Sample
from treefeat.core.names import is_marked
from treefeat.core.step import Read
from treefeat.errors import TreefeatError
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.types import CODE, FLOAT, INTEGER, TIMES, USABLE, ColumnType
from treefeat.frames.values import DAY
from treefeat.modelling.compiled.ensembles import read_booster
from treefeat.modelling.compiled.forest import Forest, LearnedForest, as_inputs, input_names, learned_forest
from treefeat.modelling.encoding import Encoding, encode, feature_types, learn_encoding, model_matrix

MODEL_ROWS = 100_000
MOST_PREDICTORS = 20  # of one model, so that the work grows with the columns and not with their square
_LARGEST = 1e150  # beyond it, squares overflow
_MOSTLY = 0.9
_MOST_KEYS = 4
_PRIME = 2**31 - 1  # a square of anything below it fits 64 bits
_KEY_STEPS = 2.0**20  # in one standard deviation
_KEY_LIMIT = 2.0**40


class Model(LearnedForest):
    base: float
    leaves: list[list[float]]  # what each leaf of each tree adds to `base`
    range: list[float]  # of the training values
    # The rest are for random draws.
    edges: NotRequired[list[float]]  # between bands of predictions
    errors: NotRequired[list[float]]  # `QUANTILES` for each band
    whole: NotRequired[bool]
    keys: NotRequired[list[dict[str, Any]]]  # inputs, each with the `scale` at which it is hashed
    salts: NotRequired[list[int]]


def offered_predictors(offer: Offer, excluded: bool) -> list[str]:
    """All that a step may choose, less the targets and the columns that were learned from one."""
    if not (excluded or offer.context.hidden or offer.context.targets):
        raise TreefeatError(
            'method="model" predicts the gaps from the other columns, and a target among them would leak into the '
            "features. Name it with roles(target=...) or exclude=[target], or pass predictors=[...]."
        )
    learned = [name for name in offer.frame.names if "_from_" in name]
    targets = {*offer.context.targets, *(n for n in offer.frame.names if any(is_marked(each, n) for each in learned))}
    return [
        name
        for name in sorted(offer.others(USABLE))
        if name not in targets and not any(is_marked(name, target) for target in targets)
    ]


def fit_models(sample: Sample, names: Sequence[str], predictors: Sequence[str], draw: int | None) -> dict[str, Model]:
    """A model for each of the columns that has enough values."""
    data = sample.data
    encoding = _encoding(sample, predictors)
    x, offered = model_matrix(sample, encoding), list(encoding)
    values = sample.arrays([data.column(name).number for name in names])
    many = len(offered) > MOST_PREDICTORS
    strengths = (
        predictor_strengths(x, feature_types(encoding), values).T if many else np.zeros((len(names), len(offered)))
    )
    models = {}
    for name, y, strength in zip(names, values, strengths, strict=True):
        known, gaps = np.abs(y) < _LARGEST, np.isnan(y)
        if known.sum() < FEWEST_ROWS:
            continue
        ranked = np.argsort(-strength, kind="stable").tolist()
        usable = (at for at in ranked if offered[at] != name and _present_in_gaps(x[:, at], gaps))
        chosen = sorted(islice(usable, MOST_PREDICTORS))
        own = {offered[at]: encoding[offered[at]] for at in chosen}
        models[name] = _fit_model(x[:, chosen][known], y[known], own, data.seed, draw is not None)
        if draw is not None:
            entropy = [data.seed, draw, zlib.crc32(name.encode())]
            models[name]["salts"] = (np.random.SeedSequence(entropy).generate_state(3) % _PRIME).tolist()
    return models


def _encoding(sample: Sample, predictors: Sequence[str]) -> Encoding:
    """Text that is itself being filled must stay text, so it cannot also be read as dates."""
    types = sample.data.with_dates(predictors).types
    encoding = learn_encoding(sample, predictors, recurring=True)
    dates = {name for name in predictors if types[name] != sample.data.types[name]}
    return {name: how for name, how in encoding.items() if name not in dates and how.get("levels") != []}


def _present_in_gaps(x: Matrix, gaps: NDArray[np.bool_]) -> bool:
    """A column made from this one predicts it perfectly, except in the gaps, where it is missing too."""
    return bool(np.count_nonzero(np.isnan(x) & gaps) <= _MOSTLY * np.count_nonzero(gaps))


def _fit_model(x: Matrix, y: Floats, encoding: Encoding, seed: int, drawn: bool) -> Model:
    imputer = fit_imputer(x, y, feature_types(encoding), seed)
    trees = [] if imputer.booster is None else read_booster(imputer.booster).trees
    forest = learned_forest([each.tree for each in trees], as_inputs(encoding))
    model: Model = {
        "trees": forest["trees"],
        "inputs": forest["inputs"],
        "base": imputer.base,
        "leaves": [(imputer.scale * each.values[0]).tolist() for each in trees],
        "range": [float(y.min()), float(y.max())],
    }
    if drawn:
        whole = bool((y == np.floor(y)).all())
        model.update({"edges": imputer.edges, "errors": imputer.errors, "whole": whole, "keys": _keys(x, encoding)})
    return model


def _keys(x: Matrix, encoding: Encoding) -> list[dict[str, Any]]:
    """The predictors that tell the most rows apart. Their values stand in for a random number."""
    keys = []
    for (name, how), column in zip(encoding.items(), x.T, strict=True):
        values = np.unique(column[~np.isnan(column)]).astype(np.float64)
        if len(values) > 1:
            spread = np.median(np.abs(values - np.median(values)))
            keys.append((len(values), {"name": name, **how, "scale": float(_KEY_STEPS / spread)}))
    return [key for _, key in sorted(keys, key=lambda each: -each[0])[:_MOST_KEYS]]


def predictors_of(model: Model) -> list[str]:
    return list(dict.fromkeys([*input_names(model), *(key["name"] for key in model.get("keys", ()))]))


def prediction(model: Model, column: Column, type: ColumnType, read: Read) -> Expr:
    """The value for a gap, in the stored form of `type`."""
    plan = column.plan
    x = Forest(model, read, column).sum(model["base"], enumerate(model["leaves"]))
    if "errors" in model:
        band = plan.cast(plan.bin(x, model["edges"]), CODE)
        chance = _random_number(model, column, read) % QUANTILES
        x = x + plan.take(plan.let(band * QUANTILES + plan.cast(chance, CODE)), model["errors"], FLOAT)
    x = x.clip(*model["range"])
    if type.kind == "date":
        x = x + DAY / 2
    if model.get("whole") or type.kind != "float":
        x = (x + 0.5).floor()
    return plan.cast(plan.cast(x, INTEGER) if type.kind in TIMES else x, type)


def _random_number(model: Model, column: Column, read: Read) -> Expr:
    """A hash of the row, in integer arithmetic that every engine does alike."""
    plan, (first, *others) = column.plan, model["salts"]
    state = plan.cast(column.missing, INTEGER) + first
    for key in model["keys"]:
        steps = (plan.cast(encode(read(key["name"]), key), FLOAT) * key["scale"]).clip(-_KEY_LIMIT, _KEY_LIMIT)
        state = _stirred(plan, state + plan.cast(steps.floor() + (_KEY_LIMIT + 1), INTEGER).fill_null(0))
    for salt in others:
        state = _stirred(plan, state + salt)
    return state


def _stirred(plan: Plan, state: Expr) -> Expr:
    state = plan.let(state % _PRIME)
    return plan.let((state * state + state * 48_271) % _PRIME)
