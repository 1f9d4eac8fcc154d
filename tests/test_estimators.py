"""What `evaluate` does with a user's model and metric. scikit-learn's own cross-validation is the reference."""

import catboost
import lightgbm
import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import make_scorer, recall_score, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from tests.datasets import credit
from tests.frames import columns, score
from tests.test_evaluate import folds_seen, product
from treefeat import TreefeatError
from treefeat.modelling.metrics import CLASSIFICATION
from treefeat.modelling.models import Examples

CV = StratifiedKFold(3, shuffle=True, random_state=0)
PLAIN = KFold(3, shuffle=True, random_state=0)


def labelled(common, rare, rows=600):
    a, b, e = np.random.default_rng(0).normal(size=(3, rows)).astype(np.float32)
    return pl.DataFrame({"a": a, "b": b, "y": np.where(a + e > 1, rare, common)})


def reference(model, frame, scoring, cv=CV):
    x, y = frame.drop("y").to_pandas(), frame["y"].to_numpy()
    mean = cross_val_score(model, x, y, cv=cv, scoring=scoring).mean()
    return pytest.approx(-mean if str(scoring).startswith("neg_") else mean, abs=1e-4)


def raw(frame, model, scoring=None, cv=CV, **settings):
    return score(frame.tf.evaluate("y", model=model, scoring=scoring, cv=cv, **settings), "raw")


def loans():
    return credit().rename({"Status": "y"})


def test_the_positive_class_of_a_step_is_scored_and_named(make):
    frame = labelled("good", "bad")
    chain = make(frame).tf.discretize("a", method="tree", target="y", positive="bad")
    report = chain.tf.evaluate("y", model=GaussianNB(), scoring="average_precision", cv=CV)
    assert score(report, "raw") == reference(
        GaussianNB(), frame.with_columns(pl.col("y") == "bad"), "average_precision"
    )
    assert set(columns(report)["positive"]) == {"bad"}
    assert set(columns(chain.tf.importance("y", model=GaussianNB(), cv=2))["positive"]) == {"bad"}


@pytest.mark.parametrize(("common", "rare"), [(2, 1), (1, 2), ("good", "bad"), (False, True)])
def test_class_weights_go_by_label(make, common, rare):
    frame, model = labelled(common, rare), DecisionTreeClassifier(max_depth=2, class_weight={rare: 20})
    assert raw(make(frame), model, "accuracy") == reference(model, frame, "accuracy")


@pytest.mark.parametrize("model", [
    make_pipeline(StandardScaler(), LogisticRegression(class_weight={1: 20})),
    GridSearchCV(DecisionTreeClassifier(max_depth=2), {"class_weight": [{1: 20}, {1: 30}]}, cv=2),
    GaussianNB(priors=[0.9, 0.1]),
    DummyClassifier(strategy="constant", constant=1),
])  # fmt: skip
@pytest.mark.parametrize("positive", [None, 1])
def test_other_settings_that_name_a_class(model, positive):
    frame, recall = labelled(2, 1), make_scorer(recall_score, pos_label=1)
    assert raw(frame, model, "accuracy", positive=positive) == reference(model, frame, "accuracy")
    assert raw(frame, model, recall, positive=positive) == reference(model, frame, recall)


def test_a_threshold_decides_the_class_but_not_the_probability():
    frame, model = labelled(0, 1), FixedThresholdClassifier(GaussianNB(), threshold=0.1)
    report = frame.tf.evaluate("y", model=model, cv=CV, scoring=["accuracy", "f1", "log_loss"])
    assert report["mean"].to_list() == [reference(model, frame, each) for each in ("accuracy", "f1", "neg_log_loss")]


def test_a_weight_for_no_class_is_refused():
    with pytest.raises(TreefeatError, match='names the class 1, but "y" holds "bad", "good"'):
        raw(labelled("good", "bad"), LogisticRegression(class_weight={1: 20}))


def test_a_margin_ranks_the_rows(make):
    frame = labelled(0, 1)
    for scoring in ("roc_auc", "average_precision", "accuracy"):
        expected = reference(make_pipeline(StandardScaler(), LinearSVC()), frame, scoring)
        assert raw(make(frame), LinearSVC(), scoring) == expected


