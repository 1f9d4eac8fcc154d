"""Operations on text and on lists of it, which every engine spells in its own way."""

from treefeat.frames.text import polars, row, sql
from treefeat.frames.text.operations import TextOperations, text_operations

__all__ = ["TextOperations", "polars", "row", "sql", "text_operations"]
