"""A plan as one SELECT, over a table that is known only by its name."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import treefeat.frames.sql.sqlite_dates  # noqa: F401
from treefeat.errors import TreefeatError, quote
from treefeat.frames.sql.dialects import Dialect, Select
from treefeat.frames.sql.expression import Sql
from treefeat.frames.sql.frame import check_case
from treefeat.frames.sql.plan import SqlPlan, held
from treefeat.frames.types import BOOLEAN, DATES, EMPTY, FLOAT, INTEGER, NUMBERS, TEXT, TEXTS, ColumnType

_FRACTIONAL = ("deci", "doub", "floa", "nume", "real")  # how the names of such types begin, in any dialect


class TablePlan(SqlPlan):
    """The table's types are unknown, so each column is converted to the kind that it had in training."""

    def __init__(self, trained: Mapping[str, ColumnType], dialect: Dialect) -> None:
        super().__init__({name: _stored_type(type, dialect) for name, type in trained.items()}, dialect)
        self._trained = trained

    def source(self, name: str) -> Any:
        type = held(self.types[name])
        column = self.column(self._place(Sql(self, self.dialect.quoted(name), EMPTY)))
        if type == TEXT:
            text = self.let(self.spell("read text", TEXT, column))
            return self._as_level(column, text) if self._trained[name].kind == "category" else text
        if type.kind not in NUMBERS:
            return replace(column, type=type)
        if not self.dialect.has_types:
            number = self.let(self.spell("read number", EMPTY, column))
            column = self._unless(number, number.is_null() & column.is_not_null(), column, name, "numbers")
        if type == BOOLEAN:
            return self.let(self.spell("read boolean", BOOLEAN, column))
        if type != INTEGER:
            return self.let(self.cast(self.cast(column, FLOAT) if type.kind == "float" else column, type))
        whole = self.let(self.spell("read integer", INTEGER, column))
        present = ~self.cast(column, FLOAT).not_a_number() & column.is_not_null()
        changed = self.operate("<>", BOOLEAN, whole, column).fill_null(present)
        return self._unless(whole, changed, column, name, "integers", " Fit on floats.")

    def _as_level(self, column: Sql, text: Sql) -> Any:
        """A category may be one of numbers or booleans. Its levels are then "2" and "True", not "2.0" and "true"."""
        kind = self.let(self.spell("type", TEXT, column).str.slice(0, 4))
        number = self.let(self.cast(self.when(kind.is_in(_FRACTIONAL), text), FLOAT))
        number = self.let(self.when(number.abs() < 2.0**53, number))  # a longer decimal would lose digits
        whole = self.let(self.cast(number, INTEGER))
        spelled = self.when(whole == number, self.cast(whole, TEXT), self.cast(number, TEXT)).fill_null(text)
        return self.let(self.when(kind == "bool", self._as_truth(text, "false", "true"), spelled))

    def _as_truth(self, text: Sql, false: str, true: str) -> Any:
        return self.case([(text == false, self.operand("False")), (text == true, self.operand("True"))], text)

    def lookup(self, x: Any, type: ColumnType, levels: Sequence[Any]) -> Any:
        """Without types, booleans are 0 and 1, and only the levels tell them from numbers."""
        if not self.dialect.has_types and {"False", "True"} & set(levels) and not {"0", "1"} & set(levels):
            x = self._as_truth(self.let(x), "0", "1")
        return super().lookup(x, type, levels)

    def put(self, name: str, expr: Any, type: ColumnType) -> None:
        self.dialect.quoted(name)  # so that the step which makes a name is blamed if the dialect refuses it
        super().put(name, expr, type)

    def _unless(self, x: Sql, bad: Sql, column: Sql, name: str, kind: str, way_out: str = "") -> Any:
        problem = f"apply: column {quote(name)} held {kind} in training, but not in this table.{way_out}"
        return self.checked(x, bad, self.cast(column, TEXT), problem)

    def statement(
        self, table: str | Sequence[str], before: Sequence[str], after: Sequence[str], absent: Collection[str]
    ) -> str:
        """Turn the columns `before` into those `after`. The table need not have the `absent` ones."""
        names = [name for name in after if name in self.made or name not in absent]
        check_case(names, self.dialect)
        if not names:
            raise TreefeatError("no column would be left. Name one of the table's in keep=.")
        made = {name: self.made[name] for name in names if name in self.made}
        layers = self.layers([self.stored(name) for name in made])
        removed = [name for name in before if name not in after]
        source = table_name(table, self.dialect)
        source, joined = (source, []) if self.joins is None else self.joins.around(source)
        return self.dialect.statement(Select(source, layers, names, made, before, removed, joined))


def _stored_type(trained: ColumnType, dialect: Dialect) -> ColumnType:
    if trained.format or trained.kind in (*TEXTS, "empty") or (trained.kind in DATES and not dialect.has_types):
        return TEXT
    if trained.kind == "integer" and (trained.bits + (not trained.signed) <= 64 or not dialect.has_types):
        return INTEGER
    return trained


def table_name(table: object, dialect: Dialect) -> str:
    parts = [table] if isinstance(table, str) else table
    if not isinstance(parts, list | tuple) or not parts or not all(isinstance(part, str) and part for part in parts):
        raise TreefeatError(f'got {quote(table)}. Pass the name of a table, or its parts, such as ("main", "sales").')
    return ".".join(map(dialect.quoted, parts))
