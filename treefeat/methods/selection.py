"""The methods for selection and scaling."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Literal

from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.reduce import Reduce
from treefeat.steps.rescale import Rescale
from treefeat.steps.select import Select


class SelectionMethods(Chainable[Result]):
    def select(
        self,
        target: Hashable = None,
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
