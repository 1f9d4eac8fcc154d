"""How much a held-out score falls when a group of like features is shuffled."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np

from treefeat.algorithms.arrays import Indices
from treefeat.chain.history import History
from treefeat.core.data import Context, Data, Offer
from treefeat.core.progress import progress
from treefeat.core.settings import Count, checked, is_number, rule
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, quote
from treefeat.evaluation.comparison import positive_class, undefined_scores
from treefeat.evaluation.cross_validation import CrossValidation
from treefeat.evaluation.experiment import Experiment, final_model
from treefeat.evaluation.feature_sets import feature_sets
from treefeat.evaluation.fitted_fold import FittedFold
from treefeat.evaluation.source import with_dates
from treefeat.frames.frame import Frame, Table
from treefeat.modelling.likeness import like_columns
from treefeat.modelling.metrics import Metric, named_metrics
from treefeat.recipe.tables import from_records
from treefeat.reports.held_out import one_model
from treefeat.steps.scorecard import Scorecard

CORRELATION = 0.9
REPEATS = 3

Correlation = Annotated[
    float, rule("a number above 0 and at most 1", lambda value: is_number(value) and 0 < value <= 1)
]


def importance(
    frame: Frame, history: History, experiment: Experiment, model: Any, scoring: Any, correlation: float, repeats: int
) -> Table:
    repeats, correlation = checked("repeats", repeats, Count), checked("correlation", correlation, Correlation)
    metrics = named_metrics(scoring, experiment.target)
    if scoring is not None and len(metrics) != 1:
        raise TreefeatError(f"scoring= holds {len(metrics)} metrics. Pass one.")
    (metric_name, metric), models = next(iter(metrics.items())), one_model(model)
    undefined_scores(experiment, models, {metric_name: metric}, refuse=True)
    feature_sets(experiment, history)  # it refuses leaks, and hidden columns that do not exist
    validation = CrossValidation(experiment, {"all": history.steps}, models, {metric_name: metric})
    if (last := final_model(history.steps, experiment.target.name)) is not None:
        frame = Replay(history.steps[:last])(experiment.source)
        if isinstance(history.steps[last].step, Scorecard):  # beside their WoE, the sources would seem not to matter
            frame = frame.select(list(history.steps[last].inputs))
    groups, seed = _groups(frame, experiment, correlation), experiment.options.seed
    losses = validation.each(lambda fold: list(_losses(fold, metric, groups, repeats, seed)), "importance")["all"]
    defined = np.ma.masked_invalid(losses)
    means, stds = (np.ma.filled(each, np.nan) for each in (defined.mean(axis=0), defined.std(axis=0, ddof=1)))
    about = {"metric": str(metric_name), "split": validation.rows.split, "rows": len(validation.rows.y)}
    about |= positive_class(experiment.target)
    rows = [
        {"column": name, "group": groups[at][0], "importance": float(means[at]), "std": float(stds[at])} | about
        for at in np.argsort(-means, kind="stable")
        for name in groups[at]
    ]
    return from_records(rows)


def _groups(frame: Frame, experiment: Experiment, correlation: float) -> list[list[str]]:
    """Grouping never reads the target, so one grouping can serve every fold."""
    data = Data(Offer(frame, context=Context(experiment.hidden)), "importance", seed=experiment.options.seed)
    data = with_dates(data, experiment.history.steps)
    if not data.columns:
        raise TreefeatError(f"the frame has no feature beside {quote(experiment.target.name)}. Exclude fewer columns.")
    groups = (sorted(group, key=frame.positions.__getitem__) for group in like_columns(data, data.columns, correlation))
    return sorted(groups, key=lambda group: frame.positions[group[0]])


def _losses(
    fold: FittedFold, metric: Metric, groups: Sequence[Sequence[str]], repeats: int, seed: int
) -> Iterator[float]:
    # All groups meet the same shuffles, so adding a column does not redraw the others' figures.
    generator = np.random.default_rng(seed)
    orders = [generator.permutation(len(fold.test.y)) for _ in range(repeats)]
    (model,) = fold.models

    def score(group: Sequence[str] = (), order: Indices | None = None) -> float:
        return metric.score(fold.test, fold.predict(model, group, order, decided=metric.of_decisions))

    intact = score()
    for group in progress(groups, "shuffling"):
        fall = float(np.mean([intact - score(group, order) for order in orders]))
        yield fall if metric.higher_is_better else -fall
