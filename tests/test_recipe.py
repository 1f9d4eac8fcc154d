import datetime as dt
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted
from xgboost import XGBRegressor

import treefeat
from tests.frames import as_kind, columns, names
from tests.test_history import add_half, eight_steps, shop
from treefeat import Recipe, TreefeatError


def pipeline():
    recipe = Recipe().periodic("date", drop=True).onehot(["rating", "ad", "site"], drop=True).leaves(target="sales")
    return Pipeline([("features", recipe), ("model", XGBRegressor(n_estimators=10, max_depth=2))])


def split(kind="pandas"):
    return as_kind(kind, shop().drop("sales")), shop()["sales"].to_numpy()


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_in_a_pipeline(kind):
    x, y = split(kind)
    fitted = pipeline().set_output(transform="default").fit(x, y)
    assert fitted.score(x, y) > 0.5
    assert list(fitted[:-1].get_feature_names_out()) == names(fitted[:-1].transform(x))
    assert "sales" not in names(fitted[:-1].transform(x))
    assert list(fitted.feature_names_in_) == names(x)
    assert "Recipe" in repr(fitted) and "Recipe" in fitted._repr_html_()


def test_cross_val_score_in_other_processes():
    parallel = cross_val_score(pipeline(), *split(), n_jobs=2, cv=2, error_score="raise")
    assert parallel.tolist() == cross_val_score(pipeline(), *split(), cv=2).tolist()
    assert parallel.min() > 0.2


def test_grid_search_over_a_steps_settings():
    x = pd.DataFrame({"x": np.random.default_rng(0).uniform(0, 100, 200)})
    model = Pipeline([("features", Recipe().periodic("x", 2, drop=True)), ("model", LinearRegression())])
    search = GridSearchCV(model, {"features__periodic__period": np.array([5, 7, 9])}).fit(x, x["x"] % 7)
    assert (search.best_params_, search.best_score_) == ({"features__periodic__period": 7}, pytest.approx(1))
    assert model["features"].get_params()["periodic__period"] == 2


def test_parameters():
    recipe = Recipe().onehot("a").onehot("b").fit(pl.DataFrame({"a": [1], "b": [2]}))
    check_is_fitted(recipe)
    with pytest.raises(NotFittedError):
        check_is_fitted(clone(recipe))
    assert clone(recipe).set_params(**{"onehot-2__drop": True}).get_params()["onehot-2__drop"] is True
    with pytest.raises(TreefeatError, match=r'no parameter "onehot__drop".*onehot-1, onehot-2'):
        recipe.set_params(onehot__drop=True)


def test_y_is_matched_by_position_whatever_holds_it():
    x = pd.DataFrame({"x": [1, 2, 3, 4]}, index=[3, 2, 1, 0])
    recipe = Recipe().discretize("x", method="tree", target="y")
    labels = ["a", "b", "b", "b"]
    for y in (
        labels,
        np.array(labels),
        pd.Series(labels),
        pl.Series(labels),
        pd.DataFrame(labels),
        pd.Categorical(labels),
    ):
        for frame in (x, pl.from_pandas(x)):
            assert columns(recipe.fit_transform(frame, y)) == {"x": [1, 2, 3, 4], "x_bin_from_y": [0, 1, 1, 1]}
    with pytest.raises(TreefeatError, match=r"fit: y has the shape \(2,\), but the frame has 4 rows"):
        recipe.fit(x, [0, 1])


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_a_model_fill_does_not_read_y_even_if_it_was_left_in_the_frame(kind):
    frame = as_kind(kind, {"a": [1.0, 2, 3, None] * 30, "b": [0, 2, 4, 6] * 30, "y": [0.0, 1, 2, 3] * 30})
    recipe = Recipe().fill_na("a", method="model")
    assert recipe.fit(frame, frame["y"]).needs == ["a", "b"]
    assert recipe.fit(frame[["a", "b"]], frame["y"].to_numpy()).needs == ["a", "b"]


def test_after_a_step_that_returns_an_array():
    model = Pipeline([("fill", SimpleImputer()), ("features", Recipe().cross([0, 1]))])
    assert model.fit_transform(np.array([[2.0, 3.0]])).to_numpy().tolist() == [[2, 3, 6]]


def test_methods_leave_a_recipe_as_it_is():
    base = Recipe().onehot("k").fit(pl.DataFrame({"k": ["a"]}))
    longer = base.drop("k")
    assert (len(base.steps), base.transform({"k": "a"})) == (1, {"k": "a", "k_a": 1})
    with pytest.raises(TreefeatError, match="apply: the recipe is not fitted"):
        longer.transform({"k": "a"})


