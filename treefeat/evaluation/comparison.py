"""Scores each feature set on the same folds, and judges the differences."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from treefeat.algorithms.arrays import Floats, Fold
from treefeat.core.progress import progress
from treefeat.evaluation.experiment import Experiment, FittedFold
from treefeat.evaluation.feature_sets import Steps
from treefeat.frames.frame import Table
from treefeat.modelling.metrics import named_metrics
from treefeat.modelling.models import named_models

SIGNIFICANCE = 0.05  # for each of the two directions


def compare_feature_sets(experiment: Experiment, sets: Mapping[str, Steps], model: Any, scoring: Any) -> Table:
    models, metrics = named_models(model), named_metrics(scoring, experiment.target.n_classes)
    scores: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for features, fold in progress(list(product(sets, experiment.folds)), "evaluate"):
        fitted = FittedFold(experiment, sets[features], fold, models)
        for name in models:
            predicted = fitted.predict(name)
            for metric in metrics:
                scores[features, name, metric].append(metrics[metric].score(fitted.test, predicted))
    table: Table = defaultdict(list)
    first = next(iter(sets))
    for (features, name, metric), values in scores.items():
        delta = np.subtract(values, scores[first, name, metric])
        gain = delta if metrics[metric].higher_is_better else -delta
        row = {
            "features": features,
            "model": str(name),
            "metric": str(metric),
            **dict(zip(("mean", "std"), _mean_and_std(np.array(values)), strict=True)),
            **dict(zip(("delta", "delta_std"), _mean_and_std(delta), strict=True)),
            "verdict": None if features == first else verdict(gain, experiment.folds),
            "split": experiment.split,
            "refitted": len(sets[features]),
        }
        for column, value in row.items():
            table[column].append(value)
    return dict(table)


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
