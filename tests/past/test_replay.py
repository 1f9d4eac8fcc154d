"""Stored and refreshed tables, the stale past, and recipes that read them in a Pipeline or a forked worker."""

import datetime as dt
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import treefeat
from tests.frames import as_kind, columns
from tests.past.test_steps import days, last
from treefeat import Recipe, TreefeatError

TRAIN = pl.DataFrame({"t": days(1, 2, 3), "y": [10, 20, 30]})
STORES = pl.DataFrame({"k": ["a", "b"], "area": [120, 300], "owner": ["a secret", "another"]})


def lagged(kind, rows=TRAIN, **settings):
    return as_kind(kind, rows).tf.lag("y", time="t", **settings).tf.recipe()


def test_new_rows_extend_the_past(kind):
    recipe = lagged(kind)
    assert last(recipe.transform(as_kind(kind, {"t": days(4, 5), "y": [40, 50]}))) == [30, 40]
    assert last(recipe.transform(as_kind(kind, {"t": days(3, 4), "y": [-1, 40]}))) == [20, 30]
    assert recipe.transform({"t": days(4)[0]})["y_lag_1"] == 30
    assert recipe.needs == ["t"]


@pytest.mark.parametrize(
    "rows", [{"t": days(4, 5)}, {"t": days(4, 5), "y": [None, None]}, {"t": days(5, 6), "y": [1, 2]}]
)
def test_a_stale_past_is_an_error(kind, rows):
    message = r'^lag: the past of "y" ends at 2024-01-03, too early for a row at 2024-01-05.*gap="2d".*complete=True'
    with pytest.raises(TreefeatError, match=message):
        columns(lagged(kind).transform(as_kind(kind, rows)))
    with pytest.raises(TreefeatError, match=message):
        lagged(kind).transform({"t": days(5)[0]})


def test_the_ways_out_of_a_stale_past(kind):
    rows = as_kind(kind, {"t": days(4, 5)})
    assert last(lagged(kind, gap="2d").transform(rows)) == [20, 30]
    assert last(lagged(kind, lags="2d").transform(rows)) == [20, 30]
    assert last(lagged(kind).with_tables(complete=True).transform(rows)) == [30, 30]
    assert last(lagged(kind).with_tables(past=as_kind(kind, {"t": days(3, 4), "y": [3, 4]})).transform(rows)) == [3, 4]


def test_uneven_times_may_be_twice_as_stale_and_months_are_even():
    recipe = lagged("polars", {"t": days(1, 2, 5), "y": [1, 2, 3]})
    assert recipe.transform({"t": days(11)[0]})["y_lag_1"] == 3
    with pytest.raises(TreefeatError, match="too early"):
        recipe.transform({"t": days(12)[0]})
    recipe = lagged("polars", {"t": [dt.date(2023, month, 1) for month in (2, 3)], "y": [1, 2]})
    assert recipe.transform({"t": dt.date(2023, 4, 1)})["y_lag_1"] == 2
    with pytest.raises(TreefeatError, match=r'too early.*gap="2mo"'):
        recipe.transform({"t": dt.date(2023, 5, 1)})


def test_a_column_with_no_values_is_as_good_as_none(kind):
    recipe = lagged(kind, {"t": days(1, 2, 5), "y": [1, 2, 3]})
    assert last(recipe.transform(as_kind(kind, {"t": days(6, 7), "y": [None, None]}))) == [3, 3]


def test_each_column_has_its_own_end(kind):
    recipe = as_kind(kind, TRAIN.with_columns(price=pl.col("y") + 1)).tf.lag(["y", "price"], time="t", gap={"y": "2d"})
    found = recipe.tf.recipe().transform(as_kind(kind, {"t": days(4, 5), "price": [41, 51]}))
    assert last(found, 2) == [[20, 30], [31, 41]]


def test_new_rows_give_the_values_that_training_still_lacked(kind):
    pending = {"t": days(1, 2, 3, 4), "y": [10, 20, None, None], "price": [1, 2, 3, 4]}
    recipe = as_kind(kind, pending).tf.rolling(["y", "price"], 2, time="t", stats="sum").tf.recipe()
    known = {"t": days(2, 3, 4, 5), "y": [99, 30, 40, 50], "price": [9, 9, 9, 9]}
    assert last(recipe.transform(as_kind(kind, known)), 2) == [[10, 30, 50, 70], [1, 3, 5, 7]]


def test_an_event_just_before_the_only_cut_off_does_not_make_later_tables_stale():
    events = pl.DataFrame({"k": "a", "t": [10, 30, 60, 70, 99, 130, 175]})
    recipe = Recipe().join(events, on="k", time="t", stats="count", name="e").fit(pl.DataFrame({"k": "a", "t": [100]}))
    assert recipe.transform({"k": "a", "t": 200})["e_count"] == 7
    with pytest.raises(TreefeatError, match="too early"):
        recipe.transform({"k": "a", "t": 240})


def test_a_new_key_brings_its_own_past(kind):
    recipe = lagged(kind, TRAIN.with_columns(k=pl.lit("a")), by="k")
    assert last(recipe.transform(as_kind(kind, {"t": days(1, 2), "y": [7, 8], "k": ["b", "b"]}))) == [None, 7]


def test_a_stale_table_is_an_error(kind):
    weather = pl.DataFrame({"k": ["a"] * 3, "t": days(1, 2, 3), "wind": [1, 2, 3]})
    recipe = as_kind(kind, weather.drop("wind")).tf.join(weather, on="k", time="t", name="weather").tf.recipe()
    row = {"k": "a", "t": days(9)[0]}
    with pytest.raises(TreefeatError, match=r'^join: "wind" in the table "weather" ends at.*with_tables\(weather='):
        recipe.transform(row)
    assert recipe.with_tables(complete="weather").transform(row)["weather_wind"] == 3


