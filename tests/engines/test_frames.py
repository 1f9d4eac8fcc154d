"""What is particular to frames that live in a database or on a cluster."""

import datetime as dt
import decimal
import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest

import treefeat
from tests.cases import double_count, recipe_for, sample
from tests.engines.engines import assert_same_rows
from tests.frames import as_kind, assert_same, score
from treefeat import Recipe, TreefeatError, TreefeatWarning, tf
from treefeat.frames import wrap
from treefeat.frames.sql import frame as sql_frame

ODD = ['a"b', "a'b", "a`b", "a.b", "a\\b", "${env:HOME}", "a; --", "{0}", "*", "年齢", "a\nb"]


def test_importing_the_package_imports_no_engine():
    code = "import sys, treefeat; assert not {'duckdb', 'pyspark'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_a_chain_replays_on_pandas_and_back(engine, tmp_path):
    def chain(frame):
        return Recipe().periodic("moment").onehot("city").discretize("x", 3).count_encode("x_bin").fit(frame)

    chain(engine.frame(sample())).save(tmp_path / "recipe.json")
    there, here = treefeat.load(tmp_path / "recipe.json"), chain(as_kind("pandas", sample()))
    new = as_kind("pandas", sample(1))
    first, second = there.transform(new), here.transform(new)
    assert_same(first, second)
    assert first.drop(columns=new.columns).equals(second.drop(columns=new.columns))
    assert_same_rows(engine.collect(tf(engine.frame(sample(1))).apply(here)), there.transform(sample(1)))


def test_the_session_is_left_alone(engine):
    frame, before = engine.frame(sample()), engine.catalog()
    features = tf(tf(frame).target_encode("city", target="y")).discretize("x", 3)
    assert type(features) is type(frame)
    assert len(tf(features).recipe().steps) == 2
    assert tf(features).bin_table("x")["count"].sum() == sample().height
    assert engine.catalog() == before


def test_odd_names_and_levels_stay_text(engine):
    data = pl.DataFrame(dict.fromkeys(ODD, ODD) | {"id": range(len(ODD))})
    recipe = Recipe().cross(ODD[:2]).ordinal(ODD[2:], order=ODD).count_encode(ODD[5]).fill_na(ODD[6], "'\\${x}")
    features = recipe.fit_transform(engine.frame(data))
    assert_same_rows(engine.collect(features), Recipe(recipe.steps).fit_transform(data), "id")
    assert wrap(features).collect_all().native.sort("id").select(pl.nth(range(12))).equals(data)


def test_names_that_differ_only_by_case(engine):
    with pytest.raises(TreefeatError, match='onehot: the columns "K_A" and "k_a" differ only by case'):
        tf(engine.frame(pl.DataFrame({"k": ["a", "b"], "K_A": [1, 2]}))).onehot("k")


def test_other_types(engine):
    data = pl.DataFrame({
        "id": [0, 1, 2],
        "price": [decimal.Decimal("1.10"), decimal.Decimal("2.25"), None],
        "wait": [dt.timedelta(hours=30), dt.timedelta(microseconds=-1), None],
        "items": [[1], [], None],
        "text": ["2021-03-28T02:30:00.25+01:00", " 2021-10-31 23:59\n", ""],
    })  # fmt: skip
    recipe = Recipe().discretize(["price", "wait"], 2).periodic("text").fill_na(["price", "wait"])
    features = recipe.fit_transform(engine.frame(data))
    assert_same_rows(wrap(features).collect_all().native, Recipe(recipe.steps).fit_transform(data), "id")


