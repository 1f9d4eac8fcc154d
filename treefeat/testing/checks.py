"""The rules that every step keeps, each as a function that raises AssertionError where it is broken."""

from __future__ import annotations

import copy
import math
import pickle
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_type_hints

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs

from treefeat.core.names import mark, safe
from treefeat.core.registry import settings_of
from treefeat.errors import TreefeatError
from treefeat.recipe.recipe import Recipe, load
from treefeat.testing.frames import KINDS, as_kind, assert_same, columns, dtypes, names
from treefeat.testing.trial import Trial, fit

Check = Callable[[Trial], None]
CHECKS: dict[str, Check] = {}

_WRONG: dict[Any, tuple[Any, ...]] = {bool: (None, -1, "no"), int: (None, "3", 2.5, True), str: (None,)}
_WEIGHTS = "trial_weights"


def _check(function: Check) -> Check:
    CHECKS[function.__name__] = function
    return function


def _only(wanted: Iterable[str], by_name: Mapping[Any, Any]) -> dict[str, Any]:
    return {name: by_name[name] for name in wanted}


@_check
def kinds_of_frame_agree(trial: Trial) -> None:
    replayed = trial.recipe.transform(trial.new)
    for kind in KINDS:
        recipe, result = trial.fitted(kind)
        assert type(result) is type(as_kind(kind, trial.train)), f"a {kind} frame became {type(result)}"
        assert_same(result, trial.fitted()[1])
        assert_same(recipe.transform(as_kind(kind, trial.new)), replayed)
        assert_same(trial.recipe.transform(as_kind(kind, trial.new)), replayed)


@_check
def the_input_is_unchanged_and_keeps_its_index(trial: Trial) -> None:
    frame = as_kind("pandas", trial.train).set_axis([f"row {row % 7}" for row in range(trial.train.height)])
    before = copy.deepcopy(frame)
    result = fit(trial.steps, frame)[1]
    assert result.index.equals(before.index), "the index changed"
    for position in range(result.shape[1]):
        result.iat[0, position] = result.iat[1, position]
    pd.testing.assert_frame_equal(frame, before)
    eager = trial.train.clone()
    assert fit(trial.steps, eager)[1] is not eager and eager.equals(trial.train), "the input changed"


@_check
def replay_equals_fit(trial: Trial) -> None:
    result, replayed = trial.fitted()[1], trial.recipe.transform(trial.train)
    assert replayed.schema == result.schema, f"replay gives {replayed.schema}, not {result.schema}"
    assert_same(replayed.drop(trial.out_of_fold, strict=False), result.drop(trial.out_of_fold, strict=False), rel=0)


@_check
def replay_needs_no_target(trial: Trial) -> None:
    steps = [each.step for each in trial.recipe.fitted.steps]
    absent = {
        name for step in steps for name in (step.target, step.weight, *step.exclude) if name and name in trial.new
    }
    expected = trial.recipe.transform(trial.new).drop(absent, strict=False)
    assert_same(trial.recipe.transform(trial.new.drop(absent)[:, ::-1]), expected, rel=0)


@_check
def a_row_alone_equals_that_row_in_a_batch(trial: Trial) -> None:
    gappy = trial.new.select(pl.sum_horizontal(pl.all().is_null())).to_series().arg_sort(descending=True)
    for kind in KINDS:
        recipe = trial.fitted(kind)[0]
        batch = recipe.transform(as_kind(kind, trial.new))
        expected = _only(trial.made, columns(batch))
        for row in [0, *gappy[:3]]:
            values = trial.new.row(row, named=True)  # built from Python's values, a gap has lost its dtype
            frame = pd.DataFrame([values]) if kind == "pandas" else as_kind(kind, pl.DataFrame([values]))
            alone, wanted = recipe.transform(frame), {name: each[row : row + 1] for name, each in expected.items()}
            assert_same(_only(trial.made, columns(alone)), wanted, rel=0)
            assert _only(trial.made, dtypes(alone)) == _only(trial.made, dtypes(batch)), "the dtypes differ"
            assert_same({n: [value] for n, value in _only(trial.made, recipe.transform(values)).items()}, wanted, rel=0)


@_check
def zero_rows_replay(trial: Trial) -> None:
    for kind in KINDS:
        recipe, result = trial.fitted(kind)
        empty = recipe.transform(as_kind(kind, trial.train.clear()))
        assert_same(empty, {name: [] for name in names(result)})
        assert _only(trial.made, dtypes(empty)) == _only(trial.made, dtypes(result)), "the dtypes differ"


@_check
def fitting_on_too_few_rows_works_or_explains(trial: Trial) -> None:
    for kind in KINDS:
        for rows in (0, 1):
            try:
                result = columns(fit(trial.steps, as_kind(kind, trial.train.head(rows)))[1])
            except TreefeatError as error:
                assert error.method in {step.verb for step in trial.steps}, f"the error names no step: {error}"
            else:
                assert {len(values) for values in result.values()} == {rows}, "the number of rows changed"


