"""What `suggest` takes from the past, from tables, from text and from places, and how it judges them."""

import datetime as dt
import functools
import pickle

import numpy as np
import polars as pl
import pytest

import treefeat
from tests.frames import as_kind, assert_same, names
from treefeat import Recipe, TreefeatError
from treefeat.algorithms.arrays import Fold
from treefeat.algorithms.suggestions.keys import series_key, whole_histories
from treefeat.algorithms.suggestions.trials import Problem, Trials, Values
from treefeat.steps.suggest.calls import Call, merged
from treefeat.steps.suggest.workshop import Workshop

START = dt.date(2020, 1, 1)


def days(numbers):
    return pl.Series([START + dt.timedelta(days=int(day)) for day in numbers])


@functools.cache
def panel():
    """Twelve random walks, told apart by a text and an integer."""
    rng = np.random.default_rng(0)
    day, series = np.divmod(np.arange(12 * 100), 12)
    y = rng.normal(size=(100, 12)).cumsum(axis=0).ravel()
    return pl.DataFrame({"date": days(day), "shop": (series // 3).astype(str), "item": series % 3, "y": y})


@functools.cache
def forecast():
    return panel().tf.suggest("y", gap="2d", top=4)


def verbs(result):
    return set(result.tf.recipe().describe()["method"])


def test_it_finds_the_series_and_keeps_to_the_gap():
    assert any(name.endswith("_by_shop_x_item") for name in forecast().columns)
    assert len(set(forecast().columns) - set(panel().columns)) <= 4
    recipe, last = forecast().tf.recipe(), pl.col("date") == panel()["date"].max()
    spoiled = panel().with_columns(y=pl.when(pl.col("date") >= days([98])[0]).then(1e6).otherwise("y"))
    rows = panel().filter(last).drop("y")
    assert_same(recipe.with_tables(past=spoiled).transform(rows), recipe.transform(rows))


def test_one_row_at_the_horizon_is_served():
    row = forecast().tf.recipe().transform({"date": days([101])[0], "shop": "0", "item": 0})
    assert all(value is not None for value in row.values())


def test_the_past_needs_a_gap_which_roles_can_give():
    assert not {"rolling", "lag"} & verbs(panel().tf.suggest("y", top=4))
    assert_same(panel().tf.roles(target="y", time="date", gap="2d").tf.suggest(top=4), forecast())


def test_the_order_of_the_columns_changes_no_choice():
    assert repr(panel()[:, ::-1].tf.suggest("y", gap="2d", top=4).tf.recipe()) == repr(forecast().tf.recipe())


def test_the_printed_chain_makes_the_same_forecast():
    assert_same(eval(repr(forecast().tf.recipe()), {"treefeat": treefeat}).fit_transform(panel()), forecast())


def test_the_past_of_labels_in_a_log_of_events():
    rng = np.random.default_rng(0)
    user, second = rng.integers(0, 40, 2400), np.sort(rng.choice(10**7, 2400, replace=False))
    mood = rng.normal(size=(2400, 40)).cumsum(axis=0)[np.arange(2400), user]
    frame = pl.DataFrame({"at": second, "user": user.astype(str), "y": np.where(mood > 0, "up", "down")})
    assert any(name.endswith("_by_user") for name in frame.tf.suggest("y", time="at", gap=0, top=4).columns)


def test_a_monthly_trend_keeps_its_date_and_is_offered_no_weekdays():
    rng = np.random.default_rng(0)
    month, shop = np.divmod(np.arange(600), 5)
    dates = [dt.date(2000 + each // 12, each % 12 + 1, 1) for each in month.tolist()]
    frame = pl.DataFrame({"date": dates, "shop": shop.astype(str), "y": month / 10 + shop + rng.normal(size=600)})
    result = frame.tf.suggest("y")
    assert {"date", "date_segment_from_y"} & set(result.columns)
    assert "week" not in "".join(result.tf.recipe().search_report()["add"])


def test_a_series_key_is_the_fewest_columns_that_leave_a_row_a_moment():
    moment, series = np.divmod(np.arange(600.0), 12)
    columns = {"flag": np.random.default_rng(0).integers(0, 2, 600) * 1.0, "shop": series // 3, "item": series % 3}
    assert series_key(columns, moment) == ["shop", "item"]
    assert series_key(columns, np.arange(600.0)) == []
    assert series_key(columns, np.random.default_rng(0).exponential(size=600).cumsum()) is None


def test_a_sample_holds_whole_histories_or_the_latest_moments():
    moment, series = np.divmod(np.arange(10_000.0), 100)
    rows = whole_histories([series], moment, 1_050, np.random.default_rng(0))
    assert np.unique(series[rows], return_counts=True)[1].tolist() == [100] * 10
    assert whole_histories([], np.arange(500.0), 50, np.random.default_rng(0)).tolist() == list(range(450, 500))


def test_a_large_panel_is_searched_on_whole_series(monkeypatch):
    monkeypatch.setattr("treefeat.steps.suggest.rows._HISTORY_ROWS", 650)
    result = panel().tf.suggest("y", gap="2d", top=2)
    assert result.tf.recipe().search_report()["reason"][0].startswith("600 rows")
    assert result.height == 1200 and "rolling" in verbs(result)


@functools.cache
def shop():
    """The target is the sum of a customer's orders so far, plus a number from another table."""
    rng = np.random.default_rng(0)
    orders = pl.DataFrame(
        {"who": rng.integers(0, 600, 3000), "placed": days(rng.integers(0, 100, 3000)), "amount": rng.normal(size=3000)}
    )
    people = pl.DataFrame({"customer": range(600), "age": rng.normal(size=600), "shoe": rng.normal(size=600)})
    frame = pl.DataFrame({"customer": range(600), "date": days(np.sort(rng.integers(40, 100, 600)))})
    sums = [orders.filter(pl.col("who") == who, pl.col("placed") < date)["amount"].sum() for who, date in frame.rows()]
    frame = frame.with_columns(y=pl.Series(sums, dtype=pl.Float64) + 2 * people["age"])
    return frame, orders, people, sums


def tables(kind="polars"):
    _, orders, people, _ = shop()
    return {
        "orders": {"table": as_kind(kind, orders), "on": ("customer", "who"), "time": ("date", "placed")},
        "people": {"table": as_kind(kind, people), "on": "customer", "time": None},
        "unused": {"table": as_kind(kind, people.select("customer", one=1)), "on": ["customer"]},
    }


def test_tables_give_columns_and_statistics_of_earlier_rows(kind, tmp_path):
    frame, _, _, sums = shop()
    result = as_kind(kind, frame).tf.suggest("y", tables=tables(kind), exclude="customer", top=6)
    recipe = result.tf.recipe()
    described = ", ".join(recipe.describe()["outputs"])
    assert "people_age" in described and "orders_amount_sum" in described
    recipe.save(tmp_path / "recipe.json")
    given = {name: each["table"] for name, each in tables().items()}
    for again in (treefeat.load(tmp_path / "recipe.json", tables=given), pickle.loads(pickle.dumps(recipe))):
        assert_same(again.transform(as_kind(kind, frame)), result)
    summed = Recipe([part.step for part in recipe.fitted.steps[0].parts if part.step.verb == "join"]).fit_transform(
        frame
    )
    assert summed["orders_amount_sum"].to_list() == pytest.approx(sums)


def test_the_text_of_a_table_is_scored():
    rng = np.random.default_rng(0)
    words = rng.integers(0, 40, (600, 4))
    items = pl.DataFrame({"item": np.arange(600), "title": [" ".join(f"w{each}" for each in row) for row in words]})
    frame = pl.DataFrame({"item": np.arange(600), "y": rng.normal(size=40)[words].sum(axis=1)})
    result = frame.tf.suggest("y", tables={"items": {"table": items, "on": "item"}}, top=1)
    assert np.corrcoef(result["items_title_score_from_y"], frame["y"])[0, 1] > 0.8
    assert "items_title" not in result.columns
    assert "items_title_score_from_y" in result.tf.recipe().transform(frame.drop("y")).columns


def test_a_table_is_counted_by_the_levels_of_a_large_category():
    rng = np.random.default_rng(0)
    patient, code = rng.integers(0, 600, 6000), rng.integers(0, 40, 6000)
    visits = pl.DataFrame({"patient": patient, "code": [f"c{each}" for each in code]})
    counts = np.bincount(patient[code == 7], minlength=600)
    frame = pl.DataFrame({"patient": np.arange(600), "y": counts + 0.2 * rng.normal(size=600)})
    result = frame.tf.suggest("y", tables={"visits": {"table": visits, "on": "patient"}}, top=1)
    assert result["visits_count_c7"].to_list() == counts.tolist()


def test_a_comparison_uses_every_fold_that_is_already_fitted():
    """The first fold favours the old feature, and the other two favour the new one by more."""
    y = np.random.default_rng(0).normal(size=900)
    rows = np.arange(900)
    folds = [Fold(rows[:300], test) for test in np.split(rows[300:], 3)]
    columns = {"old": np.where(rows < 500, y, 0), "new": np.where((rows < 300) | (rows >= 500), y, 0)}
    trials = Trials(
        Problem(y, np.ones(900), 0, folds, rows, forward=True),
        lambda name, fold: Values(columns[name][np.concatenate(folds[fold])].astype(np.float32), False),
    )
    old, new = (("old",),), (("new",),)
    assert trials.compare(old, new).share < 0
    assert trials.loss(new) < trials.loss(old)
    assert trials.compare(old, new).share > 0


def test_a_table_does_not_hand_over_the_target():
    frame = shop()[0]
    result = frame.tf.suggest("y", tables={"copy": {"table": frame.select("customer", "y"), "on": "customer"}})
    assert "copy_y" not in "".join(result.tf.recipe().search_report()["add"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gap": "soon"}, "not a duration"),
        ({"gap": 3}, "Pass a duration"),
        ({"gap": "1d", "time": False}, "time=False"),
        ({"gap": "1d", "exclude": "date"}, "Pass time="),
        ({"gap": {"y": "1d"}}, "one duration"),
        ({"tables": [1]}, "tables= takes a dict"),
        ({"tables": {"t": {"on": "shop"}}}, 'needs "table" and "on"'),
        ({"tables": {"t": {"table": 3, "on": "shop"}}}, 'in tables=, for "t"'),
        ({"tables": {"t": {"table": pl.DataFrame({"a": [1]}), "on": "shop"}}}, 'lacks "shop"'),
        ({"tables": {"t": {"table": pl.DataFrame({"shop": [START]}), "on": "shop"}}}, 'table "t"'),
        ({"tables": {"t": {"table": pl.DataFrame({"y": [1.0]}), "on": "y"}}}, "matched by the target"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(TreefeatError, match=f"suggest: .*{message}"):
        panel().tf.suggest("y", **settings)


def test_text_is_scored_and_the_raw_text_goes():
    rng = np.random.default_rng(0)
    words = rng.choice([f"w{n}" for n in range(40)] + ["good", "bad"] * 4, (600, 6))
    y = (words == "good").sum(axis=1) - (words == "bad").sum(axis=1) + 0.3 * rng.normal(size=600)
    frame = pl.DataFrame({"note": list(map(" ".join, words)), "x": rng.normal(size=600), "y": y})
    found = frame.tf.suggest("y").columns
    assert "note_score_from_y" in found and "note" not in found


def test_a_list_of_tags_gets_flags():
    rng = np.random.default_rng(0)
    tags = [rng.choice(list("abcdefgh"), rng.integers(1, 5), replace=False).tolist() for _ in range(400)]
    frame = pl.DataFrame({"tags": tags, "x": rng.normal(size=400), "y": [3.0 * ("c" in each) for each in tags]})
    assert frame.tf.suggest("y")["tags_c"].to_list() == [int("c" in each) for each in tags]


def test_coordinates_go_by_their_names():
    rng = np.random.default_rng(0)
    lat, lon = rng.random((2, 2500))
    y = np.sin(25 * lat + 9 * lon) * np.sin(25 * lon) + 0.1 * rng.normal(size=2500)
    frame = pl.DataFrame({"shop_lat": lat, "shop_lon": lon, "y": y})
    assert "shop_lat_shop_lon_nearby_1_from_y" in frame.tf.suggest("y").columns


def test_held_out_rows_get_what_the_step_gives_new_rows(monkeypatch):
    """So no held-out target reaches a candidate, and the search judges the very features that it delivers."""
    seen = []
    make = Workshop.make
    monkeypatch.setattr(Workshop, "make", lambda self, *a, **k: seen.append(self) or make(self, *a, **k))
    rng = np.random.default_rng(0)
    city = rng.integers(0, 30, 300)
    frame = pl.DataFrame({"city": [str(each) if each else None for each in city], "y": city + rng.normal(size=300)})
    frame.tf.suggest("y")
    train, test = seen[0].folds[1]
    recipe = Recipe().target_encode("city", target="y")
    wanted = pl.concat([recipe.fit_transform(frame[train]), recipe.transform(frame[test])])["city_target_from_y"]
    assert seen[0].values("city_target_from_y", 1).x == pytest.approx(wanted.to_numpy(), rel=1e-6, nan_ok=True)


def test_counts_are_judged_per_unit_of_exposure():
    rng = np.random.default_rng(0)
    a, b, years = *rng.normal(size=(2, 1500)), rng.uniform(0.2, 5, 1500)
    frame = pl.DataFrame({"a": a, "b": b, "years": years, "y": rng.poisson(10 * years * np.exp(np.tanh(2 * a * b)))})
    result = frame.tf.roles(target="y", exposure="years").tf.suggest()
    assert {"a_mul_b", "b_mul_a"} & set(result.columns)
    assert not any("years" in name for name in result.tf.recipe().search_report()["add"])


def test_a_category_of_many_levels_that_matters_is_not_lost():
    rng = np.random.default_rng(0)
    team = rng.integers(0, 150, 1500)
    y = rng.normal(size=150)[team] + rng.standard_t(3, 1500)
    frame = pl.DataFrame({"team": team.astype(str), "x": rng.normal(size=1500), "y": y})
    assert any(name.startswith("team") for name in frame.tf.suggest("y").columns)


def test_the_report_agrees_with_the_result_and_is_saved(tmp_path):
    recipe = forecast().tf.recipe()
    report, columns = recipe.search_report(), set(panel().columns)
    assert "forward in time by date, gap 2d" in report["reason"][0]
    for add, drop in report.filter("kept").select("add", "drop").rows():
        columns = (columns | set(add.split(", "))) - {"", *drop.split(", ")}
    assert columns == set(names(forecast()))
    assert report.filter(~pl.col("kept"), pl.col("gain").is_not_null()).height
    recipe.save(tmp_path / "recipe.json")
    assert treefeat.load(tmp_path / "recipe.json", tables={"past": panel()}).search_report().equals(report)


def test_calls_merge_only_where_they_make_the_same_columns():
    wide = Call("rolling", {"columns": ["a", "b"], "windows": [7, 7.0], "stats": ["mean"], "by": ["k"]})
    assert [call.key for call in merged(wide.units())] == [wide.key]
    assert [(c.settings["columns"], c.settings["windows"]) for c in merged(wide.units()[:3])] == [
        (["a", "b"], [7]),
        (["a"], [7.0]),
    ]
