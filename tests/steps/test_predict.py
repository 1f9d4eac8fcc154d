import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import treefeat
from tests.datasets import credit
from tests.frames import columns, score
from treefeat import TreefeatError, TreefeatWarning

TEXTS = ["Home", "Job"]
NUMBERS = ["Age", "Assets", "Income", "Price", "Seniority"]
FEATURES = [*TEXTS, *NUMBERS]


@functools.cache
def loans():
    """Training rows, and new rows with new levels and with gaps where training had none."""
    frame = credit().with_columns(pl.col(NUMBERS).cast(float) / 7, Term=(pl.col("Time") // 24).cast(str) + "y")
    odd = frame.tail(100).with_columns(Age=None, Job=pl.lit("astronaut"))
    return frame.head(1200), pl.concat([frame.tail(500), odd]).select(FEATURES)


def as_library_takes(frame, train):
    table = frame.select(FEATURES).to_pandas()
    for name in TEXTS:
        levels = sorted(train[name].drop_nulls().unique())
        table[name] = pd.Categorical(table[name].where(table[name].isin(levels)), levels)
    return table


def own_prediction(model, x, y, new, **options):
    model = clone(model).fit(x, y, **options)
    if not is_classifier(model):
        return model.predict(new)[:, None]
    probabilities = model.predict_proba(new)
    return probabilities[:, 1:] if probabilities.shape[1] == 2 else probabilities


def predicted(frame):
    return np.transpose([values for name, values in columns(frame).items() if name.startswith("prediction")])


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def numbered(y):
    return np.unique(y, return_inverse=True)[1] if y.dtype == pl.String else y.to_numpy()


QUIET = {"verbose": -1, "random_state": 0, "n_estimators": 25, "n_jobs": 1}
BOOSTERS = [
    (XGBRegressor(n_estimators=25), "Amount"),
    (XGBRegressor(n_estimators=10, objective="count:poisson", base_score=1000), "Amount"),
    (XGBRegressor(n_estimators=10, objective="reg:absoluteerror", max_depth=10), "Amount"),
    (XGBRegressor(n_estimators=10, booster="dart", rate_drop=0.3, random_state=1), "Amount"),
    (XGBRegressor(n_estimators=10, missing=0.0), "Amount"),
    (XGBRegressor(n_estimators=10, monotone_constraints={"Price": -1}), "Amount"),
    (XGBRegressor(n_estimators=10, interaction_constraints=[["Price", "Age"], ["Job", "Income"]]), "Amount"),
    (XGBClassifier(n_estimators=25), "Status"),
    (XGBClassifier(n_estimators=10), "Term"),
    (XGBClassifier(n_estimators=2, num_parallel_tree=3, subsample=0.8, random_state=1), "Term"),
    (LGBMRegressor(**QUIET), "Amount"),
    (LGBMRegressor(objective="tweedie", **QUIET), "Amount"),
    (LGBMRegressor(zero_as_missing=True, **QUIET), "Amount"),
    (LGBMClassifier(sigmoid=0.7, **QUIET), "Status"),
    (LGBMClassifier(boosting_type="rf", subsample=0.6, subsample_freq=1, **QUIET), "Status"),
    (LGBMClassifier(**QUIET), "Term"),
    (ensemble.HistGradientBoostingRegressor(max_iter=20, loss="gamma", monotonic_cst={"Price": 1}), "Amount"),
    (ensemble.HistGradientBoostingClassifier(max_iter=20), "Status"),
    (ensemble.HistGradientBoostingClassifier(max_iter=8), "Term"),
]


@pytest.mark.parametrize(("model", "target"), BOOSTERS)
@pytest.mark.filterwarnings("ignore:.*booster=dart. is deprecated")
def test_a_booster_predicts_as_its_library_does(model, target):
    train, new = loans()
    recipe = train.tf.predict(model, target=target, columns=FEATURES).tf.recipe()
    x, x_new = as_library_takes(train, train), as_library_takes(new, train)
    own = clone(model)
    if isinstance(own, XGBRegressor | XGBClassifier):
        own.set_params(enable_categorical=True)
    if getattr(own, "missing", None) == 0:  # XGBoost would take the first level's code for a gap too
        x, x_new = (each.replace(dict.fromkeys(NUMBERS, 0.0), np.nan) for each in (x, x_new))
        own.set_params(missing=np.nan)
    expected = own_prediction(own, x, numbered(train[target]), x_new)
    together = predicted(recipe.transform(new))
    assert_close(together, expected)
    assert (predicted(recipe.transform(new.tail(200))) == together[-200:]).all()
    for row in (0, -1):
        assert list(recipe.transform(new.row(row, named=True)).values())[len(FEATURES) :] == together[row].tolist()


@pytest.mark.parametrize(("model", "target"), [
    (ensemble.RandomForestRegressor(5, random_state=0), "Amount"),
    (ensemble.RandomForestClassifier(10, class_weight={"bad": 5, "good": 1}, random_state=0), "Status"),
    (ensemble.ExtraTreesClassifier(5, max_depth=8, random_state=0), "Term"),
    (ensemble.HistGradientBoostingRegressor(max_iter=10, categorical_features=["Seniority"]), "Amount"),
    (ensemble.GradientBoostingRegressor(n_estimators=10, loss="huber", random_state=0), "Amount"),
    (ensemble.GradientBoostingClassifier(n_estimators=10, loss="exponential", random_state=0), "Status"),
    (ensemble.GradientBoostingClassifier(n_estimators=5, random_state=0), "Term"),
    (XGBRegressor(n_estimators=5, tree_method="exact"), "Amount"),
    (XGBRegressor(n_estimators=5, monotone_constraints=(0, 0, 0, -1, 0)), "Amount"),
    (linear_model.Ridge(), "Amount"),
    (linear_model.PoissonRegressor(solver="newton-cholesky"), "Amount"),
    (linear_model.LogisticRegression(solver="newton-cg", class_weight={"bad": 5}), "Status"),
    (linear_model.LogisticRegression(solver="newton-cg"), "Term"),
])  # fmt: skip
def test_a_model_of_numbers_predicts_as_its_library_does(model, target):
    train, new = loans()
    if not model.__sklearn_tags__().input_tags.allow_nan:
        train, new = train.drop_nulls(), new.drop_nulls()
    train = train.select(*NUMBERS, target)
    recipe = train.tf.predict(model, target=target).tf.recipe()
    expected = own_prediction(model, train.drop(target).to_pandas(), train[target], new[NUMBERS].to_pandas())
    assert_close(predicted(recipe.transform(new)), expected)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (linear_model.Ridge(), "Amount"),
        (linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, max_iter=500), "Status"),
    ],
)
def test_a_linear_model_gets_flags_for_levels_and_gaps(make, model, target):
    train, new = loans()
    x, x_new = as_library_takes(train, train), as_library_takes(new, train)

    def design(table):
        flags = table.isna().loc[:, x.isna().any()].add_suffix("_gap")
        return pd.get_dummies(table).fillna(x[NUMBERS].mean()).join(flags).astype(float)

    recipe = make(train).tf.predict(model, target=target, columns=FEATURES).tf.recipe()
    expected = own_prediction(model, design(x), train[target], design(x_new))
    assert_close(predicted(recipe.transform(make(new))), expected)


