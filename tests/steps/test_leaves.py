import numpy as np
import polars as pl
import pytest
import xgboost
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

import treefeat
from tests.datasets import credit
from tests.frames import columns, names
from treefeat import TreefeatError
from treefeat.modelling import tree_models


def own_matrix(frame, features, levels):
    """The matrix that the model was promised, built without the library."""

    def encoded(name):
        if name not in levels:
            return frame[name].cast(pl.Float64).to_numpy()
        return [levels[name].index(value) if value in levels[name] else np.nan for value in frame[name]]

    return np.column_stack([encoded(name) for name in features]).astype(np.float32)


@pytest.mark.parametrize("target", ["Amount", "Status", "Records_and_Status"])
@pytest.mark.parametrize("model", ["xgboost", "forest", "tree"])
def test_every_row_gets_the_models_own_leaf(make, monkeypatch, model, target):
    built = []
    build = tree_models.build
    monkeypatch.setattr(tree_models, "build", lambda *args: built.append(build(*args)) or built[-1])
    features = [name for name in credit().columns if name not in (target, "Status", "Records")]
    frame = credit().with_columns(Records_and_Status=pl.col("Records") + pl.col("Status"))
    recipe = make(frame.head(3000)).tf.leaves(features, target=target, model=model, max_depth=5).tf.recipe()
    # Rows that it was not fitted on, too, and more gaps than it has seen.
    frame = pl.concat([frame, frame.head(300).with_columns(Age=None, Job=pl.lit("unseen"))])
    inputs = [how for how in recipe.fitted.steps[0].learned["inputs"] if how]
    levels = {name: [] for name in ("Home", "Marital", "Job")} | {
        h["name"]: h["levels"] for h in inputs if "levels" in h
    }
    expected = built[0].apply(own_matrix(frame, features, levels)).reshape(len(frame), -1)
    found = [values for name, values in columns(make(frame).tf.apply(recipe)).items() if name.startswith("leaf_")]
    assert any(levels.values()) and len(found) == expected.shape[1]
    for ours, theirs in zip(found, expected.T, strict=True):
        assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs)) > 1


@pytest.mark.parametrize(("model", "target"), [
    (xgboost.XGBRegressor(n_estimators=3, max_depth=4, subsample=0.7, random_state=1), "Amount"),
    (xgboost.XGBClassifier(n_estimators=1, num_parallel_tree=3, subsample=0.8, random_state=1), "Status"),
    (RandomForestClassifier(3, max_depth=6, class_weight={0: 3, 1: 1}, random_state=1), "Status"),
    (ExtraTreesRegressor(3, max_depth=6, random_state=1), "Amount"),
    (GradientBoostingClassifier(n_estimators=3, random_state=1), "Status"),
    (DecisionTreeRegressor(min_samples_leaf=5, random_state=1), "Amount"),
])  # fmt: skip
def test_a_users_estimator_gives_the_leaves_that_it_gives_alone(model, target, tmp_path):
    from sklearn.base import clone

    frame = credit().select("Age", "Price", "Expenses", target)
    result = frame.tf.leaves(target=target, model=model)
    x, y = frame.drop(target).to_numpy(), frame[target] == "good" if target == "Status" else frame[target]
    expected = clone(model).fit(x, y.to_numpy() * 1).apply(x).reshape(len(x), -1)
    for ours, theirs in zip(result[:, 4:], expected.T, strict=True):
        assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))
    assert not hasattr(model, "n_features_in_")
    result.tf.recipe().save(tmp_path / "leaves.json")
    assert treefeat.load(tmp_path / "leaves.json").fit_transform(frame).equals(result)


def test_outputs(make):
    frame = make({"x": [1, 2, 8, 9], "y": [0, 0, 1, 1]})
    assert columns(frame.tf.leaves(target="y", model="tree", output="category"))["leaf_0_from_y"] == [
        "0",
        "0",
        "1",
        "1",
    ]
    flags = frame.tf.leaves(target="y", model="tree", output="onehot", name="t", drop=True)
    assert columns(flags) == {"y": [0, 0, 1, 1], "t_0_0_from_y": [1, 1, 0, 0], "t_0_1_from_y": [0, 0, 1, 1]}


def test_iso_text_is_split_as_dates(make):
    frame = make({"t": [f"2021-01-{day:02}" for day in range(1, 21)], "y": [0] * 10 + [1] * 10})
    recipe = frame.tf.leaves(target="y", model="tree").tf.recipe()
    assert columns(make({"t": ["2020-06-01", "2022-06-01"]}).tf.apply(recipe))["leaf_0_from_y"] == [0, 1]


def test_it_reads_neither_weights_nor_excluded_columns_nor_rows_without_a_target(make):
    frame = make({"x": [1, 2, 3, 4, 5], "w": [1, 1, 9, 9, 9], "id": [0, 0, 1, 1, 0], "y": [0, 0, 1, 1, None]})
    result = frame.tf.leaves(target="y", model="tree", weight="w", exclude="id")
    assert result.tf.recipe().needs == ["x"]
    assert columns(result)["leaf_0_from_y"] == [0, 0, 1, 1, 1]


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e12)])
def test_a_target_of_any_scale(make, scale, shift):
    frame = make({"x": [0, 1] * 20, "y": np.array([0.5, 1.5] * 20) * scale + shift})
    assert columns(frame.tf.leaves(target="y"))["leaf_0_from_y"] == [0, 1] * 20


def test_a_tree_that_never_splits(make):
    result = make({"x": [1, 1], "y": [0.5, 1.5]}).tf.leaves(target="y", n_estimators=1)
    assert (names(result)[2:], columns(result)["leaf_0_from_y"]) == (["leaf_0_from_y"], [0, 0])


@pytest.mark.parametrize(("settings", "message"), [
    ({"model": "lightgbm"}, "is not one of"),
    ({"model": Ridge()}, "an estimator of the classes"),
    ({"model": RandomForestClassifier()}, 'task="classification"'),
    ({"positive": 1}, "no positive class"),
    ({"target": "same"}, "holds 1 distinct values"),
    ({"target": "none"}, "has no values|holds only missing"),
])  # fmt: skip
def test_errors(make, settings, message):
    frame = make({"x": [1, 2], "y": [0.5, 1.5], "same": ["a", "a"], "none": [np.nan, np.nan]})
    with pytest.raises(TreefeatError, match=f"^leaves: .*({message})"):
        frame.tf.leaves(**{"target": "y"} | settings)
