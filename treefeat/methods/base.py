"""What the chainable methods have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, Generic, TypeVar

from polars.selectors import Selector

from treefeat.core.docstrings import documented
from treefeat.core.step import Step
from treefeat.errors import TreefeatError, blame, quote

Result = TypeVar("Result")
Columns = Hashable | Selector | Iterable[Hashable | Selector]


@documented
class Chainable(ABC, Generic[Result]):
    @abstractmethod
    def _then(self, step: Step) -> Result: ...

    def _add(self, kind: type[Step], arguments: dict[str, Any]) -> Result:
        with blame(kind.verb):
            step = kind(**{name: value for name, value in arguments.items() if name != "self"})
        return self._then(step)

    def step(self, step: Step) -> Result:
        """Add a step of your own.

        >>> class Half(treefeat.ColumnStep):
        ...     def fit_column(self, data, name):
        ...         return data.summary([data.column(name).number.max()])[0] / 2
        ...
        ...     def column_features(self, learned, column):
        ...         yield "over_half", column.number - learned, treefeat.types.FLOAT
        >>> pl.DataFrame({"x": [1, 8]}).tf.step(Half(columns="x"))["x_over_half"].to_list()
        [-3.0, 4.0]

        Parameters
        ----------
        step : treefeat.Step
            An instance of your subclass, with its settings.
        """
        if not isinstance(step, Step):
            raise TreefeatError(
                f"step: step={quote(step)} is not an instance of a subclass of treefeat.Step. For a function of a "
                "frame, use pipe."
            )
        return self._then(step)
