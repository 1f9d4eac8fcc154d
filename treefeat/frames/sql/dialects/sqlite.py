"""SQLite's SQL, from version 3.35 with its math functions.

It has 64-bit integers, 64-bit floats and text. NaN is null, booleans are 0 and 1, and dates are ISO text.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from treefeat.frames.sql.dialects.base import Dialect, Select, select
from treefeat.frames.types import TEXT, ColumnType
from treefeat.frames.zones import zone_offsets

_BRANCHES = 16  # of each CASE in a search; fewer would nest too deeply for the parser
_INF = "9e999"
_NUMBER = "CAST({0} AS NUMERIC) = {0}"  # text is compared as a number only if it spells one
_FLOOR_SECONDS = "({0} - ({0} % 1000000 + 1000000) % 1000000) / 1000000"
_MOMENT = f"datetime({_FLOOR_SECONDS}, 'unixepoch') || printf('.%06d', ({{0}} % 1000000 + 1000000) % 1000000)"
_MICROSECONDS = "(strftime('%s', substr({0}, 1, 19)) * 1000000 + CAST(substr({0}, 21, 6) AS INTEGER))"
# Veltkamp's splitting rounds to 24 bits, ties to even. Adding a large number rounds float32's subnormals.
_NARROW = (
    f"CASE WHEN abs({{0}}) >= pow(2, 128) - pow(2, 103) THEN {{0}} * {_INF}"
    " WHEN abs({0}) < pow(2, -126) THEN {0} + 3 * pow(2, -98) - 3 * pow(2, -98)"
    f" ELSE {{0}} * {2**29 + 1} - ({{0}} * {2**29 + 1} - {{0}}) END"
)


def _part(code: str, day: str = "{0} % 146097") -> str:
    """SQLite knows the years 0 to 9999, and the calendar repeats every 146,097 days."""
    return f"CAST(strftime('{code}', ({day}) * 86400, 'unixepoch') AS INTEGER)"


def _unlisted(constant: str) -> str:
    """SQLite compares each constant with all those before it, unless it is a call. Thousands would take seconds."""
    return f"ifnull({constant}, 0)"


class SQLite(Dialect):
    key, name = "sqlite", "SQLite"
    most_depth = 9  # before version 3.46 the parser's stack holds 100 symbols, and a CASE takes five
    most_columns = 2000
    has_nan = has_types = False
    spellings: ClassVar[dict[str, str]] = Dialect.spellings | {
        **{
            f"try {sign}": f"CASE typeof({{0}} {sign} {{1}}) WHEN 'integer' THEN {{0}} {sign} {{1}} END"
            for sign in "+-*"
        },
        "float /": f"CASE WHEN {{1}} = 0 THEN {{0}} * {_INF} * atan2({{1}}, -1) ELSE {{0}} / {{1}} END",
        "cbrt": "(sign({0}) * pow(abs({0}), 1.0 / 3))",
        "round": "CASE WHEN abs({0}) >= pow(2, 52) THEN {0} ELSE sign({0}) * (abs({0}) + pow(2, 52) - pow(2, 52)) END",
        "is_finite": f"(abs({{0}}) < {_INF})",
        "narrow": _NARROW,
        # Only a trigger can raise an error, but the complaint about a bad JSON path quotes the path.
        "check": "CASE WHEN {1} THEN json_extract('0', {2}) ELSE {0} END",
        "concat": "({0} || {1} || {2})",
        "strip": "trim({0}, {1})",
        **dict.fromkeys(("from date", "from naive", "from zoned"), _MICROSECONDS),
        "to date": "date({0} * 86400, 'unixepoch')",
        "to naive": f"({_MOMENT})",
        "to zoned": f"({_MOMENT} || '+00:00')",
        "parse date": "CASE WHEN date({0}, '+0 days') = {0} THEN strftime('%s', {0}) * 1000000 END",
        "calendar day": _part("%d"),
        "calendar month": _part("%m"),
        "calendar day_of_year": _part("%j"),
        "calendar week": f"(({_part('%j', '{0} % 146097 + 3 - ({0} % 7 + 10) % 7')} + 6) / 7)",  # by its Thursday
        "calendar year": f"({_part('%Y')} + {{0}} / 146097 * 400)",
        "read text": "(CAST({0} AS TEXT) COLLATE BINARY)",
        "read number": f"CASE WHEN {_NUMBER} THEN {{0}} + 0 END",
        "read boolean": "({0} <> 0)",
        "read integer": "CAST({0} AS INTEGER)",
    }

    def quoted(self, name: str) -> str:
        """Between double quotes, the name of a column that is not there would be taken for text."""
        self._refuse_nul(name)
        return "`" + name.replace("`", "``") + "`"

    def double(self, value: float) -> str:
        """SQLite can misread a decimal by its last bit, which would move an edge. Whole numbers it reads exactly."""
        if not math.isfinite(value):
            return {math.inf: _INF, -math.inf: f"-{_INF}"}.get(value, "NULL")
        top, bottom = value.as_integer_ratio()
        if abs(top) <= 2**53 and bottom < 2**63:
            return f"{value:.1f}" if bottom == 1 else _unlisted(f"{top}.0 / {bottom}")
        zeros = (top & -top).bit_length() - 1
        return _unlisted(f"{top >> zeros} * pow(2, {zeros - bottom.bit_length() + 1})")

    def type_name(self, type: ColumnType) -> str:
        if type.kind == "integer" and type.bits > 64:
            raise self.unsupported("integers beyond 64 bits")
        return {"integer": "INTEGER", "boolean": "INTEGER", "float": "REAL"}.get(type.kind, "TEXT")

    def conversion(self, source: ColumnType, target: ColumnType, *, fits: bool) -> str:
        if source.kind == "boolean" and target == TEXT:
            return "CASE {0} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END"
        cast = "({0} <> 0)" if target.kind == "boolean" else super().conversion(source, target, fits=True)
        tests = [_NUMBER] if source == TEXT else []
        if target.kind == "integer":
            end = 2 ** (target.bits - 1)
            tests.append(f"{{0}} + 0 BETWEEN {-end} AND {end - 1}")
        return cast if fits else f"CASE WHEN {' AND '.join(tests)} THEN {cast} END"

    def take(self, index: str, values: Sequence[Any], type: ColumnType) -> str:
        known = [(str(at), self._literal(value)) for at, value in enumerate(values) if value is not None]
        return self._search(index, known) if known else "NULL"

    def position(self, x: str, levels: Sequence[str]) -> str:
        # Python orders text as SQLite orders its UTF-8 bytes.
        ordered = sorted((level, at) for at, level in enumerate(levels))
        return self._search(x, [(self.text(level), str(at)) for level, at in ordered])

    def wall(self, instant: str, zone: str) -> str:
        """SQLite has no time zones, so the statement carries the zone's changes of offset."""
        offsets = [(str(start), str(offset)) for start, offset in zone_offsets(zone)]
        return f"({instant} + {self._search(instant, offsets, exact=False)})"

    def _literal(self, value: Any) -> str:
        if isinstance(value, str):
            return self.text(value)
        return self.double(value) if isinstance(value, float) else str(int(value))

    def _search(self, x: str, pairs: Sequence[tuple[str, str]], *, exact: bool = True) -> str:
        """The value of the key that equals `x`, or unless `exact` of the last one at or below it. Keys rise."""
        if exact and len(pairs) <= _BRANCHES:
            return f"CASE {x} {' '.join(f'WHEN {_unlisted(key)} THEN {value}' for key, value in pairs)} END"
        if len(pairs) == 1:
            return pairs[0][1]
        size = max(math.ceil(len(pairs) / _BRANCHES), _BRANCHES if exact else 1)
        starts = range(0, len(pairs), size)
        *values, last = (self._search(x, pairs[start : start + size], exact=exact) for start in starts)
        return self.case(
            zip((f"{x} < {_unlisted(pairs[start][0])}" for start in starts[1:]), values, strict=True), last
        )

    def statement(self, parts: Select) -> str:
        """Subqueries would nest too deeply for the parser. OFFSET keeps a slot from being written out at each use."""
        source = parts.table
        stages: list[str] = []
        for columns in self._carried(parts, [name for name in parts.columns if name not in parts.made]):
            name = f"__tf_stage{len(stages)}"
            stages.append(f"{name} AS ({select(columns, source)} LIMIT -1 OFFSET 0)")
            source = name
        return ("WITH " + ",\n".join(stages) + "\n" if stages else "") + select(self._results(parts), source)