def test_a_bad_value_fails_with_our_message(engine):
    features = tf(engine.frame(sample())).ordinal("size", order=["small", "large"])
    message = r'ordinal: column "size" holds a value that is not in its order.* Found: "medium"\.'
    with pytest.raises(Exception, match=message):
        engine.collect(features)
    with pytest.raises(TreefeatError, match=f"^{message}$"):
        tf(features).onehot("size_rank")


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (Recipe().cross(["x", "count"], ops={"f": lambda a, b: a.sinh()}), 'cross: the operation "f" .* method sinh'),
        (Recipe().cross(["x", "count"], ops={"f": pl.max_horizontal}), 'cross: the operation "f" cannot run on'),
    ],
)
def test_what_cannot_run_is_refused_before_any_query(engine, recipe, message, monkeypatch):
    frame, recipe = engine.frame(sample()), Recipe((*Recipe().onehot("city").steps, *recipe.steps))
    monkeypatch.setattr(type(wrap(frame)), "_tuples", None)
    recipe.fit(sample())
    for call in (recipe.transform, recipe.fit, lambda _: recipe.to_sql("rows")):
        with pytest.raises(TreefeatError, match=f"^{message}"):
            call(frame)


def test_pipe(engine):
    frame = engine.frame(sample())
    with pytest.raises(TreefeatError, match=f"^pipe: .* written for polars frames .* {engine.name} frame"):
        Recipe().pipe(double_count).fit(sample()).transform(frame)
    recipe = Recipe().pipe(engine.with_double).breakpoint("doubled", at=1).fit(frame)
    result = engine.collect(recipe.transform(engine.frame(sample(1))))
    assert result["doubled_after_1"].sum() == (sample(1)["x"].fill_nan(None) >= 0.5).sum()
    with pytest.raises(TreefeatError, match=f"^pipe: .* written for {engine.name} frames"):
        recipe.transform(sample())
    check_piped_rows(engine)


def check_piped_rows(engine):
    frame = engine.frame(sample())
    known = engine.frame(pl.DataFrame({"city": ["Oslo", "Lima"], "north": [1, 0]})).filter("north > 0")
    assert engine.collect(tf(frame).pipe(lambda rows: rows.join(known, "city", "left"))).height == sample().height
    select = "selectExpr" if engine.name == "Spark" else "project"
    for function in (
        lambda rows: rows.filter("x > 0"),
        lambda rows: rows.filter("x > 0").join(known, "city", "left"),
        lambda rows: rows.join(known, "city"),
        lambda rows: rows.limit(3),
        lambda rows: getattr(rows, select)("x - avg(x) OVER (PARTITION BY city) AS centered"),
    ):
        with pytest.raises(TreefeatError, match=r"^pipe: the function"):
            tf(frame).pipe(function)


@pytest.mark.xdist_group("spark")
@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
class TestSparkConnect:
    def test_a_pipe_must_keep_the_rows(self, connect):
        check_piped_rows(connect)

    def test_a_chain_of_forty_steps(self, connect):
        data = pl.DataFrame({"id": range(4), "x": [0.5, None, 8.0, 30.0], "a {b}": ["{c}", "d", None, "d"]})

        def chain(frame):
            for at in range(38):
                frame = tf(frame).breakpoint("x", at=at)
                frame = tf(tf(frame).fill_na("a {b}", "{e}")).onehot("a {b}") if at == 5 else frame
            return frame

        features = chain(connect.frame(data))
        assert len(tf(features).recipe().steps) == 40
        assert_same_rows(connect.collect(features), chain(data), "id")

    def test_replay_of_forty_steps_that_each_read_the_one_before(self, connect):
        recipe, data = Recipe(), pl.DataFrame({"id": range(3), "x": [0.5, None, 1e300]})
        for at in range(40):
            recipe = recipe.rescale("x" + "_sqrt" * at, method="sqrt", standardize=False, drop=True)
        assert_same_rows(connect.collect(recipe.fit(data).transform(connect.frame(data))), recipe.transform(data), "id")


@pytest.mark.parametrize("levels", [2, 20])
def test_text_is_compared_exactly_under_any_collation(engine, levels):
    data = pl.DataFrame({"k": ["Oslo", "oslo", "oslo", *map(str, range(levels - 2))]}).with_row_index("id")
    frame = engine.frame(data := data.cast({"id": pl.Int32}))
    spark = engine.name == "Spark"
    frame = frame.selectExpr("id", "k COLLATE UTF8_LCASE AS k") if spark else frame.project("id, k COLLATE NOCASE AS k")
    recipe = Recipe().count_encode("k").ordinal("k", order=data["k"].unique(maintain_order=True).to_list())
    with warnings.catch_warnings(action="ignore", category=TreefeatWarning):  # of the two spellings
        expected = Recipe(recipe.steps).fit_transform(data)
        assert_same_rows(engine.collect(recipe.fit_transform(frame)), expected, "id")
    assert expected["k_count"][:3].to_list() == [1, 2, 2]