def test_the_linear_model_by_name_is_on_standardized_numbers(make):
    train = loans()[0].select(*NUMBERS, "Status").drop_nulls()
    own = make_pipeline(StandardScaler(), linear_model.LogisticRegression())
    expected = own_prediction(own, train[NUMBERS].to_numpy(), train["Status"], train[NUMBERS].to_numpy())
    assert_close(predicted(make(train).tf.predict("linear", target="Status")), expected)


def test_every_kind_of_frame_and_a_saved_recipe_agree_exactly(make, tmp_path):
    train, new = loans()
    model = XGBClassifier(n_estimators=20, missing=-999.0)
    expected = train.tf.predict(model, target="Status", columns=FEATURES).tf.recipe().transform(new)
    make(train).tf.predict(model, target="Status", columns=FEATURES).tf.recipe().save(tmp_path / "model.json")
    loaded = treefeat.load(tmp_path / "model.json")
    assert (predicted(loaded.transform(make(new))) == predicted(expected)).all()
    assert loaded.steps[0].model == {"class": "XGBClassifier", "params": {"n_estimators": 20, "missing": -999.0}}


@pytest.mark.parametrize(
    "model",
    [XGBRegressor(early_stopping_rounds=3), LGBMRegressor(early_stopping_rounds=3, **QUIET | {"n_estimators": 200})],
)
@pytest.mark.filterwarnings("ignore:.*eval_set")
def test_early_stopping_is_on_the_latest_rows(model):
    train, new = loans()
    train = train.select(*NUMBERS, "Amount").with_row_index("t")
    recipe = train.reverse().tf.roles(target="Amount", time="t").tf.predict(model, columns=NUMBERS).tf.recipe()
    (x, y), held = (
        (part[NUMBERS].to_pandas(), part["Amount"].to_numpy()) for part in (train[:1020].reverse(), train[1020:])
    )
    options = {"verbose": False} if isinstance(model, XGBRegressor) else {}
    assert_close(
        predicted(recipe.transform(new)),
        own_prediction(model, x, y, new[NUMBERS].to_pandas(), eval_set=[held], **options),
    )
    assert len(recipe.fitted.steps[-1].learned["forest"]["trees"]) < 90


