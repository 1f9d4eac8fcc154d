"""Python source with the operators and methods of a polars expression, and with their meaning there.

None is null. No input makes an expression fail: floats follow IEEE 754, and integers wrap around.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from treefeat.frames.row import floats
from treefeat.frames.text_dates import WHITESPACE
from treefeat.frames.types import BOOLEAN, CODE, FLOAT, TEXT, ColumnType

if TYPE_CHECKING:
    from treefeat.frames.row.plan import RowPlan

Span = tuple[int, int]
Binary = Callable[["Py", Any], "Py"]

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv}
_PATTERN_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\$", re.S)
_RUST_ONLY = re.compile(r"\\[A-Za-ce-z<>]|\[[^\]]*(\[|&&|--|~~)|\(\?[^:]")  # Python's re may read these otherwise


def _comparison(sign: str) -> Binary:
    def compare(self: Py, other: Any) -> Py:
        plan = self.plan
        a, b = plan.aligned(self, other)
        if a.nan and b.nan:
            a, b = (plan.call(floats.sort_key, a.type, x) for x in (a, b))
        elif (a.nan and sign[0] == ">") or (b.nan and sign[0] == "<"):  # NaN is above every number
            return plan.code(f"(not {{0}} {_OPPOSITES[sign]} {{1}})", BOOLEAN, a, b)
        return plan.code(f"({{0}} {sign} {{1}})", BOOLEAN, a, b)

    return compare


def _arithmetic(sign: str, of_floats: Callable[[float, float], float] | None = None) -> Binary:
    def compute(self: Py, other: Any) -> Py:
        plan, template = self.plan, f"({{0}} {sign} {{1}})"
        a, b = plan.aligned(self.number(), plan.operand(other).number())
        if a.type.kind == "float":
            return plan.real(plan.call(of_floats, FLOAT, a, b) if of_floats else plan.code(template, FLOAT, a, b), a)
        if of_floats and b.span[0] <= 0 <= b.span[1]:
            b = plan.let(b)
            b = plan.let(plan.when(b != 0, b))
        return plan.whole(plan.code(template, a.type, a, b, span=_span(sign, a.span, b.span)))

    return compute


def _span(sign: str, a: Span, b: Span) -> Span:
    if sign == "%":
        return min(b[0] + 1, 0), max(b[1] - 1, 0)
    if sign == "//" and b[0] <= 0 <= b[1]:
        b = -1, 1
    corners = [_OPERATORS[sign](x, y) for x in a for y in b]
    return min(corners), max(corners)


def _logic(word: str, decisive: bool) -> Binary:
    def combine(self: Py, other: Any) -> Py:
        plan, other = self.plan, self.plan.operand(other)
        if {self.type.kind, other.type.kind} != {"boolean"}:
            raise NotImplementedError(f"a bitwise {word}")
        if not (self.nullable or other.nullable):
            return plan.code(f"({{0}} {word} {{1}})", BOOLEAN, self, other)
        either = f"{decisive} if {{0}} is {decisive} or {{1}} is {decisive}"
        template = f"({either} else None if {{0}} is None else {{1}})"
        return plan.code(template, BOOLEAN, plan.let(self), plan.let(other), takes_none=True, gives_none=True)

    return combine


def _reflected(method: Binary) -> Binary:
    return lambda self, other: method(self.plan.operand(other), self)


def _function(function: Callable[[float], float]) -> Callable[[Py], Py]:
    return lambda self: self.plan.real(self.plan.call(function, FLOAT, self.plan.cast(self, FLOAT)), self)


@dataclass(frozen=True, eq=False)
class Py:
    """It is null if one of its `guards` is None. Else its value is that of `text`, which may rely on them."""

    plan: RowPlan
    text: str  # needs no further brackets
    type: ColumnType
    guards: tuple[str, ...] = ()  # variables
    gives_none: bool = False  # whether `text` itself may be None
    roots: frozenset[str] = frozenset()  # the slots that it reads
    depth: int = 0
    span: Span = (0, 0)  # of an integer. Knowing it saves most tests for overflow.
    nan: bool = False  # whether it may be NaN
    constant: float | None = None  # a number written as such, and not through `lit`

    __array_ufunc__ = None  # so that a NumPy number leaves its operators to this class

    def __bool__(self) -> bool:
        raise NotImplementedError("the truth value of an expression")

    @property
    def nullable(self) -> bool:
        return self.gives_none or bool(self.guards)

    @property
    def bare(self) -> bool:
        """Whether it takes the width of the other operand."""
        return self.constant is not None

    def guarded(self, null: str = "None", known: Iterable[str] = ()) -> str:
        """Source that is safe wherever the `known` variables are not None."""
        guards = [guard for guard in self.guards if guard not in known]
        if not guards or (guards == [self.text] and null == "None"):
            return self.text
        return f"({null} if {' or '.join(f'{guard} is None' for guard in guards)} else {self.text})"

    def number(self) -> Py:
        if self.type.kind == "text":
            raise NotImplementedError("arithmetic on text")
        return self.plan.cast(self, CODE) if self.type.kind == "boolean" else self

    __eq__ = eq = _comparison("==")  # type: ignore[assignment]
    __ne__ = ne = _comparison("!=")  # type: ignore[assignment]
    __lt__ = lt = _comparison("<")
    __le__ = le = _comparison("<=")
    __gt__ = gt = _comparison(">")
    __ge__ = ge = _comparison(">=")
    __and__ = __rand__ = _logic("and", False)
    __or__ = __ror__ = _logic("or", True)
    __add__ = __radd__ = _arithmetic("+")
    __mul__ = __rmul__ = _arithmetic("*")
    __sub__ = _arithmetic("-")
    __floordiv__ = _arithmetic("//", floats.floor_divide)
    __mod__ = _arithmetic("%", floats.modulo)

    def __truediv__(self, other: Any) -> Py:
        plan = self.plan
        a, b = plan.aligned(self.number(), plan.operand(other).number())
        return plan.real(plan.call(floats.divide, FLOAT, plan.cast(a, FLOAT), plan.cast(b, FLOAT)), a)

    def __pow__(self, other: Any) -> Py:
        a, b = self.plan.aligned(self, other)
        if a.type.kind != "float":
            raise NotImplementedError("a power of integers")
        return self.plan.real(self.plan.call(floats.power, FLOAT, a, b), a)

    __rsub__, __rtruediv__ = _reflected(__sub__), _reflected(__truediv__)
    pow = __pow__

    def __invert__(self) -> Py:
        if self.type.kind != "boolean":
            raise NotImplementedError("a bitwise not")
        return self.plan.code("(not {0})", BOOLEAN, self)

    def __neg__(self) -> Py:
        return self * -1

    def abs(self) -> Py:
        x = self.number()
        return self.plan.whole(self.plan.code("abs({0})", x.type, x, span=(0, max(map(abs, x.span))), nan=x.nan))

    __abs__ = abs
    exp, log, log1p, sqrt = map(_function, (floats.exp, floats.log, floats.log1p, floats.sqrt))
    sin, cos, tan = map(_function, (floats.sin, floats.cos, floats.tan))

    def floor(self) -> Py:
        return self.plan.call(floats.floor, self.type, self) if self.type.kind == "float" else self.number()

    def ceil(self) -> Py:
        return -(-self).floor()

    def clip(self, lower_bound: Any = None, upper_bound: Any = None) -> Py:
        plan, x = self.plan, self.number()
        for bound, sign, limit in ((upper_bound, ">", min), (lower_bound, "<", max)):
            if bound is not None:
                x, edge = plan.let(x), plan.let(plan.cast(bound, x.type))
                if edge.nullable:
                    raise NotImplementedError("a bound that may be missing")
                span = limit(x.span[0], edge.span[0]), limit(x.span[1], edge.span[1])
                x = plan.code(f"({{1}} if {{0}} {sign} {{1}} else {{0}})", x.type, x, edge, span=span, nan=x.nan)
        return x

    def is_null(self) -> Py:
        return self._test_guards("is", " or ", "False")

    def is_not_null(self) -> Py:
        return self._test_guards("is not", " and ", "True")

    def _test_guards(self, test: str, joint: str, without: str) -> Py:
        x = self.plan.let(self) if self.gives_none else self
        text = joint.join(f"{guard} {test} None" for guard in (["None"] if x.text == "None" else x.guards))
        return Py(self.plan, f"({text or without})", BOOLEAN, roots=x.roots, depth=1)

    def is_nan(self) -> Py:
        return self.plan.call(math.isnan, BOOLEAN, self.number())

    def is_finite(self) -> Py:
        return self.plan.call(math.isfinite, BOOLEAN, self.number())

    def is_in(self, values: Iterable[Any]) -> Py:
        return self.plan.code(f"({{0}} in {self.plan.bind(frozenset(values))})", BOOLEAN, self)

    def fill_null(self, value: Any) -> Py:
        x, fill = self.plan.aligned(self, value)
        if not x.nullable or x.text == "None":
            return fill if x.nullable else x
        x = self.plan.let(x) if x.gives_none else x
        return self.plan.either(x.guarded(fill.guarded()), x, fill, gives_none=fill.nullable)

    def fill_nan(self, value: Any) -> Py:
        x = self.plan.let(self)
        return self.plan.when(x.is_nan(), value, x)

    @property
    def str(self) -> Strings:
        return Strings(self)


class Strings:
    def __init__(self, x: Py) -> None:
        if x.type.kind != "text":
            raise NotImplementedError("a method of text on other values")
        self.plan, self.x = x.plan, x

    def strip_chars(self) -> Py:
        return self.plan.code("{0}.strip({1})", TEXT, self.x, WHITESPACE)

    def to_lowercase(self) -> Py:
        return self.plan.code("{0}.lower()", TEXT, self.x)

    def len_chars(self) -> Py:
        return self.plan.code("len({0})", CODE, self.x)

    def slice(self, offset: int, length: int) -> Py:
        if offset < 0:
            raise NotImplementedError("a slice from the end")
        return self.plan.code("{0}[{1}:{2}]", TEXT, self.x, offset, offset + length)

    def contains(self, pattern: str) -> Py:
        return self.plan.code(f"({self.plan.bind(_compiled(pattern).search)}({{0}}) is not None)", BOOLEAN, self.x)

    def extract(self, pattern: str, group: int) -> Py:
        search = _compiled(pattern).search
        return self.plan.call(lambda text: (found := search(text)) and found[group], TEXT, self.x, gives_none=True)


def _compiled(pattern: str) -> re.Pattern[str]:
    """A pattern of polars. There, "$" does not match before a last newline."""
    if _RUST_ONLY.search(re.sub(r"\\[\\\[\]]", "_", pattern)):
        raise NotImplementedError("this pattern")
    return re.compile(_PATTERN_TOKEN.sub(lambda token: r"\Z" if token[0] == "$" else token[0], pattern))
