import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from tests.datasets import births, credit
from tests.frames import columns, score
from treefeat import Recipe, TreefeatError
from treefeat.evaluation.comparison import verdict
from treefeat.modelling.folds import Fold


def noise(seed, rows=500, width=10):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({**{f"x{i}": rng.normal(size=rows) for i in range(width)}, "y": rng.integers(0, 2, rows)})


def product(rows=300):
    a, b, e = np.random.default_rng(0).uniform(-2, 2, size=(3, rows))
    return pl.DataFrame({"a": a, "b": b, "y": a * b + e * 0.1})


class Spy(RegressorMixin, BaseEstimator):
    """Predicts zero, and keeps the frames that it was shown."""

    seen = []  # noqa: RUF012

    def fit(self, x, y, sample_weight=None):
        self.train_ = x
        return self

    def predict(self, x):
        Spy.seen.append((self.train_, x))
        return np.zeros(len(x))


def folds_seen(frame, **settings):
    Spy.seen.clear()
    report = frame.tf.evaluate("y", model=Spy(), **settings)
    return list(Spy.seen), columns(report)["split"][0]


def test_a_text_id_does_not_wreck_the_default_model():
    x = np.random.default_rng(0).normal(size=(300, 4))
    frame = pl.DataFrame(x, list("abcd")).with_columns(y=x.sum(axis=1))
    named = frame.with_columns(id=pl.format("row {}", pl.int_range(300)))
    assert score(named.tf.evaluate("y"), "raw", "r2") == pytest.approx(score(frame.tf.evaluate("y"), "raw", "r2"))


def test_the_table(make):
    table = columns(make(product()).tf.cross(["a", "b"]).tf.evaluate("y"))
    assert list(table) == [
        "features",
        "model",
        "metric",
        "mean",
        "std",
        "delta",
        "delta_std",
        "verdict",
        "split",
        "refitted",
    ]
    assert table["features"] == ["raw", "raw", "engineered", "engineered"]
    assert table["metric"] == ["r2", "rmse"] * 2
    assert table["delta"] == pytest.approx([0, 0, *np.subtract(table["mean"][2:], table["mean"][:2])])
    assert (table["verdict"], table["refitted"]) == ([None, None, "better", "better"], [0, 0, 1, 1])


def test_scores_equal_scikit_learns_for_the_same_pipeline(make):
    frame = credit().select("Age", "Amount", "Price", "Status")
    recipe = Recipe().discretize("Age", 4, method="tree", target="Status").cross(["Amount", "Price"], ops="div")
    cv, model = StratifiedKFold(3, shuffle=True, random_state=1), GaussianNB()
    scoring = {"roc_auc": "roc_auc", "log_loss": "neg_log_loss", "accuracy": "accuracy", "f1": "f1"}
    x, y = frame.drop("Status").to_pandas(), frame["Status"].to_numpy() == "good"
    expected = cross_validate(make_pipeline(recipe, model), x, y, cv=cv, scoring=scoring)
    report = recipe.fit_transform(make(frame)).tf.evaluate("Status", model=model, cv=cv, scoring=list(scoring))
    for metric in scoring:
        assert score(report, metric=metric) == pytest.approx(abs(expected[f"test_{metric}"].mean()), abs=1e-4)
        assert score(report, metric=metric, column="std") == pytest.approx(
            expected[f"test_{metric}"].std(ddof=1), abs=1e-4
        )


def test_the_verdict_allows_for_overlap():
    folds = [Fold(np.arange(80), np.arange(20))] * 5
    spread = np.array([-1, -1, 0, 1, 1.0])  # its standard deviation is 1
    margin = 2.1318 * (1 / 5 + 20 / 80) ** 0.5  # Student's t at 95%, with 4 degrees of freedom
    found = [verdict(spread + mean, folds) for mean in (margin + 0.01, margin - 0.01, -margin - 0.01)]
    assert found == ["better", "unclear", "worse"]
    assert verdict(np.zeros(5), folds) == "unclear"