def test_a_value_at_a_threshold_goes_where_float32_sends_it(make):
    x = np.float32([0.1, 0.7, 16_777_216, 16_777_220]).astype(float)
    near = np.float32(x)[:, None] - np.spacing(np.float32(x))[:, None].astype(float) * [0, 0.49, 0.5, 0.51, 1]
    new = np.concatenate([near.ravel(), np.nextafter(near.ravel(), 0)])
    model, y = XGBRegressor(n_estimators=3, min_child_weight=0, reg_lambda=0), [0.5, 1.5, 4.0, 9.0]
    recipe = make({"x": x, "y": y}).tf.predict(model, target="y").tf.recipe()
    assert_close(predicted(recipe.transform(make({"x": new}))), own_prediction(model, x[:, None], y, new[:, None]))


def test_an_offset_is_taken_off_and_added_back(make):
    frame = make({"x": [0, 0, 1, 1, 1], "guess": [10.0, 20.0, 30.0, 40.0, None], "y": [11.0, 21.0, 35.0, 45.0, 0.0]})
    recipe = frame.tf.predict("tree", target="y", columns="x", offset="guess").tf.recipe()
    assert recipe.needs == ["x", "guess"]
    assert columns(recipe.transform(make({"x": [0, 1, 1], "guess": [100.0, 100.0, None]})))["prediction_from_y"] == [
        101,
        105,
        None,
    ]


def test_with_an_exposure_it_predicts_the_rate(make):
    frame = make({"x": [0, 0, 1, 1], "years": [1.0, 3.0, 0.5, 0.5], "claims": [0, 2, 1, 2]})
    assert_close(
        predicted(frame.tf.roles(target="claims", exposure="years").tf.predict("tree"))[:, 0], [0.5, 0.5, 3, 3]
    )


def test_the_positive_class_and_small_counts(make):
    frame = make({"x": [0, 0, 0, 0, 1], "y": ["bad", "good", "good", "good", "bad"], "n": [0, 1, 2, 7, 3]})
    assert predicted(frame.tf.predict("tree", target="y", columns="x", positive="bad"))[[0, 4], 0].tolist() == [0.25, 1]
    assert_close(
        predicted(frame.tf.predict(linear_model.LinearRegression(), target="n", columns="x"))[[0, 4], 0], [2.5, 3]
    )


def test_a_class_without_weight_has_no_probability(make):
    frame = make({"x": [0, 1, 2], "y": ["a", "b", "c"], "w": [1, 0, 1]})
    assert predicted(frame.tf.predict("tree", target="y", weight="w"))[[0, 2]].tolist() == [[1, 0, 0], [0, 0, 1]]


def test_a_model_that_never_splits(make):
    assert predicted(make({"x": [1, 1], "y": [0.5, 1.5]}).tf.predict("tree", target="y")).tolist() == [[1], [1]]


def test_a_later_step_does_not_take_the_prediction_for_a_feature(make):
    frame = make(loans()[0].select(*NUMBERS, "Amount")).tf.predict("tree", target="Amount")
    assert "prediction_from_Amount" not in frame.tf.leaves(target="Amount").tf.recipe().fitted.steps[-1].inputs


def test_evaluate_scores_the_model_on_rows_that_it_has_not_seen():
    train, cv = loans()[0].select(*NUMBERS, "Amount"), KFold(3)
    model = ensemble.RandomForestRegressor(5, random_state=0)
    report = train.tf.predict(model, target="Amount").tf.evaluate("Amount", cv=cv, scoring="r2")
    assert score(report) == pytest.approx(
        cross_val_score(model, train[NUMBERS].to_numpy(), train["Amount"], cv=cv).mean()
    )


def test_a_sample_is_announced(make):
    with pytest.warns(TreefeatWarning, match="predict: fits on a sample .* max_rows="):
        make(loans()[0]).tf.predict("tree", target="Amount", max_rows=100)


