"""SQL expressions against the polars expressions that they mirror, on awkward values."""

import datetime as dt
import itertools
import math
import sys

import polars as pl
import pytest

from tests.engines.engines import assert_same_rows
from treefeat.frames import wrap
from treefeat.frames.column import Column
from treefeat.frames.sql.dialects import DIALECTS
from treefeat.frames.sql.statement import TablePlan
from treefeat.frames.types import CODE, FLOAT, FLOAT32, INTEGER, TEXT, ColumnType

FLOATS = [None, math.nan, -math.inf, math.inf, -1e308, -7.5, -1.0, 0.0, 1e-20, 0.5, 2.5, 3.0, 1234.5678, 1e20]
FLOATS += [5e-324, -1e-300, 1e-45, 1 + 2**-24, 1 + 3 * 2**-24, 3.5e38, 710.0, -746.0, 1e200, sys.float_info.max]
INTEGERS = [None, -(2**63) + 1, -7, -1, 0, 1, 3, 2**53 + 1, 2**63 - 1]
METHODS = "abs log log10 log1p exp sqrt cbrt sin cos tan arctan tanh floor ceil round sign is_nan is_finite neg"

ON_FLOATS = {name: lambda a, b, name=name: getattr(a, name)() for name in METHODS.split()} | {
    "arithmetic": lambda a, b: (1 - a) * b + 0.1,
    "sum": lambda a, b: a + b,
    "difference": lambda a, b: a - b,
    "product": lambda a, b: a * b,
    "tenth": lambda a, b: a * 0.1,
    "divide": lambda a, b: a / b,
    "inverse": lambda a, b: 1 / a,
    "floor divide": lambda a, b: a // b,
    "modulo": lambda a, b: a.clip(-1e4, 1e4) % 2.0,
    "power": lambda a, b: a**b,
    "log 2": lambda a, b: a.log(2),
    "round 2": lambda a, b: a.round(2),
    "clip": lambda a, b: a.clip(-1, 2.75),
    "clip to": lambda a, b: a.clip(upper_bound=b),
    "compare": lambda a, b: (a >= b) | ~(b != 3),
    "weigh": lambda a, b: (a > b).cast(pl.Int8) * a,
    "fill": lambda a, b: a.fill_nan(None).fill_null(b),
    "whole": lambda a, b: a.cast(pl.Int16, strict=False),
    "single": lambda a, b: a.cast(pl.Float32),
    "single equals": lambda a, b: a.cast(pl.Float32) == 1234.5678,
}
ON_INTEGERS = {
    "floor divide": lambda a, b: a // b,
    "modulo": lambda a, b: a % b,
    "by three": lambda a, b: a // 3,
    "rest of three": lambda a, b: a % 3,
    "negative": lambda a, b: a % -3,
    "small": lambda a, b: (a % 100) * (b % 100) - 5,
    "among": lambda a, b: a.is_in([-7, 3]),
    "among many": lambda a, b: a.is_in(list(range(10))),
    "among more": lambda a, b: a.is_in(list(range(100))),
    "abs": lambda a, b: a.abs(),
}


def put(plan, build):
    for name, (expr, type) in build(plan).items():
        plan.put(name, plan.cast(expr, type), type)
    return ["id", *plan.made]


def compute(database, data, build, schema=None):
    frame = wrap(data)
    plan = TablePlan({name: frame.type(name) for name in frame.names}, DIALECTS[database.dialect])
    database.store("t", data)
    names = put(plan, build)
    return database.query(plan.statement("t", frame.names, names, ()), schema).select(names)


def check(database, data, build):
    data = data.with_columns(id=pl.int_range(data.height))
    frame = wrap(data.lazy())
    plan = frame.plan({name: frame.type(name) for name in frame.names})
    expected = frame.attach(plan, put(plan, build)).native.collect()
    actual = compute(database, data, build, expected.schema)
    assert_same_rows(actual, expected, "id")
    if database.dialect != "sqlite":  # which holds NaN as null
        nans = [frame.sort("id").select(pl.col(pl.Float64).is_nan()).to_dicts() for frame in (actual, expected)]
        assert nans[0] == nans[1]


