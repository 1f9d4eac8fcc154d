"""Decision trees on every engine. `tree_terms` is the one operation, and each engine's file registers its own way."""

from treefeat.frames.trees import polars_trees, row_trees  # noqa: F401
from treefeat.frames.trees.terms import tree_terms

__all__ = ["tree_terms"]