def test_leaves_on_noise_average_chance():
    scores = [score(noise(seed).tf.leaves(target="y").tf.evaluate("y")) for seed in range(8)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.05)


@pytest.mark.filterwarnings("ignore::treefeat.TreefeatWarning")
@pytest.mark.parametrize("recipe", [
    Recipe().discretize(["x0", "x1", "x2"], 30, method="optimal", target="y", output="woe"),
    Recipe().discretize(["x0", "x1", "x2"], 30, method="chimerge", significance=0.5, target="y", output="woe"),
    Recipe().discretize("x0", 100).target_encode("x0_bin", target="y", smoothing=0),
    Recipe().discretize("x0", 100, output="label").discretize("x0_bin", method="optimal", target="y"),
    Recipe().discretize("x0", 100).count_encode("x0_bin").aggregate("x1", by="x0_bin", stats=["mean", "diff"]),
    Recipe().cross([f"x{i}" for i in range(10)], ops=["mul", "div"], target="y", top=5),
    Recipe().periodic("x0", "auto", target="y").breakpoint("x0", "auto", target="y"),
], ids=lambda recipe: recipe.steps[-1].verb)  # fmt: skip
def test_learning_steps_stay_at_chance_on_noise(recipe):
    scores = [score(recipe.fit_transform(noise(seed)).tf.evaluate("y", cv=3)) for seed in range(4)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.05)


def test_a_useless_feature_is_seldom_better():
    better = np.zeros(2)
    for seed in range(100):
        rng = np.random.default_rng(seed)
        frame = pl.DataFrame(rng.normal(size=(200, 3)), ["x", "p", "q"]).with_columns(
            y=pl.col("x") + rng.normal(size=200)
        )
        better += frame.tf.cross(["p", "q"]).tf.evaluate("y", seed=seed)["verdict"][2:].to_numpy() == "better"
    assert better.max() <= 5


def test_calendar_parts_halve_the_error_on_later_births(make):
    train, test = births()[:5479], births()[5479:]
    features = make(train).tf.periodic("date")
    table = columns(features.tf.evaluate("births"))
    assert (table["verdict"][2:], table["split"][0]) == (["better", "better"], "forward in time by date")

    def rmse(fit, held_out):
        x, x_test = (each.drop("births").with_columns(pl.col("date").to_physical()) for each in (fit, held_out))
        predicted = xgboost.XGBRegressor(learning_rate=0.1).fit(x, fit["births"]).predict(x_test)
        return np.sqrt(np.mean((predicted - held_out["births"].to_numpy()) ** 2))

    recipe = features.tf.recipe()
    assert rmse(recipe.transform(train), recipe.transform(test)) < rmse(train, test) / 2


# Leaks


def test_a_column_learned_before_the_chain_is_refused(make, kind, tmp_path):
    learned = make(noise(0)).tf.leaves(target="y")
    for broken in (
        learned.head(400).tf.restart(),
        learned.head(400).tf.restart().tf.onehot("leaf_0_from_y", drop=True),
    ):
        with pytest.raises(TreefeatError, match=r'evaluate: column "leaf_0_from_y" was learned from "y" before'):
            broken.tf.evaluate("y")
    excluded = learned.head(400).tf.restart().tf.evaluate("y", exclude=[f"leaf_{n}_from_y" for n in range(10)])
    assert score(excluded, "raw") == pytest.approx(0.5, abs=0.1)


def test_a_name_that_only_starts_like_the_mark_passes(make):
    assert score(make(product().rename({"a": "miles_from_york"})).tf.evaluate("y"), "raw") > 0.5


