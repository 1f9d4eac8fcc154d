"""Feature engineering for tree models. Importing this package registers `.tf` on pandas and polars frames."""

from treefeat import types
from treefeat.accessor import Accessor, register, tf
from treefeat.core.step import ColumnStep, Feature, Step
from treefeat.errors import TreefeatError, TreefeatWarning
from treefeat.recipe.recipe import Recipe, load

__all__ = [
    "Accessor",
    "ColumnStep",
    "Feature",
    "Recipe",
    "Step",
    "TreefeatError",
    "TreefeatWarning",
    "load",
    "tf",
    "types",
]
__version__ = "0.2.0"

register()
