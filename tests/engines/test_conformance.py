"""Every case of the conformance suite, on DuckDB, on Spark and as SQL text, against polars' values."""

import datetime as dt
import os
import re
import sys
from itertools import islice

import numpy as np
import polars as pl
import pytest

from tests.cases import CASES, TARGETS, recipe_for, sample
from tests.cases.dialects import refuses
from tests.engines.engines import as_text, assert_same_rows, in_utc
from treefeat import Recipe, TreefeatError
from treefeat.core.sequence import flatten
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
    """Unseen levels, NaN, a change of the clocks, and numbers and dates at the ends of the range."""
    x = sample(1)["x"].clone().scatter(range(5), [np.inf, -np.inf, 1e308, np.nan, 0.0])
    x = x.scatter(range(6, 10), [5e-324, -1e-300, 1e39, -sys.float_info.max])
    day = sample(1)["day"].clone().scatter(range(3), [dt.date(1, 1, 1), dt.date(1582, 10, 10), dt.date(9999, 12, 31)])
    moment = sample(1)["moment"].clone().scatter(range(2), [dt.datetime(1969, 12, 31, 23, 59, 59, 1), dt.datetime.max])
    return sample(1).with_columns(x, day, moment)


def test_replay(case, engine):
    recipe = recipe_for(case)
    result = recipe.transform(engine.frame(new_rows()))
    assert_same_rows(engine.collect(result), recipe.transform(new_rows()))


def test_sql_text(case, database, interpreted):
    recipe = recipe_for(case)
    absent = [name for name in TARGETS if name not in recipe.needs]
    rows = new_rows().drop(absent).with_row_index("id").cast({"id": pl.Int32})
    if refuses(database.dialect, CASES[case]):
        with pytest.raises(TreefeatError, match=f"^{CASES[case].verb}: .*{database.name}"):
            recipe.to_sql("rows", database.dialect)
        return
    expected = recipe.transform(rows)
    result = database.replay(recipe, rows, expected.schema, keep="id", exclude=absent)
    assert sorted(result.columns) == sorted(expected.columns)
    assert_same_rows(result.select(expected.columns), expected, "id")


def test_spark_is_given_nothing_that_fills_its_parser_cache(case):
    """That is a CASE, or a bracket around anything but a function's or a lambda's arguments, or a negative number."""
    rows = wrap(in_utc(as_text(new_rows())))
    plan = SqlPlan({name: rows.type(name) for name in rows.names}, SPARK)
    put_steps(plan, flatten(recipe_for(case).fitted.steps), rows.names)
    code = [re.sub("'[^']*'", "", expr.text) for stage in plan.stages for expr in stage.values()]
    assert not [text for text in code if re.search(r"\bCASE\b|(?<![\w`])\((?!-\d|\w+, \w+\) ->)", text)]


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


def test_fit(case, engine, same_draws, interpreted):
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