@pytest.mark.parametrize("recipe", [
    Recipe().cross(["a", "y"]),
    Recipe().discretize("y").onehot("y_bin", drop=True),
    Recipe().discretize("a").aggregate("y", by="a_bin"),
])  # fmt: skip
def test_a_feature_computed_from_the_target_is_refused(make, recipe):
    with pytest.raises(TreefeatError, match='was computed from the target "y"'):
        recipe.fit_transform(make(product())).tf.evaluate("y")
    with pytest.raises(TreefeatError, match='was computed from the target "y"'):
        make(product()).tf.evaluate("y", compare={"other": recipe})
    with pytest.raises(TreefeatError, match=r'leaves: .* was computed from the target "y"'):
        recipe.leaves(target="y").fit(make(product()))


def test_a_piped_function_may_not_read_or_change_the_target():
    with pytest.raises(TreefeatError, match='column "z" changes when the target "y" is shuffled'):
        product().tf.pipe(lambda frame: frame.with_columns(z=pl.sum_horizontal(pl.all()))).tf.evaluate("y")
    with pytest.raises(TreefeatError, match='changes the target "y"'):
        product().to_pandas().tf.pipe(lambda frame: frame.assign(y=frame["y"].abs())).tf.evaluate("y")
    honest = product().lazy().tf.pipe(lambda frame: frame.select("y", z=pl.col("a") * pl.col("b")))
    assert score(honest.tf.evaluate("y"), column="verdict") == "better"


def test_a_filled_target_is_refused_but_a_whole_one_passes(make):
    assert score(make(product()).tf.fill_na().tf.evaluate("y"), column="delta") == 0
    gappy = make(product().with_columns(y=pl.when(pl.col("a") < 1).then("y")))
    with pytest.raises(TreefeatError, match='fill_na filled the gaps in the target "y"'):
        gappy.tf.fill_na().tf.evaluate("y")
    assert score(gappy.tf.fill_na(exclude="y").tf.evaluate("y")) > 0.5


