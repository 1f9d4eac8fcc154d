import datetime as dt
import math

import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.tree import DecisionTreeClassifier

import treefeat
from tests.datasets import credit
from tests.frames import assert_same, columns
from treefeat import TreefeatError


@pytest.mark.parametrize("method", ["uniform", "quantile"])
@pytest.mark.parametrize("bins", [7, 100])
def test_agrees_with_scikit_learn_on_new_data(make, method, bins):
    train, new = np.random.default_rng(0).lognormal(size=(2, 1000, 1))
    edges = np.linspace(train.min(), train.max(), bins + 1)
    if method == "quantile":
        edges = np.quantile(train, np.arange(bins + 1) / bins, method="averaged_inverted_cdf")
    recipe = make({"x": train[:, 0]}).tf.discretize("x", bins, method=method).tf.recipe()
    found = np.array(columns(make({"x": new[:, 0]}).tf.apply(recipe))["x_bin"])
    if method == "uniform":
        assert (
            found.tolist()
            == KBinsDiscretizer(bins, encode="ordinal", strategy=method).fit(train).transform(new)[:, 0].tolist()
        )
    # NumPy's rank of a quantile can be off by rounding, which moves an edge by half a gap.
    assert (found == np.digitize(new[:, 0], edges[1:-1])).mean() > 0.99


def test_tree_finds_scikit_learns_cuts(make):
    frame = credit().select("Age", "Status")
    tree = DecisionTreeClassifier(max_leaf_nodes=6).fit(frame[["Age"]].to_numpy(), frame["Status"]).tree_
    table = make(frame).tf.discretize("Age", 6, method="tree", target="Status").tf.bin_table("Age")
    assert columns(table)["right"][:-1] == sorted(tree.threshold[tree.feature == 0])


@pytest.mark.parametrize("method", ["quantile", "tree", "chimerge", "optimal"])
def test_bin_table_agrees_with_the_column_also_after_loading(make, method, tmp_path):
    settings = {"method": method, "target": "Status", "special": [0, 3000], "min_bin_size": 0.03}
    result = make(credit()).tf.discretize("Assets", **settings).tf.discretize("Assets", output="woe", **settings)
    result.tf.recipe().save(tmp_path / "bins.json")
    replayed = make(credit()).tf.apply(treefeat.load(tmp_path / "bins.json"))
    assert columns(replayed) == columns(result)
    table, rows = columns(replayed.tf.bin_table("Assets")), pl.DataFrame(columns(result))
    assert table["label"][-3:] == ["0", "3000", "missing"]
    assert sum(table["count"]) == len(rows)
    good, bad = ((rows["Status"] == status).sum() for status in ("good", "bad"))
    for bin, left, right, count, mean, woe, iv in zip(
        *(table[name] for name in ("bin", "left", "right", "count", "target_mean", "woe", "iv")), strict=True
    ):
        members = rows.filter(pl.col("Assets_bin_from_Status").eq_missing(bin))
        positives = (members["Status"] == "good").sum()
        shares = positives / good, (count - positives) / bad
        assert (len(members), mean) == (count, pytest.approx(positives / count))
        assert members["Assets_woe_from_Status"].unique().to_list() == [woe]
        assert (woe, iv) == pytest.approx((math.log(shares[0] / shares[1]), (shares[0] - shares[1]) * woe))
        assert bin is None or members["Assets"].is_between(left, right, "both" if left == right else "left").all()


def test_bin_table_without_a_target_counts_the_rows(make):
    table = columns(make({"x": [1, 2, 3, 30, None]}).tf.discretize("x", [2, 10], drop=True).tf.bin_table("x"))
    assert (table["bin"], table["count"]) == ([0, 1, 2, None], [1, 2, 1, 1])
    assert (table["left"], table["woe"]) == ([-math.inf, 2, 10, None], [None] * 4)
    with pytest.raises(TreefeatError, match='bin_table: this chain did not discretize a column "y"'):
        make({"x": [1]}).tf.discretize("x").tf.bin_table("y")


