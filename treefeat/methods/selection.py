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
        correlation: float | None = None,
        keep: Columns = (),
        exclude: Columns = (),
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        seed: int = 0,
    ) -> Result:
        """Keep the columns that say most about the `target`, and remove the others.

        >>> frame = pl.DataFrame({"a": [1, 2, 3, 4], "b": [1, 0, 0, 1], "y": [1.0, 2.0, 3.0, 5.0]})
        >>> frame.tf.select("y", top=1).columns
        ['a', 'y']

        With neither `top` nor `threshold`, it keeps the columns that beat chance at the 5% level, and at least one.
        `recipe.describe()` shows each column's statistic and its fate.

        Parameters
        ----------
        method : str
            The statistic: "pearson", "spearman", "anova", "chi2", "iv" (information value), or "importance", which
            asks a boosted model and so sees interactions. "auto" chooses by the type of each column.
        top : int, optional
            How many columns to keep, beyond those in `keep` and `exclude`.
        threshold : float, optional
            The least absolute value of the statistic. With "auto", it is a score on the scale of a correlation.
        correlation : float, optional
            Keep only the best of each group of columns that are at least this alike, such as 0.9.
        keep : name, list of names or polars selector
            Columns that are scored, but stay whatever their score.
        exclude : name, list of names or polars selector
            Columns that stay, and are not scored.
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

        Infinity, and a value outside the transform's domain, become missing.

        Parameters
        ----------
        method : str
            "log" and "box-cox" take positive numbers, "sqrt" takes zero too, and "yeo-johnson" takes any number.
            "standard" only standardizes.
        standardize : bool
            Whether to give the result a mean of 0 and a standard deviation of 1 on the training rows.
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

        A missing or infinite value counts as its column's mean.

        Parameters
        ----------
        n_components : int or float
            How many components to make, or the share of the variance that they must hold, such as 0.95.
        standardize : bool
            Whether to give each column the same say, whatever its unit. Otherwise columns are only centered.
        name : str
            What the names of the new columns start with.
        """
        return self._add(Reduce, locals())
