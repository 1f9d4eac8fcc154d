"""Replaying a recipe: on a frame beside hand-written polars, and on one row beside other pipelines."""

import datetime as dt
import re

import numpy as np
import polars as pl
from gators import discretizers, encoders, feature_generation, feature_generation_dt, imputers
from gators.pipeline import Pipeline
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
)
from xgboost import XGBRegressor

from benchmarks.steps import matrix, related
from benchmarks.timing import KINDS, as_kinds, finished, heading, ms, race, ratio, row
from benchmarks.workloads import eight_steps, flights, synthetic
from treefeat import Recipe

_BATCH = 200


def by_hand(recipe, load):
    """The features of `eight_steps` as someone would write them, given the learned numbers and clean data."""
    _, _, bins, thermometer, _, onehot, forest, fill = (step.learned for step in recipe.fitted.steps)
    (x, a, b, *_), gappy, level, t = load.numbers, load.gappy[0], load.levels[0], pl.col(load.moments[0])
    inputs = [how and pl.col(f"_{how['name']}") for how in forest["inputs"]]
    order, edges = thermometer[level]["levels"], bins[x]["edges"]

    def descend(tree):
        if not isinstance(tree, list):
            return pl.lit(tree, pl.Int8)
        feature, threshold, missing_goes_right, left, right = tree
        if missing_goes_right:
            return pl.when(inputs[feature] < threshold).then(descend(left)).otherwise(descend(right))
        return pl.when(inputs[feature] >= threshold).then(descend(right)).otherwise(descend(left))

    binned = pl.when(pl.col(x) < edges[0]).then(pl.lit(0, pl.Int8))
    for index, edge in enumerate(edges[1:], 1):
        binned = binned.when(pl.col(x) < edge).then(pl.lit(index, pl.Int8))
    shared = {f"_{how['name']}": pl.col(how["name"]).cast(pl.Float32) for how in forest["inputs"] if how}
    shared["_code"] = pl.col(level).cast(pl.Enum(order)).to_physical()
    features = [
        t.dt.weekday(), t.dt.month(), t.dt.day(), t.dt.hour(), (t >= dt.datetime(2020, 3, 15)).cast(pl.Int8),
        binned.otherwise(pl.lit(len(edges), pl.Int8)),
        *((pl.col("_code") >= position).cast(pl.Int8) for position in thermometer[level]["flagged"]),
        pl.col(a) * pl.col(b), pl.col(a) / pl.col(b),
        *((pl.col("_code") == order.index(each)).cast(pl.Int8) for each in onehot[level]["levels"]),
        *map(descend, forest["trees"]),
        pl.col(gappy).is_null().cast(pl.Int8),
    ]  # fmt: skip
    named = dict(zip(recipe.fitted.columns_out[load.frame.width :], features, strict=True))
    named[gappy] = pl.col(gappy).fill_null(fill[gappy]["value"])
    return lambda frame: frame.lazy().with_columns(**shared).with_columns(**named).drop(list(shared)).collect()


def frames(only):
    heading("Replay of eight steps: our time over that of hand-written polars", "rows", "by hand", *KINDS)
    loads = {"1,000,000": lambda: synthetic(1_000_000), "10,000": lambda: synthetic(10_000), "336,776 flights": flights}
    for name, make in loads.items():
        if re.search(only, f"eight steps, {name}"):
            load = make()
            recipe = eight_steps(load.frame.sample(min(load.frame.height, 50_000), seed=0), load).tf.recipe()
            runners = {k: lambda f=f, r=recipe: finished(r.transform(f)) for k, f in as_kinds(load.frame).items()}
            hand = by_hand(recipe, load)
            times, results = race(runners | {"hand": lambda hand=hand, load=load: hand(load.frame)}, seconds=1.5)
            assert results["polars"].equals(results["hand"]) and results["lazy"].equals(results["hand"])
            most = {"pandas": 1.5, "polars": 1.2, "lazy": 1.2} if name == "1,000,000" else dict.fromkeys(KINDS, np.inf)
            row(name, ms(times["hand"]), *(ratio(times[kind] / times["hand"], most=most[kind]) for kind in KINDS))


def row_frame():
    return synthetic(10_000, texts=2, levels=8).frame.select("t0", "x0", "x1", "x2", "g0", "k0", "k1")


