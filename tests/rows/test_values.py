"""What a row may hold, and how it is keyed."""

import datetime as dt
import enum
import math
import types
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

import treefeat
from tests.cases import sample
from tests.rows.paths import Paths
from treefeat import Recipe, TreefeatError
from treefeat.frames.row.plan import RowPlan


class City(enum.StrEnum):
    OSLO = "Oslo"


MISSING = [None, math.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN")]
NUMBERS = [
    3, 2.5, 1e-7, 1.5e-5, 1e20, True, np.bool_(False), np.int8(-3), np.uint8(200), np.uint64(2**64 - 1),
    np.float16(0.7), np.float32(0.7), np.float64(0.7), Decimal("1.50"), Decimal(3), 2**53 + 1, 2**63, -(2**63), 2**64,
    -(10**30), 10**40, 10**400,
]  # fmt: skip
TEXTS = [
    "Oslo", np.str_("Oslo"), City.OSLO, "3", "", " Large ", "2021-03-15", "2021-02-30", "2021-03-28 02:30",
    "2021-10-31T02:30", "2021-03-15T23:59:59.9999994-05:00", "2021-03-15Z", "15/03/2021", "1/3/2021", "a\\b\nc",
    "Mon 15 MARCH 21, 12:05 am",
]  # fmt: skip
TIMES = [
    dt.date(2021, 3, 15), dt.datetime(2021, 3, 15, 10, 30, 1, 5), pd.Timestamp("2021-03-15 10:30"),
    np.datetime64("2021-03-15T10:30:00.000001"), pd.Timestamp("2021-03-28 03:30", tz="Europe/Berlin"),
    dt.datetime(2021, 11, 7, 1, 30, fold=1, tzinfo=ZoneInfo("America/New_York")),
    dt.datetime(2021, 3, 15, 23, tzinfo=dt.UTC), dt.time(1, 2, 3, 4), dt.timedelta(days=-1, microseconds=1),
    pd.Timedelta("36h"), np.timedelta64(90, "s"),
]  # fmt: skip
LISTS = [[], ["Oslo", None, "x"], ("large",), {"Oslo"}, [1, 2], np.array([1, 2]), [0.5], ["Oslo", 1], {"Oslo": 1}]


def training_rows():
    return sample().with_columns(
        clock=pl.col("moment").dt.time(),
        wait=pl.col("moment") - dt.datetime(2021, 4, 1),
        code=(pl.col("count") / 2).cast(pl.String).str.strip_suffix(".0").cast(pl.Categorical),
        offset=pl.col("moment").dt.replace_time_zone("UTC").dt.cast_time_unit("ms"),
        tags=pl.concat_list("city", "size"),
        spelled=pl.col("day").dt.strftime("%d/%m/%Y"),
        worded=pl.col("moment").dt.strftime("%a %d %B %y, %I:%M %p"),
        nothing=None,
    )


RECIPES = {
    **{name: Recipe().discretize(name).onehot(name).fill_na(name) for name in ("x", "single", "count", "flag")},
    **{name: Recipe().count_encode(name).fill_na(name) for name in ("city", "grade", "code", "clock", "wait")},
    **{name: Recipe().periodic(name).fill_na(name) for name in ("day", "moment", "zoned", "offset")},
    "day_text": Recipe().periodic("day_text"),
    "size": Recipe().ordinal("size", ["small", "medium", "large"]),
    "spelled": Recipe().periodic("spelled", format="%d/%m/%Y"),
    "worded": Recipe().periodic("worded", format="%a %d %B %y, %I:%M %p"),
    "tags": Recipe().onehot("tags"),
    "nothing": Recipe().onehot("nothing").fill_na("nothing", value=1),
}


@pytest.mark.filterwarnings("ignore::treefeat.TreefeatWarning")
@pytest.mark.parametrize("name", RECIPES)
def test_any_value_in_any_column(name):
    paths = Paths(RECIPES[name].fit(training_rows().select(name)))
    for value in [*MISSING, *NUMBERS, *TEXTS, *TIMES, *LISTS]:
        paths.check({name: value})
        paths.check({name: None})  # it runs the function that was built for the value before it


@pytest.fixture
def recipe():
    return (
        Recipe()
        .fill_na("x", value=0, indicator=False)
        .onehot("k")
        .fit(pl.DataFrame({"x": [0.5, None], "k": ["a", "b"]}))
    )


@pytest.fixture
def built(monkeypatch):
    """The source of each function that gets built."""
    sources, define = [], RowPlan.define
    monkeypatch.setattr(RowPlan, "define", lambda *given: sources.append("\n".join(given[2])) or define(*given))
    return sources


@pytest.mark.parametrize("unread", [10**400, object(), {"a": [1]}, "\ud800", 1j], ids=lambda each: type(each).__name__)
def test_an_unread_value_is_handed_back(recipe, unread):
    result = Paths(recipe).by_function({"note": unread, "x": None, "k": "b"})
    assert list(result.items()) == [("x", 0.0), ("k", "b"), ("k_a", 0), ("k_b", 1), ("note", unread)]


def test_a_huge_integer_passes_through_a_frame_too(recipe):
    assert Paths(recipe).by_frame({"note": 10**400, "x": 1, "k": "a"})["note"] == 10**400


@pytest.mark.parametrize("value", [b"1", {"a": 1}, 1j])
def test_other_objects_are_refused_where_a_step_reads_them(recipe, value):
    with pytest.raises(TreefeatError, match='fill_na: column "x" holds lists, structs or other objects'):
        recipe.transform({"x": value, "k": "a"})


def test_keys(recipe):
    paths = Paths(recipe)
    for row in [
        {"k": "a", "b": 1, "a": 2, "x": 1.0},
        {"a": 2, "b": 1, "x": 1.0, "k": "a"},
        {"k": "a", 7: "seven", "x": 1.0},
        {"k": "a", 7.0: "seven", "x": 1.0},
        {"x": 1.0, "j": "a"},
        {"x": 1.0, "k": "a", "k_a": 1},
        types.MappingProxyType({"x": 1.0, "k": "a"}),
    ]:
        paths.check(row)
        paths.check(row)


def test_gaps_integers_and_the_order_of_keys_share_one_function(recipe, built):
    rows = [{"x": None, "k": None}, {"x": 1.5, "k": "a"}, {"k": math.nan, "x": 2}, {"x": np.float64(3), "k": "z"}]
    assert [recipe.transform(row)["x"] for row in rows] == [0.0, 1.5, 2.0, 3.0]
    assert len(built) == 1 and rows[0] == {"x": None, "k": None}


def test_names_and_levels_never_become_source(built, tmp_path):
    odd = ['secret"', "secret'", "secret\\", "secret\n1/0", "{secret}", "'''secret\0"]
    frame = pl.DataFrame(dict.fromkeys(odd, odd))
    Recipe().onehot(odd).ordinal(odd[0], odd).fill_na(odd, value=odd[3]).fit(frame).save(tmp_path / "recipe.json")
    paths = Paths(treefeat.load(tmp_path / "recipe.json"))
    for level in [*odd, None, "new\\\n"]:
        paths.check(dict.fromkeys(odd, level))
    assert paths.by_function(dict.fromkeys(odd))[odd[2]] == odd[3]
    assert built and not any("secret" in source for source in built)


def test_a_long_chain_of_expressions_compiles():
    frame = pl.DataFrame({f"x{number}": [0.0, 1.0, 3.0] for number in range(300)})
    Paths(Recipe().reduce(frame.columns, n_components=1).fit(frame)).check(frame.row(2, named=True))
