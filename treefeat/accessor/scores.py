"""The reports that judge features."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, Literal, Unpack

from treefeat.chain.history import open_frame
from treefeat.core.docstrings import documented
from treefeat.core.settings import Task
from treefeat.errors import blame
from treefeat.evaluation.comparison import compare_feature_sets
from treefeat.evaluation.experiment import Experiment
from treefeat.evaluation.feature_sets import feature_sets
from treefeat.frames import report
from treefeat.methods.base import Columns
from treefeat.reports import held_out, importance, profile, reading
from treefeat.reports.held_out import FoldOptions


@documented
class ScoreReports:
    _native: Any

    def evaluate(
        self,
        target: Hashable = None,
        *,
        compare: Mapping[str, Any] | None = None,
        model: Any = None,
        scoring: Any = None,
        cv: Any = 5,
        time: Hashable | Literal[False] = None,
        groups: Hashable = None,
        exclude: Columns = (),
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        offset: Hashable = None,
        calibrate: bool = False,
        draws: int = 1,
        by_step: bool = False,
        seed: int = 0,
    ) -> Any:
        """Cross-validate the chain's source against its result, with every step refitted in each fold.

        Returns a row per feature set, model and metric, with the paired difference from `raw` and a
        `verdict`: "better", "worse" or "unclear".

        - `compare`: further feature sets by name, each a recipe or a frame chained from the same source.
        - `model`: an estimator, or a dict of them. The default is XGBoost, stopped early.
        - `scoring`: metric names, scikit-learn scorers, or a dict of them.
        - `cv`, `time`, `groups`: the number of folds or a splitter; a column to go forward along (False to
          shuffle); a column whose values must not be split.
        - `exclude`: columns that no model may see. `weight`: row weights, for fitting and scoring.
        - `offset`: the model learns the target minus this column. `calibrate`: calibrate probabilities.
        - `draws`: average over this many random imputations of `fill_na(method="model")`.
        - `by_step`: add a feature set after each step.
        """
        with blame("evaluate"):
            frame, history = open_frame(self._native)
            experiment = Experiment(
                history, target, cv=cv, time=time, groups=groups, exclude=exclude, task=task, positive=positive,
                weight=weight, offset=offset, calibrate=calibrate, draws=draws, seed=seed,
            )  # fmt: skip
            sets = feature_sets(experiment, history, compare, by_step)
            return report(frame.library, compare_feature_sets(experiment, sets, model, scoring))

    def profile(
        self,
        target: Hashable = None,
        *,
        exclude: Columns = (),
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        max_rows: int = reading.MAX_ROWS,
        seed: int = 0,
    ) -> Any:
        """A row per feature, strongest first: what a tree can get from it alone, and what would help.

        - `splits`: the fewest that capture its signal; 0 if it cannot be told from noise.
        - `signal`: the share of the target's variance that they explain. `missing`: the share of gaps.
        - `statistic`, `value`: the filter statistic that suits its type.
        - `hint`: a call to paste after the frame's name, and the `reason` for it.
        - `rows`: how many were read, which is a sample beyond `max_rows`.
        """
        with blame("profile"):
            frame, history = open_frame(self._native)
            sample = reading.sample_with_target(
                frame, history, target, max_rows,
                exclude=exclude, task=task, positive=positive, weight=weight, seed=seed,
            )  # fmt: skip
            return report(frame.library, profile.profile(frame, history, sample))

    def importance(
        self,
        target: Hashable = None,
        *,
        model: Any = None,
        scoring: Any = None,
        correlation: float = importance.CORRELATION,
        repeats: int = importance.REPEATS,
        **options: Unpack[FoldOptions],
    ) -> Any:
        """A row per feature: the held-out score that is lost when its group is shuffled, `repeats` times a fold.

        Features that are alike by `correlation` or more form one group, since a model shares credit between
        them at random. Every step is refitted in each fold. `model`, `scoring` and the `options` (`cv`, `time`,
        `groups`, `exclude`, `task`, `positive`, `weight`, `offset`, `calibrate`, `draws`, `seed`) are those of
        `evaluate`, with one model and one metric: by default `r2` or `roc_auc`.
        """
        with blame("importance"):
            frame, history = open_frame(self._native)
            experiment = held_out.start(history, target, options)
            table = importance.importance(frame, history, experiment, model, scoring, correlation, repeats)
            return report(frame.library, table)