def six_steps(frame):
    steps = Recipe().periodic("t0", parts=["weekday", "month", "hour"], drop=True).discretize("x0", drop=True)
    steps = steps.cross(["x1", "x2"]).onehot("k0", drop=True).ordinal("k1", sorted(set(frame["k1"])), drop=True)
    return steps.fill_na("g0", method="mean", indicator=False)


def one_row():
    frame = row_frame()
    ours, order = six_steps(frame).fit(frame), sorted(set(frame["k1"]))
    scikit = make_column_transformer(
        (FunctionTransformer(lambda t: np.column_stack([t.dt.day_of_week, t.dt.month, t.dt.hour])), "t0"),
        (KBinsDiscretizer(10, encode="ordinal"), ["x0"]),
        (PolynomialFeatures(interaction_only=True, include_bias=False), ["x1", "x2"]),
        (OneHotEncoder(sparse_output=False), ["k0"]),
        (OrdinalEncoder(categories=[order]), ["k1"]),
        (SimpleImputer(), ["g0"]),
    ).fit(frame.to_pandas())
    steps = [
        feature_generation_dt.OrdinalFeatures(
            subset=["t0"], components=["day_of_week", "month", "hour"], drop_columns=True
        ),
        discretizers.EqualSizeDiscretizer(subset=["x0"], num_bins=10, as_numerics=True),
        feature_generation.MathFeatures(groups=[["x1", "x2"]], func=["mul"]),
        encoders.OneHotEncoder(subset=["k0"]),
        encoders.OrdinalEncoder(subset=["k1"]),
        imputers.NumericImputer(strategy="mean", subset=["g0"]),
    ]
    gators = Pipeline(steps=[(str(number), step) for number, step in enumerate(steps)]).fit(frame)
    rows = as_kinds(frame.head(1)) | {"dict": frame.row(0, named=True)}
    runners = {kind: lambda each=each: finished(ours.transform(each)) for kind, each in rows.items()}
    peers = {
        "scikit-learn": lambda: scikit.transform(rows["pandas"]),
        "gators": lambda: gators.transform(rows["polars"]),
    }
    times, results = race(runners | peers, seconds=1)
    assert all(results[peer].shape == results["polars"].shape for peer in peers)
    assert results["dict"] == results["polars"].row(0, named=True)
    features = matrix(ours.transform(frame), None)
    assert related(0.97)(features, matrix(scikit.transform(frame.to_pandas()), None))
    assert related(0.97)(
        matrix(ours.transform(frame).drop("k1_rank"), None), matrix(gators.transform(frame).drop("k1"), None)
    )
    heading("Replay of six steps on one row: how many times faster", "beside", "target", *rows)
    for peer, for_frames, for_dict in (("scikit-learn", 10, 200), ("gators", 1, 50)):
        ratios = [ratio(times[peer] / times[kind], for_dict if kind == "dict" else for_frames) for kind in rows]
        row(f"{peer}, {ms(times[peer])}", f"{for_frames}x, and {for_dict}x for a dict", *ratios)
    row("our time", "", *(ms(times[kind]) for kind in rows))


def one_row_with_trees():
    frame = row_frame()
    noise = np.random.default_rng(0).normal(size=frame.height)
    train = frame.with_columns(y=pl.col("x0").sin() + pl.col("x1") * pl.col("x2") + pl.col("t0").dt.hour() / 12 + noise)
    steps, model = six_steps(frame), XGBRegressor(n_estimators=100, max_depth=6, n_jobs=1)
    ours = steps.predict(model, target="y").fit(train)
    x = steps.fit_transform(frame).to_numpy().astype(np.float32)
    booster = model.fit(x, train["y"]).get_booster()
    # Both take their rows in turn, since one row over and over would let the processor learn its way down the trees.
    dicts, arrays = frame.head(_BATCH).rows(named=True), [x[at : at + 1] for at in range(_BATCH)]
    times, results = race(
        {
            "ours": lambda: [ours.transform(each)["prediction_from_y"] for each in dicts],
            "XGBoost": lambda: [booster.inplace_predict(each)[0] for each in arrays],
        },
        seconds=1,
    )
    assert np.allclose(results["ours"], results["XGBoost"], atol=1e-4)
    heading("Six steps and 100 trees on a dict, beside inplace_predict alone", "ours", "XGBoost", "target", "faster")
    row(*(ms(times[name] / _BATCH) for name in times), "3x", ratio(times["XGBoost"] / times["ours"], 3))


def main(only):
    frames(only)
    if re.search(only, "one row"):
        one_row()
        one_row_with_trees()
