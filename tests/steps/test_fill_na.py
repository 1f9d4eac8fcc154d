import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.impute import SimpleImputer

from tests.datasets import credit
from tests.frames import columns, dtypes, names
from treefeat import TreefeatError


@pytest.mark.parametrize(("method", "strategy"), [("mean", "mean"), ("median", "median"), ("mode", "most_frequent")])
def test_agrees_with_scikit_learn(make, method, strategy):
    frame = credit().select("Income", "Assets", "Debt")
    expected = SimpleImputer(strategy=strategy, add_indicator=True).fit_transform(frame.to_numpy())
    np.testing.assert_allclose(list(columns(make(frame).tf.fill_na(method=method)).values()), expected.T)


def test_text_gets_a_level_of_its_own(make):
    frame = make({"k": ["missing", "b", "b", None]})
    assert columns(frame.tf.fill_na())["k"][3] == "(missing)"
    assert columns(frame.tf.fill_na(value="none"))["k"][3] == "none"
    assert columns(frame.tf.fill_na(method="mode"))["k"][3] == "b"


def test_dates_and_booleans(make):
    frame = make({"t": [dt.date(2021, 1, 10), dt.date(2021, 1, 20), None], "flag": [True, False, None]})
    assert columns(frame.tf.fill_na(method="median"))["t"][2] == dt.date(2021, 1, 15)
    assert columns(frame.tf.fill_na("t", dt.date(2000, 1, 1)))["t"][2] == dt.date(2000, 1, 1)
    assert columns(frame.tf.fill_na(value=-5))["t"][2] < dt.date(2021, 1, 1)
    assert columns(frame.tf.fill_na())["flag"] == [1, 0, -1]
    assert columns(frame.tf.fill_na("flag", False))["flag"] == [True, False, False]


@pytest.mark.parametrize("settings", [{}, {"method": "mean"}, {"value": 0.5}])
def test_columns_without_gaps_keep_their_values(make, settings):
    data = {
        "id": [2**62 + 1, 2**62 + 3],
        "hash": pl.Series([2**64 - 1, 5], dtype=pl.UInt64),
        "label": [0, 2],
        "t": pl.Series([1, 2], dtype=pl.Datetime("ns")),
    }
    result = make(data).tf.fill_na(**settings)
    assert dtypes(result) == dtypes(make(data))
    assert [columns(result)[name] for name in ("id", "hash", "label")] == [data["id"], list(data["hash"]), [0, 2]]


def test_nanoseconds_survive():
    frame = pd.DataFrame({"t": pd.to_datetime([1, None], unit="ns")})
    assert frame.tf.fill_na()["t"][0].nanosecond == 1


def test_replay_fills_what_training_did_not_need_to(make):
    recipe = make({"x": [1.0, 3.0], "y": [0, 1]}).tf.fill_na(method="mean").tf.recipe()
    assert columns(make({"x": [None, 9.0]}).tf.apply(recipe)) == {"x": [2, 9]}


def test_a_named_column_is_needed(make):
    recipe = make({"x": [1.0, None], "z": [None, 1.0]}).tf.fill_na("x", indicator=False).tf.recipe()
    assert recipe.needs == ["x"]
    with pytest.raises(TreefeatError, match='apply: the frame lacks "x"'):
        make({"z": [1.0]}).tf.apply(recipe)


def test_exclude(make):
    assert names(make({"x": [1.0, None], "y": [None, 1.0]}).tf.fill_na(exclude="y")) == ["x", "y", "x_missing"]


def test_a_fraction_is_never_cut_to_fit_integers(make):
    recipe = make({"n": [1, 2]}).tf.fill_na().tf.recipe()
    assert columns(make({"n": [4.0, np.nan]}).tf.apply(recipe))["n"] == [4, 0]
    with pytest.raises(TreefeatError, match=r'column "n" held integers in training.*"1.5"'):
        columns(make({"n": [1.5]}).tf.apply(recipe))


