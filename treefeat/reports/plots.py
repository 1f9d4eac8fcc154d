"""The methods of `.tf.plot`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Unpack

from treefeat.chain.history import History, open_frame
from treefeat.core.docstrings import documented
from treefeat.core.sequence import roles_after
from treefeat.core.settings import Count, Task, checked, column_name, column_names
from treefeat.errors import TreefeatError, blame, listing, quote
from treefeat.evaluation.comparison import compare_feature_sets
from treefeat.evaluation.feature_sets import feature_sets
from treefeat.frames.frame import Frame, Table
from treefeat.recipe.bin_table import bin_rows, chosen_bins, training_statistics
from treefeat.reports import held_out
from treefeat.reports.held_out import FoldOptions, Predictions
from treefeat.reports.importance import CORRELATION, REPEATS, importance
from treefeat.reports.reading import MAX_ROWS, Feature, sample_with_target

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_EVALUATION = ("features", "model", "metric", "mean", "std", "delta", "delta_std", "verdict", "split")
_IMPORTANCE = ("group", "importance", "std", "metric", "rows")


@documented
class Plots:
    """Each method returns a matplotlib figure: a new one that pyplot does not track, or the one that holds `ax`.

    Those that cross-validate take the fold `options` of `evaluate`, such as `cv`, `time`, `groups` and `exclude`.
    """

    def __init__(self, frame: Any) -> None:
        self._native = frame

    @contextmanager
    def _drawing(self, method: str, ax: Any) -> Iterator[tuple[Frame, History]]:
        with blame(f"plot.{method}"):
            try:
                import matplotlib.axes
            except ImportError:
                raise TreefeatError('plots need matplotlib. Install the plot extra: "treefeat[plot]".') from None
            if not isinstance(ax, matplotlib.axes.Axes | None):
                raise TreefeatError(f"ax= takes one matplotlib Axes, but got {type(ax).__name__}.")
            yield open_frame(self._native)

    def target(
        self,
        column: Hashable,
        target: Hashable = None,
        *,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        max_rows: int = MAX_ROWS,
        seed: int = 0,
        ax: Axes | None = None,
    ) -> Figure:
        """The target along a feature, with the splits that `profile` counts. For text, the target by level.

        Parameters
        ----------
        column : name
            The feature. A skewed one gets a logarithmic axis.
        max_rows : int
            The most rows to read.
        """
        with self._drawing("target", ax) as (frame, history):
            from treefeat.reports import feature_plots

            name = column_name("column", column)
            sample = sample_with_target(
                frame, history, target, max_rows, columns=name, task=task, positive=positive, weight=weight, seed=seed
            )
            return feature_plots.target(Feature(sample, name), ax)

    def bins(self, column: Hashable | Iterable[Hashable] = None, *, ax: Axes | None = None) -> Figure:
        """The share of rows in each bin, by class, with its weight of evidence or, for a quantity, the target's mean.

        Parameters
        ----------
        column : name or list of names, optional
            The columns to draw, as they were named to `discretize`. The default is a grid of all of them.
        """
        with self._drawing("bins", ax) as (_, history):
            from treefeat.reports import bin_plots

            chosen = chosen_bins(history.steps, column_names("column", column))
            counted = training_statistics(history.before, chosen)
            return bin_plots.bins([(each, bin_rows(each, own)) for each, own in zip(chosen, counted, strict=True)], ax)

    def evaluation(
        self,
        target: Hashable = None,
        *,
        metric: str | None = None,
        compare: Mapping[str, Any] | None = None,
        model: Any = None,
        scoring: Any = None,
        by_step: bool = False,
        ax: Axes | None = None,
        **options: Unpack[FoldOptions],
    ) -> Figure:
        """Each feature set's score in one `metric`, by default the first, with its spread and its verdict.

        On a table that `evaluate` returned, it draws that table and fits nothing.

        Parameters
        ----------
        metric : str, optional
            Which of the metrics to draw.
        compare : dict, optional
            Further feature sets by name, as in `evaluate`.
        model : estimator, optional
            The model to fit in each fold, as in `evaluate`.
        scoring : str, function or list, optional
            The metrics, as in `evaluate`.
        by_step : bool
            Whether to score the chain after each of its steps.
        """
        with self._drawing("evaluation", ax) as (frame, history):
            from treefeat.reports import score_plots

            metric, by_step = checked("metric", metric, str | None), checked("by_step", by_step, bool)
            if _is_table(frame, history, target, _EVALUATION):
                return score_plots.evaluation(_read(frame, "evaluate", _EVALUATION), metric, ax)
            experiment = held_out.start(history, target, options, model, metric if scoring is None else scoring)
            sets = feature_sets(experiment, history, compare, by_step)
            table = compare_feature_sets(experiment, sets, model, metric if scoring is None else scoring)
            return score_plots.evaluation(table, metric, ax)

    def importance(
        self,
        target: Hashable = None,
        *,
        top: int = 30,
        model: Any = None,
        scoring: Any = None,
        correlation: float = CORRELATION,
        repeats: int = REPEATS,
        ax: Axes | None = None,
        **options: Unpack[FoldOptions],
    ) -> Figure:
        """A bar for each of the `top` groups of features.

        On a table that `importance` returned, it draws that table and fits nothing.

        Parameters
        ----------
        top : int
            How many groups to draw.
        model : estimator, optional
            The model to fit in each fold, as in `evaluate`.
        scoring : str or function, optional
            The metric, as in `importance`.
        correlation : float
            How alike columns must be to form a group.
        repeats : int
            How often each group is shuffled in each fold.
        """
        with self._drawing("importance", ax) as (frame, history):
            from treefeat.reports import score_plots

            top = checked("top", top, Count)
            if _is_table(frame, history, target, _IMPORTANCE):
                return score_plots.importance(_read(frame, "importance", _IMPORTANCE), top, ax)
            experiment = held_out.start(history, target, options, model, scoring)
            table = importance(frame, history, experiment, model, scoring, correlation, repeats)
            return score_plots.importance(table, top, ax)

    def roc(
        self,
        target: Hashable = None,
        *,
        compare: Mapping[str, Any] | None = None,
        model: Any = None,
        ax: Axes | None = None,
        **options: Unpack[FoldOptions],
    ) -> Figure:
        """Each feature set's held-out ROC curve: the mean over the folds, and a band of one standard deviation.

        Parameters
        ----------
        compare : dict, optional
            Further feature sets by name, as in `evaluate`.
        model : estimator, optional
            The model to fit in each fold, as in `evaluate`.
        """
        with self._drawing("roc", ax) as (_, history):
            from treefeat.reports import score_plots

            return score_plots.roc(*_probabilities(history, target, compare, model, options, "each class"), ax)

    def calibration(
        self,
        target: Hashable = None,
        *,
        bins: int = 10,
        compare: Mapping[str, Any] | None = None,
        model: Any = None,
        ax: Axes | None = None,
        **options: Unpack[FoldOptions],
    ) -> Figure:
        """How often held-out probabilities came true, for each feature set.

        Parameters
        ----------
        bins : int
            How many points to draw. Each stands for an equal number of rows.
        compare : dict, optional
            Further feature sets by name, as in `evaluate`.
        model : estimator, optional
            The model to fit in each fold, as in `evaluate`.
        """
        with self._drawing("calibration", ax) as (_, history):
            from treefeat.reports import score_plots

            bins = checked("bins", bins, Count)
            predictions, title = _probabilities(history, target, compare, model, options, "the likeliest class")
            return score_plots.calibration(predictions, bins, title, ax)


def _probabilities(
    history: History, target: Hashable, compare: Any, model: Any, options: FoldOptions, of_many: str
) -> tuple[dict[str, Predictions], str]:
    """Each feature set's held-out probabilities, and a title. `of_many` is what is drawn beyond two classes."""
    from treefeat.reports.canvas import short

    experiment = held_out.start(history, target, options, model)
    about = experiment.target
    if not about.classes:
        raise TreefeatError(f"the target {quote(about.name)} is a quantity, not classes. Use plot.evaluation.")
    found = held_out.predictions(experiment, feature_sets(experiment, history, compare), model, "plot")
    subject = short(about.name) + (f" = {short(about.labels[1])}" if about.n_classes == 2 else f", {of_many}")
    return found, f"{subject}: {sum(len(test.y) for test, _ in next(iter(found.values()))):,} held-out rows"


def _is_table(frame: Frame, history: History, target: Hashable, columns: Sequence[str]) -> bool:
    """Whether the frame is meant as a report to draw, rather than as rows whose target `roles` has named."""
    return target is None and (all(name in frame for name in columns) or roles_after(history.steps).target is None)


def _read(frame: Frame, method: str, columns: Sequence[str]) -> Table:
    if lacking := [name for name in columns if name not in frame]:
        raise TreefeatError(
            f"pass the target's name, or call this on a table from {method}. This frame lacks {listing(lacking)}."
        )
    rows = frame.collect()
    if not rows.height:
        raise TreefeatError(f"the table has no rows. Pass some of the rows that {method} returned.")
    return {name: rows.series(name).to_list() for name in columns}
