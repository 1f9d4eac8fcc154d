"""Plans as one plain Python function.

Its source holds only our own words, numbers and the names of variables. Every name, level and table is an object
that the function refers to, so nothing that a user wrote is ever parsed as code.
"""

from __future__ import annotations

import itertools
import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from treefeat.errors import TreefeatError
from treefeat.frames.plan import Plan
from treefeat.frames.row import cells, dates, floats
from treefeat.frames.row.expression import Py, Span
from treefeat.frames.types import (
    BOOLEAN,
    CODE,
    EMPTY,
    FLOAT,
    FLOAT32,
    INTEGER,
    NUMBERS,
    TEXT,
    TEXTS,
    TIMES,
    ColumnType,
    integers_to,
)
from treefeat.frames.values import DAY

RowFunction = Callable[[Mapping[str, Any]], dict[str, Any]]

_MOST_DEPTH = 30  # Python's parser takes 200 brackets within one another, and a level here opens up to three


def _held(type: ColumnType) -> ColumnType:
    """The part of a type that matters to Python's values. Categories are text, and times are microseconds."""
    if type.kind == "integer":
        return ColumnType("integer", type.bits * (2 - type.signed))
    if type.kind == "float":
        return FLOAT32 if type.bits == 32 else FLOAT
    if type.kind in TIMES:
        return INTEGER
    return TEXT if type.kind in TEXTS else ColumnType(type.kind)


def _limits(type: ColumnType) -> Span:
    if type.kind != "integer":
        return 0, 0
    return (-(2 ** (type.bits - 1)), 2 ** (type.bits - 1) - 1) if type.signed else (0, 2**type.bits - 1)


def _fits(x: Py, type: ColumnType) -> bool:
    low, high = _limits(type)
    return low <= x.span[0] and x.span[1] <= high


def _refuse(message: str, shown: str) -> NoReturn:
    error = TreefeatError(f'{message} Found: "{shown}".')
    error.method = message.partition(":")[0]
    raise error


