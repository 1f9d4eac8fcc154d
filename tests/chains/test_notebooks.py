"""The habits of pandas and polars users, in the middle of a chain."""

import gc
import pickle
import warnings
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import treefeat
from tests.chains.calls import X, rows
from tests.chains.test_following import either, evaluated, start, verbs
from tests.frames import as_kind, columns, names
from treefeat import TreefeatError
from treefeat.chain.history import open_frame

SCALE = 2


@pytest.mark.parametrize(
    "code",
    [
        'f["x"] = f["x"].clip(upper=99)',
        "f.x = f.x.fillna(0)",
        'f[["x", "n"]] = f[["x", "n"]].fillna(0)',
        'f.loc[f.x > 99, "x"] = 99',
        'f.loc[f.x > 99, ["x", "y"]] = 99',
        "f[f.x > 99] = None",
        'f.fillna({"x": 0}, inplace=True)',
        'f.replace("zz", "a", inplace=True)',
        'f.replace({"k": {"zz": "a"}}, inplace=True)',
        'f["x"] = f["x"].clip(upper=99); f = f.dropna()',
    ],
)
def test_a_write_that_changes_no_training_row_is_not_forgotten(code):
    scope = {"f": start("pandas")}
    with warnings.catch_warnings(action="ignore"):  # inplace= is deprecated
        exec(code, scope)
    with pytest.raises(TreefeatError, match=r"replaced the values|(replace|fillna) is not"):
        scope["f"].tf.onehot("k").tf.recipe()


def test_a_new_column_may_be_written_in_several_goes():
    features = start("pandas")
    features["w"] = 0
    features.loc[features.x > 0, "w"] = 1
    features.loc[features.x > 0, "v"] = 1
    features.loc[:, "u"] = 1
    assert features.tf.recipe().needs == ["x", "w", "v", "u"]


def test_the_refusal_of_an_overwritten_column_shows_the_call_to_make():
    features = start("pandas")
    features["x"] = np.exp(features.x)
    with pytest.raises(TreefeatError, match=r"assign\(x=lambda f: \.\.\.\) or astype"):
        features.tf.recipe()


@pytest.mark.parametrize(
    ("kind", "host"),
    [("pandas", pd.DataFrame), ("pandas", pl.DataFrame), ("polars", pl.DataFrame), ("polars", pl.LazyFrame)],
)
def test_a_constructor_keeps_the_chain(kind, host):
    assert verbs(host(start(kind)).tf.onehot("k")) == ["breakpoint", "onehot"]


def test_a_constructor_with_more_arguments_is_refused():
    with pytest.raises(TreefeatError, match=r"pd\.DataFrame\(\.\.\.\) is not"):
        pd.DataFrame(start("pandas"), columns=["x", "k"]).tf.recipe()


@pytest.mark.parametrize("piped", [False, True])
def test_each_lambda_of_a_loop_keeps_its_own_variable(piped):
    features = start("pandas")
    for name in "xn":
        if piped:
            features = features.tf.pipe(lambda f: f.assign(**{f"{name}2": f[name] * 2}), name=name)  # noqa: B023
        else:
            features = features.assign(**{f"{name}2": lambda f: f[name] * 2})  # noqa: B023
    served = features.tf.recipe().transform({"x": 1.5, "n": 4})
    assert (served["x2"], served["n2"]) == (3, 8)


def test_a_later_change_of_a_notebooks_variable_does_not_reach_the_recipe(monkeypatch):
    recipe = start("pandas").assign(z=lambda f: f.x * SCALE).tf.recipe()
    monkeypatch.setitem(globals(), "SCALE", 3)
    assert recipe.transform({"x": 5.0})["z"] == 10


def test_a_lambda_in_an_expression_whose_variable_changed_gives_ready_values():
    scale = 2
    features = start("polars").with_columns(z=X.map_batches(lambda x: x * scale, pl.Float64, is_elementwise=True))
    scale = 3
    assert features.tf.recipe().needs == ["x", "z"]


def doubled(frame):
    return frame.x * SCALE


def test_a_modules_function_still_pickles():
    recipe = start("pandas").assign(z=doubled).tf.recipe()
    assert pickle.loads(pickle.dumps(recipe)).transform({"x": 5.0})["z"] == 10


def test_a_lambda_that_names_the_chains_frame_does_not_keep_the_source():
    def notebook():
        features = start("pandas")
        features = features.assign(z=lambda f: f.x * features.shape[1])
        return weakref.ref(open_frame(features)[1].source.native)

    source = notebook()
    gc.collect()
    assert source() is None


