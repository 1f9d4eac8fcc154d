"""`lag`, `rolling` and `join` on DuckDB and Spark frames, and as statements."""

import datetime as dt

import polars as pl
import pytest

from tests.engines.engines import assert_same_rows
from tests.frames import assert_same
from tests.past.loops import STATS, WINDOWS, Draw
from treefeat import Accessor, Recipe, TreefeatError


def assert_features(found, expected):
    assert_same(found.sort("row").select(list(expected)), expected)


def settings(engine):
    """Spark takes seconds to plan each window, so it gets one of each way to compute them."""
    stats = [stat for stat in STATS if engine.name != "SQLite" or stat not in ("std", "median")]
    return {"stats": stats, "windows": ["1mo", 3] if engine.name == "Spark" else WINDOWS}


def test_frames_equal_a_loop(engine):
    draw = Draw.of(0)
    chosen = {"stats": ["mean"], "windows": ["40h"]} if engine.name == "Spark" else settings(engine)
    recipe = Recipe(draw.recipe(**chosen).steps[1::2] if engine.name == "Spark" else draw.recipe().steps)
    found, expected = recipe.fit_transform(engine.frame(draw.train)), draw.expected(draw.train, draw.train, **chosen)
    made = recipe.get_feature_names_out()[draw.train.width :]
    assert_features(engine.collect(found), {name: expected[name] for name in made})
    rows, catalog = engine.frame(draw.new), engine.catalog()
    found, expected = (
        engine.collect(recipe.transform(rows)),
        draw.expected(draw.new, pl.concat([draw.train, draw.new]), **chosen),
    )
    assert_features(found, {name: expected[name] for name in made})
    assert engine.name == "Spark" or found["row"].is_sorted()
    assert engine.catalog() == catalog


def test_statements_equal_a_loop(database):
    for seed in [5] if database.name == "Spark" else range(4, 8):
        draw, chosen = Draw.of(seed), settings(database)
        recipe = draw.recipe(**chosen).fit(draw.train)
        database.store("history", draw.train)
        database.store("other rows", draw.table)
        tables = [{"past": "history"}, {"other": "other rows"}][seed % 2]
        found = database.replay(recipe, draw.new, recipe.transform(draw.new).schema, tables=tables)
        assert found.columns == list(recipe.get_feature_names_out())
        assert_features(found, draw.expected(draw.new, pl.concat([draw.train, draw.new]), **chosen))


# The statements are the same on Spark, where each of these would take many seconds.
quick = pytest.mark.parametrize("database", ["duck", "postgres", "sqlite"], indirect=True)


def days(*numbers, **values):
    return pl.DataFrame({"day": [dt.date(2024, 1, number) for number in numbers], **values})


@quick
def test_a_named_past_goes_through_the_earlier_steps(database):
    rates = pl.DataFrame({"coin": ["eur", "usd"], "rate": [2.0, 3.0], "bank": ["ECB", "Fed"]})
    history = days(1, 2, 3, 4, coin=["eur", "usd", "eur", "usd"], y=[1.0, 2.0, 3.0, 4.0])
    recipe = Recipe().join(rates, on="coin", name="fx").lag(["y", "fx_bank"], time="day")
    recipe.fit(history.head(3))
    database.store("history", history)
    found = database.replay(recipe, days(5, coin=["eur"]), exclude="y", tables={"past": "history"})
    assert found.drop("day").row(0) == ("eur", "ECB", 2.0, 4.0, "Fed")


@quick
def test_a_stale_past_fails_the_query(database):
    recipe = Recipe().lag("y", time="day").fit(days(1, 2, 3, y=[10.0, 20.0, 30.0]))
    assert database.replay(recipe, days(4, 5, y=[40.0, None]))["y_lag_1"].sort().to_list() == [30, 40]
    for rows in (days(4, 5, y=pl.Series([None, None], dtype=pl.Float64)), days(8, 9, y=[1.0, 2.0])):
        with pytest.raises(Exception, match=r"lag: the past of .*y.* ends too early"):
            database.replay(recipe, rows)


