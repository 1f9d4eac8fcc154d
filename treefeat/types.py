"""The types of column that a step of your own may make, and the kinds of column that it may accept."""

from treefeat.frames.types import (
    DATES,
    FLAG,
    FLOAT,
    INDICATOR,
    INTEGER,
    NUMBERS,
    ORDERED,
    TEXT,
    TEXTS,
    TIMES,
    USABLE,
    ColumnType,
)

__all__ = [
    "DATES",
    "FLAG",
    "FLOAT",
    "INDICATOR",
    "INTEGER",
    "NUMBERS",
    "ORDERED",
    "TEXT",
    "TEXTS",
    "TIMES",
    "USABLE",
    "ColumnType",
]
