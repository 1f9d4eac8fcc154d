import datetime as dt
import math

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import treefeat
from tests.datasets import credit
from tests.frames import assert_same, columns, names, score
from treefeat import Recipe, TreefeatError, TreefeatWarning
from treefeat.algorithms.logistic import logistic_regression

INPUTS = ["Seniority", "Home", "Records", "Income", "Amount"]
BINS = {"method": "optimal", "target": "Status", "positive": "bad", "monotonic": "best"}
SCORE = "score_from_Status"


def binned(frame, inputs=INPUTS):
    return frame.tf.discretize(inputs, output="woe", **BINS)


def table(report):
    return pl.DataFrame(columns(report), strict=False)


def earned(card, rows):
    """Each row's points for each column, looked up by the label of its bin."""
    labels = rows.tf.apply(credit().tf.discretize(INPUTS, output="label", **BINS).tf.recipe())
    points = {
        (name, label): each for name, label, each in table(card.tf.points_table())["column", "label", "points"].rows()
    }
    return np.array(
        [[points[name, label or "missing"] for label in labels[f"{name}_bin_from_Status"]] for name in INPUTS]
    ).T


def test_the_score_is_the_most_likely_log_odds_on_its_scale(make):
    frame = credit().with_columns(w=pl.int_range(pl.len()) % 3 + 1)
    rows = table(
        binned(make(frame).tf.roles(weight="w")).tf.scorecard("Status", points=500, odds=4, double=30, penalty=0)
    )
    x = np.column_stack([np.ones(len(rows)), rows.select("^.*_woe_.*$").to_numpy()])
    y, w = (rows["Status"] == "bad").to_numpy(), rows["w"].to_numpy()
    best = minimize(lambda beta: w @ (np.logaddexp(0, x @ beta) - y * (x @ beta)), np.zeros(6)).x
    assert rows[SCORE].to_numpy() == pytest.approx(500 + 30 * np.log2(np.exp(-x @ best) / 4), abs=0.01)


@pytest.mark.parametrize(("rows", "intercept", "slope"), [(50, 0, 1), (150_000, -3, 1), (3000, -12, 5), (200, 0, 1e6)])
def test_the_regression_is_scikit_learns(rows, intercept, slope):
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=(3, rows)), rng.uniform(0, 2, rows)
    x[2] = x[1]
    y = intercept + slope * x[0] + x[1] + rng.logistic(size=rows) > 0
    model = LogisticRegression(C=0.5, tol=1e-10, solver="newton-cholesky").fit(x.T, y, w)
    assert logistic_regression(x, y * 1.0, w, 2.0) == pytest.approx([*model.intercept_, *model.coef_[0]], abs=1e-6)


@pytest.mark.parametrize("rounding", [False, True])
def test_the_points_of_a_rows_bins_add_up_to_its_score(make, rounding):
    card = binned(make(credit())).tf.scorecard("Status", rounding=rounding)
    odd = credit().head(2).with_columns(Home=pl.lit("boat"), Amount=None)
    new = pl.concat([credit().head(300), odd], how="vertical_relaxed")
    found = columns(make(new).tf.apply(card.tf.recipe()))[SCORE]
    assert found == pytest.approx(earned(card, new).sum(axis=1).tolist())
    assert all(each.is_integer() for each in found) == rounding


@pytest.mark.parametrize("rounding", [False, True])
def test_reasons_name_the_columns_that_cost_most(make, rounding):
    card = binned(make(credit())).tf.scorecard("Status", reasons=9, rounding=rounding)
    points, rows = earned(card, credit()), columns(card)
    ranked = [sorted(zip(each, INPUTS, strict=True)) for each in points - points.max(axis=0)]
    for place in range(5):
        assert rows[f"reason_{place + 1}_from_Status"] == [row[place][1] if row[place][0] else None for row in ranked]
    assert "reason_6_from_Status" not in rows


def test_a_selected_card_runs_from_a_file_as_a_row_and_in_sql(tmp_path):
    card = binned(credit(), [*INPUTS, "Age"]).tf.select(
        "Status", method="iv", top=8, exclude=credit().columns[1:], threshold=0.1
    )
    card.tf.scorecard("Status", reasons=2, drop=True).tf.recipe().save(tmp_path / "card.json")
    recipe = treefeat.load(tmp_path / "card.json")
    assert recipe.needs == INPUTS
    new = credit().head(50).select(INPUTS)
    expected = recipe.transform(new)
    assert expected.columns == [*INPUTS, SCORE, "reason_1_from_Status", "reason_2_from_Status"]
    assert recipe.transform(new.row(0, named=True)) == pytest.approx(expected.row(0, named=True))
    with duckdb.connect() as database:
        database.register("loans", new)
        assert_same(database.sql(recipe.to_sql("loans")).pl().select(expected.columns), expected)
    assert set(recipe.points_table()["column"]) == set(INPUTS)
    assert set(recipe.monitor(new)["column"]) == {*INPUTS, SCORE}


