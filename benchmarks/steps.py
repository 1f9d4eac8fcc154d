"""Fitting and applying each step, beside the libraries that do the same.

Everyone gets a frame of just the columns that the job reads, and their results must agree with ours.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations

import category_encoders
import numpy as np
import pandas as pd
import polars as pl
import skrub
from feature_engine import creation, discretisation, encoding, imputation
from feature_engine.datetime import DatetimeFeatures
from gators import discretizers, encoders, feature_generation, feature_generation_dt, imputers
from polars_ds.pipeline import Blueprint
from sklearn import feature_selection, impute, preprocessing

from benchmarks.timing import KINDS, as_kinds, finished, heading, ms, race, ratio, row
from benchmarks.workloads import flights, synthetic
from treefeat import Recipe


def equal(ours, theirs):
    return ours.shape == theirs.shape and np.allclose(ours, theirs, equal_nan=True)


def related(least, extra=0):
    """Each of our columns has a twin among theirs, up to numbering, sampling, smoothing or the side of an edge."""

    def check(ours, theirs):
        if theirs.shape[1] not in (ours.shape[1], ours.shape[1] + extra):
            return False
        varying = [matrix[:: len(matrix) // 20_000 + 1, matrix.std(axis=0) > 0] for matrix in (ours, theirs)]
        twins = np.corrcoef(*varying, rowvar=False)[: varying[0].shape[1], varying[0].shape[1] :]
        return twins.max(axis=1).min() >= least

    return check


def same_groups(ours, theirs):
    return all(len(set(a)) == len(set(zip(a, b, strict=True))) for a, b in zip(ours.T[:5], theirs.T[:5], strict=True))


@dataclass
class Job:
    columns: list[str]
    ours: Recipe
    peers: dict[str, Callable]  # each makes a transformer of pandas frames
    polars_peers: dict[str, Callable] = field(default_factory=dict)
    agree: Callable = equal
    target: str | None = None
    then_replay: bool = False  # `fit` and then `transform`, which differs from `fit_transform` for target_encode


class PolarsDs:
    def __init__(self, add_step):
        self.add_step = add_step

    def fit(self, x, y=None):
        self.y = [] if y is None else [y]
        blueprint = Blueprint(x.with_columns(self.y), target=None if y is None else y.name)
        self.pipeline = self.add_step(blueprint).materialize()
        return self

    def transform(self, x):
        return self.pipeline.transform(x.with_columns(each.head(len(x)) for each in self.y))  # it insists on the target

    def fit_transform(self, x, y=None):
        return self.fit(x, y).transform(x)


def jobs(load):
    numbers, gappy, levels, ids, moments = load.numbers, load.gappy, load.levels, load.ids, load.moments
    parts = ["weekday", "day", "month", "day_of_year", "hour"]
    their_parts = ["day_of_week", "day_of_month", "month", "day_of_year", "hour"]
    order = load.frame[levels[0]].unique().sort().to_list()
    few, top = numbers[:32], max(len(numbers) // 50, 2)
    pairs = [list(pair) for pair in combinations(few, 2)]
    onehot, products = levels[:25], {"interaction_only": True, "include_bias": False, "order": "F"}

    def kbins(strategy, **settings):
        return lambda: preprocessing.KBinsDiscretizer(10, encode="ordinal", strategy=strategy, **settings)

    yield "periodic, 5 parts", Job(
        moments,
        Recipe().periodic(moments, parts=parts, drop=True),
        {
            "feature-engine": lambda: DatetimeFeatures(moments, their_parts),
            "skrub": lambda: skrub.ApplyToCols(
                skrub.DatetimeEncoder(add_weekday=True, add_day_of_year=True, add_total_seconds=False)
            ),
        },
        {"gators": lambda: feature_generation_dt.OrdinalFeatures(components=their_parts, drop_columns=True)},
        related(0.999, extra=len(moments)),  # skrub adds the year
    )  # fmt: skip
    yield "periodic, sin and cos", Job(
        numbers,
        Recipe().periodic(numbers, 24, output="sincos", drop=True),
        {"feature-engine": lambda: creation.CyclicalFeatures(numbers, dict.fromkeys(numbers, 24), drop_original=True)},
    )  # fmt: skip
    yield "discretize, uniform", Job(
        numbers,
        Recipe().discretize(numbers, method="uniform", drop=True),
        {"scikit-learn": kbins("uniform", subsample=None), "feature-engine": discretisation.EqualWidthDiscretiser},
        {"gators": lambda: discretizers.EqualLengthDiscretizer(num_bins=10, as_numerics=True)},
        related(0.97),
    )  # fmt: skip
    yield "discretize, quantile", Job(
        numbers,
        Recipe().discretize(numbers, drop=True),
        {"scikit-learn": kbins("quantile"), "feature-engine": discretisation.EqualFrequencyDiscretiser},
        {"gators": lambda: discretizers.EqualSizeDiscretizer(num_bins=10, as_numerics=True)},
        related(0.97),
    )  # fmt: skip
    yield "onehot", Job(
        onehot,
        Recipe().onehot(onehot, drop=True),
        {
            "scikit-learn": lambda: preprocessing.OneHotEncoder(sparse_output=False, dtype=np.int8),
            "feature-engine": encoding.OneHotEncoder,
        },
        {"gators": encoders.OneHotEncoder, "polars-ds": lambda: PolarsDs(lambda b: b.one_hot_encode(onehot))},
        lambda ours, theirs: sorted(ours.sum(axis=0)) == sorted(theirs.sum(axis=0)),
    )  # fmt: skip
    yield "ordinal", Job(
        levels,
        Recipe().ordinal(levels, order, drop=True),
        {
            "scikit-learn": lambda: preprocessing.OrdinalEncoder(categories=[order] * len(levels)),
            "feature-engine": lambda: encoding.OrdinalEncoder("arbitrary"),
            "category_encoders": category_encoders.OrdinalEncoder,
        },
        {"gators": encoders.OrdinalEncoder, "polars-ds": lambda: PolarsDs(lambda b: b.ordinal_encode(levels))},
        same_groups,
    )  # fmt: skip
    yield "cross, products", Job(
        few,
        Recipe().cross(few),
        {"scikit-learn": lambda: preprocessing.PolynomialFeatures(**products)},
        {
            "gators": lambda: feature_generation.MathFeatures(groups=pairs, func=["mul"]),
            "polars-ds": lambda: PolarsDs(lambda b: b.polynomial_features(few, 2, interaction_only=True)),
        },
        related(0.999),
    )  # fmt: skip
    for method in ("mean", "median"):
        yield f"fill_na, {method}", Job(
            gappy,
            Recipe().fill_na(gappy, method=method, indicator=False),
            {
                "scikit-learn": lambda method=method: impute.SimpleImputer(strategy=method),
                "feature-engine": lambda method=method: imputation.MeanMedianImputer(method),
            },
            {
                "gators": lambda method=method: imputers.NumericImputer(strategy=method),
                "polars-ds": lambda method=method: PolarsDs(lambda b: b.impute(gappy, method)),
            },
        )  # fmt: skip
    yield "count_encode", Job(
        ids,
        Recipe().count_encode(ids, drop=True),
        {"feature-engine": encoding.CountFrequencyEncoder, "category_encoders": category_encoders.CountEncoder},
        {"gators": encoders.CountEncoder},
    )  # fmt: skip
    yield "target_encode, out of fold", Job(
        ids,
        Recipe().target_encode(ids, target=load.target, smoothing=10, drop=True),
        {"scikit-learn": lambda: preprocessing.TargetEncoder(smooth=10.0, target_type="binary")},
        agree=related(0.6),  # the folds differ
        target=load.target,
    )  # fmt: skip
    yield "target_encode, fit then replay", Job(
        ids,
        Recipe().target_encode(ids, target=load.target, smoothing=0, drop=True),
        {
            "scikit-learn": lambda: preprocessing.TargetEncoder(smooth=0.0, target_type="binary"),
            "feature-engine": encoding.MeanEncoder,
        },
        {
            "gators": encoders.TargetEncoder,
            "polars-ds": lambda: PolarsDs(lambda b: b.target_encode(ids, min_samples_leaf=0, smoothing=0.01)),
        },
        related(0.99),
        load.target,
        then_replay=True,
    )  # fmt: skip
    for name, target, statistic in (("anova", load.target, "f_classif"), ("pearson", load.amount, "f_regression")):
        score = getattr(feature_selection, statistic)
        yield f"select, {name}", Job(
            numbers,
            Recipe().select(target, method=name, top=top),
            {"scikit-learn": lambda score=score: feature_selection.SelectKBest(score, k=top)},
            target=target,
        )  # fmt: skip


def matrix(result, target):
    if isinstance(result, pl.DataFrame):
        return result.drop(target or [], strict=False).cast(pl.Float64).to_numpy()
    if isinstance(result, pd.DataFrame):
        return result.drop(columns=target or [], errors="ignore").to_numpy(float, na_value=np.nan)
    return np.asarray(result, float)


def runner(make, x, y, job, new):
    """Fits and applies a new transformer or, given a `new` row, applies one that was fitted before."""
    if new is not None:
        fitted = make().fit(x, y)
        return lambda: finished(fitted.transform(new))
    if job.then_replay:
        return lambda: finished(make().fit(x, y).transform(x))
    return lambda: finished(make().fit_transform(x, y))


def contestants(job, frame, new_rows):
    x = as_kinds(frame.select(job.columns))
    new = as_kinds(frame.select(job.columns).head(new_rows)) if new_rows else dict.fromkeys(KINDS)
    y = {"pandas": frame[job.target].to_pandas(), "polars": frame[job.target]} if job.target else dict.fromkeys(KINDS)
    whole = as_kinds(frame.select(*job.columns, job.target)) if job.target else x
    runners = {kind: runner(lambda: Recipe(job.ours.steps), whole[kind], None, job, new[kind]) for kind in KINDS}
    for kind, peers in (("pandas", job.peers), ("polars", job.polars_peers)):
        runners |= {peer: runner(make, x[kind], y[kind], job, new[kind]) for peer, make in peers.items()}
    return runners


def measure(name, job, frame, one_row, least):
    """Prints the job's row, and returns its ratios by the table's column."""
    times, results = race(contestants(job, frame, 1 if one_row else 0))
    if one_row:  # one row cannot show agreement, so the same transformers are compared on all rows
        results = {peer: run() for peer, run in contestants(job, frame, frame.height).items()}
    ours = matrix(results["polars"], job.target)
    for peer, result in results.items():
        assert (equal if peer in KINDS else job.agree)(ours, matrix(result, job.target)), f"{name}: {peer} differs"
    peer = min(job.peers, key=times.get)
    ratios = {kind: times[peer] / times[kind] for kind in KINDS}
    cells = [f"{peer}, {ms(times[peer])}", *(ratio(each, least[0]) for each in ratios.values())]
    if job.polars_peers:
        peer = min(job.polars_peers, key=times.get)
        ratios[ON_POLARS] = times[peer] / times["polars"]
        cells += [f"{peer}, {ms(times[peer])}", ratio(ratios[ON_POLARS], least[1])]
    row(name, *cells, *[""] * (6 - len(cells)))
    return ratios


def summarize(name, statistic, measured, least):
    def cell(column, least):
        found = [ratios[column] for ratios in measured if column in ratios]
        return ratio(statistic(found), least) if found else ""

    row(name, "", *(cell(kind, least[0]) for kind in KINDS), "", cell(ON_POLARS, least[1]))


ON_POLARS = "beside the peers on polars"
# The targets for each job and for the median: beside the peers on pandas, and beside those on polars.
TARGETS = {
    "1,000,000 rows": ((2, 1), (2, 1)),
    "10,000 rows": ((0, 1), (0, 1)),
    "500 columns of 10,000 rows": ((1, 0.8), (2, 1.5)),
}
SIZES = {
    "1,000,000 rows": lambda: synthetic(1_000_000),
    "10,000 rows": lambda: synthetic(10_000),
    "replay of 1 row": lambda: synthetic(10_000),
    "500 columns of 10,000 rows": lambda: synthetic(10_000, width=500, texts=100),
    "336,776 real flights": flights,
}


def main(only):
    for size, make in SIZES.items():
        load = make()
        chosen = [(name, job) for name, job in jobs(load) if re.search(only, f"{size}: {name}")]
        if not chosen:
            continue
        title = f"Steps, {size}: how many times faster"
        heading(title, "job", "fastest peer on pandas", *KINDS, "fastest peer on polars", "polars")
        each, middle = TARGETS.get(size, ((0, 0), (0, 0)))
        measured = [measure(name, job, load.frame, size.startswith("replay"), each) for name, job in chosen]
        summarize("the worst job", min, measured, each)
        summarize("the median", np.median, measured, middle)