@_check
def nothing_is_infinite(trial: Trial) -> None:
    extremes = pl.Series(np.resize([np.inf, -np.inf, 1e308, np.nan, 0.0], trial.new.height))
    floats = [name for name in trial.recipe.needs if trial.new.schema.get(name) == pl.Float64]
    result = columns(trial.recipe.transform(trial.new.with_columns(extremes.alias(name) for name in floats)))
    for each in trial.fitted_steps:
        for name in each.outputs.keys() & result.keys() - set(trial.new.columns):
            assert not any(isinstance(value, float) and math.isinf(value) for value in result[name]), name
            assert not each.outputs[name].type.complete or None not in result[name], f"{name} has a missing value"


@_check
def lazy_stays_lazy_with_a_true_schema(trial: Trial) -> None:
    recipe = trial.fitted("lazy")[0]
    with tempfile.TemporaryDirectory() as folder:
        trial.new.write_parquet(Path(folder, "in.parquet"))
        result, expected = recipe.transform(pl.scan_parquet(Path(folder, "in.parquet"))), recipe.transform(trial.new)
        assert result.collect_schema() == result.collect().schema == expected.schema, "the schemas differ"
        assert trial.read_tables or "python" not in result.explain().lower(), "the plan calls Python"
        result.sink_parquet(Path(folder, "out.parquet"))
        assert_same(pl.read_parquet(Path(folder, "out.parquet")), expected)


@_check
def it_saves_loads_and_pickles(trial: Trial) -> None:
    recipe = trial.recipe
    with tempfile.TemporaryDirectory() as folder:
        recipe.save(Path(folder, "recipe.json"))
        loaded = load(Path(folder, "recipe.json"), trial.functions, steps=trial.classes, tables=trial.read_tables)
    expected = recipe.transform(trial.new)
    # pickle finds a class by importing it, and a user's may be defined anywhere.
    for other in (loaded, copy.deepcopy(recipe) if trial.classes else pickle.loads(pickle.dumps(recipe))):
        assert other.transform(trial.new).equals(expected), "the features differ"
        assert other.describe().equals(recipe.describe()), "the descriptions differ"
    assert_same(fit(loaded.steps, trial.train)[1], trial.fitted()[1])


@_check
def the_printed_recipe_is_code_that_makes_it(trial: Trial) -> None:
    known = {
        "treefeat": SimpleNamespace(Recipe=Recipe),
        **trial.functions,
        **trial.tables,
        **{k.__name__: k for k in trial.classes.values()},
    }
    assert_same(fit(eval(repr(trial.recipe), known).steps, trial.train)[1], trial.fitted()[1])


@_check
def names_suit_the_boosters_and_carry_the_mark(trial: Trial) -> None:
    for each in trial.fitted_steps:
        for name in each.outputs.keys() - set(trial.train.columns):
            assert name == safe(name), f"{name} has a character that XGBoost or LightGBM refuses"
            assert each.target is None or name.endswith(mark(each.target.name)), f"{name} lacks its target's mark"


@_check
def the_scale_of_the_weights_changes_nothing(trial: Trial) -> None:
    learners = [each.target is not None for each in trial.recipe.fitted.steps]
    steps = [replace(step, weight=_WEIGHTS) if own else step for step, own in zip(trial.steps, learners, strict=True)]

    def features(scale: float) -> Any:
        weighed = trial.train.with_columns(((pl.int_range(pl.len()) * 7 % 11 + 1) * scale).alias(_WEIGHTS))
        return fit(steps, weighed)[1].drop(_WEIGHTS)

    expected = features(1.0) if any(learners) else None
    for scale in (1 / 3000, 7e4) if any(learners) else ():
        assert_same(features(scale), expected, rel=1e-6)


@_check
def the_order_of_the_columns_changes_nothing(trial: Trial) -> None:
    expected, result = columns(trial.fitted()[1]), columns(fit(trial.steps, trial.train[:, ::-1])[1])
    assert_same(_only(sorted(result), result), _only(sorted(expected), expected))


@_check
def new_levels_make_no_missing_values(trial: Trial) -> None:
    train = trial.train.with_columns(cs.float().fill_nan(None)).fill_null(strategy="forward").drop_nulls()
    recipe, features = fit(trial.steps, train)
    full = [name for name in features.columns if name not in train.columns and not features[name].has_nulls()]
    random = np.random.default_rng(0)
    changed = [train.select(pl.col(name).gather(random.permutation(train.height)) for name in train.columns)]
    for name in set(recipe.needs) & set(train.columns):
        if train.schema[name] in (pl.String, pl.Enum, pl.Categorical):
            changed.append(train.with_columns(pl.lit("a level that training lacked").alias(name)))
        elif train.schema[name].is_numeric():
            changed.append(train.with_columns(pl.col(name).max() + 3))
    for rows in changed:
        try:
            result = recipe.transform(rows)
        except TreefeatError:  # such as text that is no date, or is not in a given order
            continue
        assert not (gappy := [name for name in full if result[name].has_nulls()]), f"{gappy} have missing values"


@_check
def a_setting_of_the_wrong_type_is_named(trial: Trial) -> None:
    for step in {type(step): step for step in trial.steps}.values():
        hints = get_type_hints(type(step))
        for setting in settings_of(step):
            for wrong in (object(), *_WRONG.get(hints[setting], ())):
                change: dict[str, Any] = {setting: wrong}
                try:
                    fit([replace(step, **change)], trial.train)
                except TreefeatError as error:
                    assert f"{setting}=" in str(error), f"the error for {setting}={wrong!r} does not name it: {error}"
                else:
                    raise AssertionError(f"{setting}={wrong!r} was accepted")
