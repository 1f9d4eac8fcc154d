"""A recipe for every method and every option. Each module here lists the `CASES` of some methods."""

import functools
import importlib
import pkgutil
import warnings
from collections import Counter

from tests.cases.rows import FEATURES, FUNCTIONS, ROWS, TARGETS, double_count, sample
from tests.frames import as_kind
from treefeat import Recipe, TreefeatWarning

__all__ = ["CASES", "FEATURES", "FUNCTIONS", "ROWS", "TARGETS", "double_count", "sample"]


def _cases():
    numbers = Counter()
    for module in pkgutil.iter_modules(__path__):
        for case in getattr(importlib.import_module(f"{__name__}.{module.name}"), "CASES", ()):
            yield f"{case.verb}-{numbers[case.verb]}", case
            numbers[case.verb] += 1


CASES = dict(_cases())


def fit(recipe, kind="polars"):
    """A fitted copy of the recipe, and its training features."""
    recipe = Recipe(recipe.steps)
    with warnings.catch_warnings(action="ignore", category=TreefeatWarning):  # some columns have no period
        result = recipe.fit_transform(as_kind(kind, sample()))
        return recipe, result


@functools.cache
def recipe_for(case):
    """The case's step, fitted once on each column that it accepts."""
    verb, accepts, settings = CASES[case]
    recipe = Recipe()
    for arguments in [[]] if accepts is None else [[subject] for subject in accepts]:
        recipe = getattr(recipe, verb)(*arguments, **settings)
    return fit(recipe)[0]


def fitted(case, kind="polars"):
    """The case's recipe fitted on this kind of frame, and its training features. Tests must not change them."""
    return _fitted(case, kind)


@functools.cache
def _fitted(case, kind):
    return fit(recipe_for(case), kind)
