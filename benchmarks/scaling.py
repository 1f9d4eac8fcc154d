"""What ten times the rows, the columns, the levels or the steps costs."""

import re
from functools import cache, partial

import numpy as np
import polars as pl

from benchmarks.timing import KINDS, as_kinds, finished, heading, race, ratio, row
from benchmarks.workloads import synthetic
from treefeat import Recipe

MOST = 13


def order(load):
    return load.frame[load.levels[0]].unique().sort().to_list()


def pairs(load):
    recipe = Recipe()
    for level, number in zip(load.levels, load.numbers, strict=False):
        recipe = recipe.cross([level, "y"]).cross([number, "amount"])
    return recipe


# Each makes the work of one method on all of a workload's columns that suit it.
METHODS = {
    "periodic": lambda load: Recipe().periodic(load.moments),
    "periodic auto": lambda load: Recipe().periodic(load.numbers[:1], "auto", target="amount"),
    "breakpoint": lambda load: Recipe().breakpoint("x0", [number / 10 for number in range(len(load.numbers))]),
    "breakpoint auto": lambda load: Recipe().breakpoint("x1", "auto", target="amount"),
    "discretize": lambda load: Recipe().discretize(load.numbers),
    "discretize optimal": lambda load: Recipe().discretize(load.numbers + load.ids, method="optimal", target="y"),
    "thermometer": lambda load: Recipe().thermometer(load.levels, order(load)),
    "ordinal": lambda load: Recipe().ordinal(load.levels, order(load)),
    "onehot": lambda load: Recipe().onehot(load.levels),
    "cross": pairs,
    "leaves": lambda load: Recipe().leaves(load.numbers + load.levels, target="y"),
    "additive": lambda load: Recipe().additive(load.numbers + load.levels, target="y"),
    "fill_na": lambda load: Recipe().fill_na(),
    "fill_na model": lambda load: Recipe().fill_na("g0", method="model", predictors=load.numbers + load.levels),
    "target_encode": lambda load: Recipe().target_encode(load.ids, target="y"),
    "count_encode": lambda load: Recipe().count_encode(load.ids),
    "aggregate": lambda load: Recipe().aggregate(load.numbers, by="id0", stats=["mean", "diff"]),
    "rescale": lambda load: Recipe().rescale(load.gappy),
    "reduce": lambda load: Recipe().reduce(load.numbers, 2),
    "select": lambda load: Recipe().select("y", top=2),
    "suggest": lambda load: Recipe().suggest("y", time=False, exclude="amount"),
}
SMALL_AND_LARGE = {
    "rows": [{"rows": 100_000}, {"rows": 1_000_000}],
    "columns": [{"rows": 50_000, "width": 5, "texts": 2}, {"rows": 50_000, "width": 50, "texts": 20}],
    "levels": [{"rows": 200_000, "levels": 20}, {"rows": 200_000, "levels": 200}],
}


@cache
def loads(axis):
    return [synthetic(**settings) for settings in SMALL_AND_LARGE[axis]]


def growth(small, large, most=MOST, check=None):
    times, results = race({"small": small, "large": large}, seconds=0.15, least=3 if check else 2)
    assert check is None or all(map(check, results.values()))
    return ratio(times["large"] / times["small"], most=most)


def chain(frame, steps):
    for number in range(steps):
        frame = frame.tf.periodic("x0", number + 2)
    return frame.tf.collect()


def replay(recipe, frame):
    return recipe.transform(frame).tf.collect()


def wide_frame(columns, rows=2_000):
    """Only x0 tells of the target."""
    x = np.random.default_rng(0).normal(size=(columns, rows))
    return pl.DataFrame({f"x{at}": values for at, values in enumerate(x)} | {"y": (x[0] > 0.5).astype(int)})


def range_check(frame):
    """x0 has left its range, and no other column has."""
    trains, news = as_kinds(frame), as_kinds(frame.with_columns(pl.col("x0") + 100))
    return {kind: partial(trains[kind].tf.check_range, news[kind]) for kind in KINDS}


def only_x0_outside(report):
    verdicts = zip(report["column"], report["verdict"], strict=True)
    return [name for name, verdict in verdicts if verdict == "outside"] == ["x0"]


def optimal_bins(frame):
    recipe = Recipe().discretize(frame.columns[:-1], method="optimal", target="y")
    return {kind: lambda each=each: finished(recipe.fit_transform(each)) for kind, each in as_kinds(frame).items()}


def parts_the_classes(binned):
    return list(binned["x0_bin_from_y"]) == list(binned["y"])


def long_chain(steps):
    frames = as_kinds(synthetic(10_000).frame.select("x0"))
    return {kind: partial(chain, frames[kind], steps) for kind in KINDS}


def has_every_phase(result):
    x, *phases = result.to_numpy().T
    return len(phases) >= 100 and all(np.allclose(each, x % period) for period, each in enumerate(phases, 2))


# The runs at a size, the two sizes, a check of each result, and the most that the time may grow.
LONG_AND_WIDE = {
    "check_range, 300 to 3,000 columns": (lambda n: range_check(wide_frame(n)), (300, 3000), only_x0_outside, MOST),
    "optimal bins, 300 to 3,000 columns": (lambda n: optimal_bins(wide_frame(n)), (300, 3000), parts_the_classes, MOST),
    "a chain, 100 to 1,000 steps": (long_chain, (100, 1000), has_every_phase, 15),
}


def main(only):
    heading("Wide frames and long chains: how many times the time", "job", "target", *KINDS)
    for name, (make, sizes, check, most) in LONG_AND_WIDE.items():
        if re.search(only, name):
            small, large = map(make, sizes)
            row(name, f"{most}x", *(growth(small[kind], large[kind], most, check) for kind in KINDS))
    heading("Ten times the size: how many times the time, on polars", "method", *SMALL_AND_LARGE)
    for name, make in METHODS.items():
        if re.search(only, name):
            runs = [[partial(make(load).fit_transform, load.frame) for load in loads(axis)] for axis in SMALL_AND_LARGE]
            row(name, *(growth(*pair) for pair in runs))
    if re.search(only, "steps"):
        heading("100 steps against 10", "frame", "rows", "chain", "replay")
        for load in loads("rows"):
            for kind, frame in as_kinds(load.frame).items():
                chains = [partial(chain, frame, steps) for steps in (10, 100)]
                replays = [partial(replay, run().tf.recipe(), frame) for run in chains]
                row(kind, f"{load.frame.height:,}", growth(*chains), growth(*replays))
