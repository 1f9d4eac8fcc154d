"""The methods that fit a model."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Literal

from treefeat.core.limits import MAX_COLUMNS, MAX_FLAG_CELLS
from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.additive import Additive
from treefeat.steps.leaves import Leaves


class ModelMethods(Chainable[Result]):
    def leaves(
        self,
        columns: Columns = None,
        *,
        target: Hashable = None,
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
        max_cells: int = MAX_FLAG_CELLS,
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
        target: Hashable = None,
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
