"""What the reports that cross-validate share: the options of `evaluate`, and predictions on held-out rows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from itertools import product
from typing import Any, Literal, TypedDict

from treefeat.algorithms.arrays import Floats
from treefeat.chain.history import History
from treefeat.core.progress import progress
from treefeat.core.settings import Task
from treefeat.errors import TreefeatError, listing
from treefeat.evaluation.experiment import Experiment, FittedFold
from treefeat.evaluation.feature_sets import Steps
from treefeat.methods.base import Columns
from treefeat.modelling.models import Examples, named_models

Predictions = list[tuple[Examples, Floats]]  # a pair for each fold

ONLY = "only"  # the name of the one model


class FoldOptions(TypedDict, total=False):
    """As in `evaluate`."""

    cv: Any
    time: Hashable | Literal[False]
    groups: Hashable
    exclude: Columns
    task: Task
    positive: Any
    weight: Hashable
    offset: Hashable
    calibrate: bool
    draws: int
    seed: int


def start(history: History, target: Hashable, options: FoldOptions) -> Experiment:
    known = FoldOptions.__annotations__
    if strays := options.keys() - known.keys():
        raise TreefeatError(f"there is no option {min(strays)}=. The options for folds are {listing(known)}.")
    return Experiment(history, target, **options)


def one_model(model: Any) -> dict[str, Any]:
    models = named_models(model)
    if len(models) > 1:
        raise TreefeatError(f"model= holds {len(models)} models. Pass one here, and compare models with evaluate.")
    return {ONLY: next(iter(models.values()))}


def predictions(experiment: Experiment, sets: Mapping[str, Steps], model: Any, label: str) -> dict[str, Predictions]:
    models = one_model(model)
    found: dict[str, Predictions] = {name: [] for name in sets}
    for name, fold in progress(list(product(sets, experiment.folds)), label):
        fitted = FittedFold(experiment, sets[name], fold, models)
        found[name].append((fitted.test, fitted.predict(ONLY)))
    return found
