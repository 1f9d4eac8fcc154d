import datetime as dt
import math

import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.tree import DecisionTreeClassifier

import treefeat
from tests.datasets import credit
from tests.frames import assert_same, columns, names
from treefeat import TreefeatError, TreefeatWarning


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


@pytest.mark.parametrize("scale", [1, 1 / 300, 1e9])
@pytest.mark.parametrize("column", ["Age", "Home"])
def test_weights_in_any_unit_equal_repeated_rows(make, scale, column):
    """The amount of evidence goes by the rows, whatever they weigh, so the bins here are too large for it to matter."""
    frame = credit().head(600).drop_nulls(column).with_columns(w=pl.int_range(pl.len()) % 3 * scale)
    repeated = frame[np.repeat(np.arange(len(frame)), np.arange(len(frame)) % 3)]
    settings = {"method": "optimal", "target": "Status", "min_bin_size": 0.1}
    weighed, expected = (
        columns(make(rows).tf.discretize(column, 4, weight=weight, **settings).tf.bin_table(column))
        for rows, weight in ((frame, "w"), (repeated, None))
    )
    same = "label", "share", "positive_share", "target_mean", "woe", "iv"
    assert len(expected["bin"]) > 2
    assert_same(*({name: table[name] for name in same} for table in (weighed, expected)))
    for name, rows in ("weight", "count"), ("positives", "positives"), ("negatives", "negatives"):
        assert weighed[name] == pytest.approx([count * scale for count in expected[rows]])


@pytest.mark.parametrize("method", ["tree", "chimerge", "optimal"])
@pytest.mark.parametrize("weight", [1 / 300, 1, 1e-140, 1e140])
def test_the_scale_of_the_weights_changes_no_bin(make, method, weight):
    x, y = np.repeat([1, 2, 3], 100), np.concatenate([np.arange(100) < bad for bad in (0, 20, 60)])
    frame = make({"x": x, "k": np.array(list("-abc"))[x], "y": y, "w": np.full(300, float(weight))})
    result = columns(frame.tf.discretize(["x", "k"], method=method, target="y", weight="w"))
    assert result["x_bin_from_y"] == result["k_bin_from_y"] == (x - 1).tolist()


def test_a_thin_bin_without_positives_is_no_evidence_of_risk(make):
    frame = make({"x": [-1] * 4 + [0, 1] * 498, "y": [0] * 980 + [1] * 20})
    woe = columns(frame.tf.discretize("x", 2, target="y", special=-1, output="woe"))["x_woe_from_y"]
    assert woe[0] == pytest.approx(math.log(0.5 / (4 + 0.5 * 49) * 49))


@pytest.mark.parametrize("method", ["tree", "chimerge", "optimal"])
def test_noise_gets_no_information_value(make, method):
    rng, size = np.random.default_rng(0), len(credit())
    noise = {f"x{n}": rng.normal(size=size) for n in range(6)}
    noise |= {f"k{n}": np.char.add("k", rng.integers(n, size=size).astype(str)) for n in (8, 30, 300, 10**6)}
    frame = make(noise | {"y": credit()["Status"]})
    table = pl.DataFrame(
        columns(frame.tf.discretize(list(noise), method=method, target="y", output="woe").tf.bin_table())
    )
    assert table["count"].min() >= 30
    assert table.group_by("column").agg(pl.sum("iv"))["iv"].median() == 0
    assert table["iv"].sum() < 0.03


