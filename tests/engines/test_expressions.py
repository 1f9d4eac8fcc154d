"""SQL expressions against the polars expressions that they mirror, on awkward values."""

import datetime as dt
import itertools
import math

import polars as pl
import pytest

from tests.engines.engines import assert_same_rows
from treefeat.frames import wrap
from treefeat.frames.types import FLOAT, FLOAT32, INTEGER, TEXT, ColumnType

FLOATS = [None, math.nan, -math.inf, math.inf, -1e308, -7.5, -1.0, 0.0, 1e-20, 0.5, 2.5, 3.0, 1234.5678, 1e20]
INTEGERS = [None, -(2**63) + 1, -7, -1, 0, 1, 3, 2**53 + 1, 2**63 - 1]
METHODS = "abs log log10 log1p exp sqrt cbrt sin cos tan arctan tanh floor ceil round sign is_nan is_finite neg"

ON_FLOATS = {name: lambda a, b, name=name: getattr(a, name)() for name in METHODS.split()} | {
    "arithmetic": lambda a, b: (1 - a) * b + 0.1,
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


def compute(native, build):
    frame = wrap(native)
    plan = frame.plan({name: frame.type(name) for name in frame.names})
    for name, (expr, type) in build(plan).items():
        plan.put(name, plan.cast(expr, type), type)
    return frame.attach(plan, ["id", *plan.made]).native


def check(engine, data, build):
    data = data.with_columns(id=pl.int_range(data.height))
    actual, expected = engine.collect(compute(engine.frame(data), build)), compute(data.lazy(), build).collect()
    assert_same_rows(actual, expected, "id")
    nans = [frame.sort("id").select(pl.col(pl.Float64).is_nan()).to_dicts() for frame in (actual, expected)]
    assert nans[0] == nans[1]


@pytest.mark.parametrize(
    ("values", "functions", "type"), [(FLOATS, ON_FLOATS, FLOAT), (INTEGERS, ON_INTEGERS, INTEGER)], ids=["f", "i"]
)
def test_operators_and_methods(engine, values, functions, type):
    data = pl.DataFrame(list(itertools.product(values, values)), ["a", "b"], orient="row")
    check(engine, data, lambda plan: {n: (f(plan.stored("a"), plan.stored("b")), type) for n, f in functions.items()})


def test_overflow_is_null(engine):
    def build(plan):
        return {"next": (plan.stored("a") + 1, INTEGER), "square": (plan.stored("a") * plan.stored("a"), INTEGER)}

    result = engine.collect(compute(engine.frame(pl.DataFrame({"id": [0, 1], "a": [3, 2**63 - 1]})), build))
    assert result.sort("id").rows() == [(0, 4, 9), (1, None, None)]


def test_long_lookups(engine):
    texts = [f"level {n}" for n in range(20)] + ["", "a'b\\", "${x}", "\0", "年齢", "NULL", "😀"]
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

    check(engine, data, build)


def test_changes_of_the_clocks(engine):
    days = [dt.datetime(2021, 3, 28), dt.datetime(2021, 10, 31), dt.datetime(2021, 3, 14), dt.datetime(1960, 1, 1)]
    moments = [day + dt.timedelta(minutes=30 * n, microseconds=1) for day in days for n in range(8)]

    def build(plan):
        micros = plan.values("t")
        moved = {"wall": plan.to_wall(micros, "Europe/Berlin"), "instant": plan.to_instant(micros, "Europe/Berlin")}
        return {name: (x, ColumnType("datetime")) for name, x in moved.items()} | {"day": (micros, ColumnType("date"))}

    check(engine, pl.DataFrame({"t": moments}), build)


def test_formats(engine):
    texts = {
        "%d/%m/%Y": ["15/03/2021", "1/2/2021", "31/02/2021"],
        "%Y%m%d": ["20210315", "19691231", "soon"],
        "%D": ["03/15/69", "03/15/70", "02/29/00"],
        "%FT%T": ["2021-03-14T02:30:00", "2021-11-07T01:30:00", "2021-03-14"],
        "%d %b %Y at %I:%M %p": ["15 Mar 2021 at 01:05 PM", "1 Jan 2021 at 12:00 AM", ""],
        "%F %R%z": ["2021-03-15 10:00+0530", "2021-03-15 10:00-01:00", None],
        "%F %T%.f": ["2021-03-15 10:00:01.25", "2021-03-15 10:00:01.000001", "2021-03-15 10:00:01"],
    }
    data = pl.DataFrame({f"t{at}": values for at, values in enumerate(texts.values())})

    def build(plan):
        return {f"p{at}": (plan.parse_time(plan.values(f"t{at}"), each), INTEGER) for at, each in enumerate(texts)}

    check(engine, data, build)
