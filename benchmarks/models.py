"""`predict` against the model's own library, and how a model fill grows with the columns."""

import re
from functools import partial

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from xgboost import XGBClassifier

import treefeat  # noqa: F401
from benchmarks.timing import KINDS, as_kinds, finished, heading, ms, race, ratio, row

TRAINING_ROWS = 20_000
MODELS = {
    "XGBoost, 10 numbers": (XGBClassifier(), 10, 0),
    "XGBoost, 30 numbers": (XGBClassifier(), 30, 0),
    "XGBoost, 10 numbers with gaps, 3 categories": (XGBClassifier(enable_categorical=True), 10, 3),
    "LightGBM, 10 numbers": (LGBMClassifier(verbose=-1), 10, 0),
    "HistGradientBoosting, 10 numbers": (HistGradientBoostingClassifier(random_state=0), 10, 0),
    "random forest, 10 numbers": (RandomForestClassifier(min_samples_leaf=20, random_state=0, n_jobs=-1), 10, 0),
}


def labelled_rows(rows, numbers, categories):
    """Every column has an effect, so that the trees grow full and use them all."""
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(numbers, rows)), rng.integers(0, 20, (categories, rows))
    y = np.sin(2 * x).sum(axis=0) + x[0] * x[1] + np.sin(codes).sum(axis=0) + rng.normal(size=rows) > 0
    x[rng.random(x.shape) < 0.05 * bool(categories)] = np.nan
    levels = pl.Series([f"level {code:02}" for code in range(20)])
    texts = {f"k{at}": levels.cast(pl.Enum(levels)).gather(each) for at, each in enumerate(codes)}
    return pl.DataFrame({f"x{at}": each for at, each in enumerate(x)} | texts).fill_nan(None), y.astype(int)


def replay(recipe, frame):
    return finished(recipe.transform(frame))["prediction_from_y"]


def predictions(only, rows):
    heading(f"`predict` on {rows:,} rows, against the library's own", "model", "library", *KINDS, "one row, as a dict")
    for name, (model, numbers, categories) in MODELS.items():
        if not re.search(only, f"predict {name}"):
            continue
        frame, y = labelled_rows(rows, numbers, categories)
        train = frame.head(TRAINING_ROWS).with_columns(y=y[:TRAINING_ROWS])
        recipe = train.tf.predict(model, target="y", columns=frame.columns).tf.recipe()
        frames = as_kinds(frame)
        own = clone(model).fit(frames["pandas"].head(TRAINING_ROWS), y[:TRAINING_ROWS])
        runners = {kind: partial(replay, recipe, each) for kind, each in frames.items()}
        times, results = race(runners | {"library": partial(own.predict_proba, frames["pandas"])})
        for kind in KINDS:
            np.testing.assert_allclose(results[kind], results["library"][:, 1], atol=1e-5)
        alone, answer = race({"dict": partial(recipe.transform, frame.row(0, named=True))})
        assert abs(answer["dict"]["prediction_from_y"] - results["library"][0, 1]) < 1e-5
        least = 1.0 if name.startswith("XGBoost") else 0.0
        speeds = (ratio(times["library"] / times[kind], least) for kind in KINDS)
        row(name, ms(times["library"]), *speeds, f"{alone['dict'] * 1e6:.0f} µs")


def gappy_rows(rows, width):
    """Columns that share five hidden causes, with a tenth of each missing; and their true values."""
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(width, 5)) @ rng.normal(size=(5, rows)) + rng.normal(size=(width, rows)) * 0.5
    seen = np.where(rng.random(truth.shape) < 0.1, np.nan, truth)
    return pl.DataFrame({f"x{at}": each for at, each in enumerate(seen)}), truth.T


def fills(rows):
    heading(f'`fill_na(method="model")` on {rows:,} rows', "30 columns", "300 columns", "times as long")
    loads = {width: gappy_rows(rows, width) for width in (30, 300)}
    runners = {
        width: partial(frame.tf.fill_na, method="model", predictors=frame.columns, indicator=False)
        for width, (frame, _) in loads.items()
    }
    times, results = race(runners, least=1)
    for width, (frame, truth) in loads.items():
        gaps = np.isnan(frame.to_numpy())
        assert (results[width].to_numpy() - truth)[gaps].std() < 0.5 * truth.std()
    row(ms(times[30]), ms(times[300]), ratio(times[300] / times[30], most=15))


def main(only, rows=1_000_000):
    predictions(only, rows)
    if re.search(only, "fill_na model"):
        fills(rows // 100)
