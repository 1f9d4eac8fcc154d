"""The methods for several columns at once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Literal

from treefeat.core.limits import MAX_COLUMNS, MAX_FLAG_CELLS, MAX_LEVELS, MAX_NUMBER_CELLS
from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.additive import Additive
from treefeat.steps.cross import Cross
from treefeat.steps.leaves import Leaves


class InteractionMethods(Chainable[Result]):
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
        max_cells: int = MAX_NUMBER_CELLS,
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