@pytest.mark.parametrize(
    ("values", "functions", "type"), [(FLOATS, ON_FLOATS, FLOAT), (INTEGERS, ON_INTEGERS, INTEGER)], ids=["f", "i"]
)
def test_operators_and_methods(database, values, functions, type):
    if database.dialect == "sqlite":  # which has no NaN
        values = [value for value in values if value == value]
        functions = {name: function for name, function in functions.items() if name != "is_nan"}
    data = pl.DataFrame(list(itertools.product(values, values)), ["a", "b"], orient="row")
    check(database, data, lambda plan: {n: (f(plan.stored("a"), plan.stored("b")), type) for n, f in functions.items()})


def test_overflow_is_null(database):
    def build(plan):
        return {"next": (plan.stored("a") + 1, INTEGER), "square": (plan.stored("a") * plan.stored("a"), INTEGER)}

    result = compute(database, pl.DataFrame({"id": [0, 1], "a": [3, 2**63 - 1]}), build)
    assert result.sort("id").rows() == [(0, 4, 9), (1, None, None)]


def test_long_lookups(database):
    odd = "\0" if database.dialect in ("duckdb", "spark") else "\n"
    texts = [f"level {n}" for n in range(20)] + ["", "a'b\\", "${x}", odd, "年齢", "NULL", "😀"]
    levels = {
        "text": (texts, TEXT),
        "plain": (texts[:23], TEXT),
        "dense": (list(range(15, -12, -1)), INTEGER),
        "sparse": ([2**53 + n**9 for n in range(-13, 14)], INTEGER),
        "float": ([n / 7 for n in range(25, 0, -1)] + [math.inf, 0.0], FLOAT),
    }
    data = pl.DataFrame({name: [*(values * 2)[:27], None] for name, (values, _) in levels.items()})

    def build(plan):
        codes = {name: plan.lookup(plan.values(name), type, values[1:]) for name, (values, type) in levels.items()}
        taken = plan.take(codes["text"], [None, math.inf, 5e-324, *[0.1] * 30], FLOAT)
        single = plan.cast(plan.values("float"), FLOAT32)
        found = {f"{name}_code": (code, INTEGER) for name, code in codes.items()}
        return found | {"taken": (taken, FLOAT), "bin": (plan.bin(single, [n / 8 for n in range(40)]), INTEGER)}

    check(database, data, build)


def test_changes_of_the_clocks(database):
    days = [dt.datetime(2021, 3, 28), dt.datetime(2021, 10, 31), dt.datetime(2021, 3, 14), dt.datetime(1960, 1, 1)]
    moments = [day + dt.timedelta(minutes=30 * n, microseconds=1) for day in days for n in range(8)]

    def build(plan):
        micros = Column(plan, "t", ColumnType("datetime"), "test").values
        moved = {"wall": plan.to_wall(micros, "Europe/Berlin"), "instant": plan.to_instant(micros, "Europe/Berlin")}
        return {name: (x, ColumnType("datetime")) for name, x in moved.items()} | {"day": (micros, ColumnType("date"))}

    check(database, pl.DataFrame({"t": moments}), build)


def test_the_calendar(database):
    """Around each new year of a whole cycle of weekdays, and at the ends of four-digit years."""
    new_years = [(dt.date(year, 1, 1) - dt.date(1970, 1, 1)).days for year in (1, 300, 1900, *range(1960, 1990), 9999)]
    days = [day + later for day in new_years for later in (-4, -1, 0, 3, 58, 59, 365)]
    parts = ("day", "month", "day_of_year", "week", "year")

    def build(plan):
        return {part: (plan.calendar(plan.cast(plan.values("n"), CODE), part), INTEGER) for part in parts}

    check(database, pl.DataFrame({"n": days}), build)


def test_very_many_levels_and_new_ones_on_duckdb(duck):
    train = pl.DataFrame({"k": [f"it's {n}" for n in range(500) for _ in range(n % 3 + 1)]})
    new = pl.DataFrame({"id": range(4), "k": ["it's 499", "It's 499", None, "it's 0"]})
    result = duck.collect(train.tf.count_encode("k").tf.recipe().transform(duck.frame(new)))
    assert result.sort("id")["k_count"].to_list() == [2, 0, None, 1]