def test_evaluate_refits_the_card_and_scores_it():
    recipe, folds = Recipe().discretize(INPUTS, output="woe", **BINS).scorecard("Status"), KFold(3)
    report = credit().pipe(recipe.fit_transform).tf.evaluate("Status", cv=folds, scoring="roc_auc")
    expected = [
        roc_auc_score(credit()[test]["Status"] == "good", recipe.fit(credit()[train]).transform(credit()[test])[SCORE])
        for train, test in folds.split(credit())
    ]
    assert score(report) == pytest.approx(np.mean(expected))


def test_native_calls_in_the_chain_lose_no_column_of_the_card():
    woe = binned(credit().to_pandas())
    expected = woe.tf.scorecard("Status")[SCORE].tolist()
    renamed = woe.rename(columns={"Home_woe_from_Status": "home"}).drop(columns="Home").tf.scorecard("Status")
    assert renamed[SCORE].tolist() == pytest.approx(expected)
    assert set(renamed.tf.points_table()["column"]) == set(INPUTS)
    assert renamed.tf.monitor(credit(), summary=True)["psi"].max() < 1e-9
    assert woe.rename(columns={"Status": "y"}).tf.scorecard("y")["score_from_y"].tolist() == pytest.approx(expected)
    young = woe[woe["Age"] < 40].tf.scorecard("Status")
    assert young.tf.check_range(credit())["column"].tolist().count(SCORE) == 1


def test_a_wrong_sign_is_reported(make):
    """`b` is mostly `a`, and lowers the risk once `a` is known."""
    rng = np.random.default_rng(0)
    a = rng.random(4000) < 0.5
    b = a ^ (rng.random(4000) < 0.1)
    frame = make({"a": a, "b": b, "y": 3 * a - 1 * b + rng.logistic(size=4000) > 1})
    woe = frame.tf.discretize(["a", "b"], [1], target="y", output="woe")
    with pytest.warns(TreefeatWarning, match='the coefficient of "b" has the wrong sign'):
        assert table(woe.tf.scorecard("y").tf.points_table()).filter(column="b")["coefficient"][0] < 0
    for fewer in woe.tf.scorecard("y", exclude="b"), woe.tf.scorecard("y", columns="a_woe_from_y"):
        assert set(columns(fewer.tf.points_table())["column"]) == {"a"}


def test_a_column_of_one_bin_gets_equal_points(make):
    card = (
        make({"x": [1] * 4, "y": [0, 0, 0, 1]}).tf.discretize("x", target="y", output="woe").tf.scorecard("y", odds=3)
    )
    assert columns(card)["score_from_y"] == pytest.approx([600] * 4)
    assert names(card) == ["x", "y", "x_woe_from_y", "score_from_y"]


def test_errors():
    woe = binned(credit(), ["Records"])
    for call, message in [
        (lambda: credit().tf.scorecard("Status"), "scorecard: the chain has no weights of evidence"),
        (lambda: woe.tf.scorecard("Status", positive="good"), 'it was "bad" when "Records" was discretized'),
        (lambda: woe.tf.scorecard("Status", columns="Age"), 'column "Age" has no weights of evidence'),
        (lambda: woe.tf.scorecard("Status", exclude="Records"), "no column of weights of evidence is left"),
        (lambda: woe.tf.scorecard("Status", odds=0), "odds=0 is not a positive number"),
        (lambda: woe.tf.points_table(), "points_table: this chain has no scorecard"),
        (lambda: woe.tf.monitor(credit(), period="month"), "monitor: period= cuts a column of dates"),
        (lambda: woe.tf.monitor(credit(), by="Age", period="month"), 'column "Age" holds integers'),
        (lambda: woe.tf.monitor(credit().clear()), "has no rows"),
        (lambda: woe.tf.monitor(credit().drop("Records")), 'no column "Records"'),
        (lambda: woe.tf.monitor(credit().with_columns(Status=pl.lit("late"))), 'a class other than "good", "bad"'),
        (lambda: credit().tf.discretize("Age").tf.recipe().monitor(credit()), "holds no training counts"),
    ]:
        with pytest.raises(TreefeatError, match=message):
            call()


def test_the_training_rows_are_stable(make):
    card = binned(make(credit())).tf.scorecard("Status")
    report = table(card.tf.monitor(card))
    assert report["column"].unique(maintain_order=True).to_list() == [*INPUTS, SCORE]
    assert report["share"].to_list() == pytest.approx(report["training_share"].to_list())
    assert report["target_mean"].to_list() == pytest.approx(report["training_mean"].to_list())
    assert report.filter(column=SCORE)["share"].to_list() == pytest.approx(
        [0.1] * 10, abs=0.03
    )  # equal scores stay together