def test_the_area_under_the_curve_allows_for_ties_and_weights():
    rng = np.random.default_rng(0)
    y, scores, weights = rng.integers(0, 2, 200), rng.integers(0, 9, 200) / 8, rng.uniform(size=200)
    area = CLASSIFICATION["roc_auc"].score(Examples(None, y, weights), np.column_stack([1 - scores, scores]))
    assert area == pytest.approx(roc_auc_score(y, scores, sample_weight=weights))


def test_a_margin_is_no_probability():
    frame = labelled(0, 1)
    assert columns(frame.tf.evaluate("y", model=LinearSVC()))["metric"] == ["roc_auc", "accuracy"]
    with pytest.raises(TreefeatError, match="needs probabilities, which LinearSVC does not give"):
        raw(frame, LinearSVC(), "log_loss")
    best = raw(frame, LogisticRegression(), "log_loss")
    assert raw(frame, LinearSVC(), "log_loss", calibrate=True) == pytest.approx(best, abs=0.03)


def test_a_linear_model_gets_a_fair_baseline(make):
    texts, numbers = (loans().drop("y").select(each).columns for each in (cs.string(), cs.numeric()))
    by_hand = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), texts),
    )
    model = make_pipeline(by_hand, LogisticRegression())
    assert raw(make(loans()), LogisticRegression()) == reference(model, loans(), "roc_auc")
    assert raw(make(loans()), model) == reference(model, loans(), "roc_auc")


