import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.frames import columns, names
from treefeat import TreefeatError

ORDER = ["bad", "normal", "good"]


@pytest.mark.parametrize(("dtype", "order"), [(pl.String, ORDER), (pl.Categorical, ORDER), (pl.Enum(ORDER), None)])
def test_levels(make, dtype, order):
    frame = make({"r": pl.Series([*ORDER, None], dtype=dtype)})
    assert columns(frame.tf.thermometer("r", order).tf.ordinal("r", order, drop=True)) == {
        "r_ge_bad": [1, 1, 1, None],
        "r_ge_normal": [0, 1, 1, None],
        "r_ge_good": [0, 0, 1, None],
        "r_rank": [1, 2, 3, None],
    }


def test_an_unordered_categorical_is_refused():
    with pytest.raises(TreefeatError, match=r'ordinal: column "r" holds categories with no order'):
        pd.DataFrame({"r": pd.Categorical(ORDER)}).tf.ordinal("r")


def test_thresholds_and_drop_first(make):
    frame = make({"r": ORDER, "x": [1, 5, 9]})
    assert names(frame.tf.thermometer("r", ORDER, drop_first=True))[2:] == ["r_ge_normal", "r_ge_good"]
    assert columns(frame.tf.thermometer("r", ORDER, thresholds=["good"]))["r_ge_good"] == [0, 0, 1]
    assert columns(frame.tf.thermometer("x", thresholds=[4.5, 9]))["x_ge_4.5"] == [0, 1, 1]


def test_a_new_number_takes_its_place_among_the_training_values(make):
    recipe = make({"x": np.arange(100) * 2}).tf.ordinal("x").tf.recipe()
    assert columns(make({"x": [-1, 0, 3, 198, 1e9, None]}).tf.apply(recipe))["x_rank"] == [0, 1, 2, 100, 100, None]


def test_case_and_spaces_match_where_that_is_unambiguous(make):
    assert columns(make({"r": [" Good ", "BAD", "bad"]}).tf.ordinal("r", ORDER))["r_rank"] == [3, 1, 1]
    assert columns(make({"r": ["m", "M"]}).tf.ordinal("r", ["m", "M"]))["r_rank"] == [1, 2]
    with pytest.raises(TreefeatError, match='Found: " m"'):
        columns(make({"r": [" m"]}).tf.ordinal("r", ["m", "M"]))


@pytest.mark.parametrize("method", ["thermometer", "ordinal"])
def test_a_value_outside_the_order_is_refused(make, method):
    recipe = getattr(make({"r": ORDER}).tf, method)("r", ORDER).tf.recipe()
    with pytest.raises(TreefeatError, match=f'^{method}: column "r" holds a value that is not in its order.*"superb"'):
        columns(make({"r": ["bad", "superb"]}).tf.apply(recipe))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": ["bad", "bad"]}, "2 times"),
        ({"order": set(ORDER)}, "no order"),
        ({"order": ORDER, "thresholds": ["ok"]}, "lacks"),
    ],
)
def test_errors(make, settings, message):
    with pytest.raises(TreefeatError, match=message):
        make({"r": ["bad"]}).tf.thermometer("r", **settings)
