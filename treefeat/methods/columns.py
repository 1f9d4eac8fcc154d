"""The methods for arranging columns, and your own code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.drop import Drop
from treefeat.steps.pipe import Pipe


class ColumnMethods(Chainable[Result]):
    def drop(self, columns: Columns) -> Result:
        """Remove columns without leaving the chain.

        >>> pl.DataFrame({"id": [1], "x": [2]}).tf.drop("id").columns
        ['x']
        """
        return self._add(Drop, locals())

    def pipe(self, function: Callable[[Any], Any], *, name: str | None = None) -> Result:
        """Run your own code as a step. It must keep the rows and their order, and learn nothing.

        >>> pl.DataFrame({"x": [2]}).tf.pipe(lambda frame: frame.with_columns(y=pl.col("x") ** 2)).row(0)
        (2, 4)

        A saved recipe refers to the function by `name`, which defaults to the function's own.
        """
        return self._add(Pipe, locals())