def test_a_dict_is_one_row():
    recipe = eight_steps(shop()).tf.recipe()
    expected = recipe.transform(shop(5, 1)).row(3, named=True)
    row = shop(5, 1).row(3, named=True)
    assert recipe.transform(row) == expected
    note = {"kept": ["as", "it", 1]}
    typed = row | {"date": row["date"].isoformat(), "income": np.float64(row["income"]), "note": note}
    assert recipe.transform(typed) == expected | {"date": typed["date"], "note": note}
    for gap in (None, np.nan, pd.NA, pd.NaT):
        assert recipe.transform(row | {"date": gap, "ad": gap})["date_day"] is None


def test_apply_adds_the_steps_to_the_history(make):
    recipe = Recipe().leaves(target="sales").fit(shop().drop("date"))
    report = make(shop().drop("date")).tf.apply(recipe).tf.evaluate("sales")
    assert columns(report)["refitted"] == [0, 0, 1, 1]
    assert columns(report)["mean"][2] < 0.05  # refitted, so the leaves do not know the test rows


def test_it_reads_as_the_chain():
    recipe = shop().tf.breakpoint("date", dt.date(2021, 3, 15)).tf.cross(["ad", "site"], drop=True).tf.recipe()
    assert repr(recipe) == (
        '(treefeat.Recipe()\n    .breakpoint("date", at="2021-03-15")\n    .cross(["ad", "site"], drop=True))\n'
        '# needs: "date", "ad", "site"'
    )
    assert recipe.describe().row(0) == (1, "breakpoint", "date", "changes at 2021-03-15", "date_after_2021-03-15")


def test_one_recipe_serves_several_threads():
    batches = [as_kind(kind, shop(30, seed)) for seed in range(8) for kind in ("pandas", "polars", "lazy")]
    expected = [columns(eight_steps(shop()).tf.recipe().transform(batch)) for batch in batches[::3]]
    recipe = eight_steps(shop()).tf.recipe()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda batch: columns(recipe.transform(batch)), batches))
    assert results == [each for each in expected for _ in range(3)]


# Files


@pytest.fixture
def saved(tmp_path):
    eight_steps(shop()).tf.recipe().save(tmp_path / "recipe.json")
    return tmp_path / "recipe.json"


def test_replay_in_a_new_process_imports_no_model_library(saved):
    code = (
        "import sys, treefeat; row = dict(date='2021-03-15', income=None, rating='good', ad='tv', site='north');"
        "print(treefeat.load(sys.argv[1]).transform(row)['new_location'],"
        "{'sklearn', 'xgboost', 'matplotlib', 'scipy', 'duckdb', 'pyspark'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code, saved], text=True).strip() == "1 set()"


def test_the_file_is_strict_json_and_does_not_grow_with_the_rows(saved, tmp_path):
    json.loads(saved.read_text(), parse_constant=pytest.fail)
    eight_steps(shop(20_000)).tf.recipe().save(tmp_path / "large.json")
    assert (tmp_path / "large.json").stat().st_size < 1.3 * saved.stat().st_size


def test_reformatting_the_file_does_no_harm(saved):
    expected = treefeat.load(saved).transform(shop())
    saved.write_bytes(json.dumps(json.loads(saved.read_text()), indent=2).replace("\n", "\r\n").encode("utf-8-sig"))
    assert treefeat.load(saved).transform(shop()).equals(expected)


@pytest.mark.parametrize(("damage", "message"), [
    (lambda text: text[: len(text) // 2], "is cut short"),
    (lambda text: "", "is cut short"),
    (lambda text: "[1, 2]", "is not a treefeat recipe"),
    (lambda text: text.replace('"normal"', '"fine"'), "was edited or damaged"),
    (lambda text: text.replace('"version": 2', '"version": 3'), "format version 3.*Upgrade"),
])  # fmt: skip
def test_a_damaged_file_is_refused(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(TreefeatError, match=f"^load: .*recipe.json.*{message}"):
        treefeat.load(saved)


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*recipe.json"):
        Recipe().onehot("k").save(saved)
    assert (saved.read_bytes(), os.listdir(saved.parent)) == (before, ["recipe.json"])


def test_functions_are_passed_in_by_name(tmp_path):
    path = tmp_path / "recipe.json"
    Recipe().pipe(add_half).save(path)
    with pytest.raises(TreefeatError, match=r'calls your function "add_half". Pass it in: functions='):
        treefeat.load(path)
    assert treefeat.load(path, {"add_half": add_half}).fit_transform(pl.DataFrame({"x": [4]})).row(0) == (4, 2)
    with pytest.raises(TreefeatError, match='two functions go by the name "<lambda>"'):
        Recipe().pipe(lambda frame: frame).pipe(lambda frame: frame).save(path)
