"""Every case of the conformance suite, on DuckDB, on Spark and as SQL text, against polars' values."""

import os
import re
from itertools import islice

import numpy as np
import polars as pl
import pytest

from tests.cases import CASES, TARGETS, recipe_for, sample
from tests.engines.engines import as_text, assert_same_rows, in_utc
from treefeat import Recipe, TreefeatError
from treefeat.core.step import flatten
from treefeat.driver.columns import put_steps
from treefeat.frames import wrap
from treefeat.frames.polars_frames import MemoryFrame, PolarsFrame
from treefeat.frames.polars_plan import PolarsPlan
from treefeat.frames.sql.dialects import SPARK
from treefeat.frames.sql.frame import shuffled
from treefeat.frames.sql.plan import SqlPlan
from treefeat.frames.types import CODE, FLOAT

pytestmark = [
    pytest.mark.parametrize("case", [case for case, (verb, *_) in CASES.items() if verb != "pipe"]),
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


def test_spark_is_given_nothing_that_fills_its_parser_cache(case):
    """That is a CASE, or a bracket around anything but a function's arguments or a negative number."""
    rows = wrap(in_utc(as_text(new_rows())))
    plan = SqlPlan({name: rows.type(name) for name in rows.names}, SPARK)
    put_steps(plan, flatten(recipe_for(case).fitted.steps), rows.names)
    code = [re.sub("'[^']*'", "", expr.text) for stage in plan.stages for expr in stage.values()]
    assert not [text for text in code if re.search(r"\bCASE\b|(?<![\w`])\((?!-\d)", text)]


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
    """Each fit costs several queries, so the columns take turns unless TREEFEAT_EVERY_COLUMN is set."""
    training, steps = engine.seen(sample()), recipe_for(case).steps
    same_draws()
    turn = list(CASES).index(case) % len(steps)
    possible = (step for step in steps[turn:] + steps[:turn] if fits(step, training))  # Spark has no Enum
    count = None if os.environ.get("TREEFEAT_EVERY_COLUMN") else 1 if engine.name == "Spark" else 2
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
