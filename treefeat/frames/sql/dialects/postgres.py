"""PostgreSQL's SQL, from version 14.

Where IEEE 754 gives infinity, NaN or a zero by underflow, PostgreSQL fails the query. So each operation on floats
first tests for those cases. The tests scale by powers of two, which is exact and cannot itself leave the range.
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any, ClassVar

from treefeat.errors import TreefeatError, quote
from treefeat.frames.sql.dialects.base import Dialect, Select, select
from treefeat.frames.types import CODE, TEXT, TEXTS, ColumnType

_LONGEST_NAME = 63  # bytes; PostgreSQL cuts longer ones short
_ABBREVIATIONS = ("CET", "EET", "MET", "WET")  # zones with summer time, which PostgreSQL reads as fixed offsets
_CALENDAR = {"day": "day", "month": "month", "day_of_year": "doy", "week": "week"}
_WHOLE = "'^[-+]?[0-9]+$'"
_DECIMAL = "'^[-+]?([0-9]{{1,99}}([.][0-9]{{0,99}})?|[.][0-9]{{1,99}})([eE][-+]?[0-9]{{1,2}})?$'"


def _double(value: float) -> str:
    return f"'{json.dumps(value)}'::float8"


def _two(power: int) -> str:
    return _double(2.0**power)


_INF, _NAN = _double(math.inf), _double(math.nan)
_LARGEST_LOG, _LEAST_LOG = 709.782712893384, -745.1332191019411  # of a float above zero


def _sum(sign: str) -> str:
    plain, half = f"{{0}} {sign} {{1}}", f"({{0}} / 2 {sign} {{1}} / 2)"
    return (
        f"CASE WHEN least(abs({{0}}), abs({{1}})) < 1 THEN {plain}"
        f" WHEN abs{half} >= {_two(1023)} THEN {half} * {_INF} ELSE {plain} END"
    )


_PRODUCT = (
    f"CASE WHEN greatest(abs({{0}}), 1) * {_two(-512)} * (greatest(abs({{1}}), 1) * {_two(-512)}) >= 1"
    f" THEN {{0}} * {_INF} * {{1}}"
    f" WHEN (least(abs({{0}}), abs({{1}})) < {_two(-500)}) IS NOT TRUE THEN {{0}} * {{1}}"
    f" WHEN least(abs({{0}}), 1) * {_two(537)} * (least(abs({{1}}), 1) * {_two(538)}) <= 1"
    " THEN {0} * 0 * {1} ELSE {0} * {1} END"
)
_QUOTIENT = (  # atan2 has the sign of its first argument, even if that is a zero
    f"CASE WHEN abs({{1}}) >= {_INF} THEN {{0}} / {{1}}"
    f" WHEN greatest(abs({{0}}), {_two(-60)}) * {_two(-512)} >= least(abs({{1}}), 1) * {_two(512)}"
    f" THEN {{0}} * {_INF} * atan2({{1}}, -1)"
    f" WHEN least(abs({{0}}), 1) * {_two(537)} <= greatest(abs({{1}}), 1) * {_two(-538)}"
    " THEN {0} * 0 * {1} ELSE {0} / {1} END"
)
_SIGN_OF_POWER = (
    f"CASE WHEN abs({{1}}) < {_INF} AND {{1}} = floor({{1}}) THEN pow(sign(atan2({{0}}, -1)), {{1}}) ELSE 1 END"
)
_LOG_OF_POWER = "sign({1}) * least(greatest(abs({1}), 1e-99), 1e99) * ln(nullif(abs({0}), 0))"
_POWER = (
    f"CASE WHEN {{0}} = 0 AND {{1}} < 0 THEN {_SIGN_OF_POWER} * {_INF}"
    f" WHEN {{0}} < 0 AND {{1}} <> floor({{1}}) THEN CASE WHEN {{0}} = -{_INF} THEN pow(-{{0}}, {{1}}) ELSE {_NAN} END"
    f" WHEN {{1}} = 1 OR greatest(abs({{0}}), abs({{1}})) >= {_INF} THEN pow({{0}}, {{1}})"
    f" WHEN {_LOG_OF_POWER} >= {_LARGEST_LOG} THEN {_SIGN_OF_POWER} * {_INF}"
    f" WHEN {_LOG_OF_POWER} <= {_LEAST_LOG} THEN 0 ELSE pow({{0}}, {{1}}) END"
)
_EXP = f"CASE WHEN {{0}} > {_LARGEST_LOG} THEN {{0}} * {_INF} WHEN {{0}} < {_LEAST_LOG} THEN 0 ELSE exp({{0}}) END"
_NARROW = (
    f"CAST(CASE WHEN abs({{0}}) >= {_double(2.0**128 - 2.0**103)} THEN {{0}} * {_INF}"
    f" WHEN abs({{0}}) <= {_two(-150)} THEN {{0}} * 0 ELSE {{0}} END AS REAL)"
)

_BIGINTS = f"BETWEEN {-(2**63)} AND {2**63 - 1}"
_MICROSECONDS = "CASE WHEN isfinite({0}) THEN CAST(extract(epoch FROM {0}) * 1000000 AS BIGINT) END"
# An interval is multiplied by a float, which cannot hold every number of microseconds.
_INTERVAL = "({0} / 1000000 * INTERVAL '1 second' + {0} % 1000000 * INTERVAL '1 microsecond')"
_INSTANT = f"(TIMESTAMPTZ 'epoch' + {_INTERVAL})"
_FIRST_OF_MONTH = "make_date(CAST(left({0}, 4) AS INTEGER), CAST(substr({0}, 6, 2) AS INTEGER), 1)"
_DAY_OF_MONTH = "CAST(right({0}, 2) AS INTEGER)"
_PARSED_DATE = (
    "CASE WHEN {0} ~ '^(?!0000)[0-9]{{4}}-(0[1-9]|1[0-2])-[0-9]{{2}}$' THEN"
    f" CASE WHEN extract(day FROM {_FIRST_OF_MONTH} + ({_DAY_OF_MONTH} - 1)) = {_DAY_OF_MONTH}"
    f" THEN ({_FIRST_OF_MONTH} - DATE '1970-01-01' + {_DAY_OF_MONTH} - 1) * 86400000000 END END"
)


class Postgres(Dialect):
    key, name = "postgres", "PostgreSQL"
    most_columns = 1600
    ignores_case = False
    spellings: ClassVar[dict[str, str]] = Dialect.spellings | {
        **{
            f"try {sign}": f"CASE WHEN CAST({{0}} AS NUMERIC) {sign} {{1}} {_BIGINTS} THEN {{0}} {sign} {{1}} END"
            for sign in "+-*"
        },
        "float +": _sum("+"),
        "float -": _sum("-"),
        "float *": _PRODUCT,
        "float /": _QUOTIENT,
        "pow": _POWER,
        "exp": _EXP,
        "round": "round({0})",
        "is_finite": f"(abs({{0}}) < {_INF})",
        "narrow": _NARROW,
        "element": "({0})[{1} + 1]",
        "check": "CASE WHEN CAST(CASE WHEN {1} THEN {2} END AS INTEGER) IS NULL THEN {0} END",
        "strip": "btrim({0}, {1})",
        "lower": '(lower({0} COLLATE "und-x-icu") COLLATE "default")',  # else it would depend on the locale
        "matches": "({0} ~ {1})",
        "extract": "(regexp_match({0}, {1}))[{2}]",
        **dict.fromkeys(("from date", "from naive", "from zoned", "from duration"), _MICROSECONDS),
        "from time": "CAST(extract(epoch FROM {0}) * 1000000 AS BIGINT)",
        "to date": "(DATE '1970-01-01' + {0})",
        "to naive": f"(TIMESTAMP 'epoch' + {_INTERVAL})",
        "to zoned": _INSTANT,
        "to time": f"(TIME '00:00' + {_INTERVAL})",
        "to duration": _INTERVAL,
        "wall": f"CAST(extract(epoch FROM {_INSTANT} AT TIME ZONE {{1}}) * 1000000 AS BIGINT)",
        "parse date": _PARSED_DATE,
        **{
            f"calendar {part}": f"CAST(extract({word} FROM DATE '1970-01-01' + {{0}}) AS INTEGER)"
            for part, word in _CALENDAR.items()
        },
        "calendar year": (  # PostgreSQL has no year 0
            "(CAST(extract(year FROM DATE '1970-01-01' + {0}) AS INTEGER) + CAST({0} < -719162 AS INTEGER))"
        ),
        "read text": '(CAST({0} AS TEXT) COLLATE "default")',  # a database's own collation compares bytes for equality
        "type": "CAST(pg_typeof({0}) AS TEXT)",
        "read boolean": "(CAST({0} AS INTEGER) <> 0)",
        "read integer": f"CASE WHEN {{0}} {_BIGINTS} THEN CAST({{0}} AS BIGINT) END",
    }

    def quoted(self, name: str) -> str:
        if not 0 < len(name.encode()) <= _LONGEST_NAME:
            raise TreefeatError(
                f"PostgreSQL takes names of 1 to {_LONGEST_NAME} bytes, and {quote(name)} has {len(name.encode())}. "
                "Rename the column, or the level that it is named after."
            )
        return super().quoted(name)

    def text(self, value: str) -> str:
        """Only in an E string does a backslash mean the same under every setting."""
        return "E" + super().text(value.replace("\\", "\\\\")) if "\\" in value else super().text(value)

    def double(self, value: float) -> str:
        return _double(value)

    def type_name(self, type: ColumnType) -> str:
        if type.kind == "datetime":
            return "TIMESTAMPTZ" if type.zone else "TIMESTAMP"
        name = self._shared_type_name(type, "TEXT", "NUMERIC")
        return {"TINYINT": "SMALLINT", "FLOAT": "REAL", "DOUBLE": "FLOAT8", "DURATION": "INTERVAL"}.get(name, name)

    def conversion(self, source: ColumnType, target: ColumnType, *, fits: bool) -> str:
        cast = super().conversion(source, target, fits=True)
        if source.kind == "boolean" and target not in (CODE, TEXT):
            return cast.format("CAST({0} AS INTEGER)")
        if target.kind == "boolean" and source.kind in ("integer", "float"):
            return "({0} <> 0)"
        if fits:
            return cast
        if target.kind != "integer":
            return f"CASE WHEN {{0}} ~ {_DECIMAL} THEN {cast} END"
        number, end = "CAST({0} AS NUMERIC)" if source == TEXT else "{0}", 2 ** (target.bits - 1)
        within = f"CASE WHEN {number} >= {-end} AND {number} < {end} THEN {cast} END"
        return f"CASE WHEN {{0}} ~ {_WHOLE} THEN {within} END" if source == TEXT else within

    def array(self, values: Sequence[Any], type: ColumnType) -> str:
        if type.kind in TEXTS:
            return f"ARRAY[{', '.join(map(self.text, values))}]"
        return f"'{{{json.dumps(values)[1:-1]}}}'::{self.type_name(type)}[]"

    def take(self, index: str, values: Sequence[Any], type: ColumnType) -> str:
        if type.kind not in TEXTS and None not in values:
            return super().take(index, values, type)
        # An array of text, or with nulls, is read from its start.
        spelled = values if type.kind in TEXTS else [None if value is None else json.dumps(value) for value in values]
        return f"CAST({self._json(spelled, spelled)} ->> {index} AS {self.type_name(type)})"

    def position(self, x: str, levels: Sequence[str]) -> str:
        return f"CAST({self._json({level: at for at, level in enumerate(levels)}, levels)} ->> {x} AS INTEGER)"

    def _json(self, value: Any, texts: Sequence[str | None]) -> str:
        for text in filter(None, texts):
            self._refuse_nul(text)
        return f"{self.text(json.dumps(value, ensure_ascii=False))}::jsonb"

    def wall(self, instant: str, zone: str) -> str:
        if zone in _ABBREVIATIONS:
            raise TreefeatError(f'PostgreSQL gives {zone} no summer time. Fit in a zone such as "Europe/Paris".')
        return super().wall(instant, zone)

    def statement(self, parts: Select) -> str:
        """OFFSET 0 keeps the planner from writing a slot out at each use, which grows exponentially.

        It also stops a filter on the result from reaching the table. So where each row stands alone, the layers are
        a lateral subquery beside the table, whose indexes then still serve.
        """
        lateral = not any(" OVER (" in text for layer in parts.layers for text in layer.values())
        source = None if lateral else parts.table
        own = [] if lateral else [name for name in parts.columns if name not in parts.made]
        for columns in self._carried(parts, own):
            source = f"({select(columns, source)} OFFSET 0) AS __tf_stage"
        if lateral:
            source = f"{parts.table}, LATERAL {source}" if source else parts.table
        return select(self._results(parts), source)
