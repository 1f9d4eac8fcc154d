"""Plans as SQL expressions, in any dialect."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from treefeat.errors import TreefeatError
from treefeat.frames.plan import Plan, failures_like
from treefeat.frames.polars_types import column_type
from treefeat.frames.sql.dialects import Dialect
from treefeat.frames.sql.expression import ANY_SIZE, Sql
from treefeat.frames.sql.inlining import inlined
from treefeat.frames.text_dates import ISO_DATE
from treefeat.frames.types import BOOLEAN, CODE, EMPTY, FLOAT, FLOAT32, INTEGER, NUMBERS, TEXT, TEXTS, TIMES, ColumnType
from treefeat.frames.values import DAY

_MOST_COMPARED = 8  # more levels than this are looked up in a table
_WORDS = {
    **dict.fromkeys(("from time", "to time"), "times of day"),
    **dict.fromkeys(("from duration", "to duration"), "durations"),
    **dict.fromkeys(("matches", "extract"), "a regular expression, which format= and searches in text need,"),
}

failed_checks = partial(failures_like, re.compile(r'treefeat: (\w+: .*?) Found: (".*?")\.', re.S))


def held(type: ColumnType) -> ColumnType:
    """The part of a type that SQL knows. Categories are text."""
    if type.kind == "integer":
        return ColumnType("integer", min(type.bits * (2 - type.signed), 128))
    if type.kind == "float":
        return FLOAT32 if type.bits == 32 else FLOAT
    return TEXT if type.kind in TEXTS else ColumnType(type.kind, zone=type.zone and "UTC")


@lru_cache(maxsize=1024)
def _repeated(template: str) -> frozenset[int]:
    """The operands that a template holds more than once."""
    found = re.findall(r"(?<!{){(\d+)}", template)
    return frozenset(int(each) for each in found if found.count(each) > 1)


def _widest(type: ColumnType) -> int:
    """The greatest `reach` of a type's values."""
    if type.kind == "float":
        return 128 if type.bits == 32 else ANY_SIZE
    return type.bits - 1


def _time_kind(type: ColumnType) -> str:
    if type.kind == "datetime":
        return "zoned" if type.zone else "naive"
    return type.kind


