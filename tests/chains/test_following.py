"""Each kind of native call, in the middle of a chain."""

import datetime as dt
import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import treefeat
from tests.chains.calls import COLUMNS, COMPUTED, COPIES, LOST, READY, ROWS, Native, X, cases, kind_of, rows
from tests.frames import as_kind, assert_same, columns, names, score
from tests.rows.paths import Paths
from treefeat import Recipe, TreefeatError
from treefeat.chain.history import open_frame


def start(kind):
    return as_kind(kind, rows()).tf.breakpoint("x", 0)


def verbs(frame):
    return [step.verb for step in frame.tf.recipe().steps]


def remaining(frame, name="id"):
    return open_frame(frame)[1].remaining().series(name).to_list()


def evaluated(frame, target="y", **options):
    return frame.tf.evaluate(target, model=Ridge(), cv=2, time=False, **options)


def either(frame, in_pandas, in_polars):
    return Native(in_pandas, in_polars).on(kind_of(frame))(frame)


def renamed(frame, names):
    return either(frame, lambda f: f.rename(columns=names), lambda f: f.rename(names))


@pytest.mark.parametrize(("kind", "name"), cases(COPIES))
def test_the_chain_goes_on_after_a_copy(kind, name):
    features = COPIES[name].on(kind)(start(kind)).tf.onehot("k")
    assert verbs(features) == ["breakpoint", "onehot"]
    assert_same(as_kind(kind, rows()).tf.apply(features.tf.recipe()), features)
    assert remaining(features) == list(range(120))


@pytest.mark.parametrize(("kind", "name"), cases(ROWS))
def test_the_chain_goes_on_with_the_rows_that_remain(kind, name):
    features = ROWS[name].on(kind)(start(kind)).tf.breakpoint("n", 4)
    assert verbs(features) == ["breakpoint", "breakpoint"]
    assert columns(as_kind(kind, rows()).tf.apply(features.tf.recipe()))["id"] == list(range(120))
    ids = columns(features)["id"]
    unordered = kind == "lazy" and name in ("unique", "semi join", "largest")
    assert sorted(remaining(features)) == sorted(ids) if unordered else remaining(features) == ids


def test_evaluate_scores_as_if_the_rows_had_been_chosen_first(kind):
    def chain(frame):
        return frame.tf.target_encode("k", target="y").tf.discretize("x", 3, method="tree", target="y")

    def choose(frame):
        return ROWS["sort"].on(kind)(ROWS["dropna"].on(kind)(frame))

    source = as_kind(kind, rows())
    assert_same(evaluated(choose(chain(source))), evaluated(chain(choose(source))))


@pytest.mark.parametrize("name", ["iloc", "tail", "sort anew"])
def test_rows_are_found_though_they_look_alike(kind, name):
    """Only a flag is left of each row."""
    if (kind, name) != ("pandas", "sort anew"):
        alike = start(kind).tf.drop(names(rows()))
        assert remaining(ROWS[name].on(kind)(alike)) == columns(ROWS[name].on(kind)(as_kind(kind, rows())))["id"]


def test_rows_that_cannot_be_told_apart_are_not_guessed():
    alike = start("pandas").tf.drop(names(rows())).set_axis([0] * 120)
    with pytest.raises(TreefeatError, match=r"^evaluate: some rows were alike .* tail"):
        evaluated(alike.tail(60))


def test_a_query_whose_order_varies_is_matched_by_its_values():
    rng = np.random.default_rng(0)
    source = rows().lazy().map_batches(lambda frame: frame[rng.permutation(len(frame))], predicate_pushdown=False)
    features = source.tf.breakpoint("x", 0).filter(X > -1).collect().head(50)
    assert remaining(features) == features["id"].to_list()


def test_a_repeated_row_counts_once():
    features = start("pandas").sample(300, replace=True, random_state=0)
    assert remaining(features) == features["id"].unique().tolist()


@pytest.mark.parametrize(("kind", "name"), cases(COLUMNS))
def test_a_choice_of_columns_is_a_step_that_saves(kind, name, tmp_path):
    features = COLUMNS[name].on(kind)(start(kind))
    features.tf.recipe().save(tmp_path / "recipe.json")
    recipe = treefeat.load(tmp_path / "recipe.json")
    assert len(recipe.steps) > 1
    assert_same(as_kind(kind, rows()).tf.apply(recipe), features)
    assert_same(Recipe(recipe.steps).fit_transform(as_kind(kind, rows())), features)
    assert set(recipe.needs) <= {"x"}
    assert recipe.transform({"x": 1.0}).items() <= recipe.transform(rows().row(0, named=True) | {"x": 1.0}).items()
    assert np.isfinite(score(evaluated(features)))


