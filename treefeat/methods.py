"""The chainable methods, written once for the accessor and for `Recipe`."""

from __future__ import annotations

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Generic, Literal, TypeVar

from treefeat.errors import blame
from treefeat.settings import plain_settings
from treefeat.steps.additive import Additive
from treefeat.steps.aggregate import Aggregate
from treefeat.steps.breakpoint import Breakpoint
from treefeat.steps.count_encode import CountEncode
from treefeat.steps.cross import Cross
from treefeat.steps.discretize import Discretize
from treefeat.steps.drop import Drop
from treefeat.steps.fill_na import FillNa
from treefeat.steps.leaves import Leaves
from treefeat.steps.onehot import Onehot
from treefeat.steps.ordinal import Ordinal
from treefeat.steps.periodic import Periodic
from treefeat.steps.pipe import Pipe
from treefeat.steps.reduce import Reduce
from treefeat.steps.rescale import Rescale
from treefeat.steps.select import Select
from treefeat.steps.step import MAX_COLUMNS, MAX_LEVELS, Step
from treefeat.steps.suggest import Suggest
from treefeat.steps.target_encode import TargetEncode
from treefeat.steps.thermometer import Thermometer

Result = TypeVar("Result")
Columns = Hashable | Iterable[Hashable]
Task = Literal["regression", "classification"] | None
Period = float | str | dt.timedelta


