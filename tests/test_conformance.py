"""The rules that every step keeps: the exported checks, and those that need the sample's own columns."""

import re
from pathlib import Path

import pytest

import treefeat
from tests.cases import CASES, FUNCTIONS, TARGETS, fit, fitted, recipe_for, sample, trial
from tests.frames import as_kind, assert_same, columns
from treefeat.algorithms import threads
from treefeat.frames import polars_frames
from treefeat.testing import CHECKS

pytestmark = pytest.mark.filterwarnings("ignore::treefeat.TreefeatWarning")  # some columns have no period

# The steps that have a value for a missing one.
FILLING = {"leaves", "fill_na", "reduce"}
PAGES = "".join(page.read_text("utf-8") for page in (Path(__file__).parents[1] / "docs").rglob("*.md"))

# One process takes all of a case's tests, so that it is fitted once.
every_case = pytest.mark.parametrize("case", [pytest.param(c, marks=pytest.mark.xdist_group(c)) for c in CASES])


def says_that_new_is_missing(verb):
    section = re.search(rf"^#+ `{verb}`\n(.*?)(^#+ `|\Z)", PAGES, re.S | re.M)
    return section and re.search(
        r"that training lacked gets (a missing value|missing values)", " ".join(section[1].split())
    )


@pytest.mark.parametrize("check", CHECKS)
@every_case
def test_the_exported_checks(case, check):
    if check != "new_levels_make_no_missing_values" or not says_that_new_is_missing(CASES[case].verb):
        CHECKS[check](trial(case))


@every_case
def test_the_short_cuts_for_large_frames_change_nothing(case, monkeypatch):
    expected_recipe, expected = fitted(case)
    replayed = expected_recipe.transform(trial(case).new)
    monkeypatch.setattr(polars_frames, "_STREAMING_ROWS", 1)
    monkeypatch.setattr(threads, "_LEAST_ROWS", 1)
    recipe, result = fit(recipe_for(case))
    assert_same(result, expected)
    assert_same(recipe.transform(as_kind("pandas", trial(case).new)), replayed)


@every_case
def test_no_target_is_needed_and_a_loaded_recipe_prints_alike(case, tmp_path):
    recipe = trial(case).recipe
    assert not set(recipe.needs) & set(TARGETS)
    recipe.save(tmp_path / "recipe.json")
    loaded = treefeat.load(tmp_path / "recipe.json", FUNCTIONS, tables=trial(case).read_tables)
    assert repr(loaded).replace(', name="double_count"', "") == repr(recipe)


@every_case
def test_missing_stays_missing(case):
    source, result = columns(sample(1)), columns(trial(case).recipe.transform(sample(1)))
    for step in trial(case).fitted_steps:
        for name, (type, sources) in step.outputs.items():
            plain = name not in source and name in result and not type.complete and "_woe" not in name
            if plain and step.step.verb not in FILLING and len(sources) == 1:
                gaps = [row for row, value in enumerate(source[sources[0]]) if value is None]
                assert gaps and {result[name][row] for row in gaps} == {None}
