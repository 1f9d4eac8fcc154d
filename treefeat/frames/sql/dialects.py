"""What DuckDB and Spark spell differently. No spelling may depend on the session's zone or its ANSI mode."""

from __future__ import annotations

import json
import math
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from treefeat.frames.types import TEXTS, ColumnType

_SPARK_MICROSECOND = "INTERVAL '0.000001' SECOND"
_SPARK_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
_MOST_SCANNED = 64


class Dialect(ABC):
    name: ClassVar[str]
    spellings: ClassVar[dict[str, str]]  # templates for `str.format`

    @abstractmethod
    def identifier(self, name: str) -> str: ...

    @abstractmethod
    def text(self, value: str) -> str: ...

    @abstractmethod
    def type_name(self, type: ColumnType) -> str:
        """The type of numbers, booleans, text and times."""

    @abstractmethod
    def array(self, values: Sequence[Any], type: ColumnType) -> str:
        """A constant array. Long ones are one string, since parsers are slow on thousands of literals."""

    @abstractmethod
    def position(self, x: str, levels: Sequence[str]) -> str:
        """Where the text `x` is among the levels, found by hashing; null if it is absent."""

    @abstractmethod
    def contains(self, x: str, literals: Sequence[str]) -> str: ...

    @abstractmethod
    def operator(self, sign: str) -> str:
        """The template of a comparison, arithmetic, `div`, AND or OR."""

    @abstractmethod
    def case(self, branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
        """The value of the first branch whose condition holds."""

    def double(self, value: float) -> str:
        """Without an exponent, a literal would be a decimal."""
        if not math.isfinite(value):
            return f"CAST('{json.dumps(value)}' AS DOUBLE)"
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def _shared_type_name(self, type: ColumnType, text: str, widest: str) -> str:
        if type.kind == "integer":
            names = {8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT"}
            return names.get(type.bits * (2 - type.signed), widest)
        if type.kind == "float":
            return "FLOAT" if type.bits == 32 else "DOUBLE"
        return text if type.kind in (*TEXTS, "empty") else type.kind.upper()


class DuckDB(Dialect):
    name = "DuckDB"
    spellings: ClassVar[dict[str, str]] = {
        "try +": "TRY({0} + {1})",
        "try -": "TRY({0} - {1})",
        "try *": "TRY({0} * {1})",
        "floor by positive": "CASE WHEN {0} >= 0 THEN {0} // {1} ELSE ({0} + 1) // {1} - 1 END",
        "modulo positive": "CASE WHEN {0} >= 0 THEN {0} % {1} ELSE ({0} + 1) % {1} + ({1} - 1) END",
        "not": "(NOT {0})",
        "is_null": "({0} IS NULL)",
        "is_not_null": "({0} IS NOT NULL)",
        "truncate": "trunc({0})",
        "floor": "floor({0})",
        "round": "round_even({0}, 0)",
        "is_finite": "isfinite({0})",
        "narrow": "coalesce(TRY_CAST({0} AS FLOAT), CAST({0} * CAST('Infinity' AS DOUBLE) AS FLOAT))",
        "element": "({0})[{1} + 1]",
        "fail": "error({0})",
        "strip": "trim({0}, {1})",
        "matches": "regexp_matches({0}, {1})",
        "from date": "epoch_us({0})",
        "from naive": "epoch_us({0})",
        "from zoned": "epoch_us({0})",
        "from time": "epoch_us({0})",
        "from duration": "epoch_us({0})",
        "to date": "(DATE '1970-01-01' + {0})",
        "to naive": "make_timestamp({0})",
        "to zoned": "make_timestamptz({0})",
        "to time": "(TIME '00:00:00' + to_microseconds({0}))",
        "to duration": "to_microseconds({0})",
        "wall": "epoch_us(timezone({1}, make_timestamptz({0})))",
        "parse": "epoch_us(try_strptime({0}, {1}))",
        "row": "row_number() OVER ()",
        "hash": "CAST(hash(hash({0}) // 2 + {1}) % 4294967296 AS BIGINT)",
    }

    def identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def text(self, value: str) -> str:
        parts = ["'" + part.replace("'", "''") + "'" for part in value.split("\0")]
        return parts[0] if len(parts) == 1 else f"({' || chr(0) || '.join(parts)})"

    def type_name(self, type: ColumnType) -> str:
        if type.kind == "datetime":
            return "TIMESTAMPTZ" if type.zone else "TIMESTAMP"
        return "INTERVAL" if type.kind == "duration" else self._shared_type_name(type, "VARCHAR", "HUGEINT")

    def array(self, values: Sequence[Any], type: ColumnType) -> str:
        if type.kind in TEXTS:
            return f"[{', '.join(map(self.text, values))}]"
        return f"CAST('{json.dumps(values)}' AS {self.type_name(type)}[])"

    def position(self, x: str, levels: Sequence[str]) -> str:
        if any("\0" in level for level in levels):  # an ENUM takes plain literals only
            x, levels = f"hex({x})", [level.encode().hex().upper() for level in levels]
        return f"CAST(enum_code(TRY_CAST({x} AS ENUM({', '.join(map(self.text, levels))}))) AS INTEGER)"

    def contains(self, x: str, literals: Sequence[str]) -> str:
        # DuckDB plans a join for all but the shortest IN, which a forest would repeat hundreds of times.
        scanned, listed = 4 < len(literals) <= _MOST_SCANNED, ", ".join(literals)
        return f"list_contains([{listed}], {x})" if scanned else f"({x} IN ({listed}))"

    def operator(self, sign: str) -> str:
        return "({0} // {1})" if sign == "div" else f"({{0}} {sign} {{1}})"

    def case(self, branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
        tests = " ".join(f"WHEN {condition} THEN {value}" for condition, value in branches)
        return f"CASE {tests} END" if otherwise is None else f"CASE {tests} ELSE {otherwise} END"


class Spark(Dialect):
    """Operators and CASE are written as calls of the functions behind them.

    At a bracket or a CASE, Spark's parser looks ahead to its end, and keeps what it saw for the life of the JVM.
    A few dozen recipes written that way fill a driver's default heap.
    """

    name = "Spark"
    spellings: ClassVar[dict[str, str]] = {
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
        "fail": "raise_error({0})",
        "strip": "btrim({0}, {1})",
        "matches": "rlike({0}, {1})",
        "from date": "`*`(unix_date({0}), 86400000000)",
        "from naive": f"`div`({{0}} - {_SPARK_EPOCH}, {_SPARK_MICROSECOND})",
        "from zoned": "unix_micros({0})",
        "from duration": f"`div`({{0}}, {_SPARK_MICROSECOND})",
        "to date": "date_from_unix_date({0})",
        "to naive": f"`+`({_SPARK_EPOCH}, {_SPARK_MICROSECOND} * {{0}})",
        "to zoned": "timestamp_micros({0})",
        "to duration": f"`*`({_SPARK_MICROSECOND}, {{0}})",
        "wall": "unix_micros(from_utc_timestamp(timestamp_micros({0}), {1}))",
        "parse": "unix_micros(try_to_timestamp({0}, {1}))",
        "row": "monotonically_increasing_id()",
        "hash": "pmod(xxhash64({0}, {1}), 4294967296)",
    }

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
        buckets: list[dict[str, int]] = [{} for _ in range(len(levels) // 2 + 1)]
        for position, level in enumerate(levels):
            buckets[zlib.crc32(level.encode()) % len(buckets)][level] = position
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


DUCKDB, SPARK = DuckDB(), Spark()
