"""Feature engineering for tree models. Importing this package registers `.tf` on pandas and polars frames."""

from treefeat.accessor import Accessor, register, tf
from treefeat.errors import TreefeatError, TreefeatWarning
from treefeat.recipe.recipe import Recipe, load

__all__ = ["Accessor", "Recipe", "TreefeatError", "TreefeatWarning", "load", "tf"]
__version__ = "0.1.0"

register()
