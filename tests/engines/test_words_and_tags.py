"""Words and tags are the same on every engine as they were in training."""

import numpy as np
import polars as pl
import pytest

from tests.engines.engines import assert_same_rows
from tests.texts import ODD_TEXTS
from treefeat import Recipe

TRAIN = pl.DataFrame({"x": ODD_TEXTS * 2, "y": np.arange(16.0) % 8})
TEXTS = [*ODD_TEXTS, *map(str.upper, ODD_TEXTS), *(text[::-1] for text in ODD_TEXTS), "ab 😀" * 4000, "a\0b", None]
NEW = pl.DataFrame({"x": TEXTS, "id": range(len(TEXTS))})
WORDS = Recipe().text("x", target="y", top=30).onehot("x", separator="t", max_categories=8)

LISTS = pl.DataFrame({"k": [["a", " b"], ["it's", None], [], None], "n": [[1, 2], [], None, [2]], "id": range(4)})
TAGS = Recipe().onehot(["k", "n"], drop=True)


def test_words(engine):
    recipe = Recipe(WORDS.steps).fit(TRAIN)
    assert_same_rows(engine.collect(recipe.transform(engine.frame(NEW))), recipe.transform(NEW), "id")


def test_words_of_a_dict():
    recipe = Recipe(WORDS.steps).fit(TRAIN)
    assert [recipe.transform(row) for row in NEW.to_dicts()] == recipe.transform(NEW).to_dicts()


def test_lists(engine):
    recipe = Recipe(TAGS.steps)
    result = engine.collect(recipe.fit_transform(engine.frame(LISTS)))
    assert_same_rows(result, LISTS.tf.onehot(["k", "n"], drop=True), "id")


@pytest.mark.parametrize("database", ["duck", "postgres"], indirect=True)
@pytest.mark.parametrize(("steps", "train", "new"), [(WORDS, TRAIN, NEW), (TAGS, LISTS, LISTS)], ids=["words", "lists"])
def test_sql_text(database, steps, train, new):
    recipe = Recipe(steps.steps).fit(train)
    if "x" in new:  # PostgreSQL holds no NUL
        new = new.filter(pl.col("x").ne_missing("a\0b"))
    expected = recipe.transform(new)
    result = database.replay(recipe, new, expected.schema, keep="id")
    assert_same_rows(result.select(expected.columns), expected, "id")
