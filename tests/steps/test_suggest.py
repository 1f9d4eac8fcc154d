import datetime as dt
import itertools

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score
from xgboost import XGBRegressor

import treefeat
from tests.frames import as_kind, assert_same, names, score
from treefeat import TreefeatError, TreefeatWarning


def normals(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({name: rng.normal(size=rows) for name in ("a", "b", "c", "d", "e", "noise")})


def with_target(frame, signal):
    return frame.with_columns(y=signal + pl.col("noise")).drop("noise")


def product():
    return with_target(normals(), 2 * pl.col("b") * pl.col("d"))


def daily(signal, rows=1100):
    days = [dt.date(2018, 1, 1) + dt.timedelta(days=day) for day in range(rows)]
    return with_target(normals(rows).select("a", "noise", date=pl.Series(days)), signal)


def cities(levels, rows=2000):
    return np.random.default_rng(1).integers(0, levels, rows)


def new_columns(result, frame):
    return [name for name in names(result) if name not in frame.columns]


def is_product(name):
    return name in ("b_mul_d", "d_mul_b")


def test_a_column_that_has_seen_the_target_hides_nothing_from_the_search():
    frame = product()
    scored = frame.tf.leaves(target="y", max_depth=8)
    result = scored.tf.suggest("y")
    assert new_columns(result, scored) == new_columns(frame.tf.suggest("y"), frame)
    assert set(new_columns(scored, frame)) < set(result.columns)


def test_finds_a_product_and_replays_it(kind):
    result = as_kind(kind, product()).tf.suggest("y")
    (name,) = filter(is_product, names(result))
    assert result.tf.recipe().transform({"a": 0.0, "b": 2.0, "c": 0.0, "d": -3.0, "e": 0.0})[name] == -6


def test_the_printed_chain_makes_the_same_frame_without_searching(tmp_path):
    result = product().tf.suggest("y")
    recipe = result.tf.recipe()
    assert "suggest" not in repr(recipe)
    assert_same(eval(repr(recipe), {"treefeat": treefeat}).fit_transform(product()), result)
    recipe.save(tmp_path / "recipe.json")
    assert_same(treefeat.load(tmp_path / "recipe.json").transform(product()), result)
    assert product().tf.suggest("y").equals(result)


@pytest.mark.parametrize("cuts", [[0], [-1, 1], list(np.linspace(-3, 3, 9))])
def test_classes(cuts):
    frame = product().select("b", "c", "d", y=pl.Series(np.digitize(product()["y"], cuts)).cast(pl.String))
    assert any(map(is_product, frame.tf.suggest("y").columns))


def test_grows_a_sum_of_four():
    frame = with_target(normals(3000), 6 * (pl.sum_horizontal("a", "b", "d", "e") > 1))
    assert {"a", "b", "d", "e"} in [set(name.split("_add_")) for name in frame.tf.suggest("y").columns]


def test_many_small_effects_become_an_additive_score():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 15))
    frame = pl.DataFrame(x).with_columns(y=x.sum(axis=1) + rng.normal(size=1000))
    assert np.corrcoef(frame.tf.suggest("y")["additive_from_y"], x.sum(axis=1))[0, 1] > 0.98


@pytest.mark.parametrize("as_text", [False, True])
def test_calendar_parts(as_text):
    frame = daily(4 * (pl.col("date").dt.weekday() == 3))
    result = frame.with_columns(pl.col("date").cast(pl.String if as_text else pl.Date)).tf.suggest("y")
    assert result["date_weekday"].to_list() == frame["date"].dt.weekday().to_list()


def test_holidays_need_a_country():
    holidays = pytest.importorskip("holidays")
    frame = daily(15 * pl.col("date").is_in(list(holidays.country_holidays("DE", years=range(2018, 2022)))))
    assert "date_is_holiday" in frame.tf.suggest("y", country="DE").columns
    assert "date_is_holiday" not in frame.tf.suggest("y").columns


def test_a_period_that_no_calendar_has():
    assert "date_mod_11d" in daily(4 * (pl.int_range(pl.len()) % 11 < 4)).tf.suggest("y").columns


def test_joins_categories_that_matter_only_together():
    rng = np.random.default_rng(0)
    u, v = rng.integers(0, 6, (2, 3000))
    frame = normals(3000).with_columns(u=pl.Series(u).cast(pl.String), v=pl.Series(v).cast(pl.String))
    made = with_target(frame, pl.Series((u + v) % 2)).tf.suggest("y").tf.recipe().describe()["outputs"]
    assert {"u_x_v", "v_x_u"} & set(made)  # a later score may read it and take its place


def test_a_difference_from_the_group_mean():
    city = cities(60)
    frame = normals(2000).with_columns(city=pl.Series(city).cast(pl.String))
    frame = with_target(frame, 4 * pl.col("a")).with_columns(a=pl.col("a") + 3 * pl.Series(city))
    assert "a_diff_by_city" in frame.tf.suggest("y").columns


