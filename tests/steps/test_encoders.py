import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeClassifier

from tests.datasets import credit
from tests.frames import assert_same, columns
from treefeat import TreefeatError


def noise(seed, rows=10_000):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({"k": rng.integers(0, 1000, rows).astype(str), "y": rng.integers(0, 2, rows)})


@pytest.mark.parametrize("target", ["Amount", "Status", "Job"])
def test_target_encode_replays_as_scikit_learn_does(make, target):
    frame = credit().select("Home", target).drop_nulls()
    new = pl.DataFrame({"Home": ["owner", "rent", "ignore", "unseen"]})
    kind = "continuous" if target == "Amount" else "auto"
    expected = TargetEncoder(smooth=20.0, target_type=kind).fit(frame[["Home"]].to_numpy(), frame[target].to_numpy())
    recipe = make(frame).tf.target_encode("Home", target=target, smoothing=20, drop=True).tf.recipe()
    np.testing.assert_allclose(list(columns(make(new).tf.apply(recipe)).values()), expected.transform(new.to_numpy()).T)


@pytest.mark.parametrize("smoothing", ["auto", 0, 10])
def test_target_encode_of_noise_is_at_chance_on_the_training_rows(make, smoothing):
    result = columns(make(noise(0)).tf.target_encode("k", target="y", smoothing=smoothing))
    assert roc_auc_score(result["y"], result["k_target_from_y"]) == pytest.approx(0.5, abs=0.03)


def test_an_id_carries_no_trace_of_its_target(make):
    y = np.random.default_rng(0).normal(size=500)
    encoded = columns(make({"id": np.arange(500), "y": y}).tf.target_encode("id", target="y", smoothing=0))
    assert len(set(encoded["id_target_from_y"])) == 1


def test_it_stays_out_of_fold_when_a_plan_reorders_its_rows():
    shuffling = noise(1).lazy().map_batches(lambda frame: frame.sample(fraction=1.0, shuffle=True), streamable=False)
    result = shuffling.tf.target_encode("k", target="y", smoothing=1).collect()
    assert roc_auc_score(result["y"], result["k_target_from_y"]) == pytest.approx(0.5, abs=0.03)
    x = result[["k_target_from_y"]].to_numpy()
    assert DecisionTreeClassifier(max_depth=3).fit(x, result["y"]).score(x, result["y"]) < 0.54


def test_target_encode_finds_a_real_effect_and_weighs_rows(make):
    frame = make({"k": ["a", "a", "b", None] * 50, "y": [0.0, 4.0, 10.0, 5.0] * 50, "w": [3, 1, 1, 1] * 50})
    result = frame.tf.target_encode("k", target="y", weight="w", smoothing=0)
    assert columns(result)["k_target_from_y"][:4] == [pytest.approx(1, abs=0.3)] * 2 + [pytest.approx(10), None]
    assert result.tf.recipe().transform({"k": "a"})["k_target_from_y"] == pytest.approx(1)


def test_count_encode(make):
    recipe = make({"k": ["a", "b", "a", None]}).tf.count_encode("k").tf.recipe()
    assert columns(make({"k": ["b", "a", "z", None]}).tf.apply(recipe))["k_count"] == [1, 2, 0, None]


def test_aggregate_agrees_with_pandas(make):
    stats = ["mean", "median", "min", "max", "std", "sum", "count"]
    frame = credit().select("Home", "Job", "Income")
    table = frame.to_pandas()
    grouped = table.groupby(["Home", "Job"])["Income"]
    expected = {f"Income_{stat}_by_Home_x_Job": grouped.transform(stat) for stat in stats}
    expected["Income_diff_by_Home_x_Job"] = table["Income"] - grouped.transform("mean")
    expected["Income_ratio_by_Home_x_Job"] = table["Income"] / grouped.transform("mean")
    result = make(frame).tf.aggregate("Income", by=["Home", "Job"], stats=[*stats, "diff", "ratio"])
    assert_same(result, table.assign(**expected))


def test_aggregate_is_frozen_at_training(make):
    recipe = make({"k": ["a", "a"], "x": [1, 3]}).tf.aggregate("x", by="k").tf.recipe()
    assert columns(make({"k": ["a", "z"]}).tf.apply(recipe))["x_mean_by_k"] == [2, None]
    with pytest.raises(TreefeatError, match='aggregate: column "k" holds text'):
        make({"k": ["a"], "x": [1]}).tf.aggregate("k", by="x")
