"""Inputs that break libraries of this kind, each with its right result."""

import datetime as dt
import math
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

import treefeat
from tests.frames import as_kind, assert_same, columns, dtypes, names, score
from treefeat import TreefeatError

NAN, INF = math.nan, math.inf

# Missing has many spellings


def test_breakpoint_keeps_nan_missing(make):
    assert columns(make({"x": [1, 9, NAN]}).tf.breakpoint("x", at=5))["x_after_5"] == [0, 1, None]


def test_fill_na_fills_nan_and_null(make):
    assert columns(make({"x": [1, NAN, None]}).tf.fill_na(value=-9))["x"] == [1, -9, -9]


def test_onehot_has_one_missing_level():
    result = pd.DataFrame({"k": pd.Series(["a", None, NAN, pd.NA, pd.NaT], dtype=object)}).tf.onehot("k", drop=True)
    assert columns(result) == {"k_a": [1, 0, 0, 0, 0], "k_missing": [0, 1, 1, 1, 1]}


def test_onehot_joins_nan_and_null(make):
    assert columns(make({"k": [1, NAN, None]}).tf.onehot("k", drop=True)) == {"k_1": [1, 0, 0], "k_missing": [0, 1, 1]}


# Ties and edges


@pytest.mark.parametrize(
    ("values", "settings", "expected"),
    [
        ([0] * 8 + [5, 9], {"bins": 3}, [0] * 8 + [1, 1]),
        ([7, 7, 7, 7], {"bins": 3}, [0, 0, 0, 0]),
        ([7, 7, 7, 7], {"bins": 3, "method": "uniform"}, [0, 0, 0, 0]),
        ([0, 0.6, 1], {"bins": 5, "method": "uniform"}, [0, 3, 4]),
        ([-5, 10, 25], {"bins": [10, 20]}, [0, 1, 2]),
        ([-INF, 1, 2, INF], {"bins": 2}, [0, 0, 1, 1]),
        ([-INF, 1, 2, INF], {"bins": 2, "method": "uniform"}, [0, 0, 1, 1]),
    ],
)
def test_bins(make, values, settings, expected):
    assert columns(make({"x": values}).tf.discretize("x", **settings))["x_bin"] == expected


def test_chimerge_keeps_both_limits(make):
    x = np.repeat(np.arange(10), [4, 40, 40, 40, 40, 40, 40, 40, 40, 4])
    frame = make({"x": x, "y": x % 2}).tf.discretize("x", 3, method="chimerge", target="y", min_bin_size=0.05)
    counts = np.bincount(columns(frame)["x_bin_from_y"])
    assert 2 <= len(counts) <= 3
    assert counts.min() >= 0.05 * len(x)


def test_optimal_makes_one_cut_at_a_clean_step(make):
    x = np.arange(100)
    frame = make({"x": x, "y": x >= 50}).tf.discretize("x", method="optimal", target="y")
    assert columns(frame)["x_bin_from_y"] == [0] * 50 + [1] * 50