def test_a_recipe_needs_a_renamed_column_under_its_first_name(kind):
    recipe = renamed(start(kind), {"k": "kind", "y": "label"}).tf.target_encode("kind", target="label").tf.recipe()
    assert recipe.needs == ["x", "k"]
    assert list(recipe.transform({"x": 1.0, "k": "a"}))[:3] == ["x", "kind", "x_after_0"]


@pytest.mark.parametrize("name", ["rename", "swap", "order", "choose"])
def test_a_choice_of_columns_runs_on_a_dict_and_as_sql(name):
    features = COLUMNS[name].polars(start("polars")).tf.breakpoint("x", 3)
    recipe, table = features.tf.recipe(), rows().to_arrow()
    paths = Paths(recipe)
    for row, expected in zip(rows().head(9).to_dicts(), features.to_dicts(), strict=False):
        if name != "swap":
            paths.check(row)  # as one Python function
        assert list(recipe.transform(row).items()) == list(expected.items())
    assert_same(duckdb.sql(recipe.to_sql("table")).pl().select(features.columns), features)
    assert_same(treefeat.tf(duckdb.from_arrow(table)).apply(recipe).pl(), features)


def test_a_rename_keeps_any_dtype():
    source = pd.DataFrame({"x": [1, 2], 7: pd.Categorical([3, 5]), "o": [{"a": 1}, {2}]})
    recipe = source.tf.breakpoint("x", 2).rename(columns={7: "c", "o": "p"}).tf.recipe()
    pd.testing.assert_frame_equal(
        source.tf.apply(recipe).iloc[:, :3], source.set_axis(["x", "c", "p"], axis=1), check_column_type=False
    )


def test_a_rename_takes_the_roles_along(kind):
    source = as_kind(kind, rows()).tf.roles(target="y", exclude="id")
    features = renamed(source, {"y": "label", "id": "key"}).tf.target_encode("k")
    assert names(features)[-1].endswith("_from_label")
    assert score(evaluated(features, None)) == score(evaluated(source.tf.target_encode("k"), None))


def test_rename_refuses_what_it_cannot_do(make):
    with pytest.raises(TreefeatError, match=r'^rename: 2 columns would be named "b"'):
        make({"a": [1], "b": [2]}).tf.rename({"a": "b"})
    with pytest.raises(TreefeatError, match=r'^rename: the frame has no column "c"'):
        make({"a": [1], "b": [2]}).tf.rename({"c": "d"})


@pytest.mark.parametrize(("kind", "name"), cases(COMPUTED))
def test_computed_columns_are_a_step(kind, name):
    call = COMPUTED[name].on(kind)
    features = call(start(kind)).tf.breakpoint("x", 1)
    recipe, new = features.tf.recipe(), as_kind(kind, rows(30, 1))
    assert verbs(features)[:2] == ["breakpoint", "pipe"]
    expected = columns(call(new.tf.breakpoint("x", 0)).tf.breakpoint("x", 1))
    assert_same(new.tf.apply(recipe), expected)
    del expected["y"]
    assert_same(rows(30, 1).drop("y").tf.apply(recipe), expected)
    assert np.isfinite(score(evaluated(features)))


def test_a_computed_step_is_saved_by_name(tmp_path):
    recipe = start("polars").with_columns(z=X * 2).with_columns(z=X * 3).tf.recipe()
    assert pickle.loads(pickle.dumps(recipe)).transform({"x": 1.0})["z"] == 3
    recipe.save(tmp_path / "recipe.json")
    functions = {"with_columns_z": lambda f: f, "with_columns_z_2": lambda f: f.with_columns(z=X * 3)}
    assert treefeat.load(tmp_path / "recipe.json", functions).transform({"x": 1.0})["z"] == 3


def test_astype_keeps_the_levels_of_training():
    recipe = start("pandas").astype({"k": "category"}).tf.recipe()
    served = pd.DataFrame({"x": [0.0, 0.0], "k": ["c", "new"]}).tf.apply(recipe)
    assert served["k"].cat.codes.tolist() == [2, -1]


def test_dates_reach_a_function_as_they_did_after_to_pandas():
    source = rows().with_columns(day=dt.date(2020, 5, 1))
    features = source.tf.breakpoint("x", 0).to_pandas().assign(month=lambda f: f.day.dt.month)
    assert source.tf.apply(features.tf.recipe())["month"].to_list() == [5] * 120


