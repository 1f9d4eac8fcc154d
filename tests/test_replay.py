"""What replay does around the steps: the columns that pass through, and those that nothing needs."""

import datetime as dt
import io
import json
import stat

import numpy as np
import pandas as pd
import polars as pl
import pytest
from xgboost import XGBRegressor

import treefeat
from tests.frames import KINDS, as_kind, assert_same, columns, dtypes
from treefeat import Recipe

TRAIN = pl.DataFrame({
    "Age": [30, 40, 50],
    "Income": [1.5, None, 3.0],
    "Home": pl.Series(["rent", "own", "rent"], dtype=pl.Enum(["own", "rent", "other"])),
    "Seen": [dt.datetime(2021, 1, day) for day in (1, 2, 3)],
})  # fmt: skip


def request(kind, rows):
    return pd.DataFrame(rows) if kind == "pandas" else as_kind(kind, pl.DataFrame(rows))


@pytest.mark.parametrize("trained_on", KINDS)
@pytest.mark.parametrize("row", [{"Income": None, "Home": None}, {"Income": 2, "Home": "rent"}])
def test_columns_that_pass_through_get_their_training_dtype(kind, trained_on, row, tmp_path):
    as_kind(trained_on, TRAIN).tf.breakpoint("Age", 35).tf.recipe().save(tmp_path / "recipe.json")
    row = {"Age": 30, **row, "Seen": None}
    result = treefeat.load(tmp_path / "recipe.json").transform(request(kind, [row]))
    assert dtypes(result) == dtypes(as_kind(kind, TRAIN).tf.breakpoint("Age", 35))
    assert columns(result) == {name: [value] for name, value in (row | {"Age_after_35": 0}).items()}


def test_a_request_with_gaps_reaches_the_model():
    train = pd.DataFrame({"Age": range(40), "Debt": range(40), "Branch": pd.Categorical([7, 9] * 20)})
    features = train.tf.breakpoint("Age", 35)
    model = XGBRegressor(enable_categorical=True).fit(features, [0, 5] * 20)
    served = features.tf.recipe().transform(pd.DataFrame([{"Age": 30, "Debt": None, "Branch": 9}]))
    assert model.predict(served) == pytest.approx([5], abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_no_value_is_lost_to_a_training_dtype(kind):
    train = TRAIN.with_columns(Small=pl.Series([1, 2, 3], dtype=pl.Int8), Whole=pl.Series([1, 2, 3]))
    row = {"Age": 30, "Income": "much", "Home": "boat", "Small": 300, "Whole": 2.5}
    result = as_kind(kind, train).tf.breakpoint("Age", 35).tf.recipe().transform(request(kind, [row]))
    assert columns(result) == {name: [value] for name, value in (row | {"Age_after_35": 0}).items()}
    assert list(dtypes(result)["Home"].categories) == ["own", "rent", "other", "boat"]


def test_after_a_selection_replay_needs_only_what_survives(make):
    random = np.random.default_rng(0)
    a, b, c = random.normal(size=(3, 200))
    train = make({"a": a, "b": b, "c": c, "k": random.choice(["u", "v"], 200), "y": a * b})
    chain = train.tf.onehot("k", drop=True).tf.cross(["a", "b", "c"]).tf.rescale("c", "standard").tf.select("y", top=1)
    recipe = chain.tf.recipe()
    assert recipe.needs == ["a", "b"]
    assert columns(recipe.transform(make({"a": [2.0], "b": [3.0]}))) == {"a_mul_b": [6]}
    assert columns(recipe.transform(make({"a": [2.0], "b": [3.0], "c": ["text"]}))) == {"a_mul_b": [6]}
    assert recipe.transform({"a": 2, "b": 4}) == {"a_mul_b": 8}


def test_saving_over_a_file_keeps_its_mode(tmp_path):
    path = tmp_path / "recipe.json"
    path.touch(0o600)
    Recipe().onehot("k").save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_file_that_was_rewritten_with_sorted_keys_loads(tmp_path):
    train = pl.DataFrame({"z": [1.0, None, 3], "a": [None, 2.0, 5], "y": [1.0, 2, 4]})
    recipe, path = Recipe().fill_na(["z", "a"]).reduce(["z", "a"], 2).fit(train), tmp_path / "recipe.json"
    recipe.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True, indent=2))
    assert_same(treefeat.load(path).transform(train), recipe.transform(train))