@pytest.mark.parametrize("method", ["uniform", "quantile", "tree", "chimerge", "optimal"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_label_holds_its_value(make, method, dtype):
    x = (1 + np.arange(200) * 1e-6).astype(dtype)
    frame = make({"x": x, "y": np.arange(200) // 30 % 2}).tf.discretize("x", method=method, target="y", output="label")
    for value, label in zip(x.tolist(), columns(frame)["x_bin_from_y"], strict=True):
        left, right = map(float, re.fullmatch(r"[\[(](.+), (.+)\)", label).groups())
        assert left <= value < right


# Overflow and precision


def test_minute_of_day(make):
    assert columns(make({"t": [dt.datetime(2021, 1, 1, 10, 30)]}).tf.periodic("t"))["t_minute_of_day"] == [630]


def test_small_integers_are_widened(make):
    frame = make({"a": pl.Series([20], dtype=pl.Int8), "b": pl.Series([10], dtype=pl.Int8)})
    assert columns(frame.tf.cross(["a", "b"]))["a_mul_b"] == [200]


@pytest.mark.parametrize(
    ("values", "period", "expected"), [([49.0, 98.0], 49, [0, 0]), ([-3], 25, [22]), ([-3.0, -1e-20], 25, [22, 0])]
)
def test_folding(make, values, period, expected):
    assert columns(make({"x": values}).tf.periodic("x", period))[f"x_mod_{period}"] == expected


@pytest.mark.parametrize("model", ["xgboost", "forest", "tree"])
def test_leaves_on_epoch_seconds(make, model):
    frame = make({"t": 1.7e9 + np.tile([0, 10, 20, 30], 25), "y": np.tile([0, 0, 1, 1], 25)})
    assert columns(frame.tf.leaves(target="y", model=model))["leaf_0_from_y"] == [0, 0, 1, 1] * 25


def test_time_units_give_the_same_features(kind):
    moments = np.array(["1969-12-31T23:59:59", "2021-03-15T10:30:00", "2024-02-29T00:00:00"], "datetime64[s]")
    chain = (
        treefeat.Recipe().periodic("t").periodic("t", "14d").breakpoint("t", "2021-03-15").discretize("t", 2, drop=True)
    )
    frames = [pd.DataFrame({"t": moments.astype(f"datetime64[{unit}]")}) for unit in ("s", "ms", "us", "ns")]
    frames = [each if kind == "pandas" else as_kind(kind, pl.from_pandas(each)) for each in frames]
    expected = columns(chain.fit_transform(frames[0]))
    assert (expected["t_day_of_year"], expected["t_minute_of_day"]) == ([365, 74, 60], [1439, 630, 0])
    for frame in frames:
        assert columns(chain.transform(frame)) == expected
        assert columns(treefeat.Recipe(chain.steps).fit_transform(frame)) == expected


# Infinity


def test_division_by_zero_is_missing(make):
    assert columns(make({"a": [6, 1, 0], "b": [3, 0, 0]}).tf.cross(["a", "b"], ops="div"))["a_div_b"] == [2, None, None]


@pytest.mark.parametrize("model", ["xgboost", "forest"])
@pytest.mark.parametrize("huge", [INF, 1e39])
def test_models_take_huge_values(make, model, huge):
    frame = make({"x": [-huge, -1, 1, huge] * 25, "y": [0, 0, 1, 1] * 25}).tf.leaves(target="y", model=model)
    assert columns(frame)["leaf_0_from_y"] == [0, 0, 1, 1] * 25
    assert score(frame.tf.evaluate("y"), "raw") == 1


# Guessed meaning


def test_sincos_uses_the_period_and_not_the_largest_value(make):
    result = columns(make({"hour": [23]}).tf.periodic("hour", 24, output="sincos"))
    assert result["hour_mod_24_sin"] + result["hour_mod_24_cos"] == pytest.approx([-0.2588, 0.9659], abs=1e-4)


def test_thermometer_asks_for_an_order(make):
    message = 'thermometer: column "rating" holds text with no order. Pass order=[...] with its levels: bad, good.'
    with pytest.raises(TreefeatError, match=re.escape(message)):
        make({"rating": ["good", "bad"]}).tf.thermometer("rating")


def test_a_whole_float_target_is_a_quantity(make):
    report = make({"x": np.arange(20), "y": np.arange(20) * 10.0}).tf.evaluate("y")
    assert columns(report)["metric"] == ["r2", "rmse"]


# Names and keys


def test_cross_keeps_tuples_apart(make):
    joined = columns(make({"a": ["x_y", "x"], "b": ["z", "y_z"]}).tf.cross(["a", "b"]))["a_x_b"]
    assert len(set(joined) - {None}) == 2


def test_onehot_names_never_merge_levels(make):
    result = columns(make({"k": ["missing", None, "other", "a b", "a_b", "a<b"]}).tf.onehot("k", drop=True))
    assert sorted(result.values()) == sorted(np.eye(6, dtype=int).tolist())
    assert result["k_missing"] == [0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("name", ["x<5", "^a$", "*", "net-pay", "年齢", 'say "hi"', "", 0])
def test_odd_column_names(kind, name):
    if name == 0 and kind != "pandas":
        pytest.skip("only pandas has labels that are not text")

    def chain(label):
        data = {label: [1.0, 2, 3, NAN] * 10, "a": [5, 6] * 20, "y": [0, 1, 1, 0] * 10}
        frame = pd.DataFrame(data) if kind == "pandas" else as_kind(kind, data)
        return (
            frame.tf.periodic(label, 2).tf.breakpoint(label, 2).tf.discretize(label, method="tree", target="y")
            .tf.thermometer(label).tf.ordinal(label).tf.onehot(label).tf.cross([label, "a"])
            .tf.count_encode(label).tf.target_encode(label, target="y").tf.aggregate("a", by=label)
            .tf.leaves(target="y").tf.fill_na(label)
        ), frame  # fmt: skip

    (result, source), (expected, _) = chain(name), chain("plain")
    assert list(columns(result).values()) == list(columns(expected).values())
    assert names(result)[0] == name
    assert names(source.tf.apply(result.tf.recipe())) == names(result)
    assert score(result.tf.evaluate("y", cv=2)) == score(expected.tf.evaluate("y", cv=2))


def test_onehot_on_integers_with_a_gap(make):
    assert names(make({"k": [1, 2, None]}).tf.onehot("k", drop=True)) == ["k_1", "k_2", "k_missing"]


# Fills


@pytest.mark.parametrize("values", [[-9, -3, -1], [1.7e9], [1e-9, 2e-9], [-3e38]])
def test_the_sentinels_are_outside_the_range_in_float32(make, values):
    frame = make({"x": [*values, NAN]})
    assert np.float32(columns(frame.tf.fill_na())["x"][-1]) < np.float32(min(values))
    assert np.float32(columns(frame.tf.fill_na(method="above"))["x"][-1]) > np.float32(max(values))


def test_fills_widen_their_column(make):
    assert columns(make({"x": pl.Series([200, None], dtype=pl.UInt8)}).tf.fill_na(value=-1))["x"] == [200, -1]
    assert columns(make({"x": [1, 2, None]}).tf.fill_na(method="mean"))["x"] == [1, 2, 1.5]


def test_text_does_not_fill_numbers(make):
    with pytest.raises(TreefeatError, match=r'fill_na: column "x" holds .* "x" is not one of those'):
        make({"x": [1.0, None]}).tf.fill_na(value="x")


@pytest.mark.parametrize("dtype", [pl.Enum(["a", "b"]), pl.Categorical])
def test_categories_are_filled(make, dtype):
    result = make({"k": pl.Series(["a", None], dtype=dtype)}).tf.fill_na()
    assert columns(result) == {"k": ["a", "missing"], "k_missing": [0, 1]}
    assert re.match("category|Enum|Categorical", str(dtypes(result)["k"]))


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Null])
@pytest.mark.parametrize("method", ["below", "mean", "median", "mode"])
def test_an_empty_column_is_kept(make, dtype, method):
    assert columns(make({"x": pl.Series([None, None], dtype=dtype)}).tf.fill_na(method=method))["x"] == [None, None]


# Train against new data


def test_an_unseen_level_is_all_zeros(make):
    recipe = make({"k": ["a", "b", "c"]}).tf.onehot("k", drop=True).tf.recipe()
    assert columns(make({"k": ["z"]}).tf.apply(recipe)) == {"k_a": [0], "k_b": [0], "k_c": [0]}


def test_one_row_with_none(make):
    batch = make({"x": [1.0, 5.0, None], "n": [1, 2, 3]}).tf.discretize("x", 2).tf.cross(["x", "n"]).tf.fill_na()
    alone = make({"x": [None], "n": [3]}).tf.apply(batch.tf.recipe())
    assert columns(alone) == {name: values[2:] for name, values in columns(batch).items()}
    assert dtypes(alone) == dtypes(batch)


def test_columns_come_out_in_training_order(make):
    recipe = make({"a": [1], "b": [2]}).tf.cross(["a", "b"]).tf.recipe()
    assert names(make({"extra": [0], "b": [2], "a": [1]}).tf.apply(recipe)) == ["a", "b", "a_mul_b", "extra"]


def test_integer_levels_that_arrive_as_floats(make):
    recipe = make({"k": [1, 2]}).tf.onehot("k").tf.count_encode("k", drop=True).tf.recipe()
    expected = {"k_1": [1, 0, 0], "k_2": [0, 0, 0], "k_count": [1, None, 0]}
    assert_same(make({"k": [1.0, NAN, 1.5]}).tf.apply(recipe), expected)


def test_woe_of_special_and_missing_survives_saving(make, tmp_path):
    x = [-1] * 4 + [None] * 4 + [1, 2, 3, 4] * 2
    y = [*[1, 1, 1, 0], *[1, 0, 0, 0], *[1, 1, 0, 0, 0, 1, 1, 0]]
    train = make({"x": x, "y": y}).tf.discretize("x", 2, target="y", special=[-1], output="woe")
    train.tf.recipe().save(tmp_path / "recipe.json")
    new = make({"x": [-1, None]}).tf.apply(treefeat.load(tmp_path / "recipe.json"))
    assert columns(new)["x_woe_from_y"] == pytest.approx([math.log(3), -math.log(3)])
    assert columns(new)["x_woe_from_y"] == columns(train.tf.bin_table("x"))["woe"][-2:]


# Folds


def test_leaves_on_noise_score_at_chance(make):
    rng = np.random.default_rng(0)
    frame = make({**{f"x{i}": rng.normal(size=500) for i in range(10)}, "y": rng.integers(0, 2, 500)})
    assert score(frame.tf.leaves(target="y").tf.evaluate("y")) == pytest.approx(0.5, abs=0.08)


def test_sorted_rows_are_shuffled(make):
    assert score(make({"x": np.arange(100), "y": np.arange(100)}).tf.evaluate("y"), "raw") > 0.98


def test_a_rare_class_is_named_before_any_fitting(make):
    class Unfittable(ClassifierMixin, BaseEstimator):
        def fit(self, x, y):
            raise AssertionError("fitted")

    frame = make({"x": np.arange(21), "y": [0] * 10 + [1] + [2] * 10})
    with pytest.raises(TreefeatError, match='the class 1 of "y" has 1 of the 21 rows, too few for 5 folds'):
        frame.tf.evaluate("y", model=Unfittable())


@pytest.mark.parametrize("labels", [[1, 2], ["yes", "no"], [True, False], [-1, 1]])
def test_any_class_labels(make, labels):
    frame = make({"x": [0, 1] * 30, "y": labels * 30})
    assert score(frame.tf.leaves(target="y").tf.evaluate("y")) == 1
