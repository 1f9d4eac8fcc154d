import datetime as dt

import numpy as np
import polars as pl
import pytest

from tests.frames import columns, names
from treefeat import TreefeatError, TreefeatWarning

DAYS = [dt.date(2021, 3, 14), dt.date(2021, 3, 15), dt.date(2021, 3, 16)]


def test_a_column_per_point(make):
    frame = make({"x": [1, 5, 9]})
    assert columns(frame.tf.breakpoint("x", [5, 5.5], drop=True)) == {"x_after_5": [0, 1, 1], "x_after_5.5": [0, 0, 1]}
    assert names(frame.tf.breakpoint("x", [2, 6], name="era")) == ["x", "era_2", "era_6"]


@pytest.mark.parametrize("at", ["2021-03-15", DAYS[1], dt.datetime(2021, 3, 15), np.datetime64("2021-03-15")])
@pytest.mark.parametrize("values", [DAYS, [str(day) for day in DAYS], pl.Series(DAYS).cast(pl.Datetime("ns"))])
def test_dates_however_written(make, at, values):
    assert columns(make({"t": values}).tf.breakpoint("t", at))["t_after_2021-03-15"] == [0, 1, 1]


def test_a_point_without_a_zone_is_in_the_columns_zone(make):
    tokyo = pl.Series([dt.datetime(2021, 3, 14, 23), dt.datetime(2021, 3, 15, 1)]).dt.replace_time_zone("Asia/Tokyo")
    assert columns(make({"t": tokyo}).tf.breakpoint("t", "2021-03-15", name="b"))["b"] == [0, 1]
    assert columns(make({"t": tokyo}).tf.breakpoint("t", "2021-03-15T00:00Z", name="b"))["b"] == [0, 0]


def test_a_point_equals_the_value_that_it_spells(make):
    assert columns(make({"x": pl.Series([0.7], dtype=pl.Float32)}).tf.breakpoint("x", 0.7, name="b"))["b"] == [1]
    assert columns(make({"x": [2**60, 2**60 + 1]}).tf.breakpoint("x", 2**60 + 1, name="b"))["b"] == [0, 1]


def test_auto_numbers_the_segments(make):
    days = pl.date_range(dt.date(2020, 1, 1), dt.date(2020, 10, 26), eager=True)
    level = np.repeat([0, 9, 3], 100) + np.random.default_rng(0).normal(size=300) * 0.5
    result = make({"t": days, "y": level}).tf.breakpoint("t", "auto", target="y")
    assert columns(result)["t_segment_from_y"] == [0] * 100 + [1] * 100 + [2] * 100
    assert columns(result.tf.recipe().describe())["learned"] == ["changes at 2020-04-10, 2020-07-19"]


def test_auto_says_when_it_finds_nothing(make):
    frame = make({"x": np.arange(300), "y": np.random.default_rng(0).normal(size=300)})
    with pytest.warns(TreefeatWarning, match="found no shift"):
        assert names(frame.tf.breakpoint("x", "auto", target="y")) == ["x", "y"]


@pytest.mark.parametrize(
    ("column", "at", "message"),
    [
        ("x", "2021-03-15", "not one of those"),
        ("t", 5, "is for numbers"),
        ("t", "15/03/2021", "ISO date"),
        ("x", [], "needs"),
    ],
)
def test_errors(make, column, at, message):
    with pytest.raises(TreefeatError, match=f"^breakpoint: .*{message}"):
        make({"x": [1, 2, 3], "t": DAYS}).tf.breakpoint(column, at)


def test_too_many_points_are_refused(make):
    with pytest.raises(TreefeatError, match=r"^breakpoint: .*max_columns"):
        make({"x": [1]}).tf.breakpoint("x", range(20_000))
