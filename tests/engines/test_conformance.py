"""Every case of the conformance suite, on DuckDB, on Spark and as SQL text, against polars' values."""

import os
from itertools import islice

import numpy as np
import polars as pl
import pytest

from tests.cases import CASES, TARGETS, recipe_for, sample
from tests.engines.engines import assert_same_rows
from treefeat import Recipe, TreefeatError
from treefeat.frames.polars_frames import MemoryFrame, PolarsFrame
from treefeat.frames.polars_plan import PolarsPlan
from treefeat.frames.sql.frame import shuffled
from treefeat.frames.sql.plan import SqlPlan
from treefeat.frames.types import CODE, FLOAT

pytestmark = [
    pytest.mark.parametrize("case", [case for case, (verb, _) in CASES.items() if verb != "pipe"]),
    pytest.mark.filterwarnings("ignore::treefeat.TreefeatWarning"),  # some columns have no period
]


def new_rows():
    """Unseen levels, NaN, a change of the clocks, and numbers at the ends of the range."""
    x = sample(1)["x"].clone().scatter(range(5), [np.inf, -np.inf, 1e308, np.nan, 0.0])
    return sample(1).with_columns(x)


def test_replay(case, engine):
    recipe = recipe_for(case)
    result = recipe.transform(engine.frame(new_rows()))
    assert_same_rows(engine.collect(result), recipe.transform(new_rows()))


def test_sql_text(case, duck):
    recipe, rows = recipe_for(case), new_rows().drop(TARGETS).with_row_index("id")
    duck.frame(rows).create("new rows")
    result = duck.collect(duck.connection.sql(recipe.to_sql("new rows")))
    expected = recipe.transform(rows)
    assert sorted(result.columns) == sorted(expected.columns)
    assert_same_rows(result.select(expected.columns), expected, "id")


@pytest.fixture
def same_draws(monkeypatch):
    """Give polars the engines' order of sampled rows, and all of them the same folds."""

    def fold(plan, folds, seed):
        plan.types.setdefault("amount", FLOAT)
        return plan.cast((plan.values("amount") * 1000).floor(), CODE) % folds

    def draw(frame, names, rows, seed, present=None):
        return PolarsFrame(shuffled(pl.DataFrame([frame.series(name) for name in names]), seed))

    monkeypatch.setattr(PolarsPlan, "random_fold", fold)
    monkeypatch.setattr(SqlPlan, "random_fold", fold)
    return lambda: monkeypatch.setattr(MemoryFrame, "sample", draw)


def test_fit(case, engine, same_draws):
    """Each fit costs several queries, so the columns take turns, and Spark fits two cases of each method.

    With TREEFEAT_EVERY_COLUMN set, both engines fit every case on every column.
    """
    everything = os.environ.get("TREEFEAT_EVERY_COLUMN")
    siblings = [each for each in CASES if CASES[each][0] == CASES[case][0]]
    if engine.name == "Spark" and not everything and case not in (siblings[0], siblings[-1]):
        pytest.skip("DuckDB fits this case; set TREEFEAT_EVERY_COLUMN=1 for Spark too")
    training, steps = engine.seen(sample()), recipe_for(case).steps
    same_draws()
    turn = list(CASES).index(case) % len(steps)
    possible = (step for step in steps[turn:] + steps[:turn] if fits(step, training))  # Spark has no Enum
    count = None if everything else 1 if engine.name == "Spark" else 2
    steps = list(islice(possible, count))
    expected, recipe = Recipe(steps), Recipe(steps)
    features = recipe.fit_transform(engine.frame(sample()))
    assert_same_rows(engine.collect(features), expected.fit_transform(training))
    assert_same_rows(recipe.transform(new_rows()), expected.transform(new_rows()))


def fits(step, frame):
    try:
        return Recipe([step]).fit(frame)
    except TreefeatError:
        return None
