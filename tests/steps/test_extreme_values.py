"""Numbers at the ends of what a float holds give a finite result or a short error, in the steps that fit a model."""

import math

import numpy as np
import pytest

from tests.frames import columns
from treefeat import Recipe, TreefeatError

STEPS = {
    "leaves": Recipe().leaves(target="y", n_estimators=2),
    "leaves of a tree": Recipe().leaves(target="y", model="tree"),
    "predict": Recipe().predict({"class": "XGBRegressor", "params": {"n_estimators": 2}}, target="y"),
    "predict by lightgbm": Recipe().predict({"class": "LGBMRegressor", "params": {"n_estimators": 2}}, target="y"),
    "predict by a tree": Recipe().predict("tree", target="y"),
    "predict by a line": Recipe().predict("linear", target="y"),
    "additive": Recipe().additive(target="y"),
    "fill_na": Recipe().fill_na(exclude="y"),
    "fill_na by model": Recipe().fill_na(method="model", predictors=["x", "y"], draw=0),
    "periodic": Recipe().periodic("x", [7, "auto"], target="y"),
    "breakpoint": Recipe().breakpoint("x", "auto", target="y"),
}


@pytest.mark.filterwarnings("ignore::treefeat.TreefeatWarning")  # a search may find nothing
@pytest.mark.parametrize("size", [1e-310, 1e308])
@pytest.mark.parametrize("extreme", ["x", "y"])
@pytest.mark.parametrize("step", STEPS)
def test_a_finite_result_or_a_short_error(make, step, extreme, size):
    row = np.arange(120)
    data = {"x": np.where(row == 3, np.nan, row / 60 - 1), "y": (row >= 60) * 1.2 + (row % 10 < 5) * 0.4 - 0.8}
    data[extreme] = data[extreme] * size
    try:
        result = columns(Recipe(STEPS[step].steps).fit_transform(make(data)))
    except TreefeatError as error:
        assert len(str(error)) < 500
    else:
        assert all(math.isfinite(value) for values in result.values() for value in values[4:])
