"""`evaluate` on chains that read the past or end in a model, and the work that feature sets share."""

import datetime as dt
import threading

import numpy as np
import polars as pl
import pytest
import xgboost
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

from tests.datasets import credit
from tests.frames import columns, score
from tests.reports.tables import by_column
from tests.test_estimators import CV, PLAIN, labelled
from tests.test_evaluate import Spy, folds_seen, noise, product
from treefeat import Recipe, TreefeatError
from treefeat.modelling.models import Trainer
from treefeat.steps.cross import Cross

DAYS = 90


def sales(y=None):
    """Six shops, in no order. By default the target spells its own shop and day."""
    shop, n = np.divmod(np.random.default_rng(0).permutation(6 * DAYS), DAYS)
    day = [dt.date(2021, 1, 1) + dt.timedelta(int(each)) for each in n]
    return pl.DataFrame({"shop": shop, "n": n, "day": day, "y": 1000.0 * shop + n if y is None else y[shop, n]})


def lags_seen(chain, **settings):
    """For each held-out row that has a lag, how many days old that is."""
    seen, split = folds_seen(chain, **settings)
    tested = [test for _, test in seen[len(seen) // 2 :]]
    return {age for test in tested for age in (test["n"] - test.iloc[:, -1] % 1000).fillna(-1)}, split, seen


@pytest.mark.parametrize(("told", "asked"), [({"gap": "7d"}, {}), ({}, {"gap": "7d"})])
def test_held_out_rows_see_their_true_past_at_the_horizon(make, told, asked):
    ages, split, seen = lags_seen(make(sales()).tf.lag("y", time="day", by="shop", **told), **asked)
    assert (ages, split) == ({7}, "forward in time by day, gap 7d")
    assert {test["n"].min() - train["n"].max() for train, test in seen} == {7}


def test_a_gap_in_months():
    months = pl.date_range(dt.date(2015, 1, 1), dt.date(2019, 12, 1), "1mo", eager=True)
    frame = pl.DataFrame({"month": months, "n": range(60), "y": np.arange(60.0)})
    ages, _, seen = lags_seen(frame.tf.roles(target="y", time="month", gap="3mo").tf.lag("y"))
    assert ages == {test["n"].min() - train["n"].max() for train, test in seen} == {3}


def test_held_out_groups_and_rows_set_aside_keep_their_past(make):
    chain = make(sales()).tf.roles(target="y", time="day", groups="shop").tf.lag("y", "1d", by="shop")
    ages, split, _ = lags_seen(chain)
    assert (ages, split) == ({1}, "forward in time by day, grouped by shop")


def test_the_past_is_what_the_step_was_given():
    start = sales().tf.roles(target="y", time="day")
    one_shop = start.filter(pl.col("shop") == 2).tf.lag("y")
    even_days = start.tf.lag("y", by="shop").filter(pl.col("n") % 2 == 0)
    renamed = start.rename({"y": "units", "day": "date"}).tf.lag("units", by="shop")
    assert lags_seen(one_shop)[0] == lags_seen(even_days)[0] == {1}
    assert all((test["y_lag_1"] // 1000 == 2).all() for _, test in lags_seen(one_shop)[2][5:])
    assert lags_seen(renamed, gap="3d")[:2] == ({3}, "forward in time by day, gap 3d")


def test_the_steps_of_any_set_choose_the_clock():
    frame = sales().with_columns(other=pl.col("day").shuffle(0))
    report = frame.tf.evaluate("y", model=Spy(), compare={"past": Recipe().lag("y", time="n", by="shop", gap=3)})
    assert report["split"][0] == "forward in time by n, gap 3"


def test_a_chain_may_not_see_nearer_than_the_horizon():
    with pytest.raises(TreefeatError, match='lag reads "y" with a gap of "2d", so it would know more'):
        sales().tf.roles(target="y", time="day", gap="2d").tf.lag("y", by="shop").tf.evaluate(gap="7d")
    with pytest.raises(TreefeatError, match="gap= is for folds that go forward"):
        product().tf.evaluate("y", gap=3)


def test_the_past_of_noise_scores_at_chance_and_that_of_a_walk_helps(make):
    steps = np.random.default_rng(0).normal(size=(6, DAYS))
    noisy, walking = (
        make(sales(y)).tf.roles(target="y", time="day").tf.rolling("y", [1, "7d"], by="shop").tf.evaluate(cv=3)
        for y in (steps, steps.cumsum(axis=1))
    )
    assert score(noisy) < 0.03
    assert score(walking, column="delta") > 0.05


def test_a_timed_table_is_never_stale_in_a_fold(make):
    weather = pl.DataFrame({"shop": np.arange(6).repeat(3), "n": [0, 1, 2] * 6, "rain": np.arange(18.0)})
    seen, split = folds_seen(make(sales()).tf.join(make(weather), on="shop", time="n", name="weather"))
    assert split == "forward in time by n"
    assert (seen[-1][1].iloc[:, -1] == seen[-1][1]["shop"] * 3 + 2).all()


def test_an_offset_that_a_step_made(make):
    chain = make(sales()).tf.roles(target="y", time="day").tf.lag("y", by="shop")
    offset = list(columns(chain))[-1]
    for gap, error in ((None, 1), ("5d", 5)):  # the model predicts 0, and the target rises by 1 a day
        report = chain.tf.evaluate(offset=offset, gap=gap, model=Spy(), scoring="mae")
        assert columns(report)["mean"] == [error, error]


def test_an_offset_that_learned_from_the_target_is_refitted():
    frame = pl.DataFrame({"id": np.arange(300).astype(str), "y": np.random.default_rng(0).normal(size=300)})
    chain = frame.tf.target_encode("id", target="y", smoothing=0)
    assert score(chain.tf.evaluate("y", offset="id_target_from_y", model=Spy())) < 0.01
    with pytest.raises(TreefeatError, match='"y_mul_a" was computed from the target'):
        product().tf.cross(["y", "a"]).tf.evaluate("y", offset="y_mul_a", exclude="y_mul_a")


def test_a_chain_that_ends_in_a_model_is_scored_by_it(make):
    chain = make(product()).tf.cross(["a", "b"]).tf.predict(LinearRegression(), target="y")
    table = columns(chain.tf.evaluate("y", cv=PLAIN, scoring="r2"))
    x = product().select("a", "b", ab=pl.col("a") * pl.col("b"))
    assert table["model"] == ["xgboost", "predict"]
    assert table["mean"][1] == pytest.approx(cross_val_score(LinearRegression(), x, product()["y"], cv=PLAIN).mean())
    assert table["delta"][1] == pytest.approx(table["mean"][1] - table["mean"][0])
    rows = by_column(chain.tf.importance("y", cv=2))
    assert list(rows) == ["a_mul_b", *sorted("ab", key=lambda name: -rows[name]["importance"])]
    assert rows["a_mul_b"]["importance"] > 1.5


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_its_probabilities_go_to_the_right_class(positive):
    frame, model = labelled("good", "bad"), xgboost.XGBClassifier(n_estimators=5)
    report = frame.tf.predict(model, target="y").tf.evaluate("y", cv=CV, scoring="average_precision", positive=positive)
    expected = cross_val_score(model, frame.drop("y"), frame["y"] == positive, cv=CV, scoring="average_precision")
    assert score(report) == pytest.approx(expected.mean(), abs=1e-4)


def test_a_scorecard_is_scored_by_the_odds_that_its_points_stand_for(make):
    recipe = Recipe().roles(target="Status", positive="bad")
    recipe = recipe.discretize(["Seniority", "Income", "Records"], method="optimal", output="woe").scorecard()
    report = recipe.fit_transform(make(credit())).tf.evaluate(cv=CV, scoring="log_loss", model=LogisticRegression())
    losses = []
    for train, test in CV.split(credit(), credit()["Status"]):
        points = recipe.fit(credit()[train]).transform(credit()[test])["score_from_Status"].to_numpy()
        losses.append(log_loss(credit()["Status"][test] == "bad", 1 / (1 + 50 * 2 ** ((points - 600) / 20))))
    assert (score(report, column="model"), score(report)) == ("scorecard", pytest.approx(np.mean(losses)))


def test_common_steps_are_fitted_once_at_the_same_scores(make, monkeypatch):
    base = make(product()).tf.cross(["a", "b"])
    chain, other = base.tf.discretize("a").tf.rescale("b", "standard"), base.tf.discretize("b")
    alone = [score(each.tf.evaluate("y", model=LinearRegression())) for each in (base, chain, other)]
    fits, fit = [], Cross.fit
    monkeypatch.setattr(Cross, "fit", lambda self, data: fits.append(1) or fit(self, data))
    report = chain.tf.evaluate("y", model=LinearRegression(), by_step=True, compare={"other": other})
    assert [score(report, name) for name in ("1: cross", "engineered", "other")] == alone
    assert len(fits) == 5


def test_a_selection_is_not_shared_with_a_set_that_names_its_choice():
    chosen = noise(0, width=20).tf.select(target="y", top=2)
    chain, settings = chosen.tf.rescale(chosen.columns[0], "standard"), {"model": LogisticRegression()}
    report = chain.tf.evaluate("y", by_step=True, **settings)
    assert [score(report, "1: select"), score(report)] == [
        score(each.tf.evaluate("y", **settings)) for each in (chosen, chain)
    ]


@pytest.mark.parametrize("model", [None, LogisticRegression()])
def test_folds_run_side_by_side_at_the_same_scores(make, monkeypatch, model):
    chain = make(labelled(0, 1)).tf.leaves(target="y").tf.cross(["a", "b"])
    threads, fit = set(), Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda *given: threads.add(threading.get_ident()) or fit(*given))
    reports = []
    for cores in (1, 2):
        monkeypatch.setattr("treefeat.evaluation.cross_validation._cores", lambda cores=cores: cores)
        reports.append(columns(chain.tf.evaluate("y", model=model, by_step=True, cv=3)))
    assert reports[0] == reports[1]
    assert len(threads - {threading.get_ident()}) == 2


def test_an_excluded_column_is_hidden_from_a_model_that_names_it(make):
    rng = np.random.default_rng(0)
    y = rng.normal(size=300)
    chain = make({"x": rng.normal(size=300), "answer": y, "y": y}).tf.predict(
        "linear", target="y", columns=["x", "answer"]
    )
    assert score(chain.tf.evaluate("y", cv=2)) > 0.99
    assert score(chain.tf.evaluate("y", cv=2, exclude="answer")) < 0.05