class RowPlan(Plan):
    """Steps see its expressions as polars', which is why they are typed `Any` here.

    What it has no words for raises NotImplementedError, or the AttributeError of a method that `Py` lacks.
    """

    def __init__(self, types: Mapping[str, ColumnType], *, whole_as_float: Iterable[str] = ()) -> None:
        """The columns in `whole_as_float` hold floats, and take an integer as the float that equals it."""
        super().__init__(types)
        self._objects: dict[str, Any] = {}
        self._numbers = itertools.count()
        self._slots: dict[str, Py] = {}
        self._slot_by_source: dict[tuple[str, ColumnType], str] = {}
        self._cells = {name: f"cell{number}" for number, name in enumerate(types)}
        widened = set(whole_as_float)
        self._reading = [line for name in types for line in self._read(name, name in widened)]

    def function(self, names: Sequence[str]) -> RowFunction:
        """From a row to these columns. It raises `cells.OtherTypeError` at a value that is not of its column's type."""
        made = {name: self._result(name) for name in names if name in self.made}
        stages: Any = self.live_stages(made.values())
        lines = [f"{slot} = {expr.guarded()}" for stage in stages for slot, expr in stage.items()]
        keys = {name: self.bind(name) for name in names}
        items = [f"{key}: {made[name].guarded() if name in made else f'row[{key}]'}" for name, key in keys.items()]
        return self.define("row", [*self._reading, *lines, f"return {{{', '.join(items)}}}"])

    def _read(self, name: str, widened: bool) -> list[str]:
        cell, type = self._cells[name], self.types[name]
        value = f"{self.bind(cells.reader(type, widened))}({cell})"
        if short_cut := cells.SHORT_CUTS.get(type):
            value = short_cut.format(cell, **{word: self.bind(each) for word, each in cells.WORDS.items()}) + value
        return [f"{cell} = row[{self.bind(name)}]", f"{cell}_value = {value}"]

    def _result(self, name: str) -> Any:
        slot, type = self.made[name], self.types[name]
        if type.kind in TIMES:
            return self.call(partial(cells.as_time, type=type), type, self.column(slot))
        return self.column(slot)

    # Building expressions

    def bind(self, value: Any) -> str:
        """The name by which source refers to an object."""
        name = f"object{next(self._numbers)}"
        self._objects[name] = value
        return name

    def define(self, parameters: str, lines: Sequence[str]) -> Callable[..., Any]:
        """A function with these lines as its body, which can use the names that `bind` has given."""
        source = f"def function({parameters}):\n" + "".join(f"    {line}\n" for line in lines)
        scope = dict(self._objects)
        exec(compile(source, "<treefeat row>", "exec"), scope)
        return scope["function"]

    def code(
        self, template: str, type: ColumnType, *values: Any, takes_none: bool = False, gives_none: bool = False,
        span: Span | None = None, nan: bool = True,
    ) -> Any:  # fmt: skip
        """An expression from source of our own, with `{0}`, `{1}`... for the values. It must not raise.

        It is null where a value is, unless it `takes_none`. If it can itself be None, say that it `gives_none`.
        """
        type, parts = _held(type), [self.operand(value) for value in values]
        guards: dict[str, None] = {}
        if not takes_none:
            if any(part.text == "None" for part in parts):
                return self.lit(None, type)
            parts = [self.let(part) if part.gives_none else part for part in parts]
            guards = {guard: None for part in parts for guard in part.guards}
        text = template.format(*(part.guarded(known=guards) for part in parts))
        result = Py(self, text, type, tuple(guards), gives_none, span=span or _limits(type))
        return self._of_parts(replace(result, nan=nan and type.kind == "float"), parts)

    def call(self, function: Callable[..., Any], type: ColumnType, *values: Any, **options: Any) -> Any:
        """A function of the values, with the options of `code`."""
        arguments = ", ".join(f"{{{position}}}" for position in range(len(values)))
        return self.code(f"{self.bind(function)}({arguments})", type, *values, **options)

    def either(self, text: str, a: Py, b: Py, *tests: Py, gives_none: bool) -> Py:
        """Source whose value is that of `a` or that of `b`, which are of one type."""
        span = min(a.span[0], b.span[0]), max(a.span[1], b.span[1])
        result = Py(self, text, a.type, gives_none=gives_none, span=span, nan=a.nan or b.nan)
        return self._of_parts(result, [a, b, *tests])

    def _of_parts(self, x: Py, parts: Sequence[Py]) -> Py:
        roots = frozenset[str]().union(*(part.roots for part in parts))
        x = replace(x, roots=roots, depth=max((part.depth for part in parts), default=0) + 1)
        return self.let(x) if x.depth > _MOST_DEPTH else x

    def real(self, x: Py, like: Py) -> Any:
        """A float result, at the precision of its operand."""
        return self.cast(x, FLOAT32) if like.type == FLOAT32 else x

    def whole(self, x: Py) -> Any:
        """An integer result, wrapped around where it may overflow."""
        if x.type.kind != "integer" or _fits(x, x.type):
            return x
        half = 2 ** (x.type.bits - 1)
        return self.code("(({0} + {1}) % {2} - {1})", x.type, x, half, 2 * half)

    def operand(self, value: Any) -> Py:
        """An expression as it is, and a Python value as a constant."""
        if isinstance(value, Py):
            return value
        value = value.item() if isinstance(value, np.generic) else value
        if value is None:
            return Py(self, "None", EMPTY, gives_none=True)
        if isinstance(value, bool):
            return Py(self, str(value), BOOLEAN)
        if isinstance(value, str):
            return Py(self, self.bind(value), TEXT)
        if isinstance(value, float):
            text = f"({float(value)!r})" if math.isfinite(value) else self.bind(value)
            return Py(self, text, FLOAT, nan=math.isnan(value), constant=value)
        if isinstance(value, int):
            type = integers_to(value) if value.bit_length() < 64 else ColumnType("integer", 256)
            return Py(self, f"({int(value)})", type, span=(value, value), constant=value)
        raise NotImplementedError(f"an operand of {value.__class__}")

    def aligned(self, first: Any, second: Any) -> tuple[Py, Py]:
        """Both in the type that polars would give them."""
        a, b = self.operand(first), self.operand(second)
        if EMPTY in (a.type, b.type):
            return (self.lit(None, b.type), b) if a.type == EMPTY else (a, self.lit(None, a.type))
        if a.type == b.type:
            return a, b
        a, b = a.number(), b.number()
        if "float" in (a.type.kind, b.type.kind):
            narrow = all(x.bare or x.type == FLOAT32 or x.type.bits < 32 for x in (a, b))
            type = FLOAT32 if narrow and FLOAT32 in (a.type, b.type) else FLOAT
        else:
            type = max(a.type, b.type, CODE if a.bare and b.bare else a.type, key=lambda each: each.bits)
        return self.cast(a, type), self.cast(b, type)

    # Reading columns

    def let(self, expr: Any) -> Any:
        expr = self.operand(expr)
        return self.column(self._place(expr)) if expr.depth else expr

    def put(self, name: str, expr: Any, type: ColumnType) -> None:
        super().put(name, self.cast(expr, _held(type)) if type.kind in NUMBERS | TEXTS else expr, type)

    def _place(self, expr: Any, note: str = "") -> str:
        """Equal source is computed once."""
        key = expr.guarded(), expr.type
        if key not in self._slot_by_source:
            slot = self._slot_by_source[key] = super()._place(expr)
            self._slots[slot] = expr
        return self._slot_by_source[key]

    def column(self, slot: str) -> Any:
        expr = self._slots[slot]
        if not expr.depth:
            return replace(expr, constant=None)
        guards = (slot,) if expr.nullable else ()
        return replace(expr, text=slot, guards=guards, gives_none=False, roots=frozenset([slot]), depth=0)

    def source(self, name: str) -> Any:
        type, variable = self.types[name], f"{self._cells[name]}_value"
        if type.kind == "empty":
            return self.lit(None, FLOAT)
        span = dates.SPAN if type.kind in TIMES - {"duration"} else _limits(INTEGER if type.kind in TIMES else type)
        return Py(self, variable, _held(type), (variable,), span=span)

    def roots(self, expr: Any) -> Iterable[str]:
        return expr.roots

    def canonical(self, stored: Any, type: ColumnType) -> Any:
        return replace(stored)  # a copy, so that `_as_text` can tell the two apart

    # Row by row

    def lit(self, value: Any, type: ColumnType) -> Any:
        if value is None:
            return replace(self.operand(None), type=_held(type))
        return replace(self.cast(value, type), constant=None)

    def cast(self, x: Any, type: ColumnType) -> Any:
        x, held = self.operand(x), _held(type)
        if x.text == "None":
            return self.lit(None, type)
        if type.kind in TIMES:
            x = self.cast(x, INTEGER)
            tick = DAY if type.kind == "date" else {"ms": 1000}.get(type.unit, 1)
            return x // tick * tick if tick > 1 else x
        if type.levels is not None:
            x = self.let(self._as_text(x))
            return self.when(x.is_in(type.levels), x)
        if held == TEXT:
            return self._as_text(x)
        if x.type == TEXT and held.kind in ("integer", "float"):
            read, wide = (cells.float_in, FLOAT) if held.kind == "float" else (cells.integer_in, cells.HUGE)
            return self.cast(self.call(read, wide, x, gives_none=True), type)
        if held.kind == "integer":
            return self._as_integer(x, type)
        if held.kind == "float":
            return self._as_float(x, held)
        if held != BOOLEAN:
            raise NotImplementedError(f"a cast to {type}")
        return x if x.type == BOOLEAN else x.number() != 0

    def _as_text(self, x: Any) -> Any:
        if x.type == TEXT:
            return x
        if cell := next((self._cells[name] for name, source in self.sources.items() if source is x), None):
            return replace(x, text=f"{self.bind(cells.as_text)}({cell})", type=TEXT, depth=1)  # as it was given
        return self.call(cells.as_text, TEXT, self.call(np.float32, FLOAT, x) if x.type == FLOAT32 else x)

    def _as_integer(self, x: Py, type: ColumnType) -> Any:
        if x.type == BOOLEAN:
            return self.code("(1 if {0} else 0)", type, x, span=(0, 1))
        if x.type.kind == "float":
            x = self.call(floats.truncated, cells.HUGE, x, gives_none=True)
        if _fits(x, type):
            return replace(x, type=_held(type))
        low, high = _limits(type)
        template = "({0} if {1} <= {0} <= {2} else None)"
        return self.code(template, type, self.let(x), low, high, gives_none=True, span=(low, high))

    def _as_float(self, x: Py, type: ColumnType) -> Any:
        if x.type == type or (x.type == FLOAT32 and type == FLOAT):
            return replace(x, type=type)
        if x.constant is not None:
            number = floats.single(x.constant) if type == FLOAT32 else float(x.constant)
            return replace(self.operand(number), type=type)
        x = x if x.type == FLOAT else self.code("float({0})", FLOAT, x.number(), nan=False)
        return self.call(floats.single, type, x, nan=x.nan) if type == FLOAT32 else x

    def finite(self, x: Any) -> Any:
        x = self.let(x)
        return self.code("({0} if {0} - {0} == 0.0 else None)", x.type, x, gives_none=True, span=x.span, nan=False)

    def when(self, condition: Any, then: Any, otherwise: Any = None) -> Any:
        condition, (a, b) = self.operand(condition), self.aligned(then, otherwise)
        test = "".join(f"{guard} is not None and " for guard in condition.guards) + condition.text
        text = f"({a.guarded(known=condition.guards)} if {test} else {b.guarded()})"
        return self.either(text, a, b, condition, gives_none=a.nullable or b.nullable)

    def bin(self, x: Any, edges: Sequence[float]) -> Any:
        template = f"{self.bind(bisect_right)}({self.bind(tuple(edges))}, {{0}})"
        return self.code(template, integers_to(len(edges)), x, span=(0, len(edges)))

    def lookup(self, x: Any, type: ColumnType, levels: Sequence[Any]) -> Any:
        positions = {level: position for position, level in enumerate(levels)}
        return self.call(positions.get, CODE, x, gives_none=True, span=(0, max(len(levels) - 1, 0)))

    def take(self, index: Any, values: Sequence[Any], type: ColumnType) -> Any:
        if not len(values):
            return self.lit(None, type)
        held = _held(type)
        plain: Any = {"integer": int, "float": float, "boolean": bool}.get(held.kind, str)
        plain = floats.single if held == FLOAT32 else plain
        table = [None if value is None else plain(value) for value in values]
        known = [value for value in table if value is not None]
        span = (min(known), max(known)) if known and held.kind == "integer" else None
        options: dict[str, Any] = {"span": span, "nan": any(value != value for value in known)}
        if index.span[0] < 0 or index.span[1] >= len(table):
            return self.call(dict(enumerate(table)).get, type, index, gives_none=True, **options)
        return self.code(f"{self.bind(table)}[{{0}}]", type, index, gives_none=len(known) < len(table), **options)

    def category(self, index: Any, type: ColumnType) -> Any:
        return self.take(index, type.levels or (), TEXT)

    def to_wall(self, instant: Any, zone: str) -> Any:
        span = instant.span[0] - DAY, instant.span[1] + DAY
        return self.call(dates.Zone(zone).wall, INTEGER, instant, span=span)

    def to_instant(self, wall: Any, zone: str) -> Any:
        span = wall.span[0] - DAY, wall.span[1] + DAY
        return self.call(dates.Zone(zone).instant, INTEGER, wall, gives_none=True, span=span)

    def calendar(self, day: Any, part: str) -> Any:
        function, span = dates.PARTS[part]
        return self.call(function, CODE, day, span=span)

    def parse_time(self, text: Any, format: str) -> Any:
        if format != "%Y-%m-%d":
            raise NotImplementedError("this format")
        return self.call(dates.iso_day, INTEGER, text, gives_none=True, span=dates.SPAN)

    def checked(self, x: Any, bad: Any, shown: Any, message: str) -> Any:
        failure = replace(self.call(_refuse, x.type, message, shown), span=x.span, nan=False)
        return self.let(self.when(bad, failure, x))

    # Over rows

    def count(self) -> NoReturn:
        raise NotImplementedError("a statistic of rows")

    def random_fold(self, folds: int, seed: int) -> NoReturn:
        self.count()

    def sum_over(self, x: Any, key: Any) -> NoReturn:
        self.count()
