"""The methods for categories."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Literal

from treefeat.core.limits import MAX_COLUMNS, MAX_FLAG_CELLS, MAX_LEVELS, MAX_NUMBER_CELLS
from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.aggregate import Aggregate
from treefeat.steps.count_encode import CountEncode
from treefeat.steps.onehot import Onehot
from treefeat.steps.target_encode import TargetEncode


class CategoryMethods(Chainable[Result]):
    def onehot(
        self,
        columns: Columns,
        *,
        min_frequency: float | None = None,
        max_categories: int | None = None,
        drop_first: bool = False,
        drop: bool = False,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_FLAG_CELLS,
    ) -> Result:
        """One flag per level.

        >>> pl.DataFrame({"city": ["Paris", "Oslo", None]}).tf.onehot("city").columns
        ['city', 'city_Oslo', 'city_Paris', 'city_missing']

        Levels rarer than `min_frequency` (a share or a count) are pooled in `_other`. So are the rarest,
        until `max_categories` columns remain, `_other` included.
        """
        return self._add(Onehot, locals())

    def count_encode(self, columns: Columns, *, drop: bool = False, max_levels: int = MAX_LEVELS) -> Result:
        """How many training rows had each level; 0 for a level that none had.

        >>> pl.DataFrame({"k": ["a", "b", "a"]}).tf.count_encode("k")["k_count"].to_list()
        [2, 1, 2]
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
        seed: int = 0,
        max_levels: int = MAX_LEVELS,
        max_cells: int = MAX_NUMBER_CELLS,
    ) -> Result:
        """Each level's mean target, as if `smoothing` more rows had the overall mean.

        >>> train = pl.DataFrame({"k": ["a", "a", "b", "b"], "y": [1.0, 3.0, 5.0, 7.0]})
        >>> recipe = train.tf.target_encode("k", target="y", smoothing=2).tf.recipe()
        >>> recipe.transform({"k": "a"})
        {'k': 'a', 'k_target_from_y': 3.0}

        The training rows are encoded from the other `folds`, so that none sees its own target.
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

        `stats`: "mean", "median", "min", "max", "std", "sum", "count", and the row's own "diff" from and
        "ratio" to its group's mean.
        """
        return self._add(Aggregate, locals())
