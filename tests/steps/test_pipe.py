"""`pipe`: what it replays, and the functions that it refuses."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.frames import KINDS, as_kind, columns
from tests.test_history import add_half
from treefeat import TreefeatError

X = pl.col("x")


def test_a_piped_function_is_replayed(make):
    recipe = make({"x": [2, 4]}).tf.pipe(add_half).tf.breakpoint("half", 2).tf.recipe()
    assert columns(make({"x": [8]}).tf.apply(recipe)) == {"x": [8], "half": [4], "half_after_2": [1]}
    assert recipe.transform({"x": 1}) == {"x": 1, "half": 0.5, "half_after_2": 0}


def test_a_function_that_writes_to_its_frame_does_not_reach_the_input():
    def careless(frame):
        frame["x"] = 0
        return frame

    source = pd.DataFrame({"x": [1, 2]})
    assert (source.tf.pipe(careless)["x"].tolist(), source["x"].tolist()) == ([0, 0], [1, 2])


@pytest.mark.parametrize(("kinds", "function"), [
    (KINDS, lambda frame: frame.head(2)),
    (["pandas"], lambda frame: frame.sort_values("x")),
    (["pandas"], lambda frame: frame.sort_values("x").reset_index(drop=True).assign(k="changed")),
    (["polars", "lazy"], lambda frame: frame.sort("x")),
    (["polars", "lazy"], lambda frame: frame.reverse()),
    (["polars", "lazy"], lambda frame: frame.filter(pl.col("x") > 1)),
    (["polars", "lazy"], lambda frame: frame.group_by("k").len()),
])  # fmt: skip
def test_a_function_must_keep_the_rows(kinds, function):
    for kind in kinds:
        with pytest.raises(TreefeatError, match=r"^pipe: .* It must keep the rows and their order"):
            as_kind(kind, {"x": [3, 1, 2], "k": ["a", "b", "b"]}).tf.pipe(function)


def test_a_function_may_flip_a_flag_or_look_values_up():
    frame = pl.DataFrame({"flag": [0, 1], "k": ["a", "b"]})
    assert frame.tf.pipe(lambda f: f.with_columns(flag=1 - pl.col("flag")))["flag"].to_list() == [1, 0]
    table = pl.LazyFrame({"k": ["a", "b", "c"], "v": [1, 2, 3]}).filter(pl.col("v") < 3)
    joined = frame.lazy().tf.pipe(lambda f: f.join(table, "k", how="left", maintain_order="left"))
    assert columns(joined)["v"] == [1, 2]


def test_a_function_may_not_call_steps_or_return_something_else(make):
    with pytest.raises(TreefeatError, match="onehot: this was called inside a function given to pipe"):
        make({"k": ["a"]}).tf.pipe(lambda frame: frame.tf.onehot("k"))
    with pytest.raises(TreefeatError, match="pipe: the function returned NoneType"):
        make({"k": ["a"]}).tf.pipe(lambda frame: None)


def many(rows=500):
    rng = np.random.default_rng(0)
    gappy = rng.normal(size=rows)
    gappy[rows - 30] = np.nan
    data = {"x": rng.normal(size=rows), "k": rng.choice(list("abc"), rows), "gappy": gappy, "id": np.arange(rows)}
    return pl.DataFrame(data, nan_to_null=True)


ACROSS_ROWS = {
    "rank": (lambda f: f.assign(z=f.x.rank()), X.rank().alias("z")),
    "shift": (lambda f: f.assign(z=f.x.shift()), X.shift().alias("z")),
    "group mean": (lambda f: f.assign(z=f.x - f.groupby("k").x.transform("mean")), X - X.mean().over("k")),
    "largest": (lambda f: f.assign(x=f.x / f.x.max()), X / X.max()),
    "running sum": (lambda f: f.assign(z=f.x.cumsum()), X.cum_sum().alias("z")),
    "one filled": (lambda f: f.fillna({"gappy": f.gappy.median()}), pl.col("gappy").fill_null(strategy="mean")),
    "none filled yet": (lambda f: f.assign(x=f.x.fillna(f.x.mean())), X.fill_null(X.mean())),
    "one clipped": (lambda f: f.assign(x=f.x.clip(upper=f.x.quantile(0.999))), X.clip(None, X.quantile(0.998))),
    "count of one": (lambda f: f.assign(z=f.groupby("id").x.transform("size")), pl.len().over("id").alias("z")),
    "codes": (lambda f: f.assign(z=f.k.astype("category").cat.codes), pl.col("k").rank("dense").alias("z")),
    "outside values": (lambda f: f.assign(z=pd.Series(np.arange(500))), None),
    "dummies": (lambda f: pd.get_dummies(f, columns=["k"]), None),
    "random": (lambda f: f.assign(z=np.random.default_rng().random(len(f))), X.shuffle().alias("z")),
}


@pytest.mark.parametrize("name", ACROSS_ROWS)
def test_a_function_that_reads_other_rows_is_refused(kind, name):
    function, expr = ACROSS_ROWS[name]
    if kind == "pandas" or expr is not None:
        with pytest.raises(TreefeatError, match=r"^pipe: .*lag or rolling.*aggregate"):
            as_kind(kind, many()).tf.pipe(function if kind == "pandas" else lambda f: f.with_columns(expr))


@pytest.mark.parametrize(("in_pandas", "in_polars"), [
    (lambda f: f.assign(z=np.exp(f.x.astype("float32"))), X.cast(pl.Float32).exp().alias("z")),
    (lambda f: f.assign(z=f.k.map({"a": 1})), pl.col("k").replace_strict({"a": 1}, default=None).alias("z")),
    (lambda f: f.assign(z=f.k.astype("category")), pl.col("k").cast(pl.Categorical).alias("z")),
    (lambda f: f.assign(z=f.k.str.split("b")), pl.col("k").str.split("b").alias("z")),
    (lambda f: f.assign(z=f[["x", "gappy"]].mean(axis=1)), X.map_batches(np.sin, pl.Float64).alias("z")),
    (lambda f: f.assign(z=pd.to_datetime("2020-01-0" + (f.id % 9 + 1).astype(str))),
     ("2020-01-0" + (pl.col("id") % 9 + 1).cast(pl.String)).str.to_date().alias("z")),
])  # fmt: skip
def test_a_function_of_each_row_is_accepted(kind, in_pandas, in_polars):
    function = in_pandas if kind == "pandas" else lambda f: f.with_columns(in_polars)
    frame = as_kind(kind, many())
    assert columns(frame.tf.pipe(function))["z"] == columns(function(frame))["z"]


def test_a_lazy_left_join_keeps_the_rows_in_order():
    frame = pl.LazyFrame({"k": np.random.default_rng(0).permutation(200_000)})
    table = pl.LazyFrame({"k": np.arange(300_000), "v": -np.arange(300_000)})
    joined = frame.tf.pipe(lambda f: f.join(table, "k", how="left", maintain_order="right")).collect(engine="streaming")
    assert joined.equals(frame.with_columns(v=-pl.col("k")).collect())


@pytest.mark.parametrize("function", [
    lambda f: f.join(pl.LazyFrame({"k": ["a", "b"], "v": [1, 2]}), "k"),
    lambda f: f.join(pl.LazyFrame({"k": ["a", "a"], "v": [1, 2]}), "k", how="left"),
    lambda f: f.gather_every(2),
    lambda f: f.select(pl.all().sort_by("x")),
    lambda f: f.map_batches(lambda rows: rows.filter(X > 0)),
])  # fmt: skip
def test_a_lazy_function_that_loses_or_moves_rows_is_refused(function):
    with pytest.raises(TreefeatError, match=r"^pipe: "):
        many().lazy().tf.pipe(function)


def test_a_lazy_join_that_repeats_only_a_new_row_is_refused_then():
    table = pl.LazyFrame({"k": ["a", "z", "z"], "v": [1, 2, 3]})
    recipe = pl.LazyFrame({"k": ["a"]}).tf.pipe(lambda f: f.join(table, "k", how="left")).tf.recipe()
    with pytest.raises(TreefeatError, match="repeats a row"):
        pl.LazyFrame({"k": ["a", "z"]}).tf.apply(recipe).tf.collect()


def test_a_pandas_function_leaves_the_other_columns_of_a_polars_frame_alone():
    new = pl.DataFrame({"x": [8, 2], "n": [1, None], "k": pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"]))})
    recipe = pd.DataFrame({"x": [2, 4]}).tf.pipe(add_half).tf.recipe()
    assert new.tf.apply(recipe).drop("half").equals(new) and new.tf.apply(recipe).schema["n"] == pl.Int64


def _totalled(frame, piped):
    def total(rows):
        if isinstance(rows, pd.DataFrame):
            return rows.assign(total=lambda f: f.select_dtypes("number").sum(axis=1))
        return rows.with_columns(total=pl.sum_horizontal(pl.selectors.numeric()))

    chain = frame.tf.onehot("k", drop=False).tf.drop(["k_a", "k_b"])
    return (chain.tf.pipe(total) if piped else total(chain)).tf.recipe()


@pytest.mark.parametrize("piped", [True, False])
def test_a_selector_in_a_function_picks_the_columns_of_training(make, piped):
    recipe = _totalled(make({"k": ["a", "b"], "x": [1, 2], "z": [10, 20], "y": [100, 200], "note": ["u", "v"]}), piped)
    served = columns(recipe.transform(make({"k": ["a"], "x": [1], "z": [10], "y": [100], "id": [5000]})))
    assert (served["total"], served["id"]) == ([111], [5000])
    with pytest.raises(TreefeatError, match='it picked "y" in training'):
        recipe.transform(make({"k": ["a"], "x": [1], "z": [10]}))


def test_a_function_of_each_picked_column_alone_needs_none_of_them(make):
    def doubled(rows):
        if isinstance(rows, pd.DataFrame):
            return rows.assign(**rows.select_dtypes("number").mul(2))
        return rows.with_columns(pl.selectors.numeric() * 2)

    recipe = make({"x": [1, 2], "z": [3, 4], "y": [5, 6]}).tf.pipe(doubled).tf.recipe()
    assert columns(recipe.transform(make({"x": [7]}))) == {"x": [14]}


def test_shares_of_picked_columns_need_them_all():
    def shares(rows):
        numbers = rows.select_dtypes("number")
        return rows.join(numbers.div(numbers.sum(axis=1), axis=0).add_suffix("_share"))

    recipe = pd.DataFrame({"x": [1, 2], "z": [3, 4], "y": [5, 6]}).tf.pipe(shares).tf.recipe()
    with pytest.raises(TreefeatError, match='it picked "z", "y" in training'):
        recipe.transform({"x": 7})
