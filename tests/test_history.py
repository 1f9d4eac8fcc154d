"""Chains: what they remember, what ends them, and what they ask of a lazy frame."""

import datetime as dt
import gc
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.io.plugins import register_io_source

import treefeat
from tests.frames import KINDS, as_kind, assert_same, columns, names
from treefeat import TreefeatError
from treefeat.core import data


def shop(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({
        "date": [dt.date(2020, 9, 1) + dt.timedelta(days=day % 3000) for day in range(rows)],
        "income": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(10, 1, rows)),
        "rating": rng.choice(["bad", "normal", "good"], rows),
        "ad": rng.choice(["tv", "web", "print"], rows, p=[0.6, 0.39, 0.01]),
        "site": rng.choice(["north", "south"], rows),
        "sales": rng.normal(size=rows) + 3 * (np.arange(rows) % 7 == 0),
    })  # fmt: skip


def eight_steps(train):
    return (train
        .tf.periodic("date")
        .tf.breakpoint("date", at="2021-03-15", name="new_location")
        .tf.discretize("income", method="tree", target="sales")
        .tf.thermometer("rating", order=["bad", "normal", "good"])
        .tf.cross(["ad", "site"])
        .tf.onehot("ad_x_site", min_frequency=0.01)
        .tf.leaves(target="sales")
        .tf.fill_na("income"))  # fmt: skip


def add_half(frame):
    return (
        frame.assign(half=frame["x"] / 2)
        if isinstance(frame, pd.DataFrame)
        else frame.with_columns(half=pl.col("x") / 2)
    )


def test_a_whole_chain_agrees_on_every_kind_of_frame():
    results = []
    for kind in KINDS:
        features = eight_steps(as_kind(kind, shop()))
        new = as_kind(kind, shop(50, 1).drop("sales")).tf.apply(features.tf.recipe())
        assert names(new) == [name for name in names(features) if name != "sales"]
        results.append((features, features.tf.evaluate("sales"), new))
    for result in results[1:]:
        for actual, expected in zip(result, results[0], strict=True):
            assert_same(actual, expected)


