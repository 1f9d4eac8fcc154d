import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeClassifier

from tests.datasets import credit
from tests.frames import as_kind, assert_same, columns, score
from treefeat import TreefeatError
from treefeat.core.data import Data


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


def test_a_training_row_can_leave_itself_out_of_its_count(make):
    features = make({"x": [0.5, 0.5, 1.25, None]}).tf.count_encode("x", others=True)
    assert columns(features)["x_count_others"] == [1, 1, 0, None]
    assert columns(make({"x": [0.5, 1.25, 9.0]}).tf.apply(features.tf.recipe()))["x_count_others"] == [2, 1, 0]


def shops():
    rng = np.random.default_rng(0)
    shop, x = np.repeat(np.arange(150), 8), rng.normal(size=1200)
    return {"shop": shop.astype(str), "chain": shop // 3, "x": x, "y": x * 1.5 + rng.normal(size=150)[shop]}


def test_inner_folds_keep_groups_whole(make):
    result = columns(make(shops()).tf.roles(target="y", groups="shop").tf.target_encode(["shop", "chain"]))
    assert result["shop_target_from_y"] == pytest.approx([np.mean(shops()["y"])] * 1200)
    by_shop = np.reshape(result["chain_target_from_y"], (150, 8))
    assert np.ptp(by_shop, axis=1).max() < 1e-12 < by_shop.std()


def test_encoding_the_groups_costs_nothing_on_new_groups(make):
    report = (
        make({name: shops()[name] for name in ("shop", "x", "y")})
        .tf.target_encode("shop", target="y")
        .tf.evaluate("y", groups="shop", scoring="r2", cv=3)
    )
    assert score(report) == pytest.approx(score(report, "raw"), abs=0.03)


def test_groups_that_are_gone_are_an_error(make):
    frame = make(shops()).tf.roles(target="y", groups="shop").tf.count_encode("shop", drop=True)
    with pytest.raises(TreefeatError, match=r'^target_encode: .* groups of "shop" whole'):
        frame.tf.target_encode("chain")


def test_too_many_means_are_refused_before_they_are_summed(make, monkeypatch):
    monkeypatch.delattr(Data, "target_sums_by")
    frame = make({"k": np.arange(400_000), "y": np.arange(400_000) % 900})
    with pytest.raises(TreefeatError, match=r"^target_encode: .*400,000 levels .* 900 classes.*max_cells="):
        frame.tf.target_encode("k", target="y", task="classification")


@pytest.mark.parametrize("big", [2**64 - 2, 2**70])
def test_levels_beyond_64_bits_stay_distinct(kind, big):
    values = [big, big + 1, big]
    frame = pl.DataFrame({"k": pl.Series(values, dtype=pl.UInt64 if big < 2**64 else pl.Int128)})
    frame = pd.DataFrame({"k": values}) if kind == "pandas" else as_kind(kind, frame)
    features = frame.tf.count_encode("k")
    assert columns(features)["k_count"] == [2, 1, 2]
    assert features.tf.recipe().transform({"k": big + 1})["k_count"] == 1


def test_an_integer_beyond_floats_is_refused():
    with pytest.raises(TreefeatError, match=r'^count_encode: column "k" holds'):
        pd.DataFrame({"k": pd.Series([10**400], dtype=object)}).tf.count_encode("k")


@pytest.mark.parametrize("by", ["shop", pl.selectors.integer()])
def test_a_selector_in_aggregate_passes_over_the_keys(make, by):
    result = make({"shop": [1, 1], "x": [1.0, 3.0]}).tf.aggregate(pl.selectors.numeric(), by=by)
    assert columns(result) == {"shop": [1, 1], "x": [1, 3], "x_mean_by_shop": [2, 2]}
