import datetime as dt
import math
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.datasets import births
from tests.frames import columns, names
from treefeat import TreefeatError, TreefeatWarning


def test_parts_agree_with_pandas_over_four_centuries(make):
    moments = pd.DatetimeIndex(np.random.default_rng(0).integers(-8e9, 8e9, 3000).astype("datetime64[s]"))
    expected = {
        "weekday": moments.day_of_week + 1,
        "is_weekend": moments.day_of_week >= 5,
        "day": moments.day,
        "month": moments.month,
        "day_of_year": moments.day_of_year,
        "hour": moments.hour,
        "minute": moments.minute,
        "minute_of_day": moments.hour * 60 + moments.minute,
        "week": moments.isocalendar().week,
        "quarter": moments.quarter,
        "year": moments.year,
        "is_month_end": moments.is_month_end,
    }
    result = columns(make({"t": moments.as_unit("us").to_numpy()}).tf.periodic("t", parts=list(expected), drop=True))
    assert result == {f"t_{part}": list(values) for part, values in expected.items()}


def test_default_parts(make):
    day = ["t_weekday", "t_is_weekend", "t_day", "t_month", "t_day_of_year"]
    for value in (dt.date(2021, 3, 15), "2021-03-15"):
        assert names(make({"t": [value]}).tf.periodic("t", drop=True)) == day
    for value in (dt.datetime(2021, 3, 15), "2021-03-15 10:30"):
        assert names(make({"t": [value]}).tf.periodic("t", drop=True)) == [*day, "t_hour", "t_minute_of_day"]
    assert columns(make({"t": [dt.time(10, 30)]}).tf.periodic("t", drop=True)) == {
        "t_hour": [10],
        "t_minute_of_day": [630],
    }


def test_wall_time_is_in_the_fitted_zone_across_a_clock_change(make):
    utc = pl.Series([dt.datetime(2021, 3, 28, 0, 30), dt.datetime(2021, 3, 28, 1, 30)]).dt.replace_time_zone("UTC")
    train = make({"t": utc.dt.convert_time_zone("Europe/Berlin")}).tf.periodic("t", parts="hour")
    assert columns(train)["t_hour"] == [1, 3]
    for new in (utc, utc.dt.convert_time_zone("Asia/Tokyo"), ["2021-03-28T00:30Z", "2021-03-27T20:00:00-05:30"]):
        assert columns(make({"t": new}).tf.apply(train.tf.recipe()))["t_hour"] == [1, 3]
    with pytest.raises(TreefeatError, match=r'column "t" holds datetimes, but held datetimes in the zone Europe'):
        columns(make({"t": utc.dt.replace_time_zone(None)}).tf.apply(train.tf.recipe()))


@pytest.mark.parametrize("zone", [dt.timezone(dt.timedelta(hours=5, minutes=45)), ZoneInfo("Asia/Kathmandu")])
def test_a_zone_of_a_fixed_offset(zone):
    result = pd.DataFrame({"t": [pd.Timestamp("2021-03-15 00:10", tz=zone), None]}).tf.periodic("t").tf.fill_na("t")
    assert (result["t_day"][0], result["t_minute_of_day"][0], result["t"][0].hour) == (15, 10, 0)


@pytest.mark.parametrize(("period", "name", "expected"), [
    ("14d", "t_mod_14d", [0, 13.5, 1]),
    (dt.timedelta(days=14), "t_mod_14d", [0, 13.5, 1]),
    ("24 hours", "t_mod_24h", [0, 12, 0]),
])  # fmt: skip
def test_durations(make, period, name, expected):
    moments = [dt.datetime(1970, 1, 15), dt.datetime(1969, 12, 31, 12), dt.datetime(1970, 1, 30)]
    assert columns(make({"t": moments}).tf.periodic("t", period, drop=True)) == {name: expected}


def test_numbers_agree_with_python(make):
    x = np.random.default_rng(0).normal(size=500) * 1000
    assert columns(make({"x": x}).tf.periodic("x", 7.3))["x_mod_7.3"] == pytest.approx([v % 7.3 for v in x])
    assert columns(make({"x": [2**62 + 1]}).tf.periodic("x", [10, 1000], drop=True)) == {
        "x_mod_10": [5],
        "x_mod_1000": [905],
    }


def test_sincos_agrees_with_numpy_all_round_the_circle(make):
    x = np.r_[np.arange(-48, 49), np.random.default_rng(0).uniform(-100, 100, 200)]
    result = columns(make({"x": x}).tf.periodic("x", 24, output="sincos"))
    assert result["x_mod_24_sin"] == pytest.approx(np.sin(x * np.pi / 12), abs=1e-14)
    assert result["x_mod_24_cos"] == pytest.approx(np.cos(x * np.pi / 12), abs=1e-14)


