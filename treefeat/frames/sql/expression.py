"""SQL text with the operators and methods of a polars expression, and with their meaning there.

No input makes an expression fail. Floats follow IEEE 754, and integers that leave 64 bits become null.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from treefeat.errors import TreefeatError
from treefeat.frames.text_dates import WHITESPACE
from treefeat.frames.types import BOOLEAN, CODE, FLOAT, FLOAT32, INTEGER, TEXT, ColumnType

if TYPE_CHECKING:
    from treefeat.frames.sql.plan import SqlPlan


ANY_SIZE = 1024  # the `reach` of the largest float
_NEGLIGIBLE = 969  # a float of at most this reach is lost when added to the largest, so the sum cannot overflow

Binary = Callable[["Sql", Any], "Sql"]


def _comparison(sign: str) -> Binary:
    def compare(self: Sql, other: Any) -> Sql:
        if self.type == FLOAT32 and isinstance(other, float):  # a constant takes the column's precision
            other = self.plan.lit(other, FLOAT32)
        return self.plan.operate(sign, BOOLEAN, *self.plan.aligned(self, other))

    return compare


def _on_floats(sign: str, a: Sql, b: Sql) -> Sql:
    """A dialect that departs from IEEE 754 has a guarded spelling, which is left out where it cannot matter."""
    plan, reach = a.plan, ANY_SIZE
    if sign in "+-":
        safe, reach = min(a.reach, b.reach) <= _NEGLIGIBLE, max(a.reach, b.reach) + 1
    elif sign == "*":
        reach = a.reach + b.reach + 1
        safe = any(abs(x.constant or 0) == 1 or (abs(x.constant or 0) > 1 and reach < ANY_SIZE) for x in (a, b))
    else:
        safe = False
    guarded = None if safe else plan.dialect.spellings.get(f"float {sign}")
    return plan.filled(guarded or plan.dialect.operator(sign), FLOAT, a, b, reach=reach)


def _arithmetic(sign: str) -> Binary:
    def compute(self: Sql, other: Any) -> Sql:
        plan = self.plan
        a, b = self.number(), plan.operand(other).number()
        if "float" in (a.type.kind, b.type.kind):
            return _on_floats(sign, a.double(), b.double())
        reach = a.reach + b.reach if sign == "*" else max(a.reach, b.reach) + 1
        type = CODE if reach < 32 else INTEGER
        template = plan.spelling(f"try {sign}") if reach > 63 else plan.dialect.operator(sign)
        return plan.filled(template, type, plan.cast(a, type), plan.cast(b, type), reach=reach)

    return compute


def _logic(word: str) -> Binary:
    def combine(self: Sql, other: Any) -> Sql:
        if self.type.kind != "boolean":
            raise self.plan.unsupported(f"a bitwise {word}")
        return self.plan.operate(word, BOOLEAN, self, other)

    return combine


def _reflected(operator: Binary) -> Binary:
    return lambda self, other: operator(self.plan.operand(other), self)


def _function(name: str, domain: Callable[[Sql], Sql] | None = None) -> Callable[[Sql], Sql]:
    """A function of a float. Outside its domain it is NaN, where DuckDB would fail."""

    def call(self: Sql) -> Sql:
        plan, x = self.plan, self.plan.let(self.double()) if domain else self.double()
        result = plan.spell(name, FLOAT, x)
        return plan.when(domain(x), result, x * math.nan) if domain else result

    return call


def _aggregate(template: str, type: ColumnType | None = None) -> Callable[[Sql], Sql]:
    return lambda self: self.plan.sql(template, type or self.type, self.number() if type else self, summary=True)


@dataclass(frozen=True, eq=False)
class Sql:
    plan: SqlPlan
    text: str  # needs no further brackets
    type: ColumnType
    roots: frozenset[str] = frozenset()  # the slots that it reads
    depth: int = 0
    reach: int = 63  # a finite number's size is at most 2 to this power
    summary: bool = False  # of many rows
    constant: Any = None

    __array_ufunc__ = None  # so that a NumPy number leaves its operators to this class

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else self.plan.unsupported(f"the method {name}")

    def __bool__(self) -> bool:
        raise TreefeatError("an expression has no truth value. Combine conditions with & and |.")

    def number(self) -> Sql:
        return self.plan.cast(self, CODE) if self.type.kind == "boolean" else self

    def double(self) -> Sql:
        return self.plan.cast(self, FLOAT)

    def cast(self, dtype: Any, *, strict: bool = True) -> Sql:
        return self.plan.cast(self, self.plan.polars_type(dtype))

    __eq__ = eq = _comparison("=")  # type: ignore[assignment]
    __ne__ = ne = _comparison("<>")  # type: ignore[assignment]
    __lt__ = lt = _comparison("<")
    __le__ = le = _comparison("<=")
    __gt__ = gt = _comparison(">")
    __ge__ = ge = _comparison(">=")
    __and__ = __rand__ = _logic("AND")
    __or__ = __ror__ = _logic("OR")
    __add__ = __radd__ = add = _arithmetic("+")
    __mul__ = __rmul__ = mul = _arithmetic("*")
    __sub__ = sub = _arithmetic("-")

    def __invert__(self) -> Sql:
        return self.plan.spell("not", BOOLEAN, self)

    def __neg__(self) -> Sql:
        return self * -1

    def __truediv__(self, other: Any) -> Sql:
        plan, a, b = self.plan, self.double(), self.plan.operand(other).double()
        if b.constant or "float /" in plan.dialect.spellings:
            return _on_floats("/", a, b)
        a, b = plan.let(a), plan.let(b)
        return plan.when(b == 0, a * b**-1, plan.operate("/", FLOAT, a, b))

    def __floordiv__(self, other: Any) -> Sql:
        plan, a, b = self.plan, self.plan.let(self.number()), self.plan.operand(other)
        if "float" in (a.type.kind, b.type.kind):
            return (a / b).floor()
        a = plan.cast(a, INTEGER)
        if (b.constant or 0) <= 0:
            b = plan.let(b)
            truncated = plan.operate("div", INTEGER, a, plan.when((b != 0) & (b != -1), b))
            return plan.when(b == -1, -a, truncated - ((a % b != 0) & ((a < 0) != (b < 0))))
        return plan.sql(plan.spelling("floor by positive"), INTEGER, a, b, reach=max(a.reach - b.reach + 1, 1))

    def __mod__(self, other: Any) -> Sql:
        """With the sign of the divisor."""
        plan, a, b = self.plan, self.plan.let(self.number()), self.plan.let(self.plan.operand(other))
        if "float" in (a.type.kind, b.type.kind):
            return a - b * (a / b).floor()
        a, b = plan.aligned(plan.cast(a, CODE) if a.reach < 32 else a, b)
        if (b.constant or 0) > 0:
            return plan.sql(plan.spelling("modulo positive"), a.type, a, b, reach=b.reach)
        rest = plan.let(plan.when(b != 0, plan.operate("%", a.type, a, plan.when(b == -1, 1, b))))
        return plan.when((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)

    def __pow__(self, other: Any) -> Sql:
        plan, a, b = self.plan, self.double(), self.plan.operand(other).double()
        if b.constant is not None and math.isfinite(b.constant):
            return plan.spell("pow", FLOAT, a, b)
        a, b = plan.let(a), plan.let(b)
        one = ((a == 1) & b.is_not_null()) | ((a == -1) & (b.abs() == math.inf))  # where Java gives NaN
        return plan.when(one, 1.0, plan.spell("pow", FLOAT, a, b))

    __rsub__, __rtruediv__, __rpow__ = _reflected(__sub__), _reflected(__truediv__), _reflected(__pow__)
    __rfloordiv__, __rmod__ = _reflected(__floordiv__), _reflected(__mod__)
    truediv, floordiv, mod, pow, neg, not_ = __truediv__, __floordiv__, __mod__, __pow__, __neg__, __invert__

    def abs(self) -> Sql:
        x = self.plan.let(self)
        return self.plan.sql("abs({0})", x.type, x) if x.type.kind == "float" else self.plan.when(x < 0, -x, x)

    __abs__ = abs
    exp, cbrt, arctan, tanh = _function("exp"), _function("cbrt"), _function("atan"), _function("tanh")
    sqrt = _function("sqrt", lambda x: x >= 0)
    sin = _function("sin", lambda x: x.is_finite())
    cos = _function("cos", lambda x: x.is_finite())
    tan = _function("tan", lambda x: x.is_finite())

    def log(self, base: float = math.e) -> Sql:
        plan, x = self.plan, self.plan.let(self.double())
        natural = plan.when(x > 0, plan.sql("ln({0})", FLOAT, x), plan.when(x == 0, -math.inf, x * math.nan))
        return natural if base == math.e else natural / math.log(base)

    def log10(self) -> Sql:
        return self.log(10)

    def log1p(self) -> Sql:
        """DuckDB has none. The ratio undoes the rounding of 1 + x."""
        x = self.plan.let(self.double())
        total = self.plan.let(x + 1)
        return self.plan.when((total == 1) | (x == math.inf), x, total.log() * (x / (total - 1)))

    def floor(self) -> Sql:
        whole = self.type.kind != "float"
        return self if whole else self.plan.spell("floor", FLOAT, self.plan.let(self.double()))

    def ceil(self) -> Sql:
        return -(-self).floor()

    def round(self, decimals: int = 0) -> Sql:
        """Halves go to the even neighbour."""
        if self.type.kind != "float":
            return self
        plan, x, scale = self.plan, self.plan.let(self.double()), 10.0**decimals
        rounded = plan.let(plan.spell("round", FLOAT, plan.let(x * scale)) / scale)
        return plan.when(rounded.is_finite(), rounded, x)

    def sign(self) -> Sql:
        x = self.plan.let(self)
        return self.plan.when(x.not_a_number() | (x == 0), x, self.plan.when(x > 0, 1, self.plan.when(x < 0, -1)))

    def clip(self, lower_bound: Any = None, upper_bound: Any = None) -> Sql:
        plan = self.plan
        x = result = plan.let(self)
        if upper_bound is not None:
            high = plan.let(plan.operand(upper_bound))
            result = plan.when((x > high) & ~x.not_a_number() & ~high.not_a_number(), high, result)
        if lower_bound is not None:
            low = plan.let(plan.operand(lower_bound))
            result = plan.when((x < low) & ~low.not_a_number(), low, result)
        return result

    def is_null(self) -> Sql:
        return self.plan.spell("is_null", BOOLEAN, self)

    def is_not_null(self) -> Sql:
        return self.plan.spell("is_not_null", BOOLEAN, self)

    def not_a_number(self) -> Sql:
        """True for NaN alone. Null may give false."""
        return self.is_nan() if self.plan.dialect.has_nan else self.plan.operand(False)

    def is_nan(self) -> Sql:
        if not self.plan.dialect.has_nan:
            raise self.plan.unsupported("a test for NaN")
        return self.double() == math.nan  # Spark's isnan is false for null

    def is_finite(self) -> Sql:
        return self.plan.spell("is_finite", BOOLEAN, self.double())

    def is_in(self, values: Iterable[Any]) -> Sql:
        literals = [self.plan.operand(value).text for value in values]
        if not literals:
            return self.plan.when(self.is_not_null(), False)
        return self.plan.joined(self.plan.dialect.contains(self.text, literals), BOOLEAN, [self])

    def fill_null(self, value: Any) -> Sql:
        x, fill = self.plan.aligned(self, value)
        return self.plan.sql("coalesce({0}, {1})", x.type, x, fill, reach=max(x.reach, fill.reach))

    def fill_nan(self, value: Any) -> Sql:
        if value is None and not self.plan.dialect.has_nan:
            return self
        x = self.plan.let(self)
        return self.plan.when(x.is_nan(), value, x)

    min, max, count = _aggregate("min({0})"), _aggregate("max({0})"), _aggregate("count({0})", INTEGER)
    mean, std = _aggregate("avg({0})", FLOAT), _aggregate("stddev_samp({0})", FLOAT)
    median = _aggregate("median(CAST({0} AS DOUBLE))", FLOAT)

    def sum(self) -> Sql:
        x = self.double() if self.type.kind == "float" else self.number()
        return self.plan.sql("sum({0})", FLOAT if x.type == FLOAT else INTEGER, x, summary=True).fill_null(0)

    @property
    def str(self) -> Strings:
        return Strings(self)


class Strings:
    def __init__(self, x: Sql) -> None:
        self.plan, self.x = x.plan, x

    def strip_chars(self) -> Sql:
        return self.plan.spell("strip", TEXT, self.x, WHITESPACE)

    def to_lowercase(self) -> Sql:
        return self.plan.spell("lower", TEXT, self.x)

    def len_chars(self) -> Sql:
        return self.plan.sql("CAST(length({0}) AS INTEGER)", CODE, self.x)

    def slice(self, offset: int, length: int) -> Sql:
        return self.plan.spell("slice", TEXT, self.x, offset + 1, length)

    def contains(self, pattern: str) -> Sql:
        return self.plan.spell("matches", BOOLEAN, self.x, pattern)

    def extract(self, pattern: str, group: int) -> Sql:
        """For a group that cannot be empty."""
        return self.plan.spell("extract", TEXT, self.x, pattern, group)