def with_exp_of_target(frame, name):
    return either(
        frame,
        lambda f: f.assign(**{name: lambda g: np.exp(g.y)}),
        lambda f: f.with_columns(pl.col("y").exp().alias(name)),
    )


@pytest.mark.parametrize("name", ["y", "grown"])
def test_new_rows_need_no_target_for_a_call_that_only_makes_the_target(kind, name):
    recipe = with_exp_of_target(start(kind), name).tf.target_encode("k", target=name).tf.recipe()
    served = recipe.transform(as_kind(kind, rows().drop("y")))
    assert name not in names(served)
    whole = columns(recipe.transform(as_kind(kind, rows())))
    assert whole[name] == pytest.approx(np.exp(rows()["y"].to_numpy()))
    assert columns(served) == {key: values for key, values in whole.items() if key not in ("y", name)}


def test_a_lag_of_the_transformed_target_is_served_without_the_target(kind, tmp_path):
    source = as_kind(kind, rows())
    features = with_exp_of_target(source.tf.roles(target="y", time="id"), "grown").tf.lag("grown").tf.drop("grown")
    features.tf.recipe().save(tmp_path / "recipe.json")
    functions = dict.fromkeys(["assign_grown", "with_columns_grown"], lambda f: with_exp_of_target(f, "grown"))
    for recipe in features.tf.recipe(), treefeat.load(tmp_path / "recipe.json", functions, tables={"past": source}):
        assert recipe.transform({"id": 120})["grown_lag_1"] == pytest.approx(np.exp(rows()["y"][-1]))


def test_a_feature_whose_column_is_lacking_is_an_error_that_names_both(kind):
    recipe = with_exp_of_target(start(kind), "grown").tf.recipe()
    with pytest.raises(TreefeatError, match=r"""_grown" reads a column that the frame lacks \(.*["']y["']"""):
        recipe.transform(as_kind(kind, rows().drop("y")))


def test_a_functions_own_key_error_is_not_taken_for_a_lacking_column():
    codes = dict(zip("abcd", range(4), strict=True))
    recipe = start("pandas").assign(code=lambda f: f.k.map(lambda k: codes[k])).tf.drop("code").tf.recipe()
    with pytest.raises(KeyError):
        recipe.transform({"x": 1.0, "k": "new"})


@pytest.mark.parametrize("ready", [False, True])
def test_the_past_of_a_transformed_target_needs_the_targets_gap(ready):
    source = rows().to_pandas().tf.roles(target="y", time="id", gap=5)
    grown = source.assign(grown=np.exp(source.y)) if ready else with_exp_of_target(source, "grown")
    with pytest.raises(TreefeatError, match="Pass gap=5 to lag"):
        grown.tf.lag("grown").tf.drop("grown").tf.evaluate(model=Ridge(), cv=2)
    assert len(grown.tf.lag("grown", gap=5).tf.drop("grown").tf.evaluate(model=Ridge(), cv=2))


def test_a_ready_rescaling_of_the_target_is_refused():
    features = start("pandas")
    features["w"] = 1 - np.exp(features.y)
    with pytest.raises(TreefeatError, match=r'"w" changes when the target'):
        evaluated(features)


def test_the_sources_index_may_become_a_column_after_a_step_has_learned():
    features = rows().to_pandas().set_index("id").tf.target_encode("k", target="y").dropna()
    assert len(evaluated(features.reset_index()))
    features.index = pd.Index(features.iloc[:, -1], name="carried")
    with pytest.raises(TreefeatError, match="as ready values after target_encode"):
        evaluated(features.reset_index())


def test_a_column_that_was_the_index_for_a_while_is_refused_with_the_way_out():
    with pytest.raises(TreefeatError, match=r"set_index\(\.\.\., drop=False\)"):
        start("pandas").set_index("id").reset_index().tf.recipe()
    assert verbs(start("pandas").set_index("id", drop=False).sort_index().reset_index(drop=True)) == ["breakpoint"]


def chosen(frame, in_pandas, in_polars):
    return either(frame, lambda f: f.query(in_pandas), lambda f: f.filter(in_polars))


def test_rows_left_out_of_a_past_are_refused_since_a_fresher_past_would_have_them(kind):
    source = as_kind(kind, rows()).tf.roles(target="y", time="id")
    with pytest.raises(TreefeatError, match=r'(query|filter) left out rows before "y_mean_3"'):
        chosen(source, "x > 0", X > 0).tf.rolling("y", 3).tf.recipe()
    assert verbs(chosen(source.tf.rolling("y", 3), "x > 0", X > 0)) == ["roles", "rolling"]


