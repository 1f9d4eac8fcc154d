"""The methods for categories."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Literal

from treefeat.core.limits import MAX_COLUMNS, MAX_FLAG_CELLS, MAX_LEVELS, MAX_NUMBER_CELLS
from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.aggregate import Aggregate
from treefeat.steps.categorize import Categorize
from treefeat.steps.count_encode import CountEncode
from treefeat.steps.onehot import Onehot
from treefeat.steps.target_encode import TargetEncode


class CategoryMethods(Chainable[Result]):
    def onehot(
        self,
        columns: Columns,
        *,
        separator: str | None = None,
        min_frequency: float | None = None,
        max_categories: int | None = None,
        drop_first: bool = False,
        drop: bool = False,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_FLAG_CELLS,
    ) -> Result:
        """One flag per level, or per tag where a row may have several.

        >>> pl.DataFrame({"city": ["Paris", "Oslo", None]}).tf.onehot("city").columns
        ['city', 'city_Oslo', 'city_Paris', 'city_missing']
        >>> pl.DataFrame({"genre": ["Action|Comedy"]}).tf.onehot("genre", separator="|").columns
        ['genre', 'genre_Action', 'genre_Comedy']

        Parameters
        ----------
        separator : str, optional
            What stands between the tags in one text. A column of lists needs none.
        min_frequency : float or int, optional
            Levels in fewer rows than this are pooled as "other". A float is a share of the rows, and an int a count.
        max_categories : int, optional
            The rarest levels are pooled as "other" until so many remain, "other" included.
        drop_first : bool
            Whether to leave out the first level's flag, as a linear model without a penalty needs.
        """
        return self._add(Onehot, locals())

    def categorize(
        self,
        columns: Columns = None,
        *,
        exclude: Columns = (),
        min_frequency: float | None = None,
        max_categories: int | None = None,
        max_levels: int = MAX_LEVELS,
    ) -> Result:
        """Turn text into categories with the training levels, in place, so that a booster takes the frame as it is.

        >>> recipe = pl.DataFrame({"city": ["Paris", "Oslo"]}).tf.categorize().tf.recipe()
        >>> recipe.transform(pl.DataFrame({"city": ["Paris", "Lima"]}))["city"].to_list()
        ['Paris', None]

        A new level is missing, or "other" if training pooled any.

        Parameters
        ----------
        columns : name, list of names or polars selector, optional
            By default, all text, categories and booleans with gaps that have no role and are not ISO dates. Numbers
            that are codes can be named.
        min_frequency : float or int, optional
            Levels in fewer rows than this are pooled as "other". A float is a share of the rows, and an int a count.
        max_categories : int, optional
            The rarest levels are pooled as "other" until so many remain, "other" included.
            scikit-learn's HistGradientBoosting takes at most 255.
        """
        return self._add(Categorize, locals())

    def count_encode(
        self, columns: Columns, *, others: bool = False, drop: bool = False, max_levels: int = MAX_LEVELS
    ) -> Result:
        """How many training rows had each level; 0 for a level that none had.

        >>> pl.DataFrame({"k": ["a", "b", "a"]}).tf.count_encode("k")["k_count"].to_list()
        [2, 1, 2]

        Parameters
        ----------
        others : bool
            Whether a training row leaves itself out of its count. A value that no other row has is then 0 in training
            as in new rows, which matters for ids and measurements. The column is named `x_count_others`.
        """
        return self._add(CountEncode, locals())

    def target_encode(
        self,
        columns: Columns,
        *,
        target: Hashable = None,
        smoothing: float | Literal["auto"] = "auto",
        folds: int = 5,
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        seed: int = 0,
        max_levels: int = MAX_LEVELS,
        max_cells: int = MAX_NUMBER_CELLS,
    ) -> Result:
        """Each level's mean target, as if `smoothing` more rows had the overall mean.

        >>> train = pl.DataFrame({"k": ["a", "a", "b", "b"], "y": [1.0, 3.0, 5.0, 7.0]})
        >>> recipe = train.tf.target_encode("k", target="y", smoothing=2).tf.recipe()
        >>> recipe.transform({"k": "a"})
        {'k': 'a', 'k_target_from_y': 3.0}

        Parameters
        ----------
        smoothing : float or "auto"
            How strongly a rare level is drawn towards the overall mean, in rows. "auto" smooths more where the levels
            differ little against the noise within them.
        folds : int
            The training rows are split into so many folds, and each is encoded from the others, so that no row sees
            its own target. The groups that `roles` named are kept whole.
        """
        return self._add(TargetEncode, locals())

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

        Parameters
        ----------
        by : name, list of names or polars selector
            The columns whose values form the groups. A group that training lacked gets missing values.
        stats : str or list of str
            Any of "mean", "median", "min", "max", "std", "sum" and "count", and the row's own "diff" from and "ratio"
            to its group's mean.
        """
        return self._add(Aggregate, locals())
