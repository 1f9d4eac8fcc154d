"""Roles are said once, and selectors choose columns around them."""

import datetime as dt

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

import treefeat
from tests.frames import as_kind, assert_same, columns, names, score
from treefeat import Recipe, TreefeatError, TreefeatWarning

ROWS = 90
RANDOM = np.random.default_rng(0)
SHOP = {
    "id": np.arange(ROWS),
    "date": [dt.date(2021, 1, 1) + dt.timedelta(days=int(day)) for day in RANDOM.permutation(ROWS)],
    "shop": np.arange(ROWS) % 9,
    "w": [None, *RANDOM.integers(1, 4, ROWS - 1).tolist()],
    "x": [None, *RANDOM.normal(size=ROWS - 1).tolist()],
    "k": RANDOM.choice(["a", "b"], ROWS),
    "y": [None, *RANDOM.choice(["bad", "good"], ROWS - 1).tolist()],
}
ROLES = {"target": "y", "time": "date", "groups": "shop", "weight": "w", "exclude": "id", "positive": "bad"}


def test_roles_change_no_value(make):
    assert_same(make(SHOP).tf.roles(**ROLES), make(SHOP))


def test_a_step_takes_what_it_was_not_told(make):
    told = make(SHOP).tf.discretize("x", method="tree", output="woe", target="y", weight="w", positive="bad")
    assert_same(make(SHOP).tf.roles(**ROLES).tf.discretize("x", method="tree", output="woe"), told)


def test_a_step_keeps_what_it_was_told(make):
    told = make(SHOP).tf.discretize("x", method="tree", output="woe", target="k")
    chain = make(SHOP).tf.roles(target="y", positive="bad").tf.discretize("x", method="tree", output="woe", target="k")
    assert_same(chain, told)


def test_a_step_that_needs_no_target_stays_unsupervised(make):
    assert_same(make(SHOP).tf.roles(**ROLES).tf.discretize("x"), make(SHOP).tf.discretize("x"))


def test_a_step_that_chooses_takes_no_column_with_a_role_but_time(make):
    frame = make(SHOP).tf.roles(**ROLES)
    assert set(frame.tf.fill_na().tf.recipe().describe()["column"][5:]) == {"date", "x", "k"}
    assert set(frame.tf.leaves(n_estimators=30).tf.recipe().needs) <= {"date", "x", "k"}
    assert set(names(frame.tf.select(top=1))) >= {"id", "shop", "w", "y"}


def test_a_second_call_adds_to_the_first_and_a_former_target_is_no_feature(make):
    frame = make(SHOP).tf.roles(target="y", exclude="id").tf.roles(target="k", exclude=["shop", "w", "date"])
    assert frame.tf.leaves(model="tree").tf.recipe().needs == ["x"]


def test_reports_take_the_roles(make):
    roles = {role: value for role, value in ROLES.items() if role != "groups"}
    report = make(SHOP).tf.roles(**roles).tf.onehot("k").tf.evaluate(cv=2)
    assert columns(report)["mean"] == columns(make(SHOP).tf.onehot("k").tf.evaluate(cv=2, **roles))["mean"]
    assert set(columns(report)["split"]) == {"forward in time by date"}
    assert set(columns(make(SHOP).tf.roles(**ROLES).tf.profile())["column"]) == {"date", "x", "k"}


def test_with_y_the_output_is_ready_for_a_model(tmp_path):
    for kind in ("pandas", "polars"):
        x = as_kind(kind, {name: values[1:] for name, values in SHOP.items() if name != "y"})
        recipe = Recipe().roles(**ROLES).target_encode("k")
        assert names(recipe.fit_transform(x, SHOP["y"][1:])) == ["date", "x", "k", "k_target_from_y"]
        recipe.save(tmp_path / "recipe.json")
        for each in (recipe, treefeat.load(tmp_path / "recipe.json")):
            assert names(each.transform(x)) == names(each.transform(x[["date", "x", "k"]]))
            assert each.needs == ["k"]


@pytest.mark.parametrize(("call", "message"), [
    (lambda tf: tf.roles(target="sales"), 'roles: the frame has no column "sales"'),
    (lambda tf: tf.roles(target="y", weight="y"), "cannot also be the weight column"),
    (lambda tf: tf.leaves(), "leaves: this step learns from a target.*roles"),
    (lambda tf: tf.evaluate(), "evaluate: no target is named"),
])  # fmt: skip
def test_mistakes(make, call, message):
    with pytest.raises(TreefeatError, match=message):
        call(make(SHOP).tf)


