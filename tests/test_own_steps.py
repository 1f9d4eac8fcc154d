"""A user's step is treated like the library's own. The step is the one that the manual builds."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
import pytest

import treefeat
from tests.cases import sample
from tests.frames import columns, score
from treefeat import Recipe, TreefeatError
from treefeat.testing import check_step
from treefeat.types import FLOAT, NUMBERS

PAGE = (Path(__file__).parents[1] / "docs" / "own-steps.md").read_text("utf-8")
exec(re.search(r"^class Cap.*?FLOAT\n", PAGE, re.S | re.M)[0], {**globals(), "NUMBERS": NUMBERS}, made := {})
Cap = made["Cap"]


def test_the_manuals_step_passes_the_checks():
    check_step(Cap(columns=["x", "count"], deviations=1), sample(), sample(1))


class Centered(treefeat.ColumnStep):
    def fit_column(self, data, name):
        return None

    def column_features(self, learned, column):
        yield "centered", column.plan.finite(column.number - column.number.mean()), FLOAT


def test_the_checks_catch_a_step_that_reads_other_rows():
    with pytest.raises(AssertionError, match="of x_centered") as failure:
        check_step(Centered(columns="x"), sample())
    assert failure.value.__notes__ == ["in the check a_row_alone_equals_that_row_in_a_batch"]


class Memorize(treefeat.ColumnStep):
    supervised = True
    output: Literal["value", "sign"] = "value"

    def fit_column(self, data, name):
        sample = data.sample()
        return {"keys": sample.numbers(name).tolist(), "values": sample.y.tolist()}

    def column_features(self, learned, column):
        yield "seen", column.plan.take(column.code(learned["keys"]), learned["values"], FLOAT), FLOAT


def test_it_takes_roles_and_is_refitted_in_each_fold(make):
    y = np.random.default_rng(0).normal(size=200)
    features = make({"id": np.arange(200)[::-1] * 37 % 200 + 0.5, "y": y}).tf.roles(target="y").tf.step(Memorize())
    assert columns(features)["id_seen_from_y"] == y.tolist()
    assert score(features.tf.evaluate(cv=3)) < 0.05


def test_settings_are_checked_by_their_types_and_can_be_tuned():
    with pytest.raises(TreefeatError, match='deviations="two" is not a number'):
        Cap(deviations="two")
    with pytest.raises(TreefeatError, match='output="size" is not one of "value", "sign"'):
        Memorize(output="size")
    recipe = Recipe().step(Cap(columns="x")).set_params(Cap__deviations=np.float32(0.5))
    assert recipe.fit_transform(pl.DataFrame({"x": [0, 2, 4]}))["x_capped"].to_list() == [1, 2, 3]
    with pytest.raises(TreefeatError, match=r"not an instance of a subclass of treefeat\.Step"):
        Recipe().step(Cap)


def test_loading_asks_for_the_class(tmp_path):
    Recipe().step(Cap(columns="x")).fit(sample()).save(tmp_path / "recipe.json")
    with pytest.raises(TreefeatError, match=re.escape('Pass its class in: steps={"Cap": ...}')):
        treefeat.load(tmp_path / "recipe.json")
