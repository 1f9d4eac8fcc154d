"""A plan as one DuckDB SELECT, over a table that is known only by its name."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from treefeat.errors import TreefeatError, quote
from treefeat.frames.sql.dialects import DUCKDB
from treefeat.frames.sql.frame import check_case
from treefeat.frames.sql.plan import SqlPlan
from treefeat.frames.types import INTEGER, TEXT, TEXTS, ColumnType


class TablePlan(SqlPlan):
    """The table's types are unknown, so each column is converted to the kind that it had in training."""

    def __init__(self, trained: Mapping[str, ColumnType]) -> None:
        super().__init__({name: _stored_type(type) for name, type in trained.items()}, DUCKDB)

    def source(self, name: str) -> Any:
        type, column = self.types[name], super().source(name)
        if type.kind in ("float", "boolean"):
            return self.let(self._convert("CAST", column, column.type))
        if type != INTEGER:
            return column
        whole = self.let(self._convert("TRY_CAST", column, INTEGER))
        problem = f"apply: column {quote(name)} held integers in training, but not in this table. Fit on floats."
        return self.checked(whole, whole != column, self.cast(column, TEXT), problem)


def _stored_type(trained: ColumnType) -> ColumnType:
    if trained.format or trained.kind in (*TEXTS, "empty"):
        return TEXT
    return INTEGER if trained.kind == "integer" and trained.bits + (not trained.signed) <= 64 else trained


def select(plan: SqlPlan, table: str | Sequence[str], before: Collection[str], after: Sequence[str]) -> str:
    """Add the plan's columns to the table's own, and leave out those of `before` that are not in `after`."""
    check_case(after, DUCKDB)
    made = {name: plan.made[name] for name in after if name in plan.made}
    layers = plan.layers(plan.stored(name) for name in made)
    source = _table_name(table)
    for layer in layers:
        source = f"({_select(['*', *(f'{text} AS {slot}' for slot, text in layer.items())], source)})"
    named = {name: f"{slot} AS {DUCKDB.identifier(name)}" for name, slot in made.items()}
    star = "*" + _clause("EXCLUDE", [slot for layer in layers for slot in layer])
    star += _clause("REPLACE", [text for name, text in named.items() if name in before])
    statement = _select([star, *(text for name, text in named.items() if name not in before)], source)
    if removed := [DUCKDB.text(name) for name in before if name not in after]:  # EXCLUDE would need them to be there
        return _select([f"COLUMNS(lambda name: name NOT IN ({', '.join(removed)}))"], f"({statement})")
    return statement


def _select(columns: Sequence[str], source: str) -> str:
    return "SELECT " + ",\n  ".join(columns) + f"\nFROM {source}"


def _clause(word: str, items: Sequence[str]) -> str:
    return f" {word} ({', '.join(items)})" if items else ""


def _table_name(table: object) -> str:
    parts = [table] if isinstance(table, str) else table
    if not isinstance(parts, list | tuple) or not parts or not all(isinstance(part, str) and part for part in parts):
        raise TreefeatError(f'got {quote(table)}. Pass the name of a table, or its parts, such as ("main", "sales").')
    return ".".join(map(DUCKDB.identifier, parts))
