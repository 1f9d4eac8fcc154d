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

        "below" and "above" choose a value well outside the training range. Text gets the level "missing".

        "model" predicts numbers and times from the `predictors`, or from all columns but those in `exclude`.
        It needs one of the two unless another step names the target. `draw=k` adds the k-th random error.
        """
        return self._add(FillNa, locals())
