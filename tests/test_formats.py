"""A recipe saved in each released format still loads whole, and gives the features that it gave then.

The files in `fixtures/` are never regenerated. A new format adds its own.
"""

import json
from pathlib import Path

import polars as pl
import pytest

import treefeat
from tests.cases import FUNCTIONS, fit
from tests.frames import assert_same
from treefeat.recipe.envelope import VERSION

FIXTURES = Path(__file__).parent / "fixtures"
FIRST_STEPS = """additive aggregate breakpoint count_encode cross discretize drop fill_na leaves onehot ordinal periodic
pipe reduce rescale select suggest target_encode thermometer"""
LATER_STEPS = {2: "categorize join lag nearby predict rename reorder require roles rolling scorecard text"}


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_saved_recipe_gives_its_saved_features(version):
    stored = json.loads((FIXTURES / f"recipe_{version}_tables.json").read_text()) if version > 1 else {}
    tables = {name: pl.DataFrame(table) for name, table in stored.items()}
    recipe = treefeat.load(FIXTURES / f"recipe_{version}.json", FUNCTIONS, tables=tables)
    assert {step.verb for step in recipe.steps} >= {*FIRST_STEPS.split(), *LATER_STEPS.get(version, "").split()}
    for case in json.loads((FIXTURES / f"recipe_{version}_rows.json").read_text()):
        features = json.loads(json.dumps(recipe.transform(case["row"]), default=str))
        assert_same(*({name: [value] for name, value in row.items()} for row in (features, case["features"])))
    assert len(recipe.describe()) >= len(recipe.steps)
    assert "x_mul_count" in fit(treefeat.Recipe(recipe.steps[:13]))[1].columns  # its settings are whole too
