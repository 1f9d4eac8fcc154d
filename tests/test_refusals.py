"""Mistaken calls that no other test makes. Each error names its method and the way out."""

import polars as pl
import pytest
from sklearn.model_selection import GroupKFold
from xgboost import XGBRegressor

import treefeat
from treefeat import Recipe, TreefeatError

FRAME = pl.DataFrame({
    "x": [float(row) for row in range(20)],
    "k": ["a", "b"] * 10,
    "day": pl.int_range(20, eager=True).cast(pl.Date),
    "gappy": [None, *range(19)],
    "one": [1] * 20,
    "zero": [0] * 20,
    "nothing": pl.Series([None] * 20, dtype=pl.Float64),
    "no text": pl.Series([None] * 20, dtype=pl.String),
    "endless": [float("inf"), *[0.5] * 19],
    "three": [0, 1, 2, 0] * 5,
    "y": [row / 3 for row in range(20)],
})  # fmt: skip
HIDDEN = {"time": False, "exclude": "nothing"}

CALLS = [
    ("aggregate", {"columns": "x", "by": []}, "by= needs the columns"),
    ("apply", {"recipe": "recipe.json"}, "Pass a Recipe"),
    ("cross", {"columns": ["x", "y"], "ops": {"f": lambda a: a}}, "must take two polars expressions"),
    ("discretize", {"columns": "x", "significance": 2}, "not a probability"),
    ("discretize", {"columns": "x", "bins": [1], "min_bin_size": 3}, "Pass a number of bins"),
    ("discretize", {"columns": "x", "min_bin_size": -1}, "not a share from 0.0 to 1.0 or a row count"),
    ("discretize", {"columns": "x", "method": "chimerge", "target": "y"}, "needs classes"),
    ("discretize", {"columns": "x", "method": "tree", "target": "three", "monotonic": True}, "or two classes"),
    ("discretize", {"columns": "x", "special": {"x": {"a": 1}}}, "not a number, text, a date or a list"),
    ("evaluate", {"target": "y", "time": "gappy"}, "no place in time"),
    ("evaluate", {"target": "y", "time": "one"}, "too few moments"),
    ("evaluate", {"target": "y", "groups": "k"}, "holds 2 groups"),
    ("evaluate", {"target": "y", "cv": 11, **HIDDEN}, "too few for 11 folds"),
    ("evaluate", {"target": "y", "cv": GroupKFold()}, "could not split"),
    ("evaluate", {"target": "three", "offset": "x"}, "offset= is for a quantity"),
    ("evaluate", {"target": "y", "compare": {"raw": Recipe()}}, "names a set already"),
    ("evaluate", {"target": "y", "scoring": "f1", **HIDDEN}, "failed on this target"),
    ("fill_na", {"value": [1, 2]}, "takes one value"),
    ("fill_na", {"value": 1, "method": "mean"}, "Pass one of them"),
    ("leaves", {"target": "y", "columns": []}, "no column to predict"),
    ("leaves", {"target": "y", "model": XGBRegressor(booster="gblinear")}, "grows no trees"),
    ("leaves", {"target": "day"}, "Pass a column of numbers or of class labels"),
    ("leaves", {"target": "k", "task": "regression"}, "cannot apply"),
    ("leaves", {"target": "nothing"}, "no values to learn from"),
    ("leaves", {"target": "no text"}, "no values to learn from"),
    ("leaves", {"target": "endless"}, "holds infinity"),
    ("leaves", {"target": "k", "positive": "c"}, "must be one of two classes"),
    ("leaves", {"target": "y", "weight": "zero"}, "and some weight"),
    ("ordinal", {"columns": "k", "order": "ab"}, "not a list of levels"),
    ("periodic", {"columns": "day", "parts": "day", "country": "US"}, "Add that to parts="),
    ("pipe", {"function": "double"}, "not a function"),
    ("reduce", {"columns": [], "n_components": 1}, "names no column"),
    ("target_encode", {"columns": "k", "target": "y", "smoothing": -1}, 'not one of "auto" or a number of at least 0'),
    ("target_encode", {"columns": "k", "target": "y", "weight": "zero"}, "and some weight"),
    ("text", {"columns": "k", "exposure": "x"}, "exposure= learns from a target"),
]


@pytest.mark.parametrize(("method", "settings", "message"), CALLS)
def test_a_mistaken_call(method, settings, message):
    with pytest.raises(TreefeatError, match=f"(?s)^{method}: .*{message}"):
        getattr(FRAME.tf, method)(**settings)


def test_something_that_is_no_frame():
    with pytest.raises(TreefeatError, match=r"^onehot: got list\. Pass a pandas DataFrame"):
        treefeat.tf([1, 2]).onehot("k")


@pytest.mark.parametrize(("method", "settings", "message"), [
    ("target", {"column": "x", "target": "y", "ax": [1]}, "ax= takes one matplotlib Axes, but got list"),
    ("evaluation", {"target": "y", "by_step": "no"}, 'by_step="no" is not True or False'),
    ("evaluation", {"target": "y", "metric": 1}, "metric=1 is not text"),
])  # fmt: skip
def test_a_mistaken_plot(method, settings, message):
    with pytest.raises(TreefeatError, match=f"^plot.{method}: {message}"):
        getattr(FRAME.tf.plot, method)(**settings)


@pytest.mark.parametrize(("call", "message"), [
    (lambda: Recipe().save(None), "save: path= takes the name of a file, but got NoneType"),
    (lambda: treefeat.load(1), "load: path= takes the name of a file, but got int"),
    (lambda: treefeat.load("a.json", max_bytes=None), "load: max_bytes=None is not a positive number"),
    (lambda: treefeat.load("a.json", [len]), "load: functions=.* is not a dict"),
    (lambda: treefeat.load("a.json", steps={"Mine": 1}), "load: steps=1 is not a type"),
    (lambda: Recipe(["onehot"]).fit(FRAME), 'fit: steps="onehot" is not a Step'),
])  # fmt: skip
def test_a_mistaken_file_or_recipe(call, message):
    with pytest.raises(TreefeatError, match=f"^{message}"):
        call()