def test_a_report_takes_the_one_target_that_the_steps_learned_from(make):
    frame = make(SHOP).tf.target_encode("k", target="y", positive="bad").tf.rename({"y": "status"})
    assert set(columns(frame.tf.evaluate())["positive"]) == {"bad"}
    assert "status" not in columns(frame.tf.profile())["column"]
    with pytest.raises(TreefeatError, match=r'no target is named.*learned from "status", "x"'):
        frame.tf.target_encode("shop", target="x").tf.evaluate()


@pytest.mark.parametrize(("said", "split"), [
    ({"groups": "shop", "time": False}, "grouped by shop"),
    ({"time": "id", "gap": 3}, "forward in time by id, gap 3"),
])  # fmt: skip
def test_evaluate_holds_rows_out_as_suggest_was_told_to(said, split):
    found = pl.DataFrame(SHOP).tf.suggest("y", **said)
    assert split in found.tf.evaluate(cv=2)["split"][0]


def test_selectors_pass_over_the_roles(make):
    frame = make(SHOP).tf.roles(**ROLES)
    assert names(frame.tf.count_encode(cs.numeric()))[7:] == ["x_count"]
    assert names(frame.tf.count_encode(["shop", cs.string()]))[7:] == ["shop_count", "k_count"]
    assert names(frame.tf.aggregate(cs.float(), by=cs.string()))[7:] == ["x_mean_by_k"]
    assert names(make(SHOP).tf.target_encode(cs.string(), target="y"))[7:] == ["k_target_from_y"]
    with pytest.warns(TreefeatWarning, match="picks no column"):
        assert names(frame.tf.periodic(cs.temporal())) == list(SHOP)


def test_selectors_in_exclude_and_keep(make):
    assert make(SHOP).tf.roles(time="date").tf.leaves(target="y", exclude=~cs.ends_with("x")).tf.recipe().needs == ["x"]
    kept = names(make(SHOP).tf.select("y", top=1, keep=cs.temporal() | cs.starts_with("s"), exclude=cs.by_name("w")))
    assert {"date", "shop", "w", "y"} < set(kept) and len(kept) == 5


def test_a_selector_is_resolved_when_it_is_fitted(make, tmp_path):
    recipe = Recipe().count_encode(cs.string())
    with pytest.raises(TreefeatError, match="Fit the recipe before you save it"):
        recipe.save(tmp_path / "recipe.json")
    assert recipe.fit(make({"a": ["u"], "n": [1]})).needs == ["a"]
    assert 'count_encode("a")' in repr(recipe)
    assert names(recipe.transform(make({"a": ["u"], "b": ["v"]}))) == ["a", "a_count", "b"]
    assert recipe.fit(make({"b": ["u"], "c": ["v"]})).needs == ["b", "c"]


def test_a_selector_after_a_selection_is_resolved_anew_in_each_fold():
    random = np.random.default_rng(1)
    noise = pl.DataFrame(random.normal(size=(150, 600))).with_columns(y=random.integers(0, 2, 150))
    chain = noise.tf.select("y", top=8).tf.rescale(cs.float(), "standard", drop=True)
    assert score(chain.tf.evaluate("y", cv=3)) < 0.6


@pytest.mark.parametrize("step", [
    Recipe().target_encode("k", target="y"),
    Recipe().text("k", target="y"),
    Recipe().nearby(["a", "b"], target="y"),
    Recipe().cross(["a", "b", "c"], target="y", top=1),
], ids=lambda recipe: recipe.steps[0].verb)  # fmt: skip
def test_a_count_with_an_exposure_is_its_rate_weighed_by_the_exposure(make, step):
    rng = np.random.default_rng(0)
    rows = {name: rng.random(200) for name in "abc"} | {"k": rng.choice(["red fox", "red hen", "old hen"], 200)}
    years = rng.choice([0.0, 0.5, 1.0, 2.0], 200)
    claims = rng.poisson(years * (1 + rows["a"] * rows["c"]))
    rates = np.divide(claims, years, out=np.full(200, np.nan), where=years > 0)
    counted = Recipe([*Recipe().roles(target="y", exposure="years").steps, *step.steps])
    weighed = Recipe([*Recipe().roles(target="y", weight="years").steps, *step.steps])
    ours, theirs = make(rows | {"years": years, "y": claims}), make(rows | {"years": years, "y": rates})
    assert_same(counted.fit_transform(ours).tf.drop("y"), weighed.fit_transform(theirs).tf.drop("y"))
    assert_same(counted.transform(make(rows)), weighed.transform(make(rows)))