@quick
def test_new_rows_give_the_values_that_training_still_lacked(database):
    recipe = Recipe().rolling(["y", "price"], 2, time="day", stats="sum")
    recipe.fit(days(1, 2, 3, 4, y=[10.0, 20.0, None, None], price=[1.0, 2.0, 3.0, 4.0]))
    found = database.replay(recipe, days(2, 3, 4, 5, y=[99.0, 30.0, 40.0, 50.0], price=[9.0] * 4)).sort("day")
    assert found.select("y_sum_2", "price_sum_2").rows() == [(10, 1), (30, 3), (50, 5), (70, 7)]


@quick
def test_a_table_of_one_series_needs_no_key(database):
    recipe = Recipe().join(days(1, 3, oil=[70.0, 80.0]), on=[], time="day", name="market").fit(days(2, 4))
    assert recipe.transform(days(1, 3, 4))["market_oil"].to_list() == [None, 70, 80]
    assert database.replay(recipe, days(1, 3, 4)).sort("day")["market_oil"].to_list() == [None, 70, 80]


@quick
def test_one_huge_value_and_old_values_leave_later_windows_exact(database):
    frame = days(*range(1, 8), y=[1e30, 8.0, 0.1, 0.1, 0.1, 2.0, 0.0], row=range(7))
    recipe = Recipe().rolling("y", [2, "1min", "1d"], time="day", stats=["sum", "ewm"])
    expected = recipe.fit_transform(frame)
    assert expected["y_sum_2"][4:].to_list() == [0.2, 0.2, 2.1]
    assert_same_rows(database.replay(recipe, frame, expected.schema), expected, key="row")


def test_a_duckdb_statement_reads_the_target_if_it_is_there(duck):
    recipe = Recipe().roles(target="y").lag("y", time="day").fit(days(1, 2, 5, y=[10, 20, 30]))
    assert duck.replay(recipe, days(6, 7, y=[40, 50]))["y_lag_1"].to_list() == [30, 40]
    assert duck.replay(recipe, days(6, 7)).drop("day").to_dict(as_series=False) == {"y_lag_1": [30, 30]}


@quick
def test_a_statement_does_without_a_lagged_column_that_is_dropped(database):
    recipe = Recipe().lag("stock", time="day").drop("stock").fit(days(1, 2, stock=[10, 20]))
    assert database.replay(recipe, days(3))["stock_lag_1"].to_list() == [20]


@quick
def test_the_extremes_of_floats_fail_no_query(database):
    values = [1e308, 1e308, -1e308, 5e-324, 0.0, 0.0, 1.0, 2.0, 0.0]
    recipe = Recipe().rolling("y", 2, time="day", stats=["sum", "mean", "ewm"])
    frame = days(*range(1, 10), y=values)
    found = database.replay(recipe.fit(frame), frame).sort("day")
    assert found["y_sum_2"].to_list() == [0, 1e308, None, 0, -1e308, 5e-324, 0, 1, 3]
    assert found["y_mean_2"].to_list() == [None, 1e308, None, 0, -5e307, 0, 0, 0.5, 1.5]


def test_sqlite_refuses_by_name_what_it_lacks():
    with pytest.raises(TreefeatError, match=r'^rolling: the statistic "std" cannot be translated for SQLite'):
        Recipe().rolling("y", 2, time="day", stats="std").fit(days(1, y=[1.0])).to_sql("t", "sqlite")


def test_a_large_table_must_be_in_the_database():
    recipe = Recipe().lag("y", time="t").fit(pl.select(t=pl.int_range(300_000), y=1.0))
    with pytest.raises(TreefeatError, match=r'600,000 cells of the table "past".*tables='):
        recipe.to_sql("t")
    assert len(recipe.to_sql("t", tables={"past": "history"})) < 20_000


def test_a_long_chain_on_duckdb(duck):
    frame = days(1, 2, 3, y=[1.0, 2.0, 3.0])
    chain = duck.frame(frame)
    for number in range(8):
        chain = Accessor(chain).lag("y", time="day", name=f"n{number}")
    assert duck.collect(chain).row(2)[2:] == (2.0,) * 8
    with pytest.raises(TreefeatError, match=r'6 cells of the table "past" would be kept in memory.*max_cells='):
        Accessor(duck.frame(frame)).lag("y", time="day", max_cells=5)