def test_a_whole_chain_streams_from_file_to_file(tmp_path):
    shop().write_parquet(tmp_path / "in.parquet")
    features = eight_steps(pl.scan_parquet(tmp_path / "in.parquet"))
    features.sink_parquet(tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(eight_steps(shop()))
    plan = features.filter(pl.col("site") == "north").explain()
    assert "SELECTION" in plan and "FILTER" not in plan  # the filter reached the scan: every step is row by row


def counting_scan(frame, reads):
    def source(with_columns, predicate, n_rows, batch_size):
        reads.append(sorted(with_columns or frame.columns))
        rows = frame if predicate is None else frame.filter(predicate)
        yield rows.select(with_columns or frame.columns).head(n_rows or len(frame))

    return register_io_source(source, schema=frame.schema)


def test_a_lazy_frame_is_read_once_for_a_step_that_learns_and_never_for_others():
    reads = []
    frame = counting_scan(shop(), reads).tf.periodic("date").tf.breakpoint("income", 5).tf.discretize("income", [1, 2])
    frame = (
        frame.tf.thermometer("rating", ["bad", "normal", "good"]).tf.cross(["income", "date_day"]).tf.pipe(lambda f: f)
    )
    counting_scan(shop(), reads).tf.apply(frame.tf.recipe())
    assert reads == []
    frame.tf.onehot(["ad", "site"]).tf.discretize("income", method="tree", target="sales").tf.leaves(
        "date", target="sales"
    )
    assert reads == [["ad", "site"], ["income", "sales"], ["date", "sales"]]


def test_beyond_the_sample_levels_and_ranges_stay_exact(make):
    x = np.arange(data.SAMPLE_ROWS * 3 // 2)
    frame = (
        make({"x": x, "k": x == len(x) - 7, "y": x >= 1_400_000}).tf.onehot("k").tf.discretize("x", 2, method="uniform")
    )
    assert names(frame)[3:5] == ["k_False", "k_True"]
    assert columns(frame.tf.bin_table("x"))["right"][0] == (len(x) - 1) / 2
    found = frame.tf.discretize("x", 2, method="tree", target="y").tf.bin_table("x")
    assert columns(found)["right"][0] == pytest.approx(1_400_000, abs=20)  # the sample reaches the last rows
    assert sum(columns(found)["count"]) == len(x)


@pytest.mark.parametrize(("kind", "change"), [
    ("pandas", lambda frame: frame.iloc.__setitem__((0, 0), 7)),
    ("pandas", lambda frame: frame.loc.__setitem__(-1, 0)),
    ("polars", lambda frame: frame.__setitem__((0, "x"), 7)),
    ("polars", lambda frame: frame.__setitem__((1, "x"), None)),
    ("polars", lambda frame: frame.__setitem__((len(frame) // 2, "x_after_2"), 7)),
    ("pandas", lambda frame: frame.iloc.__setitem__((1, 1), 7)),
    ("polars", lambda frame: frame.replace_column(0, frame["x"].reverse())),
    ("polars", lambda frame: frame.extend(frame.head(1))),
])  # fmt: skip
@pytest.mark.parametrize("rows", [2, 60_000])
@pytest.mark.parametrize("then", [lambda frame: frame, lambda frame: frame[:]])
def test_values_changed_in_place_are_refused(kind, change, rows, then):
    features = as_kind(kind, {"x": np.arange(rows)}).tf.breakpoint("x", 2)
    change(features)
    with pytest.raises(TreefeatError, match=r"^recipe: (a change in place|indexing with \[\]) .*restart"):
        then(features).tf.recipe()


def test_a_later_change_to_the_source_does_not_reach_the_history():
    source = shop().to_pandas()
    features = source.tf.periodic("date")
    before = features.tf.evaluate("sales")
    source.loc[:, "sales"] = 0.0
    assert features.tf.evaluate("sales").equals(before)


def test_pandas_frames_stay_ordinary(tmp_path):
    source = pd.DataFrame({"x": [1.0, 2.0], "o": [object(), object()]})
    source.attrs["unit"] = "kg"
    features = source.tf.breakpoint("x", 2)
    assert features.attrs == {"unit": "kg"}
    assert features["o"][0] is source["o"][0]
    pd.concat([features, features]).drop(columns="o").to_parquet(tmp_path / "out.parquet")


@pytest.mark.skipif(pd.__version__ < "3", reason="only copy-on-write makes sharing safe")
@pytest.mark.parametrize(
    "step", [lambda tf: tf.onehot("k"), lambda tf: tf.onehot("k", drop=True), lambda tf: tf.fill_na("k")]
)
def test_untouched_pandas_columns_are_not_copied(step):
    source = pd.DataFrame({"a": [1.0, 2.0], "k": [1.0, np.nan], "b": [3.0, 4.0], "c": [5.0, 6.0]})
    assert np.shares_memory(step(source.tf)["b"].to_numpy(), source["b"].to_numpy())


def test_a_dropped_frame_is_released_without_the_garbage_collector(make):
    gc.disable()
    try:
        source = make(shop())
        middle = source.tf.periodic("date")
        result = middle.tf.pipe(lambda frame: frame).tf.onehot("ad")
        recipe = result.tf.recipe()
        records = len(treefeat.chain.history._RECORDS)
        references = [weakref.ref(each) for each in (source, middle, result)]
        del source, middle, result
        assert [reference() for reference in references] == [None] * 3
        assert len(treefeat.chain.history._RECORDS) == records - 2
        assert len(recipe.steps) == 3
    finally:
        gc.enable()


def test_tf_function_and_what_is_no_frame():
    assert names(treefeat.tf(shop()).periodic("date", parts="day"))[-1] == "date_day"
    with pytest.raises(TreefeatError, match="onehot: got list"):
        treefeat.tf([1]).onehot("x")
