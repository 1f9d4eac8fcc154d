"""Steps and the rows to try them on, fitted once for all the checks."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from treefeat.core.registry import is_own
from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep, Step
from treefeat.errors import TreefeatWarning
from treefeat.recipe.recipe import Recipe
from treefeat.testing.frames import as_kind


def fit(steps: Sequence[Step], frame: Any) -> tuple[Recipe, Any]:
    """A fitted recipe of the steps, and its training features."""
    recipe = Recipe(steps)
    with warnings.catch_warnings(action="ignore", category=TreefeatWarning):
        return recipe, recipe.fit_transform(frame)


@dataclass
class Trial:
    steps: Sequence[Step]
    train: pl.DataFrame
    new: pl.DataFrame  # other rows, with the same columns
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    tables: Mapping[str, Any] = field(default_factory=dict)
    _fits: dict[str, tuple[Recipe, Any]] = field(default_factory=dict)

    def fitted(self, kind: str = "polars") -> tuple[Recipe, Any]:
        if kind not in self._fits:
            self._fits[kind] = fit(self.steps, as_kind(kind, self.train))
        return self._fits[kind]

    @property
    def recipe(self) -> Recipe:
        return self.fitted()[0]

    @cached_property
    def fitted_steps(self) -> list[FittedStep]:
        return flatten(self.recipe.fitted.steps)

    @cached_property
    def made(self) -> list[str]:
        """The columns of the result that the steps made or changed."""
        outputs = {name for each in self.fitted_steps for name in each.outputs}
        return [name for name in self.recipe.fitted.columns_out if name in outputs]

    @cached_property
    def out_of_fold(self) -> set[str]:
        """The columns whose training values are not meant to equal those of replay."""
        found: set[str] = set()
        for each in self.fitted_steps:
            own = type(each.step).training_features is not Step.training_features and not each.step.scope()
            found |= {name for name, output in each.outputs.items() if own or found & set(output.sources)}
        return found

    @cached_property
    def read_tables(self) -> dict[str, Any]:
        """The tables that the steps read, by the names under which a loaded recipe asks for them."""
        known = {"past": self.train, **self.tables}
        return {scope.table: known[scope.table] for each in self.fitted_steps if (scope := each.step.scope())}

    @cached_property
    def classes(self) -> dict[str, type[Step]]:
        return {step.verb: type(step) for step in self.steps if is_own(step)}
