"""The methods of `.tf.plot`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Unpack

from treefeat.chain.history import History, open_frame
from treefeat.core.docstrings import documented
from treefeat.core.settings import Task, column_name
from treefeat.core.step import flatten
from treefeat.errors import TreefeatError, blame, check_count, listing, quote
from treefeat.evaluation.comparison import compare_feature_sets
from treefeat.evaluation.feature_sets import feature_sets
from treefeat.frames.frame import Frame, Table
from treefeat.reports import held_out
from treefeat.reports.bin_table import bin_table
from treefeat.reports.held_out import FoldOptions, Predictions
from treefeat.reports.importance import CORRELATION, REPEATS, importance
from treefeat.reports.reading import MAX_ROWS, Feature, sample_with_target
from treefeat.steps.discretize.step import Discretize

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
    def _drawing(self, method: str) -> Iterator[tuple[Frame, History]]:
        with blame(f"plot.{method}"):
            try:
                import matplotlib  # noqa: F401
            except ImportError:
                raise TreefeatError('plots need matplotlib. Install the plot extra: "treefeat[plot]".') from None
            yield open_frame(self._native)

    def target(
        self,
        column: Hashable,
        target: Hashable,
        *,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        max_rows: int = MAX_ROWS,
        seed: int = 0,
        ax: Axes | None = None,
    ) -> Figure:
        """The target along a feature, with the splits that `profile` counts. For text, the target by level."""
        with self._drawing("target") as (frame, history):
            from treefeat.reports import feature_plots

            name = column_name("column", column)
            sample = sample_with_target(
                frame, history, target, max_rows, columns=name, task=task, positive=positive, weight=weight, seed=seed
            )
            return feature_plots.target(Feature(sample, name), ax)

    def bins(self, column: Hashable, *, ax: Axes | None = None) -> Figure:
        """The rows and the target's mean in each bin of a column that this chain discretized."""
        with self._drawing("bins") as (_, history):
            from treefeat.reports import feature_plots

            name = column_name("column", column)
            return feature_plots.bins(bin_table(history, name), name, _rate_label(history, name), ax)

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

        With no `target`, this frame is a table that `evaluate` returned, and nothing is fitted again.
        """
        with self._drawing("evaluation") as (frame, history):
            from treefeat.reports import score_plots

            if target is None:
                return score_plots.evaluation(_read(frame, "evaluate", _EVALUATION), metric, ax)
            experiment = held_out.start(history, target, options)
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

        With no `target`, this frame is a table that `importance` returned, and nothing is fitted again.
        """
        with self._drawing("importance") as (frame, history):
            from treefeat.reports import score_plots

            check_count("top", top)
            if target is None:
                return score_plots.importance(_read(frame, "importance", _IMPORTANCE), top, ax)
            experiment = held_out.start(history, target, options)
            table = importance(frame, history, experiment, model, scoring, correlation, repeats)
            return score_plots.importance(table, top, ax)

    def roc(
        self,
        target: Hashable,
        *,
        compare: Mapping[str, Any] | None = None,
        model: Any = None,
        ax: Axes | None = None,
        **options: Unpack[FoldOptions],
    ) -> Figure:
        """Each feature set's held-out ROC curve: the mean over the folds, and a band of one standard deviation."""
        with self._drawing("roc") as (_, history):
            from treefeat.reports import score_plots

            return score_plots.roc(*_probabilities(history, target, compare, model, options, "each class"), ax)

    def calibration(
        self,
        target: Hashable,
        *,
        bins: int = 10,
        compare: Mapping[str, Any] | None = None,
        model: Any = None,
        ax: Axes | None = None,
        **options: Unpack[FoldOptions],
    ) -> Figure:
        """How often held-out probabilities came true, in `bins` of equal count, for each feature set."""
        with self._drawing("calibration") as (_, history):
            from treefeat.reports import score_plots

            check_count("bins", bins)
            predictions, title = _probabilities(history, target, compare, model, options, "the likeliest class")
            return score_plots.calibration(predictions, bins, title, ax)


def _probabilities(
    history: History, target: Hashable, compare: Any, model: Any, options: FoldOptions, of_many: str
) -> tuple[dict[str, Predictions], str]:
    """Each feature set's held-out probabilities, and a title. `of_many` is what is drawn beyond two classes."""
    from treefeat.reports.canvas import short

    experiment = held_out.start(history, target, options)
    about = experiment.target
    if not about.classes:
        raise TreefeatError(f"the target {quote(about.name)} is a quantity, not classes. Use plot.evaluation.")
    found = held_out.predictions(experiment, feature_sets(experiment, history, compare), model, "plot")
    subject = short(about.name) + (f" = {short(about.labels[1])}" if about.n_classes == 2 else f", {of_many}")
    return found, f"{subject}: {sum(len(fold.test) for fold in experiment.folds):,} held-out rows"


def _rate_label(history: History, name: str) -> str:
    from treefeat.reports.canvas import short

    steps = flatten(history.steps)
    about = [each.target for each in steps if isinstance(each.step, Discretize) and name in each.learned][-1]
    if about is None:
        return ""
    target = short(about.name, 24)
    return f"share of {target} = {short(about.labels[-1], 16)}" if about.classes else f"mean {target}"


def _read(frame: Frame, method: str, columns: Sequence[str]) -> Table:
    if lacking := [name for name in columns if name not in frame]:
        raise TreefeatError(
            f"pass the target's name, or call this on a table from {method}. This frame lacks {listing(lacking)}."
        )
    rows = frame.collect()
    if not rows.height:
        raise TreefeatError(f"the table has no rows. Pass some of the rows that {method} returned.")
    return {name: rows.series(name).to_list() for name in columns}
