"""The methods that fit a model."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Literal

from treefeat.core.limits import MAX_COLUMNS, MAX_FLAG_CELLS, MAX_NUMBER_CELLS
from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.additive import Additive
from treefeat.steps.leaves import Leaves
from treefeat.steps.predict import Predict


class ModelMethods(Chainable[Result]):
    def predict(
        self,
        model: Any = "xgboost",
        *,
        target: Hashable = None,
        columns: Columns = None,
        offset: Hashable = None,
        name: str = "prediction",
        exclude: Columns = (),
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        seed: int = 0,
        max_rows: int = 5_000_000,
        max_leaves: int = 1_000_000,
        max_cells: int = MAX_NUMBER_CELLS,
    ) -> Result:
        """Fit a model and add its prediction, so that one recipe holds both the features and the model.

        >>> frame = pl.DataFrame({"x": [1, 2, 8, 9], "y": [1.5, 1.5, 4.0, 4.0]})
        >>> frame.tf.predict("tree", target="y").tf.recipe().transform({"x": 7})
        {'x': 7, 'prediction_from_y': 4.0}

        The prediction is the quantity, the probability of the positive class, or a probability for each class
        beyond two. On the training rows it has seen their targets, so score it with `evaluate`.

        Parameters
        ----------
        model : estimator, "xgboost", "lightgbm", "forest", "tree" or "linear"
            An estimator of XGBoost or LightGBM, or one of scikit-learn's tree or linear models. A copy is fitted,
            with its own settings. "xgboost" grows as many trees as help on rows that are set aside, and any other
            name stands for that model at its library's defaults.
        columns : name, list of names or polars selector, optional
            What the model reads. By default, every column that has no role, in the order of their names.
        offset : name, optional
            A column that holds a first guess at a quantity. The model learns the rest, and the guess is added back.
        name : str
            What the new columns' names begin with.
        max_rows : int
            The most rows to fit on. Of more, a sample is drawn, with a warning.
        max_leaves : int
            The most leaves that all trees may have together. More is an error.
        """
        return self._add(Predict, locals())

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
        exposure: Hashable = None,
        seed: int = 0,
        max_columns: int = MAX_COLUMNS,
        max_leaves: int = 50_000,
        max_cells: int = MAX_FLAG_CELLS,
    ) -> Result:
        """Fit a small tree model, on at most 1,000,000 rows, and give each row's leaf in each tree.

        >>> frame = pl.DataFrame({"x": [1, 2, 8, 9], "y": [0, 0, 1, 1]})
        >>> frame.tf.leaves(target="y", model="tree")["leaf_0_from_y"].to_list()
        [0, 0, 1, 1]

        Parameters
        ----------
        columns : name, list of names or polars selector, optional
            What the model reads. By default, every column that has no role, in the order of their names.
        model : "xgboost", "lightgbm", "forest", "tree" or estimator
            The kind of model, or a tree estimator of XGBoost, LightGBM or scikit-learn, whose own settings apply.
        n_estimators : int
            The number of trees, or of boosting rounds, of a model that is given by name.
        max_depth : int or None
            The depth of those trees. None leaves it to the library.
        output : "index", "category" or "onehot"
            For each tree: the leaf's number, that number as a category, or a flag for each leaf.
        name : str
            What the new columns' names begin with.
        max_leaves : int
            The most leaves that all trees may have together. More is an error.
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
        exposure: Hashable = None,
        seed: int = 0,
        max_coefficients: int = 3_000,
        max_cells: int = MAX_NUMBER_CELLS,
    ) -> Result:
        """The prediction of a ridge regression: a smooth sum of many columns, which trees learn slowly.

        >>> frame = pl.DataFrame({"a": [0, 0, 1, 1] * 9, "b": ["u", "v"] * 18, "y": [0.0, 2.0, 5.0, 7.0] * 9})
        >>> frame.tf.additive(target="y")["additive_from_y"].head(4).round(1).to_list()
        [0.0, 2.0, 5.0, 7.0]

        A number enters as a bent line, flat beyond the training range, and text by its 64 commonest levels. More
        than two classes give a column each. It is fitted on at most 200,000 rows.

        Parameters
        ----------
        columns : name, list of names or polars selector, optional
            What the model reads. By default, every column that has no role.
        pieces : int
            The most straight pieces in a number's line. With 1, the model is linear.
        name : str
            What the new columns' names begin with.
        max_coefficients : int
            The most coefficients that the model may have. More is an error.
        """
        return self._add(Additive, locals())
