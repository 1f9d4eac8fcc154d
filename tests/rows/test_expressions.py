"""Each method of a row's expressions beside polars' own, which a step of the user's may call."""

import itertools
import math

import polars as pl
import pytest

from tests.rows.paths import Paths, is_same
from treefeat import Recipe
from treefeat.core.step import ColumnStep
from treefeat.frames import wrap
from treefeat.frames.row.plan import RowPlan
from treefeat.frames.types import BOOLEAN, FLAG, FLOAT, FLOAT32, INTEGER, TEXT

FLOATS = [None, 0.0, -0.0, 1.0, -2.5, 0.7, 3.0, 1e308, math.inf, -math.inf]
INTEGERS = [None, 0, 1, -1, -7, 127, -128, 2**62, -(2**63) + 1]
TEXTS = [None, "", " A\x1c\u2003", "İΣ", "12", "-0", "+3", "1.", ".5e1", " 1", "1_0", "٣", "nan", "ab\n", "9" * 30]

FUNCTIONS = ["exp", "log", "log1p", "sqrt", "sin", "cos", "tan", "floor", "ceil", "is_finite"]
COMPARISONS = ["a == b", "a != b", "a < b", "a <= b", "a > b", "a >= b"]
NUMERIC = [*COMPARISONS, "a + b", "a - b", "a * b", "a / b", "a // b", "a % b", "2 - a", "1.0 / a", "a.abs()", "-a"]
NUMERIC += ["a.clip(-1, 2)", "a.fill_null(b)", "a.fill_null(1.5)", "p.when(a > 0, b)", "p.when(a > b, a, b).is_null()"]
NUMERIC += ["p.cast(a, FLAG)", "p.cast(a, INTEGER)", "p.cast(a, FLOAT32)", "p.cast(a, BOOLEAN)", "p.cast(a, TEXT)"]
EXPRESSIONS = [
    *((FLOATS, text) for text in NUMERIC),
    *((FLOATS, f"a.{method}()") for method in FUNCTIONS),
    *((FLOATS, text.replace("a", "(a * 0.0)")) for text in COMPARISONS),  # NaN on the left, on the right, and on both
    *((FLOATS, text.replace("b", "(b * 0.0)")) for text in COMPARISONS),
    *((FLOATS, text.replace("a", "(a * 0.0)").replace("b", "(b * 0.0)")) for text in COMPARISONS),
    *((FLOATS, text) for text in ["a ** b", "(a / b).is_nan()", "(a / b).fill_nan(9.0)", "(a / b).clip(0.0, 1.0)"]),
    *((FLOATS, text) for text in ["p.cast(a, FLOAT32) >= 0.7", "p.cast(a, FLOAT32) * 0.1", "p.bin(a / b, [0.0, 1.0])"]),
    *((FLOATS, text) for text in ["(a > 0) & (b > 0)", "(a > 0) | (b > 0)", "~(a > 0)", "a.is_in([0.0, 3.0])"]),
    *((INTEGERS, text) for text in [*NUMERIC, "p.cast(a, FLAG) + 100", "p.cast(a, FLAG) * 1000", "a // 7", "a % -7"]),
    *((TEXTS, f"a.str.{call}") for call in ["strip_chars()", "to_lowercase()", "len_chars()", "slice(1, 2)"]),
    *((TEXTS, text) for text in ["a.str.contains('b$')", "a.str.extract('([0-9$])[.]?$', 1)", "a < b"]),
    *((TEXTS, text) for text in ["p.cast(a, INTEGER)", "p.cast(a, FLOAT)"]),
]
TYPES = {"BOOLEAN": BOOLEAN, "FLAG": FLAG, "FLOAT": FLOAT, "FLOAT32": FLOAT32, "INTEGER": INTEGER, "TEXT": TEXT}


@pytest.mark.parametrize(("values", "text"), EXPRESSIONS, ids=[text for _, text in EXPRESSIONS])
def test_an_expression_means_what_it_does_in_polars(values, text):
    rows = pl.DataFrame(list(itertools.product(values, values)), ["a", "b"], orient="row")
    frame = wrap(rows)
    types = {name: frame.type(name) for name in "ab"}
    theirs, ours = frame.plan(types), RowPlan(types)
    expected, actual = (eval(text, TYPES | {"p": p, "a": p.values("a"), "b": p.values("b")}) for p in (theirs, ours))
    expected = theirs.program([expected.alias("result")]).prepare(rows.lazy()).select(expected).collect().to_series()
    ours.put("result", actual, actual.type)
    function = ours.function(["result"])
    for row, value in zip(rows.rows(named=True), expected, strict=True):
        assert is_same(function(row)["result"], value), (row, function(row), value)


class Halved(ColumnStep):
    def fit_column(self, data, name):
        return None

    def column_features(self, learned, column):
        yield "half", column.number / 2, FLOAT


class Bent(Halved):
    def column_features(self, learned, column):
        yield "bent", column.number.arcsinh(), FLOAT


class Signed(Halved):
    def column_features(self, learned, column):
        yield "sign", pl.when(column.number < 0).then(-1.0).otherwise(1.0), FLOAT


def test_a_step_of_your_own_runs_as_a_function_where_it_can_and_else_as_a_frame():
    halved, bent, signed = (
        Recipe([kind(columns=("x",))]).fit(pl.DataFrame({"x": [1.0]})) for kind in (Halved, Bent, Signed)
    )
    assert Paths(halved).by_function({"x": 3.0}) == {"x": 3.0, "x_half": 1.5}
    assert bent.transform({"x": 3.0})["x_bent"] == pytest.approx(math.asinh(3))
    assert signed.transform({"x": -3.0})["x_sign"] == -1.0