@pytest.mark.parametrize(
    "choice", [("k != 'a'", pl.col("k") != "a"), ("id < 100", pl.col("id") < 100), ("id > 5", pl.col("id") > 5)]
)
def test_whole_series_and_the_ends_of_the_time_may_be_left_out_of_a_past(kind, choice):
    source = as_kind(kind, rows()).tf.roles(target="y", time="id")
    assert verbs(chosen(source, *choice).tf.rolling("y", 3, by="k")) == ["roles", "rolling"]


def test_a_cast_is_loaded_without_a_function(kind, tmp_path):
    features = either(
        start(kind),
        lambda f: f.astype({"k": "category", "n": float, "id": str, "x": np.float32, "y": "Float64"}),
        lambda f: f.cast({"k": pl.Enum(list("dcba")), "n": float, "id": str, "x": pl.Float32}),
    )
    features.tf.recipe().save(tmp_path / "recipe.json")
    served, expected = (
        treefeat.load(tmp_path / "recipe.json").transform(as_kind(kind, rows().head(1))),
        features.head(1),
    )
    if kind == "lazy":
        served, expected = served.collect(), expected.collect()
    assert list(served.dtypes) == list(expected.dtypes)
    assert columns(served) == columns(expected)


def test_a_cast_to_a_dtype_without_a_name_asks_for_the_function(tmp_path):
    start("polars").cast({"x": pl.Decimal(9, 2)}).tf.recipe().save(tmp_path / "recipe.json")
    with pytest.raises(TreefeatError, match='your function "cast_x"'):
        treefeat.load(tmp_path / "recipe.json")


def test_a_local_function_that_is_piped_twice_is_saved_once(tmp_path):
    def grow(frame):
        return frame.assign(x=frame.x * SCALE)

    start("pandas").tf.pipe(grow).tf.pipe(grow).tf.recipe().save(tmp_path / "recipe.json")
    assert treefeat.load(tmp_path / "recipe.json", {"grow": grow}).transform({"x": 1.0})["x"] == 4


def test_a_long_run_of_filters_calls_each_function_once():
    calls, features = [], start("polars")
    for least in range(40):
        kept = pl.col("id").map_batches(lambda ids: calls.append(1) or ids, pl.Int64) > least
        features = features.filter(kept).filter(pl.col("id") < 119 - least)
    assert len(calls) == 40
    assert open_frame(features)[1].remaining().series("id").to_list() == list(range(40, 80))


def test_the_gap_of_evaluate_also_holds_for_a_transformed_target():
    features = rows().tf.roles(target="y", time="id")
    features = with_exp_of_target(features, "grown").tf.lag("grown").tf.drop("grown")
    with pytest.raises(TreefeatError, match="Pass gap=5 to lag"):
        features.tf.evaluate(model=Ridge(), cv=2, gap=5)


@pytest.mark.parametrize("kind", ["pandas", "polars"])
@pytest.mark.parametrize(("trained", "served", "text"), [(30.0, 30, "30.0"), (30, 30.0, "30")])
def test_a_number_is_spelled_as_in_training_however_it_arrives(kind, trained, served, text):
    frame = as_kind(kind, pl.DataFrame({"zip": [trained, trained + 1], "x": [1.0, 2]})).tf.breakpoint("x", 1)
    cast = frame.astype({"zip": str}) if kind == "pandas" else frame.cast({"zip": pl.String})
    spell = pl.col("zip").cast(pl.String)
    made = frame.assign(zip=lambda f: f["zip"].astype(str)) if kind == "pandas" else frame.with_columns(spell)
    for chain in (cast, made):
        assert chain.tf.recipe().transform({"zip": served, "x": 1.0})["zip"] == text
    with_gap = as_kind(kind, pl.DataFrame({"zip": [served, None], "x": [1.0, 2]}))
    assert columns(cast.tf.recipe().transform(with_gap))["zip"][0] == text


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_a_function_takes_a_row_that_holds_only_none(kind):
    source = pl.DataFrame({"x": [1.0, 2], "n": [1, 2], "k": ["a", "b"], "d": pl.Series([0, 1]).cast(pl.Datetime)})
    frame = as_kind(kind, source).tf.breakpoint("x", 1)
    if kind == "pandas":
        chain = frame.assign(a=lambda f: np.log(f.x) + np.log(f.n), b=lambda f: f.k.str.len(), c=lambda f: f.d.dt.day)
    else:
        chain = frame.with_columns(a=X.log() + pl.col("n").log(), b=pl.col("k").str.len_chars(), c=pl.col("d").dt.day())
    served = chain.tf.recipe().transform(dict.fromkeys(source.columns))
    assert all(pd.isna(served[name]) for name in "abc")