def test_hidden_columns_reach_no_step_and_no_model(make):
    frame = make(product().with_columns(leak=pl.col("y"), g=pl.col("y").rank() // 3, w=pl.col("y") + 10))
    settings = {"exclude": "leak", "groups": "g", "weight": "w"}
    hidden = frame.tf.leaves(target="y").tf.evaluate("y", **settings)
    assert score(hidden) == score(frame.tf.leaves(["a", "b"], target="y").tf.evaluate("y", **settings))
    assert list(folds_seen(frame, exclude="leak", groups="g")[0][0][0]) == ["a", "b", "w"]


def test_what_a_fold_lacks_is_zeros_or_missing(make):
    frame = make(product().with_columns(k=pl.Series(["rare"] + ["usual"] * 299)))
    seen, _ = folds_seen(frame.tf.onehot("k").tf.cross(["k_rare", "a"]))
    assert sorted(train["k_rare"].sum() for train, _ in seen[5:]) == [0, 1, 1, 1, 1]
    assert all("k_rare_mul_a" in test for _, test in seen[5:])


def test_the_task_is_decided_on_all_rows(make):
    frame = make({"k": ["a", "b"] * 30, "y": [10] + [i % 10 for i in range(59)]})  # 11 values: a quantity
    seen, _ = folds_seen(frame.tf.target_encode("k", target="y"))
    assert {tuple(train) for train, _ in seen[5:]} == {("k", "k_target_from_y")}


# Folds

DAYS = [dt.date(2021, 1, 1) + dt.timedelta(days=day // 3) for day in range(120)]


@pytest.mark.parametrize("days", [DAYS, DAYS[::-1], [str(day) for day in DAYS]])
def test_rows_sorted_by_date_go_forward_in_time(make, days):
    seen, split = folds_seen(make({"t": days, "y": np.arange(120.0)}))
    assert (len(seen), split) == (5, "forward in time by t")
    assert all(train["t"].max() < test["t"].min() for train, test in seen)


def test_groups_are_never_split(make):
    frame = make({"g": [f"g{i % 12}" for i in range(120)], "copy": np.arange(120) % 12, "y": np.arange(120.0)})
    seen, split = folds_seen(frame, groups="g")
    assert split == "grouped by g"
    assert all(not set(train["copy"]) & set(test["copy"]) for train, test in seen)


def test_a_splitter(make):
    seen, split = folds_seen(make({"x": np.arange(20), "y": np.arange(20.0)}), cv=KFold(2))
    assert (seen[0][1]["x"].tolist(), split[:5]) == (list(range(10)), "KFold")


# Options


def test_compare_models_and_steps(make):
    source = make(product())
    chain = source.tf.discretize("a").tf.cross(["a", "b"])
    compare = {"frame": source.tf.cross(["a", "b"]), "recipe": Recipe().cross(["a", "b"])}
    models = {"line": LinearRegression(), "tree": DecisionTreeRegressor()}
    table = columns(chain.tf.evaluate("y", compare=compare, model=models, scoring="r2", by_step=True))
    assert table["features"][::2] == ["raw", "1: discretize", "engineered", "frame", "recipe"]
    assert (table["model"][:2], table["verdict"][2::2]) == (["line", "tree"], ["unclear", "better", "better", "better"])
    assert table["mean"][6:8] == table["mean"][8:]
    with pytest.raises(TreefeatError, match="was not chained from this frame's source"):
        chain.tf.evaluate("y", compare={"other": make(product(200)).tf.cross(["a", "b"])})


def test_an_offset_is_scored_on_the_original_scale(make):
    y = np.cumsum(np.random.default_rng(0).normal(1, 1, 201))
    frame = make({"last": y[:-1], "y": y[1:]})
    report = frame.tf.evaluate(
        "y", offset="last", model=Spy(), cv=[(np.arange(100), np.arange(100, 200))], scoring="r2"
    )
    assert score(report, "raw") == pytest.approx(1 - np.mean(np.diff(y)[100:] ** 2) / y[101:].var())


def test_weights_count_in_fitting_and_scoring(make):
    frame = make({"x": [0] * 100, "y": [0.0, 10.0] * 50, "w": [1e-9, 1] * 50})
    assert score(frame.tf.evaluate("y", weight="w"), "raw", "rmse") < 0.1
    assert score(frame.tf.evaluate("y", exclude="w"), "raw", "rmse") == pytest.approx(5, abs=0.3)


def test_calibration_mends_an_overconfident_model():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    frame = pd.DataFrame({f"copy{i}": x for i in range(8)} | {"y": x + rng.normal(size=2000) > 0})
    plain, mended = (
        score(frame.tf.evaluate("y", model=GaussianNB(), calibrate=c), "raw", "log_loss") for c in (False, True)
    )
    best = score(frame.tf.evaluate("y", model=LogisticRegression()), "raw", "log_loss")
    assert mended < best + 0.03 < plain / 2


def test_an_estimator_takes_text_dates_and_early_stopping():
    model = xgboost.XGBClassifier(early_stopping_rounds=3)
    assert score(credit().tf.evaluate("Status", model=model, cv=2), "raw") > 0.78


@pytest.mark.parametrize(("settings", "message"), [
    ({"target": "z"}, 'no column "z"'),
    ({"exclude": ["z"]}, 'no column "z"'),
    ({"cv": 1}, "at least 2"),
    ({"scoring": "roc_auc"}, "does not suit the target"),
    ({"scoring": "best"}, "scikit-learn scorer"),
    ({"model": "forest"}, "Pass an estimator"),
    ({"model": LogisticRegression()}, "the target holds a quantity"),
    ({"calibrate": True}, "is for classes"),
    ({"time": "a", "cv": KFold(2)}, "Pass one"),
    ({"offset": "y"}, "cannot also be the offset"),
    ({"compare": [Recipe()]}, "takes a dict"),
])  # fmt: skip
def test_errors(settings, message):
    with pytest.raises(TreefeatError, match=f"^evaluate: .*{message}"):
        product().tf.evaluate(**{"target": "y"} | settings)
