"""The methods for missing values."""

from __future__ import annotations

from typing import Any, Literal

from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.fill_na.step import FillNa


class GapMethods(Chainable[Result]):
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

        Text gets the level "missing", and text that holds ISO dates gets a date.

        Parameters
        ----------
        columns : name, list of names or polars selector, optional
            The columns to fill. By default, all but the targets and those that have a role other than `time`.
        value : number, text or date, optional
            What to fill with, in place of a `method`.
        method : "below", "above", "mean", "median", "mode" or "model"
            "below" and "above" choose a value well outside the training range, which one split can set apart.
            "model" predicts each gap from the row's other columns, and must know the target so as not to read it.
        indicator : bool
            Whether to add a flag `x_missing` for each column that had gaps in training.
        predictors : name, list of names or polars selector, optional
            What "model" may read. By default, every column that has no role and is not excluded.
        draw : int, optional
            With "model", add a random error to each prediction, so that the fills vary as real values do. Each
            number gives another draw, and the same number gives the same one.
        """
        return self._add(FillNa, locals())
