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
