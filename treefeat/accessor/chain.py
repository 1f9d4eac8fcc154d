"""The chainable methods on a frame, and the methods about the chain itself."""

from __future__ import annotations

from typing import Any, TypeVar

from treefeat.chain.history import open_frame, remember
from treefeat.core.docstrings import documented
from treefeat.core.step import Fitted, Step
from treefeat.driver.fitting import fit_step
from treefeat.errors import TreefeatError, blame
from treefeat.methods import Methods
from treefeat.recipe.recipe import Recipe

F = TypeVar("F")


@documented
class ChainAccessor(Methods[F]):
    def __init__(self, frame: F) -> None:
        self._native = frame

    def _then(self, step: Step) -> F:
        with blame(step.verb):
            frame, history = open_frame(self._native)
            fitted, result = fit_step(step, frame, history.steps)
        return remember(result, history, fitted)

    def recipe(self) -> Recipe:
        """The fitted steps of the chain that made this frame."""
        with blame("recipe"):
            frame, history = open_frame(self._native)
            if not history.steps:
                raise TreefeatError(
                    "this frame has no steps. A native call (filter, assign, collect) or a change in place "
                    "ends a chain. Filter and sort before the chain, and use .tf.pipe and .tf.collect within it."
                )
        columns_in = tuple(history.source.names)
        return Recipe.from_fitted(Fitted(history.steps, columns_in, tuple(frame.names), frame.library))

    def apply(self, recipe: Recipe) -> F:
        """Replay a fitted recipe on this frame."""
        if not isinstance(recipe, Recipe):
            raise TreefeatError(f"apply: got {type(recipe).__name__}. Pass a Recipe, such as train.tf.recipe().")
        return recipe.transform(self._native)

    def collect(self) -> Any:
        """Every row in memory, still in its chain. DuckDB and Spark frames become polars DataFrames."""
        with blame("collect"):
            frame, history = open_frame(self._native)
            return remember(frame.collect_all().select(frame.names), history)
