"""The chainable methods on a frame, and the methods about the chain itself."""

from __future__ import annotations

from typing import Any, TypeVar

from treefeat.chain.events import Collected
from treefeat.chain.history import open_frame, remember, restart
from treefeat.chain.hooks import install
from treefeat.core.docstrings import documented
from treefeat.core.step import Step
from treefeat.driver.fitting import fit_step
from treefeat.errors import TreefeatError, blame
from treefeat.methods import Methods
from treefeat.recipe.recipe import Recipe

F = TypeVar("F")

install()


@documented
class ChainAccessor(Methods[F]):
    def __init__(self, frame: F) -> None:
        self._native = frame

    def _then(self, step: Step) -> F:
        with blame(step.verb):
            frame, history = open_frame(self._native)
            fitted, result = fit_step(step, frame, history.known)
        return remember(result, history, fitted)

    def recipe(self) -> Recipe:
        """The fitted steps of the chain that made this frame."""
        with blame("recipe"):
            frame, history = open_frame(self._native)
            if not history.known:
                raise TreefeatError("this frame has no steps. Call recipe on the frame that the last step returned.")
            return Recipe.from_fitted(history.fitted(frame))

    def restart(self) -> F:
        """The same frame as the source of a new chain, which knows nothing of the steps and roles so far.

        >>> frame = pl.DataFrame({"x": [1, 5]}).tf.breakpoint("x", 3)
        >>> len(frame.tf.restart().tf.drop("x").tf.recipe().steps)
        1

        A recipe from the new chain expects rows that have been through the earlier steps, and `evaluate` cannot
        refit those.
        """
        with blame("restart"):
            return restart(self._native)

    def apply(self, recipe: Recipe) -> F:
        """Replay a fitted recipe on this frame.

        Parameters
        ----------
        recipe : treefeat.Recipe
            From a chain's `recipe()`, from `Recipe.fit` or from `treefeat.load`.
        """
        if not isinstance(recipe, Recipe):
            raise TreefeatError(f"apply: got {type(recipe).__name__}. Pass a Recipe, such as train.tf.recipe().")
        return recipe.transform(self._native)

    def collect(self) -> Any:
        """Every row in memory, still in its chain. DuckDB and Spark frames become polars DataFrames."""
        with blame("collect"):
            frame, history = open_frame(self._native)
            rows = frame.collect_all()
            run = [] if rows is frame else [Collected("collect", rows)]
            return remember(rows.select(frame.names), history, *run)
