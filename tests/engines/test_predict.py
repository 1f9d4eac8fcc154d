"""Each library's model gives its own predictions on every engine, on real data with gaps, text and new levels."""

import functools

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from xgboost import XGBClassifier

from tests.steps.test_predict import FEATURES, loans, predicted

# tests/steps/test_predict.py holds polars' predictions to those of the libraries.
MODELS = {
    "xgboost": (XGBClassifier(n_estimators=8, max_depth=4), "Term"),
    "lightgbm": (LGBMClassifier(n_estimators=20, n_jobs=1), "Status"),
    "forest": (RandomForestClassifier(3), "Status"),
    "histogram": (HistGradientBoostingRegressor(max_iter=15, loss="poisson"), "Amount"),
    "logistic": (LogisticRegression(solver="newton-cg"), "Status"),
    "ridge": (Ridge(), "Amount"),
}


@functools.cache
def recipe_of(name):
    model, target = MODELS[name]
    return loans()[0].select(*FEATURES, target).tf.predict(model, target=target).tf.recipe()


def new_rows():
    return loans()[1].tail(200).with_row_index("id").cast({"id": int})


@pytest.mark.parametrize("name", MODELS)
def test_as_a_frame(name, engine):
    result = engine.collect(recipe_of(name).transform(engine.frame(new_rows()))).sort("id")
    np.testing.assert_allclose(predicted(result), predicted(recipe_of(name).transform(new_rows())), rtol=1e-12)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("database", ["duck", "postgres", "sqlite"], indirect=True)  # Spark is slow, and ran above
def test_as_sql(name, database):
    expected = recipe_of(name).transform(new_rows())
    result = database.replay(recipe_of(name), new_rows(), expected.schema, keep="id").sort("id")
    np.testing.assert_allclose(predicted(result), predicted(expected), rtol=1e-12)
