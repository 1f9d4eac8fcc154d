"""The `.tf` accessor: the chainable methods on a frame, and the methods that return reports."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, Literal, TypeVar, Unpack, overload

from treefeat.driver.fitting import fit_step
from treefeat.errors import TreefeatError, blame
from treefeat.evaluation.comparison import compare_feature_sets
from treefeat.evaluation.experiment import Experiment
from treefeat.evaluation.feature_sets import feature_sets
from treefeat.frames import HOSTS, report, wrap
from treefeat.frames.chains import LazyChain, LazyInput, PandasChain, PandasInput, PolarsChain, PolarsInput, spell_out
from treefeat.history import open_frame, remember
from treefeat.methods import Columns, Methods, Task
from treefeat.recipe import Recipe
from treefeat.reports import check_range, held_out, importance, profile, reading
from treefeat.reports.bin_table import bin_table
from treefeat.reports.held_out import FoldOptions
from treefeat.reports.plots import Plots
from treefeat.settings import column_name, column_names
from treefeat.steps.step import Fitted, Step

F = TypeVar("F")


class Accessor(Methods[F]):
    def __init__(self, frame: F) -> None:
        self._native = frame

    def _then(self, step: Step) -> F:
        with blame(step.verb):
            frame, history = open_frame(self._native)
            fitted, result = fit_step(step, frame, history.steps)
        return remember(result, history, fitted)

    def recipe(self) -> Recipe:
        """The fitted steps of the chain that made this frame."""
        with blame("recipe"):
            frame, history = open_frame(self._native)
            if not history.steps:
                raise TreefeatError(
                    "this frame has no steps. A native call (filter, assign, collect) or a change in place "
                    "ends a chain. Filter and sort before the chain, and use .tf.pipe and .tf.collect within it."
                )
        columns_in = tuple(history.source.names)
        return Recipe.from_fitted(Fitted(history.steps, columns_in, tuple(frame.names), frame.library))

    def apply(self, recipe: Recipe) -> F:
        """Replay a fitted recipe on this frame."""
        if not isinstance(recipe, Recipe):
            raise TreefeatError(f"apply: got {type(recipe).__name__}. Pass a Recipe, such as train.tf.recipe().")
        return recipe.transform(self._native)

    def collect(self) -> Any:
        """Every row in memory, still in its chain. DuckDB and Spark frames become polars DataFrames."""
        with blame("collect"):
            frame, history = open_frame(self._native)
            return remember(frame.collect_all().select(frame.names), history)

    def evaluate(
        self,
        target: Hashable,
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

    def bin_table(self, column: Hashable) -> Any:
        """A row per bin of a column that this chain discretized, by the source column's name."""
        with blame("bin_table"):
            frame, history = open_frame(self._native)
            return report(frame.library, bin_table(history, column_name("column", column)))

    def profile(
        self,
        target: Hashable,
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
        target: Hashable,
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

    def check_range(
        self, new: Any, *, exclude: Columns = (), max_rows: int = check_range.MAX_ROWS, seed: int = 0
    ) -> Any:
        """A row per column that the `new` frame shares with this one. A tree cannot extrapolate.

        `outside` is the share of new rows beyond this frame's range, or with a level that it lacks. `psi` is the
        population stability index, and `verdict` is "outside", "shifted" or "ok". New rows that have not been
        through this frame's chain go through it first.
        """
        with blame("check_range"):
            frame, history = open_frame(self._native)
            table = check_range.check_range(frame, history, wrap(new), column_names("exclude", exclude), max_rows, seed)
            return report(frame.library, table)

    @property
    def plot(self) -> Plots:
        """Figures: `target`, `bins`, `evaluation`, `roc`, `calibration` and `importance`."""
        return Plots(self._native)


# A class for each library, for completion: see treefeat.frames.chains.


class PandasAccessor(Accessor[PandasChain]):
    pass


class PolarsAccessor(Accessor[PolarsChain]):
    pass


class LazyAccessor(Accessor[LazyChain]):
    pass


@overload
def tf(frame: PolarsInput) -> PolarsAccessor: ...
@overload
def tf(frame: LazyInput) -> LazyAccessor: ...
@overload
def tf(frame: PandasInput) -> PandasAccessor: ...
@overload
def tf(frame: F) -> Accessor[F]: ...  # type: ignore[overload-cannot-match]  # without stubs, pandas is Any
def tf(frame: Any) -> Accessor[Any]:
    """The `.tf` accessor, for type checkers and for frames that have none."""
    return Accessor(frame)


def register() -> None:
    # A plain property: the libraries' own registration caches the accessor on the frame, a cycle that
    # would keep every frame's memory until the garbage collector runs.
    for host, accessor in zip(HOSTS, (PandasAccessor, PolarsAccessor, LazyAccessor), strict=True):
        getter = spell_out(accessor, host, collected=PolarsInput if host is LazyInput else host)
        setattr(host, "tf", property(getter))  # noqa: B010