def test_a_file_holds_no_rows_and_a_pickle_only_what_is_read(kind, tmp_path):
    frame = as_kind(kind, TRAIN.with_columns(k=pl.lit("b"), y=pl.col("y") + 0.123456))
    recipe = frame.tf.lag("y", time="t").tf.join(as_kind(kind, STORES), "area", on="k", name="stores").tf.recipe()
    recipe.save(path := tmp_path / "recipe.json")
    assert ".123456" not in path.read_text() and b"secret" not in pickle.dumps(recipe)
    row = {"t": days(4)[0], "k": "b"}
    assert pickle.loads(pickle.dumps(recipe)).transform(row) == row | {"y_lag_1": 30.123456, "stores_area": 300}
    loaded = treefeat.load(path, tables={"past": TRAIN, "stores": STORES.with_columns(area=5)})
    assert loaded.transform(row) == row | {"y_lag_1": 30, "stores_area": 5}
    assert recipe.transform(row)["stores_area"] == 300
    for tables, message in [
        ({"past": TRAIN}, 'tables={"stores": ...}'),
        ({"past": TRAIN, "stores": STORES, "shops": STORES}, 'reads no table "shops"'),
        ({"past": TRAIN.drop("y"), "stores": STORES}, 'the table "past" lacks "y"'),
        ({"past": TRAIN, "stores": pl.concat([STORES, STORES])}, "several rows with the key"),
        ({"past": TRAIN.cast({"y": str}), "stores": STORES}, 'in the table "past": column "y" holds text'),
    ]:
        with pytest.raises(TreefeatError, match=message):
            treefeat.load(path, tables=tables)


def test_an_unfitted_recipe_saves_too(tmp_path):
    Recipe().join(STORES, "area", on="k", name="stores").lag("y", time="t").save(path := tmp_path / "recipe.json")
    found = treefeat.load(path, tables={"stores": STORES}).fit_transform(TRAIN.with_columns(k=pl.lit("a")))
    assert last(found, 2) == [[120] * 3, [None, 10, 20]]


def test_the_past_goes_through_just_the_steps_that_it_needs(kind):
    frame = as_kind(kind, TRAIN.with_columns(k=pl.Series(["a", "b", "a"]), colour=pl.lit("red")))
    chain = frame.tf.onehot("colour").tf.join(STORES, "area", on="k", name="stores").tf.lag("stores_area", time="t")
    fresh = chain.tf.recipe().with_tables(past=as_kind(kind, {"t": days(4), "k": ["b"]}))
    assert fresh.transform({"t": days(5)[0], "k": "a", "colour": "red"})["stores_area_lag_1"] == 300


def test_the_past_follows_native_calls(duck):
    source = TRAIN.with_columns(other=pl.lit(1))
    chain = source.tf.roles(time="t").rename({"y": "units", "other": "spare"}).tf.lag("units").drop_nulls()
    row = {"t": days(5)[0], "other": 1}
    history = pl.DataFrame({"t": days(4), "y": [40], "other": [1]})
    assert chain.tf.recipe().with_tables(past=history).transform(row)["units_lag_1"] == 40
    duck.store("history", history)
    assert last(duck.replay(chain.tf.recipe(), pl.DataFrame([row]), exclude="y", tables={"past": "history"})) == [40]
    doubled = source.tf.roles(time="t").with_columns(twice=pl.col("y") * 2).tf.lag("twice").tf.recipe()
    assert doubled.with_tables(past=history).transform(row | {"y": None})["twice_lag_1"] == 80


def test_a_later_change_to_the_frame_does_not_reach_the_recipe():
    frame = pd.DataFrame({"t": [1, 2], "y": [1.0, 2.0]})
    recipe = Recipe().lag("y", time="t").fit(frame)
    frame.loc[1, "y"] = 99.0
    assert recipe.transform({"t": 3})["y_lag_1"] == 2


def test_a_filter_on_a_lazy_result_does_not_cut_the_past():
    result = TRAIN.lazy().tf.lag("y", time="t")
    assert last(result.filter(pl.col("y") > 20)) == last(result.tail(1)) == [20]


@pytest.mark.parametrize("roles", [True, False])
@pytest.mark.parametrize("as_y", [pd.Series.copy, np.array])
def test_y_stands_for_the_lagged_column_in_a_pipeline(roles, as_y):
    frame = pd.DataFrame({"t": range(40), "units": [1.0, 5.0] * 20})
    recipe = Recipe().roles(target="units") if roles else Recipe()
    model = clone(make_pipeline(recipe.lag("units", time="t", gap=2), DecisionTreeRegressor()))
    model.fit(frame[["t"]], as_y(frame["units"]))
    assert list(model[0].get_feature_names_out()) == ["t", "units_lag_1"]
    assert list(model.predict(pd.DataFrame({"t": [40, 41]}))) == [1, 5]


WORKER = """
import os, polars as pl, treefeat
frame = pl.DataFrame({"k": ["a", "a"], "t": [1, 2], "y": [3.0, 4.0]})
recipe = frame.tf.lag("y", time="t", by="k").tf.join(frame, on="k", name="o", stats="count", per="t").tf.recipe()
if not os.fork():
    print(list(recipe.transform({"k": "a", "t": 3}).values()), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_worker_serves_its_first_row():
    done = subprocess.run([sys.executable, "-c", WORKER], capture_output=True, text=True, timeout=120, check=True)
    assert done.stdout.strip() == "['a', 3, 4.0, 1.0, 1.0]"