@pytest.mark.parametrize("settings", [{}, {"min_bin_size": 0.05, "monotonic": True}])
def test_many_random_levels_are_not_selected_and_telling_ones_are(make, settings):
    rng, bad = np.random.default_rng(0), credit()["Status"].to_numpy() == "bad"
    noise, half = rng.integers(300, size=len(bad)), rng.random(len(bad)) < np.where(bad, 0.85, 0.15)
    frame = credit().with_columns(
        noise=np.char.add("k", noise.astype(str)), real=np.char.add("k", (noise // 2 * 2 + half).astype(str))
    )
    inputs = frame.drop("Status").columns
    woe = make(frame).tf.discretize(inputs, method="optimal", target="Status", output="woe", drop=True, **settings)
    kept = names(woe.tf.select("Status", top=5))
    assert "real_woe_from_Status" in kept
    assert "noise_woe_from_Status" not in kept


def test_a_rare_flag_keeps_its_bin(make):
    flag = np.arange(10_000) < 50
    frame = make({"flag": flag, "y": flag | (np.arange(10_000) % 10 == 0)})
    assert columns(frame.tf.discretize("flag", method="optimal", target="y").tf.bin_table())["count"] == [9950, 50]


@pytest.mark.parametrize("output", ["index", "label"])
def test_a_new_level_stays_a_new_level_for_later_steps(make, output):
    train = make({"k": ["a", "b"] * 50, "y": [1.0, 4.0] * 50}).tf.discretize(
        "k", method="tree", target="y", output=output
    )
    recipe = train.tf.target_encode("k_bin_from_y", target="y").tf.count_encode("k_bin_from_y").tf.recipe()
    _, *made = columns(make({"k": ["z", None]}).tf.apply(recipe)).values()
    assert made == [[2 if output == "index" else "unseen", None], [pytest.approx(2.5), None], [0, None]]


@pytest.mark.parametrize("method", ["uniform", "quantile", "tree", "chimerge", "optimal"])
@pytest.mark.parametrize("scale", [1e-310, 1e308])
def test_extreme_values(make, method, scale):
    x = np.repeat([-1.5, -0.5, 0.5, 1.5], 25) * scale
    frame = make({"x": x, "y": np.repeat([0, 1, 0, 1], 25)})
    result = frame.tf.discretize("x", 4, method=method, target="y").tf.ordinal("x").tf.thermometer("x", thresholds=0)
    _, _, bins, ranks, flags = columns(result).values()
    assert (bins[::25], ranks[::25], flags[::25]) == ([0, 1, 2, 3], [1, 2, 3, 4], [0, 0, 1, 1])
    assert columns(result.tf.bin_table("x"))["count"] == [25] * 4
    assert set(columns(result.tf.check_range(frame))["psi"]) == {0}


@pytest.mark.parametrize("scale", [1e-310, 1e149])
def test_an_extreme_target(make, scale):
    frame = make({"x": np.arange(100), "k": ["a"] * 50 + ["b"] * 50, "y": np.repeat([1.0, 1.5], 50) * scale})
    table = columns(frame.tf.discretize(["x", "k"], method="optimal", target="y").tf.bin_table())
    assert [mean / scale for mean in table["target_mean"]] == pytest.approx([1, 1.5, 1, 1.5])


@pytest.mark.parametrize("method", ["quantile", "optimal"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_edges_are_short_and_true(make, method, dtype):
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=2000).astype(dtype)
    frame = make({"x": x, "y": np.log(x) + rng.normal(size=2000) > 0})
    table = columns(frame.tf.discretize("x", method=method, target="y").tf.bin_table("x"))
    assert max(len(repr(edge)) for edge in table["right"]) <= 8
    assert np.histogram(x.astype(float), [0, *table["right"]])[0].tolist() == table["count"]
    assert method != "quantile" or table["count"] == [200] * 10


def test_settings_by_column_survive_a_file(make, tmp_path):
    bins = {"Age": [30, 45], "Home": [["owner", "parents"], ["rent", None]], "Price": 5}
    result = make(credit()).tf.discretize(
        ["Age", "Home", "Price", "Assets"], bins, method="optimal", target="Status", output="label",
        monotonic={"Price": "peak"}, special={"Assets": [[0, 2000], 3000]}, missing={"Assets": 0},
    )  # fmt: skip
    result.tf.recipe().save(tmp_path / "bins.json")
    loaded = treefeat.load(tmp_path / "bins.json")
    assert columns(treefeat.Recipe(loaded.steps).fit_transform(make(credit()))) == columns(result)
    rows, table = pl.DataFrame(columns(result)), pl.DataFrame(columns(loaded.bin_table()), strict=False)
    labels = dict(table.group_by("column").agg("label").rows())
    assert labels["Age"] == ["(-inf, 30)", "[30, 45)", "[45, inf)"]
    assert labels["Home"] == ["owner, parents", "rent or missing", "ignore, other, priv"]
    assert labels["Assets"][-2:] == ["0, 2000", "3000"]
    assert rows.filter(pl.col("Assets").is_null())["Assets_bin_from_Status"].unique().to_list() == labels["Assets"][:1]
    for name, label, count in table["column", "label", "count"].rows():
        assert (rows[f"{name}_bin_from_Status"] == label).sum() == count
    assert dict(pl.DataFrame(columns(loaded.bin_summary()))["column", "trend"].rows())["Price"] == "peak"


def test_missing_values_can_be_neutral_or_join_the_nearest_bin(make):
    frame = make({"x": [1] * 4 + [9] * 4 + [None] * 4, "y": [0, 0, 0, 1] + [1, 1, 1, 0] * 2})

    def woe(missing):
        return columns(frame.tf.discretize("x", [5], target="y", output="woe", missing=missing))["x_woe_from_y"][::4]

    low, high = math.log(1 / 3 * 5 / 7), math.log(3 * 5 / 7)
    assert woe("neutral") == pytest.approx([low, high, 0])
    assert woe("nearest") == woe(1) == pytest.approx([low, high, high])
    assert woe(0) == pytest.approx([math.log(5 / 7), high, math.log(5 / 7)])


def test_groups_by_hand_take_numbers_and_warn_of_a_level_that_no_row_has(make):
    assert columns(make({"zip": [10, 20, 30, 40]}).tf.discretize("zip", [[10, 30], 20]))["zip_bin"] == [0, 1, 0, 2]
    with pytest.warns(TreefeatWarning, match='lists "Olso", which no row of "k" holds'):
        make({"k": ["Oslo", "Rome"]}).tf.discretize("k", [["Olso", "Rome"]])


def test_price_is_worth_more_with_a_bend(make):
    """optbinning reaches 0.0721 under the same limits."""

    def summary(monotonic):
        settings = {"method": "optimal", "target": "Status", "min_bin_size": 0.05, "monotonic": monotonic}
        return columns(make(credit()).tf.discretize("Price", **settings).tf.bin_summary())

    assert summary(True)["iv"][0] < 0.04
    assert (summary("best")["trend"], summary("best")["iv"][0] > 0.0721) == (["peak"], True)


def test_a_direction_that_leaves_one_bin_warns(make):
    with pytest.warns(TreefeatWarning, match='one bin for "Seniority": the share of "good" .the positive class'):
        make(credit()).tf.discretize("Seniority", method="optimal", target="Status", monotonic="descending")


def test_a_table_lists_every_level_of_a_bin(make):
    levels = [f"k{n:02}" for n in range(40)]
    frame = make({"k": levels * 20, "y": ([0] * 20 + [1] * 20) * 20})
    assert columns(frame.tf.discretize("k", method="optimal", target="y").tf.bin_table("k"))["levels"] == [
        levels[:20],
        levels[20:],
    ]


def test_an_exposure_makes_counts_rates(make):
    """Long policies have more claims at the same rate, so only age matters."""
    rng = np.random.default_rng(0)
    age, years = rng.integers(18, 70, 4000), rng.uniform(0, 3, 4000).round(1)
    claims = rng.poisson(years * np.where(age < 25, 0.8, 0.2))
    frame = make({"age": age, "months": years * 12, "years": years, "claims": claims})
    for result in (
        frame.tf.discretize(["age", "months"], method="optimal", target="claims", exposure="years"),
        frame.tf.roles(target="claims", exposure="years").tf.discretize(["age", "months"], method="optimal"),
    ):
        table, parts = columns(result.tf.bin_table()), (age < 25, age >= 25, age > 0)
        assert table["label"] == ["(-inf, 24.5)", "[24.5, inf)", "(-inf, inf)"]
        assert table["weight"] == pytest.approx([years[rows].sum() for rows in parts])
        assert table["target_mean"] == pytest.approx([claims[rows].sum() / years[rows].sum() for rows in parts])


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
    assert columns(make({"k": ["z"]}).tf.apply(result.tf.recipe()))["k_bin_from_y"] == ["unseen"]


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
    ({"bins": {"z": 3}}, 'bins= names "z", which is not among the columns'),
    ({"bins": {"x": "many"}}, 'bins="many" is not'),
    ({"bins": [[2], [2, -1]]}, "in two groups"),
    ({"bins": [[2]], "special": 2}, "in bins= and in special="),
    ({"bins": [[2, None]], "missing": 1}, "in two places"),
    ({"bins": [0], "missing": 2}, "whose bins are 0 to 1"),
    ({"missing": "neutral"}, 'Pass output="woe"'),
    ({"target": "y", "exposure": "x"}, 'exposures in "x" must be numbers of 0 or more'),
    ({"columns": "text"}, 'holds text, such as "1,5"'),
])  # fmt: skip
def test_errors(make, settings, message):
    with pytest.raises(TreefeatError, match=f"^discretize: .*{message}"):
        make({"x": [-1, 2], "y": [0.5, 1.5], "text": ["2", "1,5"]}).tf.discretize(**{"columns": "x"} | settings)


@pytest.mark.parametrize("levels", ["some large and some rare", "mostly single rows"])
def test_uneven_levels_of_noise_get_no_information_value_on_a_rare_class(make, levels):
    rng, size = np.random.default_rng(0), 7500
    draw = {
        "some large and some rare": lambda: rng.geometric(0.09, size),
        "mostly single rows": lambda: rng.zipf(1.1, size),
    }
    noise = {f"k{n}": np.char.add("k", draw[levels]().astype(str)) for n in range(20)}
    woe = make(noise | {"y": rng.random(size) < 0.02}).tf.discretize(
        list(noise), method="optimal", target="y", output="woe"
    )
    assert sum(bins > 1 for bins in columns(woe.tf.bin_summary())["bins"]) <= 2


def test_groups_by_hand_of_a_column_without_values(make):
    with pytest.warns(TreefeatWarning, match="which no row"):
        recipe = make({"k": [None, None]}).tf.discretize("k", bins={"k": [["Oslo"], ["Rome"]]}).tf.recipe()
    assert columns(recipe.transform(make({"k": ["Rome", None]})))["k_bin"] == [1, None]


def test_nan_in_a_group_stands_for_missing_values(make):
    binned = make({"k": ["a", "b", None]}).tf.discretize("k", [["a"], ["b", np.nan]])
    assert columns(binned)["k_bin"] == [0, 1, 1]


@pytest.mark.parametrize("method", ["quantile", "optimal"])
def test_the_edges_of_times_are_short(make, method):
    moments = [dt.datetime(2024, 3, 1, 9, 58, 10, 300), dt.datetime(2024, 3, 1, 10, 7, 1)]
    binned = make({"at": moments * 10, "y": [0, 1] * 10}).tf.discretize("at", 2, method=method, target="y")
    table = columns(binned.tf.bin_table("at"))
    assert (table["right"][0], table["count"]) == (dt.datetime(2024, 3, 1, 10), [10, 10])


@pytest.mark.parametrize("method", ["optimal", "chimerge"])
def test_weights_that_undo_the_sampling_of_a_class_lose_no_evidence(make, method):
    """Weighing one class moves every log-odds alike, so the same bins differ by more than chance."""
    rng = np.random.default_rng(0)
    k, x = rng.integers(30, size=1200), rng.integers(2, size=1200)
    y = (k < 15) + 0.7 * x + rng.logistic(size=1200) > 1
    frame = make({"k": [f"k{each}" for each in k], "x": x, "y": y, "w": np.where(y, 1, 50)})
    plain, weighted = (
        columns(frame.tf.discretize(["k", "x"], 2, method=method, target="y", weight=weight).tf.bin_summary())
        for weight in (None, "w")
    )
    assert weighted["bins"] == plain["bins"] == [2, 2]
    assert weighted["iv"] == pytest.approx(plain["iv"])
    assert min(columns(frame.tf.profile("y", weight="w"))["splits"]) == 1
    assert set(columns(frame.tf.select("y", weight="w"))) == {"k", "x", "y", "w"}