class Methods(ABC, Generic[Result]):
    """Arguments that several methods share:

    - `columns`: a name or a list of names, taken literally. `drop=True` removes them afterwards.
    - `target`: the column to learn from. The names of the new columns then end in `_from_<target>`.
    - `task`: "regression" or "classification", where the target's type would suggest the other.
    - `positive`: which of two classes is the positive one; by default the larger label.
    - `weight`: a column of row weights. `seed`: for all that is drawn at random.
    - `max_columns`, `max_levels` and the like: limits that refuse a mistake before it fills the memory.
    """

    @abstractmethod
    def _then(self, step: Step) -> Result: ...

    def _add(self, kind: type[Step], arguments: dict[str, Any]) -> Result:
        with blame(kind.verb):
            step = kind(**plain_settings({name: value for name, value in arguments.items() if name != "self"}))
        return self._then(step)

    def periodic(
        self,
        columns: Columns,
        period: Period | Iterable[Period] | None = None,
        *,
        parts: str | Iterable[str] | None = None,
        output: Literal["value", "sincos"] = "value",
        target: Hashable = None,
        format: str | None = None,
        country: str | None = None,
        subdivision: str | None = None,
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
    ) -> Result:
        """Fold a cycle: a number by its `period`, a date into calendar `parts`.

        >>> pl.DataFrame({"x": [3, 28, -3]}).tf.periodic("x", 25)["x_mod_25"].to_list()
        [3.0, 3.0, 22.0]

        On dates, `period` is a duration such as "14d". `period="auto"` finds it from the `target`.
        Dates give weekday, is_weekend, day, month and day_of_year, and datetimes also hour and
        minute_of_day. On request: minute, week, quarter, year, is_month_end, and is_holiday for a `country`.
        Text is read as ISO dates, or by a strftime `format`.
        """
        return self._add(Periodic, locals())

    def breakpoint(
        self,
        column: Hashable,
        at: Any,
        *,
        name: str | None = None,
        target: Hashable = None,
        format: str | None = None,
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
    ) -> Result:
        """Flag the rows at or after a number or a date, or each of several.

        >>> pl.DataFrame({"x": [1, 5, 9]}).tf.breakpoint("x", at=5)["x_after_5"].to_list()
        [0, 1, 1]

        `at="auto"` finds where the level of the `target` shifts, and numbers the segments.
        """
        return self._add(Breakpoint, locals())

    def discretize(
        self,
        columns: Columns,
        bins: int | Iterable[Any] = 10,
        *,
        method: Literal["uniform", "quantile", "tree", "chimerge", "optimal"] = "quantile",
        target: Hashable = None,
        min_bin_size: float | None = None,
        monotonic: bool | Literal["auto", "ascending", "descending"] | None = None,
        significance: float = 0.05,
        special: Any = (),
        output: Literal["index", "label", "woe"] = "index",
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
        max_levels: int = MAX_LEVELS,
    ) -> Result:
        """Cut into at most `bins` bins, or at the edges that `bins` lists. Bins are closed on the left.

        >>> pl.DataFrame({"x": [-5, 10, 25]}).tf.discretize("x", [10, 20])["x_bin"].to_list()
        [0, 1, 2]

        "tree", "chimerge" and "optimal" read the `target`, may be `monotonic`, and also group the levels of
        text. `min_bin_size` is a share of the rows or a count. Each `special` code gets a bin of its own.
        Edges are searched for on at most 1,000,000 rows.
        """
        return self._add(Discretize, locals())

    def thermometer(
        self,
        columns: Columns,
        order: Iterable[Any] | None = None,
        *,
        thresholds: Any = None,
        drop_first: bool = False,
        drop: bool = False,
        max_columns: int = MAX_COLUMNS,
    ) -> Result:
        """One flag per level, or per one of the `thresholds`: is the value at least that?

        >>> frame = pl.DataFrame({"size": ["M"]})
        >>> frame.tf.thermometer("size", order=["S", "M", "L"]).row(0, named=True)
        {'size': 'M', 'size_ge_S': 1, 'size_ge_M': 1, 'size_ge_L': 0}

        Numbers, an Enum and an ordered Categorical need no `order`.
        """
        return self._add(Thermometer, locals())

    def ordinal(
        self, columns: Columns, order: Iterable[Any] | None = None, *, drop: bool = False, max_levels: int = MAX_LEVELS
    ) -> Result:
        """Each value's rank in the `order`, from 1.

        >>> frame = pl.DataFrame({"size": ["L", "S"]})
        >>> frame.tf.ordinal("size", order=["S", "M", "L"])["size_rank"].to_list()
        [3, 1]
        """
        return self._add(Ordinal, locals())

    def onehot(
        self,
        columns: Columns,
        *,
        min_frequency: float | None = None,
        max_categories: int | None = None,
        drop_first: bool = False,
        drop: bool = False,
        max_columns: int = MAX_COLUMNS,
    ) -> Result:
        """One flag per level.

        >>> pl.DataFrame({"city": ["Paris", "Oslo", None]}).tf.onehot("city").columns
        ['city', 'city_Oslo', 'city_Paris', 'city_missing']

        Levels rarer than `min_frequency` (a share or a count) are pooled in `_other`. So are the rarest,
        until `max_categories` columns remain, `_other` included.
        """
        return self._add(Onehot, locals())

    def cross(
        self,
        columns: Columns,
        *,
        ops: str | Iterable[str] | Mapping[str, Callable[[Any, Any], Any]] | None = None,
        degree: int = 2,
        target: Hashable = None,
        top: int | None = None,
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
        max_columns: int = MAX_COLUMNS,
        max_levels: int = MAX_LEVELS,
        max_candidates: int = 1_000_000,
    ) -> Result:
        """Combine each set of `degree` columns.

        >>> pl.DataFrame({"a": [6], "b": [3]}).tf.cross(["a", "b"], ops=["mul", "div"]).row(0, named=True)
        {'a': 6, 'b': 3, 'a_mul_b': 18.0, 'a_div_b': 2.0}

        `ops`: "cat" (a joined category), "mul", "add", "sub", "div", or a dict of named functions of two
        polars expressions. Numbers default to "mul", and all else to "cat". With `target`, only the `top`
        most useful crosses of each operation are made.
        """
        return self._add(Cross, locals())

    def leaves(
        self,
        columns: Columns = None,
        *,
        target: Hashable,
        model: Any = "xgboost",
        n_estimators: int = 10,
        max_depth: int | None = 3,
        output: Literal["index", "category", "onehot"] = "index",
        name: str = "leaf",
        exclude: Columns = (),
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
        max_columns: int = MAX_COLUMNS,
        max_leaves: int = 50_000,
    ) -> Result:
        """Fit a small tree model, and give each row's leaf in each tree.

        >>> frame = pl.DataFrame({"x": [1, 2, 8, 9], "y": [0, 0, 1, 1]})
        >>> frame.tf.leaves(target="y", model="tree")["leaf_0_from_y"].to_list()
        [0, 0, 1, 1]

        `model` is "xgboost", "forest", "tree", or an unfitted XGBoost or scikit-learn tree estimator, whose
        own settings then apply. It reads all columns but those in `exclude`, on at most 1,000,000 rows.
        """
        return self._add(Leaves, locals())

    def additive(
        self,
        columns: Columns = None,
        *,
        target: Hashable,
        pieces: int = 6,
        name: str = "additive",
        exclude: Columns = (),
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
        max_coefficients: int = 3_000,
    ) -> Result:
        """The prediction of a ridge regression: a smooth sum of many columns, which trees learn slowly.

        >>> frame = pl.DataFrame({"a": [0, 0, 1, 1] * 9, "b": ["u", "v"] * 18, "y": [0.0, 2.0, 5.0, 7.0] * 9})
        >>> frame.tf.additive(target="y")["additive_from_y"].head(4).round(1).to_list()
        [0.0, 2.0, 5.0, 7.0]

        A number enters as a line of up to `pieces` straight pieces, flat beyond the training range, and text
        by its 64 commonest levels. More than two classes give a column each. It reads all columns but those
        in `exclude`, on at most 200,000 rows.
        """
        return self._add(Additive, locals())

    def fill_na(
        self,
        columns: Columns = None,
        value: Any = None,
        *,
        method: Literal["below", "above", "mean", "median", "mode", "model"] = "below",
        indicator: bool = True,
        exclude: Columns = (),
        predictors: Columns = None,
        draw: int | None = None,
        seed: int = 0,
    ) -> Result:
        """Fill gaps in place, with a `value` or by a `method`, and flag them in `_missing`.

        >>> pl.DataFrame({"x": [1.0, None, 5.0]}).tf.fill_na("x").rows()
        [(1.0, 0), (-3.0, 1), (5.0, 0)]

        "below" and "above" choose a value well outside the training range. Text gets the level "missing".

        "model" predicts numbers and times from the `predictors`, or from all columns but those in `exclude`.
        It needs one of the two unless another step names the target. `draw=k` adds the k-th random error.
        """
        return self._add(FillNa, locals())

    def target_encode(
        self,
        columns: Columns,
        *,
        target: Hashable,
        smoothing: float | Literal["auto"] = "auto",
        folds: int = 5,
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
        max_levels: int = MAX_LEVELS,
    ) -> Result:
        """Each level's mean target, as if `smoothing` more rows had the overall mean.

        >>> train = pl.DataFrame({"k": ["a", "a", "b", "b"], "y": [1.0, 3.0, 5.0, 7.0]})
        >>> recipe = train.tf.target_encode("k", target="y", smoothing=2).tf.recipe()
        >>> recipe.transform({"k": "a"})
        {'k': 'a', 'k_target_from_y': 3.0}

        The training rows are encoded from the other `folds`, so that none sees its own target.
        """
        return self._add(TargetEncode, locals())

    def count_encode(self, columns: Columns, *, drop: bool = False, max_levels: int = MAX_LEVELS) -> Result:
        """How many training rows had each level; 0 for a level that none had.

        >>> pl.DataFrame({"k": ["a", "b", "a"]}).tf.count_encode("k")["k_count"].to_list()
        [2, 1, 2]
        """
        return self._add(CountEncode, locals())

    def aggregate(
        self,
        columns: Columns,
        *,
        by: Columns,
        stats: str | Iterable[str] = ("mean",),
        drop: bool = False,
        max_levels: int = MAX_LEVELS,
    ) -> Result:
        """Training statistics of each row's group.

        >>> frame = pl.DataFrame({"city": ["a", "a", "b"], "price": [1, 3, 7]})
        >>> frame.tf.aggregate("price", by="city")["price_mean_by_city"].to_list()
        [2.0, 2.0, 7.0]

        `stats`: "mean", "median", "min", "max", "std", "sum", "count", and the row's own "diff" from and
        "ratio" to its group's mean.
        """
        return self._add(Aggregate, locals())

    def rescale(
        self,
        columns: Columns,
        method: Literal["log", "sqrt", "box-cox", "yeo-johnson", "standard"] = "log",
        *,
        standardize: bool = True,
        drop: bool = False,
    ) -> Result:
        """Transform numbers for a model that is not a tree. Trees need no scaling.

        >>> pl.DataFrame({"x": [4, 9, -1]}).tf.rescale("x", "sqrt", standardize=False)["x_sqrt"].to_list()
        [2.0, 3.0, None]

        `standardize` then gives mean 0 and standard deviation 1. Infinity, and a value outside the
        transform's domain, become missing. "yeo-johnson" takes zero and negative numbers too.
        """
        return self._add(Rescale, locals())

    def reduce(
        self,
        columns: Columns,
        n_components: int | float,
        *,
        standardize: bool = True,
        name: str = "component",
        drop: bool = False,
    ) -> Result:
        """The principal components of columns of numbers.

        >>> frame = pl.DataFrame({"a": [1, 2, 3], "b": [10, 20, 30]})
        >>> frame.tf.reduce(["a", "b"], 1)["component_0"].round(2).to_list()
        [-1.73, 0.0, 1.73]

        `n_components` is a count, or the share of the variance to keep. `standardize` gives each column
        the same say, whatever its unit. A missing or infinite value counts as its column's mean.
        """
        return self._add(Reduce, locals())

    def select(
        self,
        target: Hashable,
        *,
        method: Literal["auto", "pearson", "spearman", "anova", "chi2", "iv", "importance"] = "auto",
        top: int | None = None,
        threshold: float | None = None,
        keep: Columns = (),
        exclude: Columns = (),
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
    ) -> Result:
        """Keep the columns that say most about the `target`, and remove the others.

        >>> frame = pl.DataFrame({"a": [1, 2, 3, 4], "b": [1, 0, 0, 1], "y": [1.0, 2.0, 3.0, 5.0]})
        >>> frame.tf.select("y", top=1).columns
        ['a', 'y']

        It keeps the `top` columns among those whose statistic reaches `threshold` (with "auto", a score on
        the scale of |r|). With neither, it keeps those that beat chance at the 5% level, and at least one.
        Columns in `keep` and `exclude` stay too, the latter unscored. `recipe.describe()` has the statistics.
        """
        return self._add(Select, locals())

    def suggest(
        self,
        target: Hashable,
        *,
        top: int = 20,
        time: Hashable = None,
        groups: Hashable = None,
        keep: Columns = (),
        exclude: Columns = (),
        time_budget: float | None = None,
        country: str | None = None,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
    ) -> Result:
        """Search the other steps, and take those that help on held-out rows. There may be none.

        >>> frame = pl.DataFrame({"x": range(600), "y": [9.5 * (x % 25 < 10) for x in range(600)]})
        >>> print(frame.tf.suggest("y", keep="x").tf.recipe())
        (treefeat.Recipe()
            .periodic("x", period=25.0))
        # needs: "x"

        It adds at most `top` columns, and drops columns that hurt unless they are in `keep`. It neither reads
        nor drops those in `exclude`. Rows are held out forward along `time` (by default the date that they are
        sorted by; False shuffles), or by `groups`. No new family of steps is tried after `time_budget`
        seconds. With a `country`, its holidays are tried too.
        """
        return self._add(Suggest, locals())

    def drop(self, columns: Columns) -> Result:
        """Remove columns without leaving the chain.

        >>> pl.DataFrame({"id": [1], "x": [2]}).tf.drop("id").columns
        ['x']
        """
        return self._add(Drop, locals())

    def pipe(self, function: Callable[[Any], Any], *, name: str | None = None) -> Result:
        """Run your own code as a step. It must keep the rows and their order, and learn nothing.

        >>> pl.DataFrame({"x": [2]}).tf.pipe(lambda frame: frame.with_columns(y=pl.col("x") ** 2)).row(0)
        (2, 4)

        A saved recipe refers to the function by `name`, which defaults to the function's own.
        """
        return self._add(Pipe, locals())
