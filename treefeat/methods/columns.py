"""The methods for arranging columns, and your own code."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from treefeat.frames.function_copies import frozen
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.drop import Drop
from treefeat.steps.pipe import Pipe
from treefeat.steps.rename import Rename
from treefeat.steps.reorder import Reorder
from treefeat.steps.require import Require


class ColumnMethods(Chainable[Result]):
    def drop(self, columns: Columns) -> Result:
        """Remove columns. New rows need not have them.

        >>> pl.DataFrame({"id": [1], "x": [2]}).tf.drop("id").columns
        ['x']

        Parameters
        ----------
        columns : name, list of names or polars selector
            The columns to remove.
        """
        return self._add(Drop, locals())

    def rename(self, names: Mapping[Any, Hashable]) -> Result:
        """Give columns other names. Their roles go with them.

        >>> pl.DataFrame({"id": [1], "x": [2]}).tf.rename({"x": "size"}).columns
        ['id', 'size']

        Parameters
        ----------
        names : dict
            The new name by the old one.
        """
        return self._add(Rename, locals())

    def reorder(self, columns: Columns) -> Result:
        """Put these columns first, in this order.

        >>> pl.DataFrame({"a": [1], "b": [2], "c": [3]}).tf.reorder(["c", "a"]).columns
        ['c', 'a', 'b']

        Parameters
        ----------
        columns : name, list of names or polars selector
            The columns to put first. The others follow in the order that they had.
        """
        return self._add(Reorder, locals())

    def require(self, columns: Columns) -> Result:
        """Have replay refuse rows that lack these columns, even if no step reads them.

        >>> pl.DataFrame({"a": [1], "b": [2]}).tf.require("b").tf.recipe().needs
        ['b']

        Parameters
        ----------
        columns : name, list of names or polars selector
            The columns that new rows must bring. The target, the weights and excluded columns never count.
        """
        return self._add(Require, locals())

    def pipe(self, function: Callable[[Any], Any], *, name: str | None = None) -> Result:
        """Run your own code as a step.

        >>> pl.DataFrame({"x": [2]}).tf.pipe(lambda frame: frame.with_columns(y=pl.col("x") ** 2)).row(0)
        (2, 4)

        Parameters
        ----------
        function : callable
            Takes a frame and returns one. It must keep the rows and their order, and compute each row from that
            row alone. To check this, it is also called on a few small batches of the rows.
        name : str, optional
            What a saved recipe calls the function. The default is the function's own name.
        """
        function = frozen(function)
        return self._add(Pipe, locals())
