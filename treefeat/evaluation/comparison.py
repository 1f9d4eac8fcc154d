"""Scores each feature set on the same folds, and judges the differences."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from treefeat.algorithms.arrays import Floats, Fold
from treefeat.core.target import Target
from treefeat.errors import TreefeatError, quote
from treefeat.evaluation.cross_validation import CrossValidation
from treefeat.evaluation.experiment import Experiment
from treefeat.evaluation.feature_sets import Steps
from treefeat.evaluation.fitted_fold import FittedFold
from treefeat.frames.frame import Table
from treefeat.modelling.estimators import has_threshold
from treefeat.modelling.metrics import Metric, named_metrics
from treefeat.modelling.models import gives_probabilities, named_models

SIGNIFICANCE = 0.05  # for each of the two directions


def compare_feature_sets(experiment: Experiment, sets: Mapping[str, Steps], model: Any, scoring: Any) -> Table:
    models, metrics = named_models(model), named_metrics(scoring, experiment.target)
    undefined = undefined_scores(experiment, models, metrics, refuse=scoring is not None)
    validation = CrossValidation(experiment, sets, models, metrics)
    deciding = {name for name, each in models.items() if has_threshold(each)}

    def score(fitted: FittedFold) -> dict[tuple[str, str], float]:
        predict = cache(fitted.predict)
        return {
            (name, key): metric.score(fitted.test, predict(name, decided=metric.of_decisions and name in deciding))
            for name in fitted.models
            for key, metric in metrics.items()
            if (name, key) not in undefined
        }

    scores = validation.each(score, "evaluate")
    table: Table = defaultdict(list)
    first = next(iter(sets))
    for features, folds in scores.items():
        for name, metric in folds[0]:
            values = np.array([fold[name, metric] for fold in folds])
            rival = name if name in models else next(iter(models))  # for the model that ends a chain
            delta = values - [fold.get((rival, metric), np.nan) for fold in scores[first]]
            gain = delta if metrics[metric].higher_is_better else -delta
            poisson = validation.trainer.poisson and model is None and name in models
            row = {
                "features": features,
                "model": f"{name}, Poisson" if poisson else name,
                "metric": metric,
                **dict(zip(("mean", "std"), _mean_and_std(values), strict=True)),
                **dict(zip(("delta", "delta_std"), _mean_and_std(delta), strict=True)),
                "verdict": None if features == first else verdict(gain, validation.rows.folds),
                "split": validation.rows.split,
                "refitted": len(sets[features]),
                **positive_class(experiment.target),
            }
            for column, value in row.items():
                table[column].append(value)
    return dict(table)


def positive_class(target: Target) -> dict[str, str]:
    """The column of a report that names it, where there is one."""
    return {"positive": target.labels[1]} if target.n_classes == 2 else {}


def undefined_scores(
    experiment: Experiment, models: Mapping[str, Any], metrics: Mapping[str, Metric], *, refuse: bool
) -> set[tuple[str, str]]:
    """The pairs of a model that only ranks the rows and a metric that needs probabilities."""
    ranking = [name for name, each in models.items() if not (experiment.options.calibrate or gives_probabilities(each))]
    pairs = {(name, metric) for name in ranking for metric in metrics if metrics[metric].needs_probabilities}
    if pairs and refuse:
        name, metric = min(pairs)
        raise TreefeatError(
            f"scoring={quote(metric)} needs probabilities, which {type(models[name]).__name__} does not give. Pass "
            'calibrate=True, or a metric such as "roc_auc".'
        )
    return pairs


def _mean_and_std(values: Floats) -> tuple[float, float]:
    """Over the folds where the metric is defined."""
    values = values[np.isfinite(values)]
    return float(values.mean()) if len(values) else np.nan, float(values.std(ddof=1)) if len(values) > 1 else np.nan


def verdict(gains: Floats, folds: Sequence[Fold]) -> str:
    """A paired t-test with Nadeau and Bengio's correction, since folds share training rows."""
    from scipy.special import stdtrit

    mean, std = _mean_and_std(gains)
    count = int(np.isfinite(gains).sum())
    if count < 2:
        return "unclear"
    overlap = sum(len(fold.test) for fold in folds) / sum(len(fold.train) for fold in folds)
    margin = stdtrit(count - 1, 1 - SIGNIFICANCE) * std * np.sqrt(1 / count + overlap)
    return "unclear" if abs(mean) <= margin else "better" if mean > 0 else "worse"