def test_a_recipe_with_a_model_streams_a_new_level_of_a_category():
    recipe = TRAIN.tf.predict("tree", target="Age", columns="Home").tf.recipe()
    new, gap = recipe.transform(pl.LazyFrame({"Home": ["boat", None]})).collect().rows()
    assert new == ("boat", *gap[1:])


@pytest.mark.parametrize(("levels", "cells", "expected"), [
    ([7, 9], ["9", "", "8"], [7, 9, 8]),
    ([0.5, 9.0], ["9", "9", "8"], [0.5, 9.0, 8.0]),
    (["007", "9"], ["9", "007", "8"], ["007", "9", "8"]),
])  # fmt: skip
def test_a_category_that_passes_through_survives_a_csv_batch(levels, cells, expected):
    recipe = Recipe().breakpoint("x", 1).fit(pd.DataFrame({"x": [1, 2], "k": pd.Categorical(levels)}))
    batch = pd.read_csv(io.StringIO("x,k\n" + "".join(f"1,{cell}\n" for cell in cells)))
    served = recipe.transform(batch)["k"]
    assert served.cat.categories.equals(pd.Index(expected))
    assert served.cat.codes.tolist() == [1, {"": -1, "9": 1, "007": 0}[cells[1]], 2]


@pytest.mark.parametrize(("levels", "arriving"), [
    ([1e-07, 1e-05], [1e-07, 1e-05, 1e-06]),
    (["007", "010"], [7, 10, 8]),
    (["1.50", "2"], [1.5, 2.0, 2.5]),
    (pd.to_datetime(["2021-03-01", "2021-04-01"]), ["2021-03-01", "2021-04-01T00:00:00.000", "2021-05-01"]),
])  # fmt: skip
def test_the_levels_of_a_category_are_known_in_the_forms_that_they_arrive_in(make, levels, arriving):
    recipe = Recipe().count_encode("k").fit(pd.DataFrame({"k": pd.Categorical(levels).take([0, 1, 1])}))
    expected = [1, 2, 0]
    assert columns(recipe.transform(make({"k": arriving})))["k_count"] == expected
    assert [recipe.transform({"k": value})["k_count"] for value in arriving] == expected


def test_intervals_stand_for_the_levels_of_a_cut():
    train = pd.DataFrame({"k": pd.cut([1, 7, 8, np.nan], [0, 5, 10])})
    recipe = Recipe().count_encode("k").fit(train)
    rows = train.to_dict("records")
    assert [recipe.transform(row)["k_count"] for row in rows] == [1, 2, 2, None]
    for batch in (pd.DataFrame(rows), train.astype(object)):
        assert recipe.transform(batch)["k_count"].tolist() == [1, 2, 2, pd.NA]


def test_dates_that_were_filled_as_text_may_arrive_as_dates(make):
    train = pd.DataFrame({"day": ["2021-03-15", "2021-03-16", "2021-03-16", None]})
    recipe = Recipe().fill_na(method="mode").periodic("day", parts="weekday").fit(train)
    days = [dt.date(2021, 3, 21), None]
    expected = {"day": ["2021-03-21", "2021-03-16"], "day_missing": [0, 1], "day_weekday": [7, 2]}
    assert columns(recipe.transform(make({"day": days}))) == expected
    assert columns(pl.DataFrame([recipe.transform({"day": day}) for day in days])) == expected


def test_a_column_of_32_bits_is_compared_in_32_bits_however_it_arrives(make):
    train = pd.DataFrame({"x": np.float32([0.1, 0.7, 0.9])})
    recipe = Recipe().ordinal("x").breakpoint("x", 0.7).drop("x").fit(train)
    values = [0.1, 0.7, float(np.float32(0.7)), 1e300, -1e300]
    expected = {"x_rank": [1, 2, 2, 3, 0], "x_after_0.7": [0, 1, 1, 1, 0]}
    assert columns(recipe.transform(make({"x": values}))) == expected
    assert columns(pl.DataFrame([recipe.transform({"x": value}) for value in values])) == expected
