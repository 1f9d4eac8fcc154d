import numpy as np
import polars as pl
import pytest
import xgboost
from lightgbm import LGBMClassifier
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treefeat
from tests.datasets import credit
from tests.frames import columns, names
from treefeat import TreefeatError
from treefeat.modelling import estimators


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
    fit = estimators.fit
    monkeypatch.setattr(estimators, "fit", lambda model, *rows: built.append(model) or fit(model, *rows))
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
        assert same_partition(ours, theirs)


@pytest.mark.parametrize(("model", "target"), [
    (xgboost.XGBRegressor(n_estimators=3, max_depth=4, subsample=0.7, random_state=1), "Amount"),
    (xgboost.XGBClassifier(n_estimators=1, num_parallel_tree=3, subsample=0.8, random_state=1), "Status"),
    (RandomForestClassifier(3, max_depth=6, class_weight={"bad": 3, "good": 1}, random_state=1), "Status"),
    (ExtraTreesRegressor(3, max_depth=6, random_state=1), "Amount"),
    (GradientBoostingClassifier(n_estimators=3, random_state=1), "Status"),
    (DecisionTreeRegressor(min_samples_leaf=5, random_state=1), "Amount"),
])  # fmt: skip
def test_a_users_estimator_gives_the_leaves_that_it_gives_alone(model, target, tmp_path):
    from sklearn.base import clone

    frame = credit().select("Age", "Expenses", "Price", target)
    result = frame.tf.leaves(target=target, model=model)
    x, y = frame.drop(target).to_numpy(), frame[target].to_numpy()
    y = y == "good" if isinstance(model, xgboost.XGBClassifier) else y
    expected = clone(model).fit(x, y).apply(x).reshape(len(x), -1)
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


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e12), (1e-310, 0), (1e149, 0)])
def test_a_target_of_any_scale(make, scale, shift):
    frame = make({"x": [0, 1] * 20, "y": np.array([0.5, 1.5] * 20) * scale + shift})
    assert columns(frame.tf.leaves(target="y"))["leaf_0_from_y"] == [0, 1] * 20


def test_a_tree_that_never_splits(make):
    result = make({"x": [1, 1], "y": [0.5, 1.5]}).tf.leaves(target="y", n_estimators=1)
    assert (names(result)[2:], columns(result)["leaf_0_from_y"]) == (["leaf_0_from_y"], [0, 0])


@pytest.mark.parametrize(("settings", "message"), [
    ({"model": "catboost"}, "is not one of"),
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


def same_partition(ours, theirs):
    return len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs)) > 1


def test_lightgbm_gives_its_own_leaves(make):
    frame = credit().select("Age", "Income", "Job", "Status")
    x = frame.drop("Status").to_pandas().astype({"Job": "category"})
    model = LGBMClassifier(n_estimators=4, max_depth=3, verbose=-1).fit(x, frame["Status"])
    found = columns(make(frame).tf.leaves(target="Status", model="lightgbm", n_estimators=4, drop=True))
    assert all(map(same_partition, list(found.values())[1:], model.predict(x, pred_leaf=True).T)) and len(found) == 5


def test_class_weights_go_by_the_users_labels(make):
    # Only with class 1 weighed up does setting its single row apart gain more than the split on b.
    frame = make({"a": [0, 1, 1, 1, 1, 1, 1, 1], "b": [0, 1, 1, 1, 0, 0, 0, 0], "y": [1, 2, 2, 2, 3, 3, 3, 3]})
    for weights, needs in [({1: 20}, ["a"]), ({2: 20}, ["b"])]:
        model = DecisionTreeClassifier(max_depth=1, class_weight=weights)
        assert frame.tf.leaves(target="y", model=model).tf.recipe().needs == needs


@pytest.mark.parametrize("model", ["xgboost", "lightgbm"])
def test_small_weights_are_as_good_as_any(make, model):
    y = np.concatenate([np.arange(100) < share for share in (0, 20, 60)])
    frame = make({"x": np.repeat([1, 2, 3], 100), "y": y, "w": np.full(300, 1 / 300)})
    assert len(set(columns(frame.tf.leaves(target="y", weight="w", model=model))["leaf_0_from_y"])) == 3


def test_the_estimators_own_settings_hold(make):
    def first_tree(data, **params):
        model = xgboost.XGBRegressor(n_estimators=1, max_depth=1, **params)
        return columns(make(data).tf.leaves(target="y", model=model))["leaf_0_from_y"]

    y = [0.5, 9.5, 9.5] * 4
    assert first_tree({"x": [1, 2, -999] * 4, "y": y}, missing=-999) == [0, 1, 1] * 4
    assert first_tree({"k": ["b", "a", "c"] * 4, "y": y}, tree_method="exact") == [0, 1, 1] * 4
    assert first_tree({"x [m]": [1, 2, 3] * 4, "a": [0] * 12, "y": y}, monotone_constraints={"x [m]": -1}) == [0] * 12
    assert first_tree({"x": [1, 2, 3] * 4, "a": [0] * 12, "y": y}, monotone_constraints=(-1, 0)) == [0] * 12


def test_new_levels_and_pairs_reach_a_leaf_that_later_steps_know(make):
    train = make({"a": ["x", "y"] * 20, "b": ["u", "v"] * 20, "y": [1.0, 3.0] * 20}).tf.leaves(
        target="y", n_estimators=1, output="category"
    )
    recipe = train.tf.count_encode("leaf_0_from_y").tf.recipe()
    assert (
        columns(recipe.transform(make({"a": ["x", "new", None], "b": ["v", "new", None]})))["leaf_0_from_y_count"]
        == [20] * 3
    )


@pytest.mark.parametrize(("settings", "most_grown"), [
    ({"model": "forest", "n_estimators": 4000, "max_depth": None}, 1),
    ({"n_estimators": 4000, "max_depth": None}, 1),
    ({"model": xgboost.XGBRegressor(n_estimators=6000)}, 0),
])  # fmt: skip
def test_too_many_leaves_are_refused_before_they_are_grown(make, monkeypatch, settings, most_grown):
    grown, fit = [], estimators.fit
    monkeypatch.setattr(estimators, "fit", lambda model, *rows: grown.append(model.n_estimators) or fit(model, *rows))
    with pytest.raises(TreefeatError, match="above the limit"):
        make(credit().head(500)).tf.leaves(target="Amount", **settings)
    assert sum(grown) <= most_grown