def test_monitoring_by_period(make):
    train = make({"k": ["a", "b"] * 500, "y": ["no", "no", "no", "yes"] * 250})
    recipe = train.tf.discretize("k", [["a"], ["b"]], target="y", output="woe", drop=True).tf.recipe()
    days = ["2024-01-31"] * 100 + ["2024-02-01"] * 100
    levels = ["a", "b"] * 50 + ["a"] * 80 + ["b"] * 10 + ["c"] * 10
    new = make({"day": days, "k": levels, "y": ["yes", "no"] * 50 + [None] * 100})
    report = table(recipe.monitor(new, by="day"))
    assert report["period", "label", "share", "target_mean", "training_mean"].rows() == [
        (dt.date(2024, 1, 1), "a", 0.5, 1, 0),
        (dt.date(2024, 1, 1), "b", 0.5, 0, 0.5),
        (dt.date(2024, 2, 1), "a", 0.8, None, 0),
        (dt.date(2024, 2, 1), "b", 0.1, None, 0.5),
        (dt.date(2024, 2, 1), "unseen", 0.1, None, None),
    ]
    psi = 0.3 * math.log(0.8 / 0.5) - 0.4 * math.log(0.1 / 0.5) + 0.1 * math.log(0.1 / 0.0005)
    summary = columns(recipe.monitor(new, by="day", summary=True))
    assert (summary["psi"], summary["verdict"]) == (pytest.approx([0, psi]), ["ok", "shifted"])
    for period, first in ("week", dt.date(2024, 1, 29)), ("quarter", dt.date(2024, 1, 1)):
        assert columns(recipe.monitor(new, by="day", period=period, summary=True))["period"] == [first]
    assert columns(recipe.monitor(new, by="k", summary=True))["rows"] == [130, 60, 10]
    assert columns(recipe.monitor(make({"k": ["a"], "y": [None]})))["target_mean"] == [None, None]


def test_monitoring_goes_by_weights_and_exposures(make):
    train = make({"x": [1, 1, 9, 9], "y": [0, 1, 0, 1], "w": [1, 2, 3, 4], "n": [1, 0, 2, 4]})
    weighed = columns(train.tf.discretize("x", [5], target="y", weight="w").tf.monitor(make({"x": [1, 9]})))
    assert (weighed["share"], weighed["training_share"]) == ([0.5, 0.5], pytest.approx([0.3, 0.7]))
    rates = columns(train.tf.discretize("x", [5], target="n", exposure="w").tf.monitor(train))
    assert rates["target_mean"] + rates["training_mean"] == pytest.approx([1 / 3, 6 / 7] * 2)


def test_monitor_needs_only_what_the_recipe_needs(make):
    crossed = make(credit()).tf.cross(["Debt", "Time"], ops="div")
    woe = crossed.tf.discretize(["Debt_div_Time", "Seniority"], output="woe", drop=True, **BINS)
    chosen = woe.tf.select("Status", top=1)
    for chain in chosen, chosen.tf.scorecard("Status"):
        recipe = chain.tf.recipe()
        assert recipe.needs == ["Seniority"]
        report = columns(recipe.monitor(make(credit().select("Seniority")), summary=True))
        assert (report["column"][0], max(report["psi"])) == ("Seniority", 0)


def test_monitor_keeps_the_order_of_categories():
    new = credit().with_columns(month=pl.Series(["Feb", "Jan"] * (len(credit()) // 2), dtype=pl.Enum(["Jan", "Feb"])))
    report = binned(credit(), ["Records"]).tf.monitor(new, by="month", summary=True)
    assert report["period"].to_list() == ["Jan", "Feb"]


def test_monitor_without_bins_points_to_check_range():
    with pytest.raises(TreefeatError, match=r"^monitor: .*train\.tf\.check_range\(new\)"):
        credit().tf.onehot("Home").tf.recipe().monitor(credit())


def test_the_points_table_lists_every_level(make):
    levels = [f"k{number:02}" for number in range(30)]
    frame = make({"k": levels * 2, "y": [0] * 40 + [1] * 20})
    card = frame.tf.discretize("k", [levels[:10], levels[10:]], target="y", output="woe").tf.scorecard("y")
    assert columns(card.tf.points_table())["levels"] == [levels[:10], levels[10:], None, None]


def test_the_card_keeps_its_bins_if_a_woe_is_binned_again():
    woe = binned(credit(), ["Seniority"])
    again = woe.tf.discretize("Seniority_woe_from_Status", 2).tf.scorecard("Status")
    assert again.tf.points_table().equals(woe.tf.scorecard("Status").tf.points_table())


def test_the_importance_of_a_card_is_that_of_its_columns():
    report = binned(credit(), ["Age", "Records"]).tf.scorecard("Status").tf.importance(cv=2, repeats=1)
    assert report["column"].to_list() == ["Records_woe_from_Status", "Age_woe_from_Status"]
