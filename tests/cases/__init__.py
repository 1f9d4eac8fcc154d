"""A recipe for every method and every option. Each module here lists the `CASES` of some methods."""

import functools
import importlib
import pkgutil
from collections import Counter

from tests.cases.bins import EARLIER
from tests.cases.past import TABLES
from tests.cases.rows import FEATURES, FUNCTIONS, ROWS, TARGETS, double_count, sample
from tests.frames import as_kind
from treefeat import Recipe
from treefeat.testing.trial import Trial
from treefeat.testing.trial import fit as fit_steps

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
    return fit_steps(recipe.steps, as_kind(kind, sample()))


@functools.cache
def trial(case):
    """The case's step, once on each column that it accepts."""
    verb, accepts, settings = CASES[case][:3]
    recipe = EARLIER.get(verb, Recipe())
    for arguments in [[]] if accepts is None else [[subject] for subject in accepts]:
        recipe = getattr(recipe, verb)(*arguments, **settings)
    return Trial(recipe.steps, sample(), sample(1), FUNCTIONS, TABLES)


def recipe_for(case):
    return trial(case).recipe


def fitted(case, kind="polars"):
    """The case's recipe fitted on this kind of frame, and its training features. Tests must not change them."""
    return trial(case).fitted(kind)
