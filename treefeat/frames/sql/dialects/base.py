"""What a dialect must say, and the spellings that most of them share."""

from __future__ import annotations

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from treefeat.errors import TreefeatError, quote
from treefeat.frames.types import TEXTS, ColumnType

SLOT = re.compile(r"\b__tf\d+\b")
CALENDAR = {"day": "day", "month": "month", "day_of_year": "dayofyear", "week": "weekofyear", "year": "year"}


class Select(NamedTuple):
    """The parts of a statement that adds columns to a table."""

    table: str  # quoted
    layers: Sequence[Mapping[str, str]]  # the SQL of slots. Each layer reads the table and earlier layers.
    columns: Sequence[str]  # the names of the result's columns, in order
    made: Mapping[str, str]  # the slot of each of those that is not the table's own
    before: Collection[str]  # the columns that the table is known to have, or may have
    removed: Sequence[str]  # those of them that the steps take away
    joined: Sequence[str]  # columns that `table` holds only for the layers to read


def select(columns: Iterable[str], source: str | None) -> str:
    return "SELECT " + ",\n  ".join(columns) + (f"\nFROM {source}" if source else "")


def aliased(slots: Mapping[str, str]) -> list[str]:
    return [f"{text} AS {slot}" for slot, text in slots.items()]


def bucketed(levels: Sequence[str], hash: Callable[[bytes], int], size: int) -> list[dict[str, int]]:
    """The position of each level, in buckets of about `size`. The hash, modulo their number, says which."""
    buckets: list[dict[str, int]] = [{} for _ in range(len(levels) // size + 1)]
    for position, level in enumerate(levels):
        buckets[hash(level.encode()) % len(buckets)][level] = position
    return buckets


class Dialect(ABC):
    key: ClassVar[str]  # as `to_sql` takes it
    name: ClassVar[str]
    most_depth: ClassVar[int] = 40  # parsers recurse, so a deeper expression is cut into stages
    most_columns: ClassVar[float] = math.inf  # in one SELECT
    copies_rows: ClassVar[bool] = False  # at every projection, so that fewer of them are worth longer expressions
    ignores_case: ClassVar[bool] = True  # of names, even between quotes
    has_nan: ClassVar[bool] = True
    has_types: ClassVar[bool] = True  # else any column can hold anything, and dates are text
    # Templates for `str.format`. An operation with no template is refused.
    spellings: ClassVar[dict[str, str]] = {
        "floor by positive": "CASE WHEN {0} >= 0 THEN {0} / {1} ELSE ({0} + 1) / {1} - 1 END",
        "modulo positive": "CASE WHEN {0} >= 0 THEN {0} % {1} ELSE ({0} + 1) % {1} + ({1} - 1) END",
        "not": "(NOT {0})",
        "is_null": "({0} IS NULL)",
        "is_not_null": "({0} IS NOT NULL)",
        "truncate": "trunc({0})",
        "floor": "floor({0})",
        "pow": "pow({0}, {1})",
        **{name: f"{name}({{0}})" for name in ("exp", "cbrt", "atan", "tanh", "sqrt", "sin", "cos", "tan", "lower")},
        "slice": "substr({0}, {1}, {2})",
        "concat": "concat({0}, {1}, {2})",
        # A table's column, whose type is not known:
        "type": "lower(typeof({0}))",
        "read boolean": "CAST({0} AS BOOLEAN)",
        "read integer": "TRY_CAST({0} AS BIGINT)",
    }

    # Names and constants

    def quoted(self, name: str) -> str:
        """The name of a table or a column, taken literally."""
        self._refuse_nul(name)
        return '"' + name.replace('"', '""') + '"'

    def identifier(self, name: str) -> str:
        """A frame's column, as a plan reads it."""
        return self.quoted(name)

    def text(self, value: str) -> str:
        self._refuse_nul(value)
        return "'" + value.replace("'", "''") + "'"

    def _refuse_nul(self, value: str) -> None:
        if "\0" in value:
            raise TreefeatError(
                f"{self.name} cannot take the NUL character in {quote(value)}. Remove it before fitting."
            )

    def double(self, value: float) -> str:
        """Without an exponent, a literal would be a decimal."""
        if not math.isfinite(value):
            return f"CAST('{json.dumps(value)}' AS DOUBLE)"
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    # Types

    @abstractmethod
    def type_name(self, type: ColumnType) -> str:
        """The type of numbers, booleans, text and times."""

    def _shared_type_name(self, type: ColumnType, text: str, widest: str) -> str:
        if type.kind == "integer":
            names = {8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT"}
            return names.get(type.bits * (2 - type.signed), widest)
        if type.kind == "float":
            return "FLOAT" if type.bits == 32 else "DOUBLE"
        return text if type.kind in (*TEXTS, "empty") else type.kind.upper()

    def conversion(self, source: ColumnType, target: ColumnType, *, fits: bool) -> str:
        """The template of a cast. Unless every value `fits`, those that do not become null."""
        return f"{'CAST' if fits else 'TRY_CAST'}({{0}} AS {self.type_name(target)})"

    # Expressions. `x` and `index` are slots, so they may be repeated.

    def array(self, values: Sequence[Any], type: ColumnType) -> str:
        """A constant array. Long ones are one string, since parsers are slow on thousands of literals."""
        raise self.unsupported("an array")

    def take(self, index: str, values: Sequence[Any], type: ColumnType) -> str:
        return self.spellings["element"].format(self.array(values, type), index)

    @abstractmethod
    def position(self, x: str, levels: Sequence[str]) -> str:
        """Where the text `x` is among the levels, found without a scan; null if it is absent."""

    def contains(self, x: str, literals: Sequence[str]) -> str:
        return f"({x} IN ({', '.join(literals)}))"

    def operator(self, sign: str) -> str:
        """The template of a comparison, arithmetic, `div`, AND or OR."""
        return f"({{0}} {'/' if sign == 'div' else sign} {{1}})"

    def case(self, branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
        """The value of the first branch whose condition holds."""
        tests = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches)
        return f"CASE {tests} END" if otherwise is None else f"CASE {tests} ELSE {otherwise} END"

    def wall(self, instant: str, zone: str) -> str:
        """What a clock in the named zone shows, from and to microseconds."""
        return self.spellings["wall"].format(instant, self.text(zone))

    def unsupported(self, what: str) -> TreefeatError:
        return TreefeatError(f"{what} cannot be translated for {self.name}.")

    # Statements

    def statement(self, parts: Select) -> str:
        return select(self._results(parts), self._nested(parts))

    def _nested(self, parts: Select) -> str:
        source = parts.table
        for layer in parts.layers:
            source = f"({select(['*', *aliased(layer)], source)})"
        return source

    def _results(self, parts: Select) -> list[str]:
        self._check_width(len(parts.columns))
        slots = {name: f"{slot} AS " for name, slot in parts.made.items()}
        return [slots.get(name, "") + self.quoted(name) for name in parts.columns]

    def _carried(self, parts: Select, own: Sequence[str]) -> list[list[str]]:
        """The columns of each layer: the table's `own`, the earlier slots that are still to be read, and its slots."""
        born = {slot: at for at, layer in enumerate(parts.layers) for slot in layer}
        needed, lists = dict.fromkeys(parts.made.values()), []
        for at, layer in reversed(list(enumerate(parts.layers))):
            needed = {slot: None for slot in needed if born.get(slot, at) < at}
            lists.append([*map(self.quoted, own), *needed, *aliased(layer)])
            self._check_width(len(lists[-1]))
            needed |= dict.fromkeys(slot for text in layer.values() for slot in SLOT.findall(text))
        return lists[::-1]

    def _check_width(self, columns: int) -> None:
        if columns > self.most_columns:
            raise TreefeatError(
                f"the recipe needs {columns:,} columns at once, counting intermediate values, and {self.name} allows "
                f"{self.most_columns:,}. Make fewer columns, or use fewer or shallower trees."
            )