def test_a_sample_is_even_and_ignores_the_order_of_rows(engine):
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"n": range(10_000), "flag": rng.random(10_000) < 0.3})
    data = data.with_columns(y=pl.when(pl.col("n") < 8_000).then(1))
    first, second = (wrap(engine.frame(rows)) for rows in (data, data.reverse()))
    drawn = first.sample(["n", "y"], 1_000, 0, "y").native
    assert drawn.equals(second.sample(["n", "y"], 1_000, 0, "y").native)
    assert not drawn.equals(first.sample(["n", "y"], 1_000, 1, "y").native)
    assert 900 < drawn.height < 1_100 and drawn["n"].max() < 8_000 and 3_750 < drawn["n"].mean() < 4_250
    repeats = first.sample(["flag"], 1_000, 0).native["flag"]  # only two distinct rows
    assert abs(len(repeats) - 1_000) <= 2 and repeats.mean() == pytest.approx(data["flag"].mean(), abs=0.002)


def test_reports_state_their_sample_and_collect_keeps_every_row(engine, monkeypatch):
    monkeypatch.setattr(sql_frame, "REPORT_ROWS", 300)
    x = np.arange(1_000)
    data = pl.DataFrame({"x": x, "day": pl.Series(x).cast(pl.Date), "y": x % 7 * 1.5})
    features = tf(engine.frame(data)).periodic("x", 7)
    with pytest.warns(TreefeatWarning) as caught:
        report = tf(features).evaluate("y", cv=2)
    assert "of the frame's 1,000 rows" in str(caught.pop(TreefeatWarning).message)
    assert report["split"][0] == "forward in time by day"
    assert score(report) > 0.9
    collected = tf(features).collect()
    assert collected.height == 1_000 and len(collected.tf.recipe().steps) == 1


def test_target_encoding_is_out_of_fold(engine):
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"k": rng.integers(0, 400, 2_000), "y": rng.integers(0, 2, 2_000)})
    result = engine.collect(tf(engine.frame(data)).target_encode("k", target="y", smoothing=1))
    assert result["k_target_from_y"].n_unique() > 10
    assert abs(result.select(pl.corr("y", "k_target_from_y")).item()) < 0.1


def test_a_large_forest_and_many_levels(engine):
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"k": [f"k{n}" for n in range(10_000)], "amount": rng.normal(size=10_000)})
    data = data.with_columns(x=pl.col("amount") + rng.normal(size=10_000), c=(pl.col("amount") * 9).cast(pl.Int8))
    data = data.cast({"c": pl.String})
    recipe = Recipe().leaves(["x", "c"], target="amount", n_estimators=100).target_encode("k", target="amount")
    new = data[::20]
    assert_same_rows(engine.collect(recipe.fit(data).transform(engine.frame(new))), recipe.transform(new))


@pytest.mark.xdist_group("spark")
def test_replay_on_spark_has_no_shuffle_join_or_python(spark, capsys):
    cases = "periodic-0 breakpoint-0 discretize-0 ordinal-0 cross-0 leaves-0 target_encode-0 count_encode-0 aggregate-0"
    steps = [recipe_for(case).steps[-1] for case in [*cases.split(), "fill_na-0"]]
    Recipe(steps).fit(sample()).transform(spark.frame(sample(1))).explain()
    plan = capsys.readouterr().out
    assert "Project" in plan
    assert not [word for word in ("Exchange", "Join", "Window", "Python", "from_json") if word in plan]


def test_a_query_shows_whether_a_step_made_columns(engine):
    frame = engine.frame(pl.DataFrame({f"x{number}": [1.0, 2.0] for number in range(40)}))
    assert not wrap(frame).has_steps()
    assert wrap(tf(frame).cross(["x0", "x1"]).filter("x0 > 1")).has_steps()