@pytest.mark.parametrize(("model", "settings", "message"), [
    (KNeighborsRegressor(), {}, "model=KNeighborsRegressor cannot be compiled"),
    (make_pipeline(linear_model.Ridge()), {}, "model=Pipeline cannot be compiled"),
    (XGBRegressor, {}, "cannot be compiled"),
    (XGBRegressor(booster="gblinear"), {}, "gblinear"),
    (LGBMRegressor(n_estimators=3, linear_tree=True), {}, "LGBMRegressor cannot be compiled exactly"),
    (LGBMRegressor(n_estimators=3, reg_sqrt=True), {}, "LGBMRegressor cannot be compiled exactly"),
    (LGBMClassifier(n_estimators=3, objective="multiclassova"), {"target": "Term"}, "cannot be compiled exactly"),
    (XGBClassifier(n_estimators=3, multi_strategy="multi_output_tree"), {"target": "Term"}, "compiled exactly"),
    (linear_model.SGDClassifier(), {"target": "Status"}, "SGDClassifier cannot be compiled exactly"),
    (XGBRegressor(monotone_constraints={"Prize": 1}), {}, 'monotone_constraints refers to "Prize"'),
    (XGBRegressor(n_estimators=1, objective="count:poisson", base_score=1000), {"offset": "Age"}, "log link"),
    (XGBRegressor(max_depth="deep"), {}, "XGBRegressor could not be fitted"),
    ("tree", {"target": "Status", "offset": "Age"}, "offset= is for a quantity"),
    ("forest", {"max_leaves": 1000}, "max_leaves"),
    ("linear", {"max_cells": 1000}, "max_cells"),
])  # fmt: skip
def test_refusals(model, settings, message):
    with pytest.raises(TreefeatError, match=f"^predict: .*{message}"):
        loans()[0].tf.predict(model, **{"target": "Amount", "columns": NUMBERS} | settings)


def test_several_quantiles_at_once_give_leaves_but_no_prediction():
    model = XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9], n_estimators=2)
    assert line().tf.leaves(target="y", model=model).width == 2 + 2 * 2
    with pytest.raises(TreefeatError, match="predicts several quantities"):
        line().tf.predict(model, target="y")


def test_the_default_model_grows_as_many_trees_as_help():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 4000, 3))
    frame = pl.DataFrame(x, ["a", "b", "c"]).with_columns(noise=noise[:, 0], clean=np.sin(3 * x[:, 0]) * x[:, 1])

    def error(target):
        recipe = frame[:2000].tf.predict(target=target, columns=["a", "b", "c"]).tf.recipe()
        return (recipe.transform(frame[2000:])[f"prediction_from_{target}"] - frame[2000:][target]).std()

    assert error("noise") < 1.01 * frame[2000:]["noise"].std()
    assert error("clean") < 0.3 * frame["clean"].std()


def line(rows=300):
    """The target is a smooth function of x, plus 1 in every other row."""
    x = np.linspace(-2, 2, rows)[np.random.default_rng(0).permutation(rows)]
    return pl.DataFrame({"x": x, "y": np.tanh(x) + np.arange(rows) % 2})


@pytest.mark.parametrize("model", ["xgboost", "tree"])
@pytest.mark.parametrize(("unit", "start"), [(1e-9, 0), (1e60, 0), (1e-200, 0), (1, 1.7e9)])
def test_a_model_by_name_learns_a_target_of_any_scale(model, unit, start):
    frame = line(60).select("x", y=pl.col("x") * unit + start)
    found = frame.tf.predict(model, target="y")["prediction_from_y"]
    assert ((found - start) / unit).to_list() == pytest.approx(frame["x"].to_list(), abs=0.25)


@pytest.mark.parametrize("model", ["xgboost", ensemble.RandomForestRegressor(5, max_depth=3)])
def test_an_id_does_not_crowd_out_the_other_columns(model):
    frame = line().with_columns(id=pl.format("customer {}", pl.int_range(pl.len())))
    recipe = frame.tf.predict(model, target="y").tf.recipe()
    assert recipe.needs == ["x"]
    assert recipe.transform({"x": 1.5})["prediction_from_y"] == pytest.approx(np.tanh(1.5) + 0.5, abs=0.25)


def test_one_odd_stretch_of_time_does_not_leave_the_default_model_untrained():
    day = np.arange(400)
    level = np.where(day >= 340, 0, np.where(day >= 170, 5, -5))  # on the last 15%, the mean beats any trees
    frame = line(400).with_columns(day=day, y=pl.col("x") + level)
    recipe = frame.tf.roles(target="y", time="day").tf.predict().tf.recipe()
    assert recipe.transform({"x": 1.5, "day": 400})["prediction_from_y"] == pytest.approx(1.5, abs=0.5)


def test_a_constant_column_has_no_effect_in_the_linear_model():
    frame = line().with_columns(pl.col("y") > 0, rate=0.1, fee=0.7)
    recipe = frame.tf.predict("linear", target="y").tf.recipe()
    usual, other = (recipe.transform({"x": 0.0, "rate": rate, "fee": 0.7}) for rate in (0.1, 0.11))
    assert other["prediction_from_y"] == pytest.approx(usual["prediction_from_y"])
