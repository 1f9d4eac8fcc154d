"""The rules that every step keeps. A new method joins through `cases.py`, by its signature."""

import copy
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import treefeat
from tests.cases import CASES, FUNCTIONS, ROWS, TARGETS, fit, fitted, recipe_for, sample
from tests.frames import KINDS, as_kind, assert_same, columns, dtypes, names
from treefeat.algorithms import threads
from treefeat.core.step import flatten
from treefeat.frames import polars_frames

pytestmark = [
    pytest.mark.parametrize("case", CASES),
    pytest.mark.filterwarnings("ignore::treefeat.TreefeatWarning"),  # some columns have no period
]


def made(recipe):
    return [name for step in flatten(recipe.fitted.steps) for name in step.outputs if name in recipe.fitted.columns_out]


def test_kinds_of_frame_agree(case):
    expected_recipe, expected = fitted(case)
    replayed = expected_recipe.transform(sample(1))
    for kind in KINDS:
        recipe, result = fitted(case, kind)
        assert type(result) is type(as_kind(kind, sample()))
        assert_same(result, expected)
        assert_same(recipe.transform(as_kind(kind, sample(1))), replayed)
        assert_same(expected_recipe.transform(as_kind(kind, sample(1))), replayed)


def test_the_short_cuts_for_large_frames_change_nothing(case, monkeypatch):
    expected_recipe, expected = fitted(case)
    replayed = expected_recipe.transform(sample(1))
    monkeypatch.setattr(polars_frames, "_STREAMING_ROWS", 1)
    monkeypatch.setattr(threads, "_LEAST_ROWS", 1)
    recipe, result = fit(recipe_for(case))
    assert_same(result, expected)
    assert_same(recipe.transform(as_kind("pandas", sample(1))), replayed)


def test_input_is_unchanged_and_keeps_its_index(case):
    frame = as_kind("pandas", sample()).set_axis([f"row {row % 7}" for row in range(ROWS)])
    before = copy.deepcopy(frame)
    result = treefeat.Recipe(recipe_for(case).steps).fit_transform(frame)
    assert result.index.equals(before.index)
    for position in range(result.shape[1]):
        result.iloc[0, position] = result.iloc[1, position]
    pd.testing.assert_frame_equal(frame, before)
    eager = sample().clone()
    assert treefeat.Recipe(recipe_for(case).steps).fit_transform(eager) is not eager
    assert eager.equals(sample())


def test_replay_equals_fit(case):
    recipe, result = fitted(case)
    out_of_fold = [name for name in names(result) if "_target_" in name]
    replayed = recipe.transform(sample())
    assert replayed.schema == result.schema
    assert columns(replayed.drop(out_of_fold)) == columns(result.drop(out_of_fold))


def test_replay_needs_only_what_it_reads(case):
    recipe, _ = fitted(case)
    assert not set(recipe.needs) & set(TARGETS)
    expected = recipe.transform(sample(1))
    result = recipe.transform(sample(1).drop(TARGETS)[:, ::-1])
    assert columns(result) == columns(expected.drop(TARGETS, strict=False))
    assert result.columns == [name for name in expected.columns if name not in TARGETS]


def only(wanted, by_name):
    return {name: by_name[name] for name in wanted}


def test_a_row_alone_equals_that_row_in_a_batch(case, kind):
    recipe, _ = fitted(case, kind)
    new = made(recipe)
    batch = recipe.transform(as_kind(kind, sample(1)))
    expected = only(new, columns(batch))
    gappy = sample(1).select(pl.sum_horizontal(pl.all().is_null())).to_series().arg_sort(descending=True)
    for row in [0, *gappy[:3]]:
        # Built from Python's values, a row with a gap has lost that column's dtype.
        values = sample(1).row(row, named=True)
        alone = recipe.transform(pd.DataFrame([values]) if kind == "pandas" else as_kind(kind, pl.DataFrame([values])))
        assert only(new, columns(alone)) == {name: each[row : row + 1] for name, each in expected.items()}
        assert only(new, dtypes(alone)) == only(new, dtypes(batch))
        assert only(new, recipe.transform(values)) == {name: each[row] for name, each in expected.items()}


def test_zero_rows(case, kind):
    recipe, result = fitted(case, kind)
    empty = recipe.transform(as_kind(kind, sample().clear()))
    assert columns(empty) == {name: [] for name in names(result)}
    assert only(made(recipe), dtypes(empty)) == only(made(recipe), dtypes(result))


@pytest.mark.parametrize("rows", [0, 1])
def test_fitting_on_too_few_rows_works_or_explains(case, kind, rows):
    recipe = treefeat.Recipe(recipe_for(case).steps)
    try:
        result = columns(recipe.fit_transform(as_kind(kind, sample().head(rows))))
    except treefeat.TreefeatError as error:
        assert str(error).startswith(f"{CASES[case][0]}: ")
    else:
        assert {len(values) for values in result.values()} == {rows}


def test_missing_stays_missing_and_nothing_is_infinite(case):
    recipe, _ = fitted(case)
    frame = sample(1).with_columns(x=pl.Series(np.resize([np.inf, -np.inf, 1e308, np.nan, 0.0], ROWS)))
    source, result = columns(frame), columns(recipe.transform(frame))
    for step in flatten(recipe.fitted.steps):
        for name, output in step.outputs.items():
            if name in source or name not in result:
                continue
            assert not any(isinstance(value, float) and math.isinf(value) for value in result[name])
            if output.type.complete:
                assert None not in result[name]
            elif (
                step.step.verb not in ("leaves", "fill_na", "reduce")
                and len(output.sources) == 1
                and "_woe" not in name
            ):
                gaps = [row for row, value in enumerate(source[output.sources[0]]) if value is None]
                assert gaps and {result[name][row] for row in gaps} == {None}


def test_lazy_stays_lazy_with_a_true_schema(case, tmp_path):
    recipe, _ = fitted(case, "lazy")
    sample(1).write_parquet(tmp_path / "in.parquet")
    result = recipe.transform(pl.scan_parquet(tmp_path / "in.parquet"))
    assert result.collect_schema() == result.collect().schema == recipe.transform(sample(1)).schema
    assert "python" not in result.explain().lower()
    result.sink_parquet(tmp_path / "out.parquet")
    assert_same(pl.read_parquet(tmp_path / "out.parquet"), recipe.transform(sample(1)))


def test_save_load_and_pickle(case, tmp_path):
    recipe, _ = fitted(case)
    recipe.save(tmp_path / "recipe.json")
    loaded = treefeat.load(tmp_path / "recipe.json", functions=FUNCTIONS)
    expected = recipe.transform(sample(1))
    for other in (loaded, pickle.loads(pickle.dumps(recipe))):
        assert other.transform(sample(1)).equals(expected)
        assert repr(other).replace(', name="double_count"', "") == repr(recipe)
        assert other.describe().equals(recipe.describe())
    assert_same(fit(loaded)[1], fitted(case)[1])


def test_the_printed_recipe_is_code_that_makes_it(case):
    recipe, result = fitted(case)
    assert_same(fit(eval(repr(recipe), {"treefeat": treefeat, **FUNCTIONS}))[1], result)


def test_names_suit_the_boosters_and_carry_the_mark(case):
    recipe, _ = fitted(case)
    for step in flatten(recipe.fitted.steps):
        for name in step.outputs.keys() - set(sample().columns):
            assert not set(name) & set('[]<,:{}" ')
            assert step.step.target is None or name.endswith(f"_from_{step.step.target}")
