"""The reports that judge features."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Mapping
from typing import Any, Literal, Unpack

from treefeat.chain.history import open_frame
from treefeat.core.docstrings import documented
from treefeat.core.settings import Task, checked
from treefeat.errors import blame
from treefeat.evaluation.comparison import compare_feature_sets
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
        gap: float | str | dt.timedelta | None = None,
        exclude: Columns = (),
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        offset: Hashable = None,
        calibrate: bool = False,
        draws: int = 1,
        by_step: bool = False,
        seed: int = 0,
    ) -> Any:
        """Cross-validate the chain's source against its result, with every step refitted in each fold.

        Returns a row per feature set, model and metric, with the paired difference from `raw` and a
        `verdict`: "better", "worse" or "unclear". A chain that ends in `predict` or `scorecard` is scored by that
        model. What is not said here is taken from the chain's `roles`.

        Parameters
        ----------
        compare : dict, optional
            Further feature sets by name, each a recipe or a frame chained from the same source.
        model : estimator or dict of them, optional
            The default is XGBoost, stopped early. Gaps are filled, levels one-hot encoded and numbers scaled for a
            model that needs it.
        scoring : str, scorer, list or dict, optional
            "r2", "rmse", "mae", "rmsle", "poisson"; "roc_auc", "log_loss", "accuracy"; or scikit-learn's scorers.
        cv : int, splitter or pairs of row numbers
            How many folds to make, or the folds themselves.
        time : name or False, optional
            The column to go forward along. By default one is looked for. False shuffles the rows.
        gap : duration or number, optional
            How long before each test stretch its training rows end: the horizon of a forecast.
        exclude : name, list of names or polars selector
            Columns that no model may see.
        weight : name, optional
            A column of row weights, for fitting and for scoring. Only their proportions matter.
        offset : name, optional
            The model learns the target minus this column, which a step may have made.
        calibrate : bool
            Whether to calibrate probabilities, on rows set aside from each training fold.
        draws : int
            Over how many random imputations of `fill_na(method="model")` the predictions are averaged.
        by_step : bool
            Whether to add a feature set after each step.
        """
        with blame("evaluate"):
            frame, history = open_frame(self._native)
            options = FoldOptions(
                cv=cv, time=time, groups=groups, gap=gap, exclude=exclude, task=task, positive=positive,
                weight=weight, exposure=exposure, offset=offset, calibrate=calibrate, draws=draws, seed=seed,
            )  # fmt: skip
            experiment = held_out.start(history, target, options, model, scoring)
            sets = feature_sets(experiment, history, compare, checked("by_step", by_step, bool))
            return report(frame.library, compare_feature_sets(experiment, sets, model, scoring))

    def profile(
        self,
        target: Hashable = None,
        *,
        exclude: Columns = (),
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        max_rows: int = reading.MAX_ROWS,
        seed: int = 0,
    ) -> Any:
        """A row per feature, strongest first: what a tree can get from it alone, and what would help.

        - `splits`: the fewest that capture its signal; 0 if it cannot be told from noise.
        - `signal`: the share of the target's variance that they explain. `missing`: the share of gaps.
        - `statistic`, `value`: the filter statistic that suits its type.
        - `hint`: a call to paste after the frame's name, and the `reason` for it.
        - `rows`: how many were read, which is a sample beyond `max_rows`.

        Parameters
        ----------
        exclude : name, list of names or polars selector
            Columns to leave out of the table.
        max_rows : int
            Beyond this many rows, a sample of about that many is read.
        """
        with blame("profile"):
            frame, history = open_frame(self._native)
            sample = reading.sample_with_target(
                frame, history, target, max_rows,
                exclude=exclude, task=task, positive=positive, weight=weight, exposure=exposure, seed=seed,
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
        them at random. Every step is refitted in each fold.

        Parameters
        ----------
        model : estimator, optional
            As in `evaluate`, but only one.
        scoring : str or scorer, optional
            One metric, as in `evaluate`. The default is "r2", or "roc_auc" for classes.
        correlation : float
            How alike two features must be to share a group, above 0 and at most 1.
        repeats : int
            How many times each group is shuffled in each fold.
        **options
            As in `evaluate`: `cv`, `time`, `groups`, `gap`, `exclude`, `task`, `positive`, `weight`, `exposure`,
            `offset`, `calibrate`, `draws` and `seed`.
        """
        with blame("importance"):
            frame, history = open_frame(self._native)
            experiment = held_out.start(history, target, options, model, scoring)
            table = importance.importance(frame, history, experiment, model, scoring, correlation, repeats)
            return report(frame.library, table)
