"""The steps that search or fit a model, and the import."""

import compileall
import re
import subprocess
import sys

import numpy as np
import optbinning
import polars as pl
import ruptures
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treefeat
from benchmarks.timing import KINDS, as_kinds, finished, heading, ms, race, ratio, row
from benchmarks.workloads import synthetic
from treefeat import Recipe


def on_kinds(frame, run):
    return {kind: lambda each=each: finished(run(each)) for kind, each in as_kinds(frame).items()}


def explained(bins, y):
    """The share of the target's variance that the bins explain."""
    codes = np.unique(bins, return_inverse=True)[1]
    return (np.bincount(codes, y) / np.bincount(codes))[codes].var() / y.var()


def bins(method, target, rows):
    frame = synthetic(rows).frame.select("x0", target)
    x, y = frame["x0"].to_numpy(), frame[target].to_numpy()
    trend = {"monotonic": True} if method == "optimal" else {}
    recipe = Recipe().discretize("x0", method=method, target=target, min_bin_size=0.05, **trend)
    if method == "optimal":
        binning = optbinning.OptimalBinning if target == "y" else optbinning.ContinuousOptimalBinning
        limits = {"max_n_bins": 10, "min_bin_size": 0.05, "monotonic_trend": "auto_asc_desc"}
        peers = {"optbinning": lambda: binning(**limits).fit_transform(x, y, metric="indices")}
    else:
        tree = DecisionTreeClassifier if target == "y" else DecisionTreeRegressor
        peers = {
            "scikit-learn": lambda: tree(max_leaf_nodes=10, min_samples_leaf=0.05).fit(x[:, None], y).apply(x[:, None])
        }

    def agree(ours, theirs):
        return explained(ours[:, -1].to_numpy(), y) > 0.98 * explained(theirs, y)

    return on_kinds(frame, recipe.fit_transform), peers, agree


def leaves(model):
    load = synthetic(1_000_000, width=10)
    frame = load.frame.select(*load.numbers, "y")
    x, y = frame.drop("y").to_numpy(order="c").astype(np.float32), frame["y"].to_numpy()
    recipe = Recipe().leaves(target="y", model=model, drop=True).fit(frame[:50_000])
    model.fit(x[:50_000], y[:50_000])
    peers = {"forest apply": lambda: model.apply(x)}
    if isinstance(model, xgboost.XGBModel):
        peers = {"pred_leaf": lambda: model.get_booster().predict(xgboost.DMatrix(x), pred_leaf=True)}

    def agree(ours, theirs):
        pairs = zip(ours, theirs.T, strict=True)
        return all(pl.DataFrame({"a": a, "b": b}).n_unique() == a.n_unique() == len(np.unique(b)) for a, b in pairs)

    return on_kinds(frame.drop("y"), recipe.transform), peers, agree


def shifts():
    y = np.repeat([0.0, 1.0, 0.3, 1.5], 25_000) + np.random.default_rng(0).normal(size=100_000)
    frame, penalty = pl.DataFrame({"x": np.arange(len(y)), "y": y}), 3 * np.log(len(y))
    peers = {
        "ruptures Window": lambda: ruptures.Window(width=2000, jump=50).fit_predict(y, pen=penalty),
        "ruptures BottomUp": lambda: ruptures.BottomUp(jump=50).fit_predict(y, pen=penalty),
    }

    def agree(ours, theirs):
        found = np.flatnonzero(np.diff(ours[:, -1])) + 1
        return len(found) == 3 and all(np.abs(np.array(theirs) - point).min() < 500 for point in found)

    return on_kinds(frame, Recipe().breakpoint("x", "auto", target="y").fit_transform), peers, agree


def planted_ratio():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.lognormal(sigma=0.5, size=(50_000, 30)), [f"x{n}" for n in range(30)])
    recipe = Recipe().cross(frame.columns, ops=["mul", "add", "sub", "div"], target="y", top=1)
    x, y = frame.to_numpy(), (frame["x7"] / frame["x19"] + frame["x3"] + rng.normal(size=len(frame)) / 2).to_numpy()
    peers = {"one XGBoost fit": lambda: xgboost.XGBRegressor().fit(x, y)}
    found = {"x7_div_x19_from_y", "x19_div_x7_from_y"}
    return on_kinds(frame.with_columns(y=y), recipe.fit_transform), peers, lambda ours, _: found & set(ours.columns)


def importing():
    compileall.compile_dir(treefeat.__path__[0], quiet=1)  # as installing it does

    def run(code):
        return lambda: subprocess.run([sys.executable, "-c", code], check=True)

    return dict.fromkeys(KINDS, run("import treefeat")), {"pandas and polars": run("import pandas, polars")}, None


JOBS = {
    **{
        f"{method} bins, {task}, {rows:,} rows": (lambda m=method, t=target, r=rows: bins(m, t, r), least)
        for rows, least in ((1_000_000, 20), (10_000, 3))
        for method in ("optimal", "tree")
        for task, target in (("two classes", "y"), ("a quantity", "amount"))
    },
    "leaves replay, XGBoost": (lambda: leaves(xgboost.XGBClassifier(n_estimators=50, max_depth=4, random_state=0)), 2),
    "leaves replay, forest": (lambda: leaves(RandomForestClassifier(50, max_depth=4, n_jobs=-1, random_state=0)), 2),
    "breakpoint auto, 100,000 rows": (shifts, 2),
    "cross top, 30 columns, 50,000 rows": (planted_ratio, 1 / 5),
    "import": (importing, 1 / 1.3),
}


def main(only):
    heading("Searches and models: how many times faster", "job", "beside", "target", *KINDS)
    for name, (make, least) in JOBS.items():
        if re.search(only, name):
            ours, peers, agree = make()
            times, results = race(ours | peers)
            frames = [pl.DataFrame(results[kind]) for kind in KINDS] if agree else []
            assert all(agree(result, results[peer]) for result in frames for peer in peers), name
            peer = min(peers, key=times.get)
            ratios = (ratio(times[peer] / times[kind], least) for kind in KINDS)
            row(name, f"{peer}, {ms(times[peer])}", f"{least:.2g}x", *ratios)
