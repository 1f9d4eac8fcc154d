"""pandas and polars behave as they do without treefeat, in a chain and outside one."""

import gc
import inspect
import pickle
import subprocess
import sys
import warnings
import weakref
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import Ridge
from xgboost import XGBRegressor

from tests.chains.calls import COMPUTED, COPIES, ROWS, X, rows
from tests.frames import KINDS, as_kind, assert_same, columns
from treefeat import TreefeatError
from treefeat.chain import history

SCRIPT = Path(__file__).with_name("native_outcomes.py")


def test_values_types_errors_and_warnings_are_the_same():
    def outcomes(*modes):
        done = subprocess.run([sys.executable, SCRIPT, *modes], capture_output=True, text=True, check=True)
        return [part.splitlines() for part in done.stdout.split("=====\n")[1:]]

    without, outside, inside = outcomes("without", "outside", "inside")
    assert sum("Warning" in line for line in without) >= 3 and sum("raised" in line for line in without) >= 6
    assert outside == without
    assert inside == without


def start(kind):
    return as_kind(kind, rows()).tf.breakpoint("x", 0)


@pytest.mark.parametrize("kind", KINDS)
def test_no_method_forgets_the_chain(kind):
    """Each method that runs without arguments, or with a column, a number or a frame."""
    tried = 0
    for name, method in inspect.getmembers(type(start(kind)), inspect.isfunction):
        if name.startswith(
            ("_", "to_", "write_", "sink_", "show", "hist", "boxplot", "info", "glimpse", "remote", "collect_")
        ):
            continue
        if hasattr(method, "__deprecated__"):
            continue
        for arguments in ([], ["x"], [1], [start(kind).tf.drop("k")]):
            frame = start(kind).tf.drop("k")
            try:
                with warnings.catch_warnings(action="ignore"):
                    result = getattr(frame, name)(*arguments)
            except Exception:
                continue
            if isinstance(result, pd.DataFrame | pl.DataFrame | pl.LazyFrame):
                tried += 1
                assert id(result) in history._RECORDS, method
            break
    assert tried > 40


def test_a_frame_outside_any_chain_gets_the_librarys_own_method():
    chain, plain = start("polars"), rows()
    assert plain.filter.__func__ is pl.DataFrame.filter.__wrapped__ is not chain.filter.__func__
    assert inspect.signature(chain.filter) == inspect.signature(plain.filter)
    assert chain.filter.__doc__ == plain.filter.__doc__


def test_a_users_function_runs_only_once_until_the_recipe_is_needed():
    calls = []
    features = start("pandas")
    for n in range(40):
        features = features.assign(**{f"z{n}": lambda f: calls.append(len(f)) or f.x}).head(100)
    features = features.tf.onehot("k")
    assert len(calls) == 40
    assert len(features.tf.recipe().steps) == 42


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_other_libraries_take_a_chains_frame(kind, tmp_path):
    features = ROWS["head"].on(kind)(start(kind).tf.drop("k").tf.fill_na("gappy"))
    plain = pickle.loads(pickle.dumps(features))
    assert type(features) is type(as_kind(kind, rows()))
    assert pickle.dumps(features.tf.restart()).count(b"treefeat") == pickle.dumps(features).count(b"treefeat") == 0
    (features.to_parquet if kind == "pandas" else features.write_parquet)(tmp_path / "out.parquet")
    assert_same(pl.read_parquet(tmp_path / "out.parquet"), plain)
    assert duckdb.sql("SELECT sum(n) FROM features").fetchall()[0][0] == sum(columns(plain)["n"])
    for model in (XGBRegressor(n_estimators=2), LGBMRegressor(n_estimators=2, verbose=-1), Ridge()):
        with warnings.catch_warnings(action="ignore"):  # of old versions about each other
            ours, theirs = (model.fit(each, np.arange(90)).predict(each) for each in (features, plain))
        assert ours == pytest.approx(theirs)
    assert len(features.tf.recipe().steps) == 3


def test_dropping_the_last_frame_frees_the_source(kind):
    gc.collect()
    gc.disable()
    try:
        records = len(history._RECORDS)
        features = start(kind)
        source = weakref.ref(history.open_frame(features)[1].source.native)
        for call in (ROWS["sort"], COMPUTED["assign"], COPIES["copy"]):
            features = call.on(kind)(features)
        recipe = features.tf.recipe()
        features = ROWS["head"].on(kind)(features)
        assert source() is not None
        del features
        assert source() is None and len(history._RECORDS) == records
        assert len(recipe.steps) == 2
    finally:
        gc.enable()


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_a_long_run_of_calls_holds_few_frames(kind):
    def frames():
        return sum(isinstance(each, pd.DataFrame | pl.DataFrame) and len(each) > 100 for each in gc.get_objects())

    features, before = start(kind), frames()
    for _ in range(1100):  # beyond the depth to which Python recurses
        features = features.iloc[::-1] if kind == "pandas" else features.reverse()
    assert frames() - before < 30
    assert history.open_frame(features)[1].remaining().series("id").to_list() == list(range(120))


def test_repeated_names_on_the_way_are_refused_only_by_recipe():
    features = start("pandas")[["x", "x", "n"]].iloc[:, 1:].tf.breakpoint("n", 2)
    with pytest.raises(TreefeatError, match=r"could not be followed .*several columns named"):
        features.tf.recipe()


def test_following_a_lazy_frame_reads_no_rows():
    reads = []
    source = rows().lazy().map_batches(lambda frame: reads.append(1) or frame)
    features = source.tf.breakpoint("x", 0).filter(X > 0).with_columns(z=X * 2).drop("n").rename({"k": "kind"})
    assert len(features.tf.breakpoint("z", 1).tf.recipe().steps) == 5
    assert reads == []