@pytest.mark.parametrize("model", [
    make_pipeline(StandardScaler(), LogisticRegression()),
    GradientBoostingClassifier(n_estimators=30),
    HistGradientBoostingClassifier(max_iter=20),
    xgboost.XGBClassifier(n_estimators=20, max_depth=3, tree_method="exact"),
    lightgbm.LGBMClassifier(early_stopping_rounds=3),
    make_pipeline(make_pipeline(SimpleImputer(), lightgbm.LGBMClassifier(early_stopping_round=3))),
    catboost.CatBoostClassifier(iterations=20, early_stopping_rounds=3, class_weights={"bad": 2, "good": 1}),
], ids=lambda model: type(model).__name__)  # fmt: skip
def test_models_take_text_gaps_and_weights(model, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = loans().with_columns(w=pl.int_range(pl.len()) % 3 + 1)
    if isinstance(model, HistGradientBoostingClassifier):
        frame = frame.with_columns(many=(pl.int_range(pl.len()) // 4000 * pl.int_range(pl.len())).cast(pl.String))
    assert raw(frame, model, cv=2, weight="w") > 0.75
    assert (capfd.readouterr().out, list(tmp_path.iterdir())) == ("", [])


def test_weights_reach_the_end_of_a_nested_pipeline(make):
    frame = make({"x": [0] * 100, "y": [0.0, 10.0] * 50, "w": [1e-9, 1] * 50})
    nested = make_pipeline(SimpleImputer(), make_pipeline(StandardScaler(), LinearRegression()))
    assert raw(frame, nested, "rmse", PLAIN, weight="w") < 0.1


@pytest.mark.parametrize("settings", [
    {"missing": -999},
    {"tree_method": "exact"},
    {"monotone_constraints": {"a b": -1}},
    {"interaction_constraints": [["a b"], ["b"]]},
])  # fmt: skip
def test_an_estimators_own_settings_hold(make, settings):
    frame = product().select("b", "y", pl.when(pl.col("a") < 1).then("a").otherwise(-999).alias("a b"))
    model = xgboost.XGBRegressor(n_estimators=10, **settings)
    assert raw(make(frame), model, cv=PLAIN) == reference(model, frame, "r2", PLAIN)


def test_a_constraint_holds_in_the_sets_that_have_its_column():
    model = xgboost.XGBRegressor(n_estimators=20, max_depth=1, monotone_constraints={"a_mul_b": -1})
    assert score(product().tf.cross(["a", "b"]).tf.evaluate("y", model=model)) < 0.1


def claims(rows=3000):
    rng = np.random.default_rng(0)
    risk, years = rng.normal(size=rows), rng.uniform(0.1, 1, rows)
    return pl.DataFrame({"risk": risk, "years": years, "y": rng.poisson(years * np.exp(risk / 2)).clip(max=7)})


@pytest.mark.parametrize(("ours", "theirs"), [
    ("mae", "neg_mean_absolute_error"),
    ("rmsle", "neg_root_mean_squared_log_error"),
    ("poisson", "neg_mean_poisson_deviance"),
])  # fmt: skip
def test_a_count_is_a_quantity_to_a_regressor(make, ours, theirs):
    model = make_pipeline(PoissonRegressor())
    assert raw(make(claims()), model, ours, PLAIN) == reference(model, claims(), theirs, PLAIN)


def test_a_count_is_a_quantity_to_a_metric_of_quantities():
    for scoring in ("rmse", "neg_mean_absolute_error"):
        report = claims(400).tf.evaluate("y", scoring=scoring, cv=2)
        assert report.equals(claims(400).tf.evaluate("y", scoring=scoring, cv=2, task="regression"))
    with pytest.raises(TreefeatError, match=r'too few for 5 folds.*task="regression"'):
        claims(400).with_columns(y=pl.Series([7] + [0, 1, 2] * 133)).tf.evaluate("y")


def test_a_lower_error_is_better():
    report = (
        product()
        .with_columns(pl.col("y") + 5)
        .tf.cross(["a", "b"])
        .tf.evaluate("y", model=LinearRegression(), scoring=["mae", "rmsle", "poisson"])
    )
    assert report["verdict"][3:].to_list() == ["better"] * 3
    assert (report["delta"][3:] < 0).all()


def test_an_exposure_turns_counts_into_rates(make):
    frame = claims()
    report = make(frame).tf.evaluate("y", exposure="years", scoring="poisson")
    count, expected = frame["y"].to_numpy(), (frame["years"] * (frame["risk"] / 2).exp()).to_numpy()
    deviance = 2 * (count * np.log(np.maximum(count, 1) / expected) - count + expected)
    assert score(report, "raw") == pytest.approx(deviance.sum() / frame["years"].sum(), rel=0.05)
    assert columns(report)["model"] == ["xgboost, Poisson"]
    assert list(folds_seen(make(frame).tf.roles(exposure="years"))[0][0][0]) == ["risk"]


def test_inner_folds_keep_the_groups_whole(make):
    rng = np.random.default_rng(0)
    shop, x = np.arange(1200) // 8, rng.normal(size=1200)
    frame = make({"shop": shop.astype(str), "x": x, "y": 1.2 * x + rng.normal(size=150)[shop]})
    report = frame.tf.target_encode("shop", target="y").tf.evaluate("y", groups="shop", cv=3)
    assert score(report) == pytest.approx(score(report, "raw"), abs=0.05)


@pytest.mark.parametrize("method", ["evaluate", "importance", "profile"])
def test_reports_refuse_a_measurement_with_a_stray_cell(make, method):
    frame = make(
        product().with_columns(
            pl.when(pl.int_range(300) > 0).then(pl.col("a").round(2).cast(pl.String)).otherwise(pl.lit("?"))
        )
    )
    with pytest.raises(TreefeatError, match=r'column "a" holds numbers as text, such as "\?"'):
        getattr(frame.tf, method)("y")
    assert len(getattr(frame.tf, method)("y", exclude=cs.string()))
    assert len(getattr(frame.tf.count_encode("a").tf.roles(target="y").tf, method)())


@pytest.mark.parametrize(("setting", "value"), [
    ("cv", 2.5), ("cv", "5"), ("cv", True), ("cv", None), ("time", ["a"]), ("groups", {}), ("gap", -1),
    ("exclude", {"a": 1}), ("draws", 1.5), ("calibrate", "yes"),
    ("task", "rank"), ("positive", [1]), ("weight", [1]), ("exposure", [1]), ("offset", [1]),
    ("by_step", "no"), ("seed", -1), ("model", 3), ("scoring", 3), ("scoring", []), ("compare", 3),
])  # fmt: skip
def test_a_setting_of_the_wrong_type_is_named(setting, value):
    with pytest.raises(TreefeatError, match=f"^evaluate: {setting}="):
        product().tf.evaluate("y", **{setting: value})
