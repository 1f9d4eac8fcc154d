"""Native calls do not get the target past `evaluate`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from tests.chains.calls import COPIES, ROWS, Native, kind_of
from tests.frames import as_kind, columns, names, score
from treefeat import TreefeatError

Y, ENCODED = pl.col("y"), pl.col("k_target_from_y")


def noise(rows=300, width=3, seed=0):
    rng = np.random.default_rng(seed)
    numbers = {f"x{n}": rng.normal(size=rows) for n in range(width)}
    levels = {"k": rng.integers(0, 60, rows).astype(str), "few": rng.choice(list("abcd"), rows)}
    gappy = np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows))
    return pl.DataFrame(numbers | levels | {"gappy": gappy, "y": rng.integers(0, 2, rows)}, nan_to_null=True)


def auc(frame, target="y", **options):
    return score(frame.tf.evaluate(target, model=LogisticRegression(), scoring="roc_auc", time=False, **options))


def either(frame, in_pandas, in_polars):
    return Native(in_pandas, in_polars).on(kind_of(frame))(frame)


def rename(frame, names):
    return either(frame, lambda f: f.rename(columns=names), lambda f: f.rename(names))


def pick(frame, names):
    return either(frame, lambda f: f[names], lambda f: f.select(names))


def total(frame, names):
    return either(
        frame,
        lambda f: f.assign(z=lambda g: g[names].sum(axis=1)),
        lambda f: f.with_columns(z=pl.sum_horizontal(names)),
    )


@pytest.mark.parametrize("then", [
    lambda f, kept: COPIES["copy"].on(kind_of(f))(f),
    lambda f, kept: pick(f, [*kept, "y"]),
    lambda f, kept: pick(f, ["y", *kept[:5]]),
    lambda f, kept: rename(f, {name: name.upper() for name in kept}),
    lambda f, kept: f.tf.rescale(kept, method="yeo-johnson"),
    lambda f, kept: f.tf.reduce(kept, 2, drop=True),
    lambda f, kept: total(f, kept),
])  # fmt: skip
def test_naming_the_selected_columns_does_not_spare_them(then):
    selected = as_kind("polars", noise(150, 300).drop("k", "few", "gappy")).tf.select("y", top=10)
    assert auc(then(selected, [name for name in names(selected) if name != "y"]), cv=3) < 0.6


def test_that_selection_would_leak_if_it_were_not_refitted():
    selected = noise(150, 300).drop("k", "few", "gappy").tf.select("y", top=10)
    assert auc(selected.tf.restart().tf.roles(target="y"), cv=3) > 0.7


def test_a_fold_goes_without_a_step_that_suits_only_the_column_that_it_lost():
    rng = np.random.default_rng(0)
    source = pl.DataFrame({f"k{n}": rng.choice([f"a{n}", f"b{n}"], 120) for n in range(40)})
    selected = source.with_columns(y=rng.integers(0, 2, 120)).tf.select("y", top=1)
    name = selected.columns[0]
    assert auc(selected.tf.thermometer(name, order=sorted(set(selected[name])))) < 0.6


BY_LEARNED = {
    "threshold": Native(lambda f: f[f.k_target_from_y > 0.5], lambda f: f.filter(ENCODED > 0.5)),
    "extremes": Native(
        lambda f: f[(f.k_target_from_y - 0.5).abs() > 0.03], lambda f: f.filter((ENCODED - 0.5).abs() > 0.03)
    ),
    "agreement": Native(lambda f: f[(f.k_target_from_y > 0.5) == f.y], lambda f: f.filter((ENCODED > 0.5) == (Y == 1))),
    "with another": Native(
        lambda f: f.query("k_target_from_y > 0.5 and x0 > 0"), lambda f: f.filter(ENCODED > 0.5, pl.col("x0") > 0)
    ),
    "sort and cut": Native(lambda f: f.sort_values("k_target_from_y").head(150), lambda f: f.sort(ENCODED).head(150)),
    "dropped first": Native(
        lambda f: f.drop(columns="k_target_from_y")[f.k_target_from_y > 0.5],
        lambda f: f.drop(ENCODED).filter(f["k_target_from_y"] > 0.5),
        None,
    ),
    "through a function": Native(
        lambda f: f.assign(z=lambda g: g.k_target_from_y.where(g.k_target_from_y > 0.5)).dropna(subset="z"),
        lambda f: f.with_columns(z=pl.when(ENCODED > 0.5).then(1)).drop_nulls("z"),
    ),
    "made of the target": Native(
        lambda f: f.assign(z=lambda g: (g.x0 > 0) == g.y).query("z").drop(columns="z"),
        lambda f: f.with_columns(z=(pl.col("x0") > 0) == (Y == 1)).filter("z").drop("z"),
    ),
}


@pytest.mark.parametrize("name", BY_LEARNED)
def test_rows_chosen_by_a_column_that_knows_the_target_are_refused(kind, name):
    if choose := BY_LEARNED[name].on(kind):
        features = choose(as_kind(kind, noise()).tf.target_encode("k", target="y", smoothing=5))
        assert features.tf.recipe().steps[0].verb == "target_encode"
        with pytest.raises(TreefeatError, match=r'^evaluate: .* chose rows by "(k_target_from_y|z)"'):
            auc(features)


def test_rows_chosen_by_their_learned_bins_are_refused():
    binned = noise().tf.discretize("x0", 6, method="tree", target="y")
    with pytest.raises(TreefeatError, match='chose rows by "x0_bin_from_y"'):
        auc(binned.filter(pl.col("x0_bin_from_y").is_in([1, 3])))


@pytest.mark.parametrize("choose", [
    lambda f: f[f.x0 > 0],
    lambda f: f[f.x0 > f.x1],
    lambda f: f[f.x0.between(-1, 1) & (f.few != "a")],
    lambda f: f[f.few.isin(["a", "b", "d"])],
    lambda f: f[f.few == "c"],
    lambda f: f[(f.few == "c") | (f.y == 1)],
    lambda f: f[f.k.astype(int) % 2 == 0],
    lambda f: f[f.gappy < 1],
    lambda f: f.dropna(),
    lambda f: f.sample(frac=0.5, random_state=0),
    lambda f: f.sort_values("x1").iloc[40:],
    lambda f: f[(f.y == 1) | (np.arange(len(f)) % 2 == 0)],
    lambda f: f.groupby("y").sample(100, random_state=0),
])  # fmt: skip
def test_rows_chosen_by_anything_else_score_as_if_chosen_first(choose):
    def chain(frame):
        return frame.tf.target_encode(["k", "few"], target="y").tf.discretize("x0", 4, method="tree", target="y")

    source = noise().to_pandas()
    assert auc(choose(chain(source)), cv=2) == auc(chain(choose(source)), cv=2)


def test_a_filter_on_the_levels_of_two_encoded_columns_is_followed():
    source = noise(900).with_columns(other=pl.col("few").shuffle(0))
    encoded = source.tf.discretize(["few", "other"], 4, method="tree", target="y").tf.target_encode("few", target="y")
    for few in "abcd":
        assert auc(encoded.filter((pl.col("few") == few) | (pl.col("other") == "b")), cv=2) < 0.6


def test_repeated_rows_do_not_meet_across_folds():
    features = noise().tf.target_encode("k", target="y").sample(3000, with_replacement=True, seed=0)
    assert auc(features) < 0.58


def test_a_renamed_target_stays_hidden(kind):
    features = rename(as_kind(kind, noise()).tf.onehot("few"), {"y": "label"})
    assert auc(features, "label") == auc(features, "y") == auc(as_kind(kind, noise()).tf.onehot("few"))


def test_names_that_change_places_do_not_confuse_the_target(kind):
    with pytest.raises(TreefeatError, match="two columns go by the name"):
        auc(rename(as_kind(kind, noise()).tf.onehot("few"), {"y": "x0", "x0": "y"}))


def test_a_renamed_mark_is_still_seen(kind):
    learned = as_kind(kind, noise()).tf.leaves(target="y", n_estimators=1)
    assert auc(rename(learned, {"leaf_0_from_y": "leaf"}), cv=3) < 0.6
    with pytest.raises(TreefeatError, match='"leaf_0_from_y" was learned from "y" before'):
        auc(rename(learned.tf.restart().tf.onehot("few"), {"leaf_0_from_y": "leaf"}))


def test_a_statistic_of_the_target_is_seen_under_any_name(kind):
    features = as_kind(kind, noise()).tf.aggregate("y", by="k")
    features = ROWS["head"].on(kind)(rename(features, {names(features)[-1]: "z"}))
    with pytest.raises(TreefeatError, match='"z" was computed from the target "y" by aggregate'):
        auc(features)


def test_a_filled_target_is_seen_after_a_copy(kind):
    features = COPIES["copy"].on(kind)(as_kind(kind, noise()).tf.fill_na())
    with pytest.raises(TreefeatError, match='filled the gaps in the target "gappy"'):
        features.tf.evaluate("gappy")


@pytest.mark.parametrize("add", [
    Native(lambda f: f.assign(z=lambda g: g.y + g.x0), lambda f: f.with_columns(z=Y + pl.col("x0"))),
    Native(lambda f: f.assign(x0=lambda g: g.y + g.x0), lambda f: f.with_columns(pl.col("x0") + Y)),
    Native(lambda f: f.assign(z=lambda g: g.y - g.y.mean()), lambda f: f.with_columns(z=Y - Y.mean())),
    Native(lambda f: f.assign(z=f.y), lambda f: f.with_columns(z=pl.Series(columns(f)["y"]))),
    Native(
        lambda f: f.assign(z=f.groupby("k").y.transform("mean")),
        lambda f: f.join(f.group_by("k").agg(z=Y.mean()), "k", how="left"),
    ),
])  # fmt: skip
def test_columns_made_of_the_target_are_refused(kind, add):
    with pytest.raises(TreefeatError, match=r'^evaluate: column "(z|x0)" .* the target "y"'):
        auc(add.on(kind)(as_kind(kind, noise()).tf.onehot("few")))


def test_values_joined_from_a_chain_that_learned_are_refused():
    source = noise().with_row_index()
    table = source.tf.leaves(target="y", n_estimators=1).select("index", z="leaf_0_from_y")
    with pytest.raises(TreefeatError, match="from a chain that had learned"):
        auc(source.tf.onehot("few").join(table, "index", how="left"))


def test_a_lag_of_the_target_is_no_leak_and_its_gaps_may_be_dropped(kind):
    walk = np.random.default_rng(0).normal(size=300).cumsum()
    source = as_kind(kind, {"t": np.arange(300), "y": walk}).tf.roles(target="y", time="t")
    features = ROWS["dropna"].on(kind)(source.tf.lag("y", [1, 20]))
    features = either(
        features, lambda f: f.assign(z=lambda g: g.iloc[:, 2] * 2), lambda f: f.with_columns(z=pl.nth(2) * 2)
    )
    assert score(features.tf.evaluate(model=Ridge(), scoring="rmse", cv=2)) < 1.5


def test_a_ready_lag_of_a_running_total_is_no_leak():
    total = pd.Series(np.random.default_rng(0).gamma(2.0, size=200).cumsum())
    frame = pd.DataFrame({"x": np.arange(200) % 7, "y": total}).tf.roles(target="y")
    frame["before"] = total.shift()
    assert score(frame.tf.evaluate(cv=2), "raw", "r2") > 0.9
