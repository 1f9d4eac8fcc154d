"""The methods for several columns at once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from treefeat.core.limits import MAX_COLUMNS, MAX_LEVELS, MAX_NUMBER_CELLS
from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.cross import Cross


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
        exposure: Hashable = None,
        seed: int = 0,
        max_columns: int = MAX_COLUMNS,
        max_levels: int = MAX_LEVELS,
        max_candidates: int = 1_000_000,
        max_cells: int = MAX_NUMBER_CELLS,
    ) -> Result:
        """Combine each set of `degree` columns.

        >>> pl.DataFrame({"a": [6], "b": [3]}).tf.cross(["a", "b"], ops=["mul", "div"]).row(0, named=True)
        {'a': 6, 'b': 3, 'a_mul_b': 18.0, 'a_div_b': 2.0}

        Parameters
        ----------
        ops : str, list of str or dict of functions, optional
            Any of "cat" (a joined category, in which a new combination is "other"), "mul", "add", "sub" and "div"; or
            by name, functions of two polars expressions. Numbers default to "mul", and all else to "cat".
        degree : int
            How many columns go into each cross.
        target : name, optional
            The column that the crosses are ranked against, with `top`. The default is the one that `roles` named.
        top : int, optional
            Make only so many crosses of each operation: those that help most in predicting the target.
        max_candidates : int
            The most pairs that `top` may screen, over all operations. More is an error.
        """
        return self._add(Cross, locals())