@pytest.mark.parametrize("method", ["tree", "chimerge", "optimal"])
def test_monotonic_and_min_bin_size_hold(make, method):
    result = make(credit()).tf.discretize("Age", method=method, target="Status", monotonic=True, min_bin_size=300)
    table = columns(result.tf.bin_table("Age"))
    assert len(table["bin"]) > 1
    assert table["target_mean"] == sorted(table["target_mean"])
    assert min(table["count"]) >= 300


def test_weights_equal_repeated_rows(make):
    frame = credit().head(600).with_columns(w=pl.int_range(600) % 3)
    repeated = frame[np.repeat(np.arange(600), frame["w"])]
    tables = [
        columns(
            make(rows).tf.discretize("Age", 4, method="optimal", target="Status", weight=weight).tf.bin_table("Age")
        )
        for rows, weight in ((frame, "w"), (repeated, None))
    ]
    assert_same(*({name: table[name] for name in ("left", "target_mean", "woe")} for table in tables))


def test_positive_turns_the_evidence_round(make):
    frame = make({"x": [0, 0, 0, 1, 1, 1], "y": ["no", "no", "yes", "no", "yes", "yes"]})
    woe = [
        columns(frame.tf.discretize("x", 2, target="y", output="woe", positive=p))["x_woe_from_y"][0]
        for p in (None, "no")
    ]
    assert woe == pytest.approx([-math.log(2), math.log(2)])


def test_levels_are_grouped_by_target_rate(make):
    frame = make({"k": ["a", "b", "c", "d"] * 50, "y": [9.0, 1.0, 9.1, 1.1] * 50})
    result = frame.tf.discretize("k", 2, method="optimal", target="y", output="label")
    assert columns(result)["k_bin_from_y"][:4] == ["a, c", "b, d", "a, c", "b, d"]
    assert columns(result.tf.bin_table("k"))["target_mean"] == pytest.approx([1.05, 9.05])
    assert columns(make({"k": ["z"]}).tf.apply(result.tf.recipe()))["k_bin_from_y"] == [None]


@pytest.mark.parametrize("spell", [lambda day: day, str])
def test_dates(make, spell):
    frame = make({"t": [spell(dt.date(2021, 1, day)) for day in (1, 2, 3, 4)]})
    labels = ["(-inf, 2021-01-03)"] * 2 + ["[2021-01-03, inf)"] * 2
    assert columns(frame.tf.discretize("t", 2, output="label"))["t_bin"] == labels
    assert columns(frame.tf.discretize("t", ["2021-01-04"]))["t_bin"] == [0, 0, 0, 1]


def test_infinite_outer_edges_change_nothing(make):
    assert columns(make({"x": [-1, 1]}).tf.discretize("x", [-np.inf, 0, np.inf]))["x_bin"] == [0, 1]


@pytest.mark.parametrize(("settings", "message"), [
    ({"bins": 0}, "whole number"),
    ({"bins": [2, 1]}, "do not rise"),
    ({"method": "kmeans"}, "is not one of"),
    ({"method": "tree"}, "Pass target="),
    ({"method": "tree", "target": "x"}, "among the columns"),
    ({"method": "chimerge", "target": "y"}, "needs classes"),
    ({"output": "woe", "target": "y"}, "needs two classes"),
    ({"monotonic": True}, "reads the target"),
    ({"method": "tree", "target": "y", "weight": "x"}, 'weights in "x" must be numbers of 0 or more'),
    ({"columns": "text"}, 'holds text, such as "1,5"'),
])  # fmt: skip
def test_errors(make, settings, message):
    with pytest.raises(TreefeatError, match=f"^discretize: .*{message}"):
        make({"x": [-1, 2], "y": [0.5, 1.5], "text": ["2", "1,5"]}).tf.discretize(**{"columns": "x"} | settings)
