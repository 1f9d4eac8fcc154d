"""Columns that were made from the target where no step could see it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

from tests.frames import as_kind
from treefeat import TreefeatError

rng = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "z": rng.uniform(1, 9, 400),
        "w": rng.uniform(1, 9, 400),
        "g": rng.integers(0, 60, 400),
        "y": rng.uniform(1, 9, 400),
    }
)
KINDS = ["pandas", "polars", "lazy"]

LEAKS = {
    "difference": lambda f: f.y - f.z,
    "rounded ratio": lambda f: (f.y / f.z).round(1),
    "flag": lambda f: f.y > f.z,
    "named bins": lambda f: pd.cut(f.y, 3, labels=["low", "medium", "high"]).astype(str),
    "weighted sum": lambda f: f.y - 0.3 * f.z + f.w,
    "product": lambda f: f.y / f.z / f.w,
    "medians": lambda f: f.groupby("g").y.transform("median"),
    "maxima": lambda f: f.groupby("g").y.transform("max"),
    "rounded means": lambda f: f.groupby("g").y.transform("mean").round(2),
    "running mean": lambda f: f.y.rolling(7).mean(),
    "change": lambda f: f.y.diff(),
    "growth": lambda f: f.y.pct_change(),
}
HARMLESS = {
    "a very good predictor": lambda f: f.y + np.random.default_rng(1).normal(0, 0.1, len(f)),
    "ratio": lambda f: f.z / f.w,
    "another column's means": lambda f: f.groupby("g").z.transform("mean"),
    "lag": lambda f: f.y.shift(),
    "earlier rows' mean": lambda f: f.y.shift().rolling(7).mean(),
}


def with_ready(kind, source, values):
    frame = as_kind(kind, pl.from_pandas(source)).tf.breakpoint("z", 5)
    return frame.assign(k=values) if kind == "pandas" else frame.with_columns(pl.from_pandas(values).alias("k"))


def evaluate(frame, model=None, **settings):
    return frame.tf.evaluate("y", model=model or DummyRegressor(), cv=2, **settings)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", LEAKS)
def test_a_ready_column_from_the_target_is_refused(kind, name):
    with pytest.raises(TreefeatError, match=r'column "k" .* the target "y"'):
        evaluate(with_ready(kind, ROWS, LEAKS[name](ROWS)))


@pytest.mark.parametrize("name", HARMLESS)
def test_other_ready_columns_pass(name):
    assert len(evaluate(with_ready("pandas", ROWS, HARMLESS[name](ROWS))))


def test_a_price_that_most_rows_pay_is_no_median_of_the_target():
    listed = ROWS.g * 1.37
    source = ROWS.assign(y=listed - ROWS.w * (ROWS.z > 7)).drop(columns=["g", "w"])
    assert len(evaluate(with_ready("pandas", source, listed)))


def test_a_class_as_a_flag_is_refused_unless_a_feature_draws_the_same_line():
    source = ROWS.assign(y=np.select([ROWS.w < 3, ROWS.y < 5], ["small", "bad"], "good"))
    with pytest.raises(TreefeatError, match='column "k"'):
        evaluate(with_ready("pandas", source, source.y == "good"), DummyClassifier())
    assert len(evaluate(with_ready("pandas", source, source.w < 3), DummyClassifier()))


def test_an_excluded_form_of_the_target_vouches_for_nothing():
    with pytest.raises(TreefeatError, match='column "k"'):
        evaluate(with_ready("pandas", ROWS.assign(log=np.log(ROWS.y)), ROWS.y**2), exclude="log")


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_of_the_targets_means_is_refused(kind):
    def looked_up(column):
        means, source = ROWS.groupby("g")[column].mean(), as_kind(kind, pl.from_pandas(ROWS))
        yield source.tf.join(means.rename("k").reset_index(), on="g", name="t")
        if kind == "pandas":
            yield source.tf.pipe(lambda f: f.assign(t_k=f.g.map(means)))
        else:
            yield source.tf.breakpoint("z", 5).with_columns(t_k=pl.col("g").replace_strict(means.to_dict()))

    for frame in looked_up("y"):
        with pytest.raises(TreefeatError, match=r'"t_k" comes from a table .* Use target_encode'):
            evaluate(frame)
        evaluate(frame, exclude="t_k")
    for frame in looked_up("z"):
        evaluate(frame)
