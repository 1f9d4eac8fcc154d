import numpy as np
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

from tests.frames import as_kind, columns
from tests.reports.tables import by_column
from treefeat import TreefeatError


@pytest.fixture
def data(rng):
    a, b, noise = rng.integers(0, 21, (3, 600)).astype(float)
    return {"a": a, "b": b, "noise": noise, "y": 2 * a + b + rng.normal(size=600)}


def test_a_copy_changes_no_score(make, data):
    alone, copied = (columns(make(each).tf.evaluate("y", cv=3)) for each in (data, {**data, "copy": data["a"]}))
    assert copied["mean"] == alone["mean"]


def test_copies_and_mirrors_share_the_importance_that_the_column_had_alone(make, data):
    alone = by_column(make(data).tf.importance("y", cv=3))
    rows = by_column(make({**data, "copy": data["a"], "mirror": 20 - data["a"]}).tf.importance("y", cv=3))
    assert [(name, row["group"]) for name, row in rows.items()] == [
        ("a", "a"), ("copy", "a"), ("mirror", "a"), ("b", "b"), ("noise", "noise"),
    ]  # fmt: skip
    for name in "a", "copy", "mirror":
        assert rows[name]["importance"] == pytest.approx(alone["a"]["importance"], rel=0.005)
    # Shuffling a term adds twice its variance to the error: 2 * 4/5 of the target's, and 2 * 1/5.
    assert [row["importance"] for row in alone.values()] == pytest.approx([1.6, 0.4, 0], abs=0.15)
    assert (alone["a"]["metric"], alone["a"]["rows"]) == ("r2", 600)


def test_it_agrees_with_scikit_learn(data):
    x, y, folds = np.column_stack([data["a"], data["b"], data["noise"]]), data["y"], KFold(3)
    expected = [
        permutation_importance(
            LinearRegression().fit(x[train], y[train]), x[test], y[test],
            scoring="neg_root_mean_squared_error", n_repeats=20, random_state=0,
        ).importances_mean
        for train, test in folds.split(x)
    ]  # fmt: skip
    found = as_kind("polars", data).tf.importance("y", model=LinearRegression(), scoring="rmse", cv=folds, repeats=20)
    assert found["importance"].to_list() == pytest.approx(np.mean(expected, axis=0), rel=0.02, abs=0.005)


def test_steps_are_refitted_so_noise_earns_nothing(make, rng):
    frame = make({**{f"x{n}": rng.normal(size=2000) for n in range(5)}, "y": rng.integers(0, 2, 2000)})
    report = frame.tf.leaves(target="y", n_estimators=2, max_depth=6).tf.importance("y", repeats=1)
    assert "leaf_0_from_y" in columns(report)["column"]
    assert max(columns(report)["importance"]) < 0.05


def test_relabelled_text_is_one_group(make, rng):
    k, other = rng.integers(0, 4, (2, 200))
    text = {"k": np.array(list("abcd"))[k], "renamed": np.array(list("qzpa"))[k], "other": other.astype(str)}
    rows = by_column(make({**text, "code": k * 3 % 4, "y": k * 1.5}).tf.importance("y", cv=2, repeats=1))
    assert {name: row["group"] for name, row in rows.items()} == {
        "k": "k",
        "renamed": "k",
        "code": "k",
        "other": "other",
    }


def test_fold_options_reach_the_experiment(data):
    frame = as_kind("polars", {**data, "t": np.arange(600), "w": np.ones(600), "base": 2 * data["a"]})
    options = {"time": "t", "cv": 2, "weight": "w", "offset": "base", "exclude": ["noise", "base"]}
    rows = by_column(frame.tf.importance("y", model=LinearRegression(), repeats=30, **options))
    assert set(rows) == {"a", "b", "t"}
    assert rows["b"]["split"] == "forward in time by t"
    expected = np.mean(
        [2 * data["b"][test].var() / data["y"][test].var() for test in (slice(200, 400), slice(400, 600))]
    )
    assert [rows[name]["importance"] for name in "ba"] == pytest.approx([expected, 0], abs=0.015)


def test_draws_are_averaged(data):
    frame = as_kind("polars", {**data, "b": np.where(np.arange(600) % 2, data["b"], np.nan)})
    filled, options = frame.tf.fill_na("b", method="model", exclude="y"), {"model": LinearRegression(), "cv": 2}
    plain, drawn = (by_column(filled.tf.importance("y", draws=draws, **options))["a"] for draws in (1, 3))
    assert drawn["importance"] != plain["importance"]
    assert drawn["importance"] == pytest.approx(1.6, abs=0.15)


def test_a_leak_from_before_the_chain_is_refused(make, data):
    with pytest.raises(TreefeatError, match='importance: column "a_from_y" was learned from "y" before'):
        make({**data, "a_from_y": data["a"]}).tf.importance("y")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 3}, "no option folds="),
        ({"scoring": ["r2", "rmse"]}, "2 metrics"),
        ({"model": {"a": None, "b": None}}, "2 models"),
        ({"correlation": 0}, "correlation=0"),
        ({"repeats": 0}, "repeats=0"),
        ({"exclude": "z"}, 'no column "z"'),
        ({"exclude": ["a", "b", "noise"]}, "no feature"),
    ],
)
def test_errors(data, options, message):
    with pytest.raises(TreefeatError, match=f"^importance: .*{message}"):
        as_kind("polars", data).tf.importance("y", **options)