class SqlPlan(Plan):
    """Steps see its expressions as polars', which is why they are typed `Any` here."""

    def __init__(self, types: Mapping[str, ColumnType], dialect: Dialect) -> None:
        super().__init__(types)
        self.dialect = dialect
        self._slots: dict[str, Sql] = {}

    def layers(self, wanted: Sequence[Any]) -> list[dict[str, str]]:
        """The SQL of the slots that these expressions need, projection by projection."""
        stages: Any = self.live_stages(wanted)
        if self.dialect.copies_rows:
            return inlined(stages, {root for expr in wanted for root in expr.roots})
        return [{slot: expr.text for slot, expr in stage.items()} for stage in stages]

    def let(self, expr: Any) -> Any:
        expr = self.operand(expr)
        return expr if expr.summary or not expr.depth else self.column(self._place(expr))

    def put(self, name: str, expr: Any, type: ColumnType) -> None:
        super().put(name, expr if type.kind in TIMES else self.cast(expr, type), type)

    def _place(self, expr: Any, note: str = "") -> str:
        slot = super()._place(expr)
        self._slots[slot] = expr
        return slot

    # Building expressions

    def joined(
        self, text: str, type: ColumnType, parts: Sequence[Sql], reach: int = ANY_SIZE, summary: bool = False
    ) -> Any:
        """An expression whose text holds that of its parts."""
        roots = frozenset[str]().union(*(part.roots for part in parts))
        depth = max((part.depth for part in parts), default=0) + 1
        summary = summary or any(part.summary for part in parts)
        result = Sql(self, text, type, roots, depth, min(reach, _widest(type)), summary)
        return self.let(result) if depth > self.dialect.most_depth else result

    def sql(self, template: str, type: ColumnType, *values: Any, reach: int = ANY_SIZE, summary: bool = False) -> Any:
        parts = [self.operand(value) for value in values]
        return self.joined(template.format(*(part.text for part in parts)), type, parts, reach, summary)

    def filled(self, template: str, type: ColumnType, *values: Any, reach: int = ANY_SIZE) -> Any:
        """As `sql`, but an operand that the template repeats is computed once."""
        once = [self.let(value) if at in _repeated(template) else value for at, value in enumerate(values)]
        return self.sql(template, type, *once, reach=reach)

    def spelling(self, what: str) -> str:
        if what not in self.dialect.spellings:
            raise self.unsupported(_WORDS.get(what, what))
        return self.dialect.spellings[what]

    def spell(self, what: str, type: ColumnType, *values: Any, reach: int = ANY_SIZE) -> Any:
        return self.filled(self.spelling(what), type, *values, reach=reach)

    def by_dialect(self, what: str, templates: Mapping[str, str], type: ColumnType, *values: Any) -> Any:
        """An operation that brings its own templates, by the dialect's key. A dialect with none refuses `what`."""
        if self.dialect.key not in templates:
            raise self.unsupported(what)
        return self.filled(templates[self.dialect.key], type, *values)

    def operate(self, sign: str, type: ColumnType, a: Any, b: Any) -> Any:
        return self.sql(self.dialect.operator(sign), type, a, b)

    def case(self, branches: Sequence[tuple[Any, Sql]], otherwise: Sql | None = None) -> Any:
        """The values are of one type."""
        tests = [self.operand(test) for test, _ in branches]
        values = [value for _, value in branches] + ([] if otherwise is None else [otherwise])
        pairs = [(test.text, value.text) for test, value in zip(tests, values, strict=False)]
        text = self.dialect.case(pairs, None if otherwise is None else otherwise.text)
        return self.joined(text, values[0].type, tests + values, max(value.reach for value in values))

    def operand(self, value: Any) -> Sql:
        """An expression as it is, and a Python value as a constant."""
        if isinstance(value, Sql):
            return value
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or isinstance(value, bool):
            return Sql(self, "NULL", EMPTY) if value is None else Sql(self, str(value).upper(), BOOLEAN)
        if isinstance(value, str):
            return Sql(self, self.dialect.text(value), TEXT)
        if not isinstance(value, int | float):
            raise self.unsupported("functions of polars itself" if isinstance(value, pl.Expr) else repr(value))
        if isinstance(value, float):
            text, type, reach = self.dialect.double(value), FLOAT, max(math.frexp(value)[1], 0)
        else:
            reach = 63 if value == -(2**63) else value.bit_length()
            text = str(value)
            type = ColumnType("integer", next((bits for bits in (32, 64) if reach < bits), 128))
        return Sql(self, f"({text})" if text[0] == "-" else text, type, reach=reach, constant=value)

    def aligned(self, first: Any, second: Any) -> tuple[Sql, Sql]:
        """Both in one type, so that no engine's own rules of conversion apply."""
        a, b = self.operand(first), self.operand(second)
        if a.type == b.type:
            return a, b
        if EMPTY in (a.type, b.type):
            return (self.lit(None, b.type), b) if a.type == EMPTY else (a, self.lit(None, a.type))
        a, b = a.number(), b.number()
        if "float" in (a.type.kind, b.type.kind):
            type = FLOAT
        elif b.constant is not None and b.reach < a.type.bits:
            type = a.type
        else:
            type = max(a.type, b.type, key=lambda each: each.bits)
        return self.cast(a, type), self.cast(b, type)

    def polars_type(self, dtype: Any) -> ColumnType:
        return column_type(pl.Series(dtype=dtype).dtype)

    def unsupported(self, what: str) -> TreefeatError:
        return self.dialect.unsupported(what)

    # Reading columns

    def column(self, slot: str) -> Any:
        return replace(self._slots[slot], text=slot, roots=frozenset([slot]), depth=0)

    def source(self, name: str) -> Any:
        type = self.types[name]
        reach = _widest(type) + (not type.signed)
        column = Sql(self, self.dialect.identifier(name), held(type), reach=reach)
        if type.kind == "empty":
            return self.lit(None, FLOAT)
        if type.kind in TEXTS:  # it may be an ENUM or a UUID, or have a collation that ignores case
            return self.let(self.spell("read text", TEXT, column))
        converted = not type.signed or (type.kind == "float" and type.bits > 64)  # the latter are DECIMAL
        return self.let(self._convert(column, column.type)) if converted else column

    def roots(self, expr: Any) -> Iterable[str]:
        return expr.roots

    def canonical(self, stored: Any, type: ColumnType) -> Any:
        if type.kind == "float":
            return self.let(stored.fill_nan(None))
        if type.kind in TIMES:
            reach = 63 if type.kind == "duration" else 61  # 73,000 years
            return self.let(self.spell(f"from {_time_kind(type)}", INTEGER, stored, reach=reach))
        return stored

    # Row by row

    def lit(self, value: Any, type: ColumnType) -> Any:
        if value is None:
            return replace(self._convert(self.operand(None), held(type)), depth=0, reach=0)
        return self.cast(value, type)

    def cast(self, x: Any, type: ColumnType) -> Any:
        x, type = self.operand(x), held(type)
        if type.kind in TIMES:
            ticks = self.cast(x // DAY, CODE) if type.kind == "date" else self.cast(x, INTEGER)
            return self.spell(f"to {_time_kind(type)}", type, ticks)
        if x.type == type:
            return x
        if x.constant is not None and type.kind == "float":
            return self._float_constant(float(x.constant), type)
        if x.type == FLOAT and type == FLOAT32:
            return self.spell("narrow", type, x)
        if x.type.kind == "float" and type.kind == "integer":
            return self._convert(self.spell("truncate", FLOAT, x.double()), type, fits=False)
        if x.type == BOOLEAN:
            x = replace(x, reach=1)
        if type == FLOAT32 and not self.dialect.has_types:
            return self.cast(self.cast(x, FLOAT), FLOAT32)
        fits = x.type.kind != "text" and (type.kind != "integer" or x.reach < type.bits)
        result = self._convert(x, type, fits=fits)
        kept = x.constant is not None and fits and type.kind == "integer"
        return replace(result, depth=0, constant=x.constant) if kept else result

    def _convert(self, x: Sql, type: ColumnType, *, fits: bool = True) -> Sql:
        reach = x.reach if x.type.kind in NUMBERS else ANY_SIZE
        return self.filled(self.dialect.conversion(x.type, type, fits=fits), type, x, reach=reach)

    def _float_constant(self, value: float, type: ColumnType) -> Sql:
        if type == FLOAT:
            return self.operand(value)
        with np.errstate(over="ignore"):
            return replace(self._convert(self.operand(np.float32(value)), type), depth=0)

    def when(self, condition: Any, then: Any, otherwise: Any = None) -> Any:
        if otherwise is None:
            return self.case([(condition, self.operand(then))])
        a, b = self.aligned(then, otherwise)
        return self.case([(condition, a)], b)

    def lookup(self, x: Any, type: ColumnType, levels: Sequence[Any]) -> Any:
        x = self.let(x)
        if not levels:
            return self.lit(None, CODE)
        if len(levels) <= _MOST_COMPARED:
            return self.case([(x == level, self.operand(at)) for at, level in enumerate(levels)])
        if type.kind == "float":
            order = sorted(range(len(levels)), key=levels.__getitem__)
            rising = [levels[at] for at in order]
            nearest = self.let(self.bin(x, rising[1:]))
            return self.when(self.take(nearest, rising, FLOAT) == x, self.take(nearest, order, CODE))
        if type.kind not in TEXTS and (high := max(levels)) - (low := min(levels)) < 4 * len(levels) + 64:
            positions = {level: at for at, level in enumerate(levels)}
            table = [positions.get(level) for level in range(low, high + 1)]
            if max(-low, high) < 2**63:
                return self.take(self.when((x >= low) & (x <= high), x - low), table, CODE)
        x = self.let(self.cast(x, TEXT))
        position = self.dialect.position(x.text, list(map(str, levels)))
        return self.let(self.joined(position, CODE, [x], len(levels).bit_length()))

    def take(self, index: Any, values: Sequence[Any], type: ColumnType) -> Any:
        if not len(values):
            return self.lit(None, type)
        plain: Any = {"integer": int, "float": float, "boolean": bool}.get(type.kind, str)
        values = [None if value is None else plain(value) for value in values]
        index = self.let(self.cast(index, CODE))
        reach = ANY_SIZE
        if type.kind == "float":
            with np.errstate(over="ignore"):
                values = [value and float(np.float32(value)) for value in values] if type.bits == 32 else values
            reach = max(math.frexp(value or 1.0)[1] for value in values)
        return self.let(self.joined(self.dialect.take(index.text, values, held(type)), held(type), [index], reach))

    def category(self, index: Any, type: ColumnType) -> Any:
        return self.take(index, type.levels or (), TEXT)

    def to_wall(self, instant: Any, zone: str) -> Any:
        instant = self.let(instant)
        return self.let(self.joined(self.dialect.wall(instant.text, zone), INTEGER, [instant], instant.reach))

    def to_instant(self, wall: Any, zone: str) -> Any:
        # The engines settle a repeated or skipped hour differently, so try the offsets before and after it.
        wall, result = self.let(wall), None
        for near in (wall + DAY, wall - DAY):
            instant = self.let(wall - (self.to_wall(near, zone) - near))
            result = self.when(self.to_wall(instant, zone) == wall, instant, result)
        return result

    def calendar(self, day: Any, part: str) -> Any:
        return self.spell(f"calendar {part}", CODE, self.cast(day, CODE), reach=24 if part == "year" else 9)

    def parse_time(self, text: Any, format: str) -> Any:
        assert format == ISO_DATE
        return self.let(self.spell("parse date", INTEGER, text, reach=59))

    def checked(self, x: Any, bad: Any, shown: Any, message: str) -> Any:
        text = self.spell("concat", TEXT, f'treefeat: {message} Found: "', shown.fill_null(""), '".')
        return self.let(self.spell("check", x.type, x, bad, text, reach=x.reach))

    # Over rows

    def count(self) -> Any:
        return self.sql("count(*)", INTEGER, summary=True)

    def hash(self, values: Sequence[Any], seed: int) -> Any:
        """A number below 2**32."""
        listed = self.joined(", ".join(value.text for value in values) or "0", EMPTY, values)
        return self.sql(self.spelling("hash"), INTEGER, listed, seed % 2**62, reach=32)

    def random_fold(self, folds: int, seed: int) -> Any:
        return self.cast(self.hash([self.let(self.spell("row", INTEGER))], seed) % folds, CODE)

    def sum_over(self, x: Any, key: Any) -> Any:
        return self.let(self.sql("coalesce(sum({0}) OVER (PARTITION BY {1}), 0e0)", FLOAT, x.double(), key))
