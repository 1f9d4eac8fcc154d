"""DuckDB's SQL."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any, ClassVar

from treefeat.frames.sql.dialects.base import CALENDAR, Dialect, Select, bucketed, select
from treefeat.frames.types import TEXT, TEXTS, ColumnType

_MOST_SCANNED = 64
# For text that is no level, a cast to an ENUM takes time in step with the levels. IN, which is hashed, spares it that.
_MOST_UNGUARDED = 200


def _md5_lower(data: bytes) -> int:
    return int.from_bytes(hashlib.md5(data, usedforsecurity=False).digest()[8:], "little")


class DuckDB(Dialect):
    key, name = "duckdb", "DuckDB"
    spellings: ClassVar[dict[str, str]] = Dialect.spellings | {
        "try +": "TRY({0} + {1})",
        "try -": "TRY({0} - {1})",
        "try *": "TRY({0} * {1})",
        "floor by positive": "CASE WHEN {0} >= 0 THEN {0} // {1} ELSE ({0} + 1) // {1} - 1 END",
        "round": "round_even({0}, 0)",
        "is_finite": "isfinite({0})",
        "narrow": "coalesce(TRY_CAST({0} AS FLOAT), CAST({0} * CAST('Infinity' AS DOUBLE) AS FLOAT))",
        "element": "({0})[{1} + 1]",
        "check": "CASE WHEN {1} THEN error({2}) ELSE {0} END",
        "strip": "trim({0}, {1})",
        "matches": "regexp_matches({0}, {1})",
        **dict.fromkeys(("from date", "from naive", "from zoned", "from time", "from duration"), "epoch_us({0})"),
        "to date": "(DATE '1970-01-01' + {0})",
        "to naive": "make_timestamp({0})",
        "to zoned": "make_timestamptz({0})",
        "to time": "(TIME '00:00:00' + to_microseconds({0}))",
        "to duration": "to_microseconds({0})",
        "wall": "epoch_us(timezone({1}, make_timestamptz({0})))",
        "parse date": "epoch_us(try_strptime({0}, '%Y-%m-%d'))",
        "extract": "nullif(regexp_extract({0}, {1}, {2}), '')",
        "read text": '(CAST({0} AS VARCHAR) COLLATE "binary")',
        **{
            f"calendar {part}": f"CAST({word}(DATE '1970-01-01' + {{0}}) AS INTEGER)" for part, word in CALENDAR.items()
        },
        "row": "row_number() OVER ()",
        "hash": "CAST(hash(hash({0}) // 2 + {1}) % 4294967296 AS BIGINT)",
    }

    def text(self, value: str) -> str:
        parts = list(map(super().text, value.split("\0")))
        return parts[0] if len(parts) == 1 else f"({' || chr(0) || '.join(parts)})"

    def type_name(self, type: ColumnType) -> str:
        if type.kind == "datetime":
            return "TIMESTAMPTZ" if type.zone else "TIMESTAMP"
        return "INTERVAL" if type.kind == "duration" else self._shared_type_name(type, "VARCHAR", "HUGEINT")

    def array(self, values: Sequence[Any], type: ColumnType) -> str:
        if type.kind in TEXTS:
            return f"[{', '.join(map(self.text, values))}]"
        return f"CAST('{json.dumps(values)}' AS {self.type_name(type)}[])"

    def hashed_levels(self, levels: Sequence[str]) -> tuple[str, str, int]:
        """Arrays of short lists, of levels and of their positions, and the count by which `md5_number_lower` picks."""
        buckets = bucketed(levels, _md5_lower, 4)
        keys = ", ".join(self.array(list(bucket), TEXT) for bucket in buckets)
        positions = json.dumps([list(bucket.values()) for bucket in buckets])
        return f"CAST([{keys}] AS VARCHAR[][])", f"CAST('{positions}' AS INTEGER[][])", len(buckets)

    def position(self, x: str, levels: Sequence[str]) -> str:
        if any("\0" in level for level in levels):  # an ENUM takes plain literals only
            x, levels = f"hex({x})", [level.encode().hex().upper() for level in levels]
        listed = ", ".join(map(self.text, levels))
        code = f"CAST(enum_code(TRY_CAST({x} AS ENUM({listed}))) AS INTEGER)"
        return code if len(levels) <= _MOST_UNGUARDED else f"CASE WHEN {x} IN ({listed}) THEN {code} END"

    def contains(self, x: str, literals: Sequence[str]) -> str:
        # DuckDB plans a join for all but the shortest IN, which a forest would repeat hundreds of times.
        scanned, listed = 4 < len(literals) <= _MOST_SCANNED, ", ".join(literals)
        return f"list_contains([{listed}], {x})" if scanned else f"({x} IN ({listed}))"

    def operator(self, sign: str) -> str:
        return "({0} // {1})" if sign == "div" else super().operator(sign)

    def statement(self, parts: Select) -> str:
        """DuckDB can say "all but these", so the table keeps even the columns that training never saw."""
        named = {name: f"{slot} AS {self.quoted(name)}" for name, slot in parts.made.items()}
        star = "*" + _clause("EXCLUDE", [*parts.joined, *(slot for layer in parts.layers for slot in layer)])
        star += _clause("REPLACE", [text for name, text in named.items() if name in parts.before])
        new = [text for name, text in named.items() if name not in parts.before]
        statement = select([star, *new], self._nested(parts))
        # EXCLUDE would need these to be there.
        if removed := list(map(self.text, parts.removed)):
            return select([f"COLUMNS(lambda name: name NOT IN ({', '.join(removed)}))"], f"({statement})")
        return statement


def _clause(word: str, items: Sequence[str]) -> str:
    return f" {word} ({', '.join(items)})" if items else ""
