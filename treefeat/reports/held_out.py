"""What the reports that cross-validate share: the options of `evaluate`, and predictions on held-out rows."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Mapping
from typing import Any, Literal, TypedDict

from treefeat.algorithms.arrays import Floats
from treefeat.chain.history import History
from treefeat.core.settings import Task
from treefeat.errors import TreefeatError, listing
from treefeat.evaluation.cross_validation import CrossValidation
from treefeat.evaluation.experiment import Experiment, Options
from treefeat.evaluation.feature_sets import Steps
from treefeat.methods.base import Columns
from treefeat.modelling.models import Examples, named_models

Predictions = list[tuple[Examples, Floats]]  # a pair for each fold


class FoldOptions(TypedDict, total=False):
    """As in `evaluate`."""

    cv: Any
    time: Hashable | Literal[False]
    groups: Hashable
    gap: float | str | dt.timedelta | None
    exclude: Columns
    task: Task
    positive: Any
    weight: Hashable
    exposure: Hashable
    offset: Hashable
    calibrate: bool
    draws: int
    seed: int


def start(
    history: History, target: Hashable, options: FoldOptions, model: Any = None, scoring: Any = None
) -> Experiment:
    known = FoldOptions.__annotations__
    if strays := options.keys() - known.keys():
        raise TreefeatError(f"there is no option {min(strays)}=. The options for folds are {listing(known)}.")
    given: dict[str, Any] = dict(options)
    return Experiment(history, target, Options(**given), model, scoring)


def one_model(model: Any) -> dict[str, Any]:
    models = named_models(model)
    if len(models) > 1:
        raise TreefeatError(f"model= holds {len(models)} models. Pass one here, and compare models with evaluate.")
    return models


def predictions(experiment: Experiment, sets: Mapping[str, Steps], model: Any, label: str) -> dict[str, Predictions]:
    validation = CrossValidation(experiment, sets, one_model(model), {})
    return validation.each(lambda fitted: (fitted.test, fitted.predict(fitted.models[0])), label)