def test_sincos_of_parts_leaves_flags_alone(make):
    result = columns(
        make({"t": [dt.date(2021, 3, 6)]}).tf.periodic("t", parts=["month", "is_weekend"], output="sincos")
    )
    assert result["t_month_sin"] + result["t_month_cos"] == pytest.approx([1, math.cos(math.pi / 2)])
    assert result["t_is_weekend"] == [1]


def test_other_spellings_take_a_format(make):
    frame = make({"t": ["01/02/2024", " 13/02/2024 ", "", None]})
    with pytest.raises(TreefeatError, match=r'periodic: column "t" .* pass format=.* Found: "01/02/2024"'):
        columns(frame.tf.periodic("t"))
    assert columns(frame.tf.periodic("t", format="%d/%m/%Y"))["t_day"] == [1, 13, None, None]
    with pytest.raises(TreefeatError, match='Found: "2021-02-30"'):
        columns(make({"t": ["2021-02-30"]}).tf.periodic("t"))


def test_holidays_hold_in_later_years(make):
    recipe = make({"t": [dt.date(2000, 1, 5)]}).tf.periodic("t", parts=["is_holiday"], country="US").tf.recipe()
    days = [dt.date(2040, 7, 4), dt.date(2040, 7, 5), dt.date(2031, 11, 27), dt.date(2200, 7, 4)]
    assert columns(make({"t": days}).tf.apply(recipe))["t_is_holiday"] == [1, 0, 1, None]


def test_auto_finds_the_week_in_births(make):
    result = make(births()).tf.periodic("date", "auto", target="births")
    assert columns(result)["date_cycle_from_births"] == [(day - 365) % 7 for day in range(len(births()))]
    assert columns(result.tf.recipe().describe())["learned"] == ["period 7 days"]


def test_auto_on_more_rows_than_it_searches():
    x = np.arange(1_200_000)
    frame = pl.DataFrame({"x": x, "y": np.random.default_rng(0).normal(x % 7.3 / 7.3, 1)})
    assert frame.tf.periodic("x", "auto", target="y").tf.recipe().describe()["learned"][0] == "period 7.3"


def test_auto_says_when_it_finds_nothing(make):
    frame = make({"x": np.arange(500), "y": np.random.default_rng(0).normal(size=500)})
    with pytest.warns(TreefeatWarning, match='found no period of "y" along "x"') as caught:
        assert names(frame.tf.periodic("x", "auto", target="y")) == ["x", "y"]
    assert caught[0].filename == __file__


@pytest.mark.parametrize(("column", "settings", "message"), [
    ("x", {}, "Pass period="),
    ("x", {"period": 0}, "not a positive number"),
    ("x", {"period": "7d"}, "must be a number"),
    ("x", {"period": "auto"}, "Pass target="),
    ("t", {"period": 7}, "Dates take a duration"),
    ("t", {"period": "1M"}, "not a fixed duration"),
    ("t", {"parts": ["hour"]}, "which have no hour"),
    ("t", {"parts": ["season"]}, "is not one of"),
    ("t", {"parts": ["is_holiday"]}, "needs country="),
    ("t", {"country": "Atlantis"}, "ISO code"),
    ("z", {}, 'no column "z". Its columns: x, t'),
])  # fmt: skip
def test_errors(make, column, settings, message):
    with pytest.raises(TreefeatError, match=f"^periodic: .*{message}"):
        make({"x": [1], "t": [dt.date(2021, 1, 1)]}).tf.periodic(column, **settings)


def test_holidays_are_missing_in_years_that_the_package_lacks(make):
    days = [dt.date(1989, 12, 25), dt.date(1990, 12, 25), dt.date(1991, 12, 25), dt.date(1991, 12, 27)]
    found = columns(make({"t": days}).tf.periodic("t", country="DE"))["t_is_holiday"]
    assert found in ([None, None, 1, 0], [None, 1, 1, 0])  # older versions of the package begin in 1990
    # India's calendar has its lunar holidays for some years only.
    days = [dt.date(2021, 1, 26), dt.date(2099, 1, 26)]
    assert columns(make({"t": days}).tf.periodic("t", country="IN"))["t_is_holiday"] == [1, None]


@pytest.mark.parametrize(("rows", "periods", "output", "limit"), [
    (2, 20_000, "value", "max_columns"), (2, 3_000, "sincos", "max_columns"), (50_000, 4_500, "value", "max_cells")
])  # fmt: skip
def test_too_many_periods_are_refused(rows, periods, output, limit):
    with pytest.raises(TreefeatError, match=f"^periodic: .*{limit}"):
        pl.DataFrame({"x": range(rows)}).tf.periodic("x", range(1, periods + 1), output=output)


@pytest.mark.parametrize(("settings", "message"), [
    ({"subdivision": "CA"}, "subdivision= needs country="),
    ({"period": "999999999d"}, "longer than any span of dates"),
])  # fmt: skip
def test_settings_that_could_not_be_honoured_are_refused(make, settings, message):
    with pytest.raises(TreefeatError, match=message):
        make({"day": ["2021-03-15"]}).tf.periodic("day", **settings)
