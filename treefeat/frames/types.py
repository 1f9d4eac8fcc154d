"""Column types, in terms that every engine shares."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, NamedTuple

Kind = Literal[
    "integer", "float", "boolean", "text", "category", "date", "datetime", "time", "duration", "empty", "other"
]  # fmt: skip

NUMBERS = frozenset({"integer", "float", "boolean"})
TEXTS = frozenset({"text", "category"})
DATES = frozenset({"date", "datetime"})
TIMES = DATES | {"time", "duration"}
ORDERED = NUMBERS | TIMES
USABLE = ORDERED | TEXTS

ISO = "ISO"

_PLURALS = {
    "integer": "integers",
    "float": "numbers",
    "boolean": "booleans",
    "text": "text",
    "category": "categories",
    "date": "dates",
    "datetime": "datetimes",
    "time": "times of day",
    "duration": "durations",
    "empty": "only missing values",
    "other": "lists, structs or other objects",
}


class ColumnType(NamedTuple):
    kind: Kind
    bits: int = 64
    signed: bool = True
    unit: Literal["ms", "us", "ns"] = "us"
    zone: str | None = None
    format: str | None = None  # the spelling of dates that were held as text
    levels: tuple[str, ...] | None = None  # None where a category's levels are open-ended
    ordered: bool = False
    complete: bool = False  # never missing, so pandas needs no nullable dtype
    tags: bool = False  # of the kind "other": lists of text or of integers

    @property
    def scale(self) -> Literal["continuous", "ordered", "unordered"]:
        """Integers go with floats, since pandas turns them into floats at the first gap."""
        return "continuous" if self.kind not in TEXTS else "ordered" if self.ordered and self.levels else "unordered"

    @property
    def without_levels(self) -> ColumnType:
        """As a recipe holds the columns that it reads, since new rows have levels of their own."""
        return self._replace(levels=None, ordered=False) if self.kind == "category" else self

    def __str__(self) -> str:
        if self.tags:
            return "lists of text or integers"
        return _PLURALS[self.kind] + (f" in the zone {self.zone}" if self.zone else "")


FLOAT = ColumnType("float")
FLOAT32 = ColumnType("float", 32)
INTEGER = ColumnType("integer")
CODE = ColumnType("integer", 32)
FLAG = ColumnType("integer", 8)
INDICATOR = ColumnType("integer", 8, complete=True)
BOOLEAN = ColumnType("boolean")
TEXT = ColumnType("text")
EMPTY = ColumnType("empty")
OTHER = ColumnType("other")
TAGS = ColumnType("other", tags=True)


@lru_cache(maxsize=256)
def integers_to(largest: int, *, complete: bool = False) -> ColumnType:
    """The narrowest signed integers that hold `largest`."""
    bits = next((bits for bits in (8, 16, 32) if abs(largest) < 2 ** (bits - 1)), 64)
    return ColumnType("integer", bits, complete=complete)
