"""What ten times the rows, the columns, the levels or the steps costs."""

import re
from functools import cache, partial

from benchmarks.timing import as_kinds, heading, race, ratio, row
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


def growth(small, large):
    times, _ = race({"small": small, "large": large}, seconds=0.15, least=2)
    return ratio(times["large"] / times["small"], most=MOST)


def chain(frame, steps):
    for number in range(steps):
        frame = frame.tf.periodic("x0", number + 2)
    return frame.tf.collect()


def replay(recipe, frame):
    return recipe.transform(frame).tf.collect()


def main(only):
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
