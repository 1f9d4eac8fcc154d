"""A recipe keeps scikit-learn's contract for a transformer."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from tests.frames import as_kind, columns
from treefeat import Recipe, TreefeatError

X = np.array([[1.0, 2], [np.nan, 3], [4, 5], [6, 8]])
Y = np.array([1.0, 2, 3, 5])

CANNOT_APPLY = {
    "check_sample_weight_equivalence_on_sparse_data": "sparse input is refused, but scikit-learn 1.6 tries it",
    "check_sample_weight_equivalence_on_dense_data": "weights are relative, and only weigh what is learned of a target",
    "check_estimators_unfitted": "before fitting, `predict` is the method that adds a model to the recipe",
}


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_checks():
    results = check_estimator(Recipe().rescale("0", "standard"), expected_failed_checks=CANNOT_APPLY, on_fail=None)
    assert {each["check_name"]: str(each["exception"])[:300] for each in results if each["status"] == "failed"} == {}
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == CANNOT_APPLY.keys() & {
        each["check_name"] for each in results
    }


def test_arrays_from_an_earlier_step():
    pipeline = make_pipeline(SimpleImputer(), Recipe().cross(["0", "1"]), Ridge()).fit(X, Y)
    filled = SimpleImputer().fit_transform(X)
    by_hand = np.column_stack([filled, filled.prod(axis=1)])
    assert pipeline.predict(X) == pytest.approx(Ridge().fit(by_hand, Y).predict(by_hand))
    with pytest.raises(TreefeatError, match="X has 3 features, but Recipe is expecting 2"):
        pipeline[1].transform(by_hand)


@pytest.mark.parametrize("given", [X, pd.DataFrame(X, columns=["0", "1"]), pl.DataFrame(X, ["0", "1"])], ids=type)
@pytest.mark.parametrize(("library", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_set_output(given, library, frame):
    recipe = sklearn.clone(Recipe().cross(["0", "1"]).set_output(transform=library))
    with sklearn.config_context(transform_output=library):
        configured = Recipe(recipe.steps).fit_transform(given)
    for result in (recipe.fit_transform(given), recipe.transform(given), configured):
        assert isinstance(result, frame)
        assert columns(result)["0_mul_1"] == [2, None, 20, 48]


def test_a_fitted_recipe_is_no_predictor():
    recipe = Recipe().predict("linear").fit(X, Y)
    with pytest.raises(AttributeError, match=r"a column of transform\(rows\)"):
        recipe.predict(X)
    assert len(Recipe(recipe.steps).predict("tree", name="other").steps) == 2


def test_set_output_keeps_the_training_levels():
    recipe = Recipe().categorize().set_output(transform="polars").fit(pd.DataFrame({"k": ["b", "a", "c"]}))
    assert recipe.transform(pd.DataFrame({"k": ["c"]})).schema == {"k": pl.Enum(["a", "b", "c"])}


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_sample_weight(kind):
    frame = as_kind(kind, {"k": ["a", "a", "b", "b"]})
    recipe = Recipe().target_encode("k", target="y", smoothing=0).fit(frame, Y, sample_weight=[3, 1, 1, 1])
    assert columns(recipe.transform(frame)) == {"k": list("aabb"), "k_target_from_y": pytest.approx([1.25, 1.25, 4, 4])}
    with pytest.raises(TreefeatError, match="sample_weight has the shape"):
        recipe.fit(frame, Y, sample_weight=[1])


def test_y_is_the_target_that_no_step_names():
    recipe = Recipe().discretize("0", 2, method="tree").fit(X[[0, 2, 3, 3]], pd.Series([0.5, 7, 7, 7], name="price"))
    assert columns(recipe.transform(X))["0_bin_from_price"] == [0, None, 1, 1]


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_a_column_equal_to_y_is_no_predictor(kind):
    y = np.array([0.0, 1, 2, 3] * 30)
    frame = as_kind(kind, {"a": [1.0, 2, 3, None] * 30, "b": y * 2, "answer": y.astype(int)})
    assert Recipe().fill_na("a", method="model").fit(frame, y).needs == ["a", "b"]
    assert Recipe().leaves(model="tree").fit(frame[["answer", "b"]], y).needs == ["b"]


def test_weights_reach_a_recipe_by_metadata_routing():
    rows, y, weights = pd.DataFrame({"k": list("aabb") * 5}), np.arange(20.0), np.arange(1.0, 21)
    recipe = Recipe().target_encode("k", drop=True)
    expected = sklearn.clone(recipe).fit(rows, y, sample_weight=weights).transform(rows)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = recipe.set_fit_request(sample_weight=True), Ridge().set_fit_request(sample_weight=False)
        routed = sklearn.clone(make_pipeline(*steps)).fit(rows, y, sample_weight=weights)
    assert routed[0].transform(rows).equals(expected)
    assert not expected.equals(sklearn.clone(recipe).fit(rows, y).transform(rows))


@pytest.mark.parametrize(
    "call",
    [
        lambda f: f.drop(columns="Y"),
        lambda f: f[["A", "Y", *f.columns[2:]]],
        lambda f: f.rename(columns=str.lower).tf.leaves(target="y"),
    ],
)
def test_a_chain_that_moved_its_target_is_refitted_with_the_target_beside_it(call):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"Y": rng.normal(size=60), "A": rng.normal(size=60), "K": rng.choice(["u", "v"], 60)})
    chain = call(rows.tf.target_encode("K", target="Y", drop=True))
    made = Recipe(chain.tf.recipe().steps).fit_transform(rows.drop(columns="Y"), rows["Y"])
    assert list(made) == [name for name in chain if name.lower() != "y"]
