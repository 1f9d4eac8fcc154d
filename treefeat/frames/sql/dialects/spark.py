"""Spark's SQL."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from treefeat.errors import TreefeatError, quote
from treefeat.frames.sql.dialects.base import CALENDAR, Dialect, bucketed
from treefeat.frames.types import ColumnType

_MICROSECOND = "INTERVAL '0.000001' SECOND"
_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"


class Spark(Dialect):
    """Operators and CASE are written as calls of the functions behind them.

    At a bracket or a CASE, Spark's parser looks ahead to its end, and keeps what it saw for the life of the JVM.
    A few dozen recipes written that way fill a driver's default heap.
    """

    key, name = "spark", "Spark"
    copies_rows = True
    spellings: ClassVar[dict[str, str]] = Dialect.spellings | {
        "try +": "try_add({0}, {1})",
        "try -": "try_subtract({0}, {1})",
        "try *": "try_multiply({0}, {1})",
        "floor by positive": "`when`({0} >= 0, {0} div {1}, `div`({0} + 1, {1}) - 1)",
        "modulo positive": "`when`({0} >= 0, {0} % {1}, `%`({0} + 1, {1}) + `-`({1}, 1))",
        "not": "`not`({0})",
        "is_null": "isnull({0})",
        "is_not_null": "isnotnull({0})",
        "truncate": "{0}",
        "floor": "`when`(rint({0}) > {0}, rint({0}) - 1, rint({0}))",  # its own gives a BIGINT
        "round": "rint({0})",
        "is_finite": "`<`(abs({0}), CAST('Infinity' AS DOUBLE))",
        "narrow": "CAST({0} AS FLOAT)",
        "element": "get({0}, {1})",
        "check": "`when`({1}, raise_error({2}), {0})",
        "strip": "btrim({0}, {1})",
        "matches": "rlike({0}, {1})",
        "from date": "`*`(unix_date({0}), 86400000000)",
        "from naive": f"`div`({{0}} - {_EPOCH}, {_MICROSECOND})",
        "from zoned": "unix_micros({0})",
        "from duration": f"`div`({{0}}, {_MICROSECOND})",
        "to date": "date_from_unix_date({0})",
        "to naive": f"`+`({_EPOCH}, {_MICROSECOND} * {{0}})",
        "to zoned": "timestamp_micros({0})",
        "to duration": f"`*`({_MICROSECOND}, {{0}})",
        "wall": "unix_micros(from_utc_timestamp(timestamp_micros({0}), {1}))",
        "parse date": "unix_micros(try_to_timestamp(concat({0}, 'Z'), 'yyyy-MM-ddX'))",
        "extract": "nullif(regexp_extract({0}, {1}, {2}), '')",
        "read text": "collate(CAST({0} AS STRING), 'UTF8_BINARY')",
        **{f"calendar {part}": f"{word}(date_from_unix_date({{0}}))" for part, word in CALENDAR.items()},
        "row": "monotonically_increasing_id()",
        "hash": "pmod(xxhash64({0}, {1}), 4294967296)",
    }

    def quoted(self, name: str) -> str:
        if "${" in name:
            raise TreefeatError(f"Spark would substitute a variable in the name {quote(name)}. Rename it.")
        return "`" + name.replace("`", "``") + "`"

    def identifier(self, name: str) -> str:
        """Spark substitutes `${x}` even within quotes, so a frame lends odd names a plain one for a while."""
        return f"`{name}`" if re.fullmatch(r"\w+", name, re.ASCII) else f"`__tf_{name.encode().hex()}`"

    def text(self, value: str) -> str:
        """What an escape means depends on the session's settings, so text that needs one goes as bytes."""
        plain = value.isprintable() and not re.search(r"['\\$]", value)
        return f"'{value}'" if plain else f"CAST(X'{value.encode().hex()}' AS STRING)"

    def type_name(self, type: ColumnType) -> str:
        if type.kind == "datetime":
            return "TIMESTAMP_LTZ" if type.zone else "TIMESTAMP_NTZ"
        if type.kind == "duration":
            return "INTERVAL DAY TO SECOND"
        return self._shared_type_name(type, "STRING", "DECIMAL(38, 0)")

    def array(self, values: Sequence[Any], type: ColumnType) -> str:
        return self._constant(values, f"ARRAY<{self.type_name(type)}>")

    def position(self, x: str, levels: Sequence[str]) -> str:
        # Spark scans a map from its start. CRC-32 is a hash that Python shares, so it picks a short map.
        buckets = bucketed(levels, zlib.crc32, 2)
        table = self._constant(buckets, "ARRAY<MAP<STRING, INTEGER>>")
        return f"try_element_at(get({table}, CAST(crc32(CAST({x} AS BINARY)) % {len(buckets)} AS INTEGER)), {x})"

    def contains(self, x: str, literals: Sequence[str]) -> str:
        return f"`in`({x}, {', '.join(literals)})"

    def operator(self, sign: str) -> str:
        return "`not`({0} = {1})" if sign == "<>" else f"`{sign}`({{0}}, {{1}})"

    def case(self, branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
        tests = ", ".join(f"{condition}, {value}" for condition, value in branches)
        return f"`when`({tests})" if otherwise is None else f"`when`({tests}, {otherwise})"

    def _constant(self, value: Any, type_name: str) -> str:
        return f"from_json({self.text(json.dumps(value, ensure_ascii=False))}, '{type_name}')"