@pytest.mark.parametrize("levels", [60, 200])
def test_drops_a_harmful_column_unless_it_is_kept(levels):
    """Newer versions of XGBoost overfit many levels less, so the harm is measured."""
    frame = with_target(normals(2000), 3 * (pl.col("a") > 0))
    frame = frame.with_columns(city=pl.Series(cities(levels)).cast(pl.String))
    x, model = (
        frame.drop("y").to_pandas().astype({"city": "category"}),
        XGBRegressor(n_estimators=15, enable_categorical=True),
    )
    kept, dropped = (cross_val_score(model, each, frame["y"], cv=3).mean() for each in (x, x.drop(columns="city")))
    if dropped < kept + 0.02:
        pytest.skip("this XGBoost takes no harm from the column")
    assert "city" not in frame.tf.suggest("y").columns
    assert "city" in frame.tf.suggest("y", keep="city").columns
    assert "city" in frame.tf.suggest("y", exclude="city").columns


def test_an_excluded_column_is_not_read():
    assert '"b"' not in repr(product().tf.suggest("y", exclude="b").tf.recipe())


def test_top_caps_the_new_columns():
    frame = daily(4 * (pl.col("date").dt.weekday() == 3) + 4 * (pl.col("date").dt.day() == 13))
    assert len(new_columns(frame.tf.suggest("y"), frame)) > 1
    assert len(new_columns(frame.tf.suggest("y", top=1), frame)) == 1


def test_names_that_are_taken_are_left_alone():
    frame = product().with_columns(b_mul_d=pl.lit(0), d_mul_b=pl.lit(0), additive_from_y=pl.lit(0))
    taken = frame.columns[-3:]
    assert frame.tf.suggest("y", keep=taken).select(taken).equals(frame.select(taken))


def test_weights_decide_which_rows_count():
    first = pl.int_range(pl.len()) % 2 == 0
    signal = 3 * pl.when(first).then(pl.col("b") * pl.col("d")).otherwise(pl.col("a") * pl.col("c"))
    frame = with_target(normals(3000), signal).with_columns(w=pl.when(first).then(1).otherwise(0.001))
    found = frame.tf.suggest("y", weight="w").columns
    assert any(map(is_product, found))
    assert not {"a_mul_c", "c_mul_a"} & set(found)


def test_groups_keep_memorized_rows_from_counting():
    frame = normals(150).rename({"noise": "y"}).with_row_index("person")
    repeated = pl.concat([frame] * 8)
    assert repeated.tf.suggest("y", groups="person").equals(repeated)


def test_time_goes_forward_whatever_the_row_order():
    frame = daily(4 * (pl.col("date").dt.weekday() == 3)).sample(fraction=1, shuffle=True, seed=0)
    assert "date_weekday" in frame.tf.suggest("y", time="date").columns
    assert "date_weekday" in frame.tf.suggest("y", time=False).columns
    assert frame.tf.suggest("y").equals(frame.tf.suggest("y", time="date"))


def test_noise_changes_nothing():
    frames = [normals(400, seed).rename({"noise": "y"}) for seed in range(20)]
    assert sum(frame.tf.suggest("y").equals(frame) for frame in frames) >= 18


def test_evaluate_reruns_the_search_and_stays_at_chance():
    frame = normals(600).with_columns(y=pl.col("noise") > 0, city=pl.Series(cities(100, 600)).cast(pl.String))
    assert score(frame.drop("noise").tf.suggest("y").tf.evaluate("y")) == pytest.approx(0.5, abs=0.06)


def test_evaluate_sees_a_real_gain():
    assert score(product().tf.suggest("y").tf.evaluate("y", cv=3), column="delta") > 0.01


def test_a_spent_budget_stops_the_search(monkeypatch):
    monkeypatch.setattr("treefeat.steps.suggest.step.monotonic", itertools.count().__next__)
    with pytest.warns(TreefeatWarning, match="time_budget=2.5 ran out"):
        assert product().tf.suggest("y", time_budget=2.5).equals(product())


def test_awkward_columns():
    frame = product().with_columns(
        a=pl.Series(np.resize([np.inf, -np.inf, np.nan, 1e308, -1e308, 0.0], 1500)),
        c=pl.lit(1),
        gaps=pl.lit(None, pl.Float64),
        no_text=pl.lit(None, pl.String),
        no_date=pl.lit(None, pl.Date),
        id=pl.int_range(pl.len()).cast(pl.String),
        wait=pl.duration(seconds=pl.int_range(pl.len())),
        nested=pl.concat_list("b"),
        y=pl.when(pl.col("e") > -1).then(pl.col("y") + 1e9),
    )
    result = frame.tf.suggest("y")
    assert any(map(is_product, result.columns))
    assert "nested" in result.columns


def test_too_few_rows_change_nothing():
    with pytest.warns(TreefeatWarning, match="50 rows"):
        assert product().head(20).tf.suggest("y").equals(product().head(20))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"top": 0}, "top=0"),
        ({"time_budget": -1}, "positive number of seconds"),
        ({"time": "y"}, "cannot also order"),
        ({"keep": "z"}, 'no column "z"'),
        ({"groups": "z"}, 'no column "z"'),
        ({"groups": "same"}, "too few distinct values"),
        ({"time": "same"}, "too few distinct values"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(TreefeatError, match=f"suggest: .*{message}"):
        product().with_columns(same=1).tf.suggest("y", **settings)