def test_a_filled_target_is_refused_by_later_steps(make):
    with pytest.raises(TreefeatError, match=r'leaves: fill_na filled the gaps in the target "y".*exclude=\["y"\]'):
        make({"x": [1, 2, 3], "y": [0.5, 1.5, None]}).tf.fill_na().tf.leaves(target="y")


@pytest.mark.parametrize(("settings", "fill"), [
    ({}, "2020-12-22"),
    ({"method": "median"}, "2021-01-15"),
    ({"method": "mode"}, "2021-01-10"),
    ({"method": "model", "predictors": "n"}, "2021-01-15"),
    ({"value": -1}, "2020-12-22"),
    ({"value": "unknown"}, "2020-12-22"),
    ({"value": dt.date(2000, 1, 1)}, "2000-01-01"),
])  # fmt: skip
def test_iso_text_stays_a_date(make, settings, fill):
    result = make({"t": ["2021-01-10", "2021-01-20", None], "n": [1, 2, 3]}).tf.fill_na(**settings)
    assert columns(result)["t"] == ["2021-01-10", "2021-01-20", fill]
    assert columns(result.tf.periodic("t"))["t_day"] == [10, 20, int(fill[-2:])]


def test_iso_text_without_gaps_stays_a_date_on_replay(make):
    train = make({"t": ["2021-01-10T06:00:00+01:00", "2021-01-10T09:00:00+01:00"]})
    recipe = train.tf.fill_na().tf.periodic("t", parts="minute").tf.recipe()
    assert columns(recipe.transform(make({"t": [None, "2021-02-01T10:30:00"]})))["t_minute"][1] == 30


def test_dates_in_another_spelling_stay_readable(make):
    result = make({"t": ["15/03/2021", None]}).tf.fill_na().tf.periodic("t", format="%d/%m/%Y")
    assert (columns(result)["t_day"], columns(result)["t_missing"]) == ([15, None], [0, 1])


def test_the_mode_passes_over_infinity(make):
    assert columns(make({"x": [np.inf, np.inf, 2.0, 1.0, None]}).tf.fill_na(method="mode"))["x"][-1] == 1


def test_codes_stay_codes(make):
    result = make({"zip": [*map(str, range(100, 130)), None], "y": [0.5] * 30 + [9.5]}).tf.fill_na()
    assert columns(result)["zip"][-1] == "-1"
    assert columns(result.tf.leaves(target="y", model="tree"))["leaf_0_from_y"] == [0] * 30 + [1]


def test_new_rows_must_have_a_column_that_had_gaps(make):
    recipe = make({"x": [1.0, None], "z": [1.0, 2.0], "y": [0, 1]}).tf.fill_na().tf.recipe()
    assert recipe.needs == ["x"]
    with pytest.raises(TreefeatError, match=r'lacks "x".*exclude='):
        recipe.transform(make({"z": [1.0]}))
    with pytest.raises(TreefeatError, match=r'lacks "x".*exclude='):
        recipe.transform({"z": 1.0})


def test_no_column_with_a_role_is_filled_but_time(make):
    frame = make({name: [1.5, 2.5, 3.5, None] for name in ("x", "t", "g", "w", "id", "y")})
    result = frame.tf.roles(target="y", time="t", groups="g", weight="w", exclude="id").tf.fill_na()
    assert names(result)[6:] == ["x_missing", "t_missing"]
    assert columns(frame.tf.leaves("x", target="y").tf.fill_na())["y"][-1] is None


@pytest.mark.parametrize("method", ["mean", "median"])
@pytest.mark.parametrize("size", [1e-310, 1e308])
def test_the_average_of_extreme_numbers(make, method, size):
    frame = make({"x": [size, 1.5 * size, None]})
    assert columns(frame.tf.fill_na(method=method))["x"][2] == pytest.approx(1.25 * size, rel=1e-9, abs=0)


def test_an_infinite_value_leaves_integers_without_gaps_alone(make):
    filled = make({"n": [1, 2], "x": [0.5, None]}).tf.fill_na(value=-np.inf, indicator=False)
    assert columns(filled) == {"n": [1, 2], "x": [0.5, -np.inf]}