def test_a_function_whose_object_has_changed_is_not_replayed():
    features, wanted = start("pandas"), []
    for name in ("x", "n"):
        wanted.append(name)
        features = features.assign(**{f"{name}2": lambda f: f[wanted[-1]] * 2})
    assert features.tf.recipe().needs == ["x", "x2"]


@pytest.mark.parametrize(("kind", "name"), cases(READY))
def test_ready_values_become_inputs(kind, name):
    features = READY[name].on(kind)(ROWS["sort"].on(kind)(start(kind))).tf.onehot("k")
    recipe = features.tf.recipe()
    assert set(recipe.needs) == {"x", "w", "k"} and verbs(features)[0] == "breakpoint"
    with pytest.raises(TreefeatError, match='lacks "w"'):
        as_kind(kind, rows()).tf.apply(recipe)
    made = columns(features)
    inputs = rows()[made["id"]].with_columns(w=pl.Series(made["w"]))
    assert_same(as_kind(kind, inputs).tf.apply(recipe), made)
    assert sorted(zip(remaining(features), remaining(features, "w"), strict=True)) == sorted(
        zip(made["id"], made["w"], strict=True)
    )
    assert np.isfinite(score(evaluated(features)))


@pytest.mark.parametrize(("kind", "name"), cases(READY))
def test_evaluate_refuses_ready_values_after_a_step_that_learned(kind, name):
    features = READY[name].on(kind)(start(kind).tf.target_encode("k", target="y"))
    assert "w" in features.tf.recipe().needs
    with pytest.raises(TreefeatError, match=r'^evaluate: .* added "w" as ready values after target_encode'):
        evaluated(features)


def test_a_target_that_joins_the_chain_is_not_asked_of_new_rows():
    features = rows().drop("y").to_pandas().tf.breakpoint("x", 0).assign(y=rows()["y"].to_numpy())
    features = features.tf.target_encode("k", target="y")
    assert features.tf.recipe().needs == ["x", "k"]
    assert score(evaluated(features)) == score(evaluated(start("pandas").tf.target_encode("k", target="y")))


def test_an_earlier_function_does_not_see_a_ready_column(kind):
    total = Native(
        lambda f: f.assign(z=f.filter(regex="^[xw]$").sum(axis=1))[["id", "z"]],
        lambda f: f.select("id", z=pl.sum_horizontal(pl.col("^[xw]$"))),
    )
    features = READY["series"].on(kind)(start(kind).tf.pipe(total.on(kind)))
    inputs = rows().with_columns(w=pl.col("id").sin())
    assert_same(as_kind(kind, inputs).tf.apply(features.tf.recipe()), features)


def test_a_ready_column_may_not_take_the_name_of_an_earlier_one():
    with pytest.raises(TreefeatError, match=r'^recipe: assign added "n", a name'):
        start("pandas").drop(columns="n").assign(n=np.arange(120)).tf.recipe()


@pytest.mark.parametrize(("kind", "name"), cases(LOST))
def test_any_other_call_is_refused_by_name(kind, name):
    features = COPIES["copy"].on(kind)(LOST[name].on(kind)(start(kind))).tf.breakpoint("n", 4)
    assert "n_after_4" in names(features)
    for report in (features.tf.recipe, lambda: features.tf.evaluate("y"), lambda: features.tf.importance("y")):
        with pytest.raises(TreefeatError, match=rf"^\w+: [^,]*({name}).*\.tf\.restart\(\)"):
            report()
    assert verbs(features.tf.restart().tf.breakpoint("n", 5)) == ["breakpoint"]


def test_restart_leaves_the_chain_that_it_came_from(kind):
    features = start(kind).tf.roles(target="y")
    restarted = features.tf.restart()
    assert_same(restarted, features)
    assert verbs(features) == ["breakpoint", "roles"]
    with pytest.raises(TreefeatError, match="no steps"):
        restarted.tf.recipe()


def test_bin_table_counts_the_rows_that_were_binned(kind):
    features = ROWS["head"].on(kind)(start(kind)).tf.discretize("n", 2)
    assert sum(columns(ROWS["iloc"].on(kind)(features).tf.bin_table("n"))["count"]) == 90


def test_compare_takes_a_chain_with_other_native_calls(kind):
    source = as_kind(kind, rows())
    features = ROWS["dropna"].on(kind)(source.tf.onehot("k"))
    report = evaluated(features, compare={"same": COPIES["copy"].on(kind)(source.tf.onehot("k"))})
    assert score(report, "same") == score(report)
    with pytest.raises(TreefeatError, match="other ready columns"):
        evaluated(features, compare={"ready": READY["series"].on(kind)(source.tf.onehot("k"))})
