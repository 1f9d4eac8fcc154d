"""DuckDB relations."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from treefeat.frames.sql.dialects import DUCKDB
from treefeat.frames.sql.frame import SqlFrame
from treefeat.frames.types import BOOLEAN, EMPTY, FLOAT, FLOAT32, OTHER, TAGS, TEXT, ColumnType

_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64}
_TYPES = {
    **{name: ColumnType("integer", bits) for name, bits in (_BITS | {"hugeint": 128}).items()},
    **{f"u{name}": ColumnType("integer", bits, signed=False) for name, bits in _BITS.items()},
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), ColumnType("datetime")),
    "timestamp with time zone": ColumnType("datetime", zone="UTC"),
    "date": ColumnType("date"),
    "time": ColumnType("time"),
    "interval": ColumnType("duration"),
    "float": FLOAT32,
    "double": FLOAT,
    "decimal": ColumnType("float", 128),
    "boolean": BOOLEAN,
    "varchar": TEXT,
    "uuid": TEXT,
    "null": EMPTY,
}
_ROW_NODES = "WHERE|GROUP BY|LIMIT|SELECT DISTINCT|UNION|QUALIFY|SAMPLE|UNNEST|(?:INNER|SEMI|ANTI|RIGHT|FULL) JOIN|OVER"
_TOKENS = re.compile(
    rf"""(?P<defines>"[^"]*") AS (?:NOT )?MATERIALIZED \(|LEFT JOIN (?:\(|"[^"]*")|'[^']*'|"[^"]*"|[()]"""
    rf"|\b(?P<node>{_ROW_NODES})\b"
)


def _column_type(dtype: Any) -> ColumnType:
    if dtype.id == "enum":
        return ColumnType("category", levels=tuple(dict(dtype.children)["values"]), ordered=True)
    if dtype.id in ("list", "array"):
        return TAGS if _column_type(dtype.children[0][1]).kind in ("text", "category", "integer") else OTHER
    return _TYPES.get(dtype.id, OTHER)


class DuckDBFrame(SqlFrame):
    library = engine = "DuckDB"
    dialect = DUCKDB

    @classmethod
    def wrap(cls, native: Any) -> DuckDBFrame:
        return cls(native, list(zip(native.columns, map(_column_type, native.types), strict=True)))

    def _project(self, query: Any, columns: Sequence[str]) -> Any:
        return query.project(", ".join(columns))

    def _named(self, query: Any, columns: Mapping[str, str]) -> Any:
        return self._project(query, [f"{text} AS {DUCKDB.identifier(name)}" for name, text in columns.items()])

    def _group(self, query: Any, keys: Sequence[str], stats: Sequence[str]) -> Any:
        return query.aggregate(", ".join([*keys, *stats]), ", ".join(keys))

    def _tuples(self, query: Any) -> list[Any]:
        return query.fetchall()

    def _arrow(self, query: Any) -> Any:
        return query.to_arrow_table()

    def _query_text(self) -> str:
        return self.native.sql_query()

    def row_nodes(self) -> Counter[str]:
        """What a left join looks up may do as it likes."""
        defined: dict[str, Counter[str]] = {}  # DuckDB 2 names its subqueries, and DuckDB 1 nests them
        brackets: list[tuple[str, Counter[str]]] = [("(", Counter())]  # what opened each, and the nodes inside so far
        for token in _TOKENS.finditer(self._query_text().upper()):
            if token[0].endswith("("):
                brackets.append((token["defines"] or token[0], Counter()))
            elif token[0] == ")" and len(brackets) > 1:
                opener, inside = brackets.pop()
                defined[opener] = inside
                brackets[-1][1].update(inside if opener == "(" else ())
            elif node := token["node"]:
                brackets[-1][1]["window" if node == "OVER" else node] += 1
            else:
                brackets[-1][1].update(defined.get(token[0], ()))
        return brackets[0][1]
