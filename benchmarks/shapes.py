"""The steps and reports that have no peer for every shape, on small, large and wide frames."""

import re
from functools import partial

import numpy as np
import polars as pl

import treefeat  # noqa: F401
from benchmarks.timing import KINDS, as_kinds, finished, heading, ms, race, row
from benchmarks.workloads import synthetic

SHAPES = {
    "2,000 rows": {"rows": 2_000},
    "500,000 rows": {"rows": 500_000},
    "200 columns of 5,000 rows": {"rows": 5_000, "width": 200, "texts": 20},
}


def with_words(load):
    """Each id column as a sentence of three words, and as tags."""
    words = pl.Series([f"word{number}" for number in range(40)])
    rng = np.random.default_rng(0)
    drawn = {name: [words.gather(rng.integers(0, 40, load.frame.height)) for _ in range(3)] for name in load.ids}
    return load.frame.with_columns(
        pl.concat_str(each, separator=" ").alias(f"{name}_words") for name, each in drawn.items()
    )


def jobs(load, frame):
    numbers, time, texts = load.numbers, load.moments[0], [f"{name}_words" for name in load.ids]
    table = load.frame.select("id0", *load.gappy, seen=time)

    def woe():
        return frame.tf.discretize(numbers, method="optimal", target="y", output="woe")

    card = woe().tf.scorecard("y", reasons=2)
    recipe = card.tf.recipe()
    return {
        "lag": lambda: frame.tf.lag(numbers, [1, 2], time=time, by="id0"),
        "rolling": lambda: frame.tf.rolling(numbers, ["30d", "all"], time=time, by="k0", stats=["mean", "std"]),
        "rolling median": lambda: frame.tf.rolling(numbers, 20, time=time, by="k0", stats=["median", "n_unique"]),
        "join, latest": lambda: frame.tf.join(table, on="id0", time=(time, "seen"), name="side"),
        "join, statistics": lambda: frame.tf.join(table, on="id0", stats=["mean", "max"], name="side"),
        "text": lambda: frame.tf.text(texts, target="y"),
        "tags": lambda: frame.tf.onehot(texts, separator=" "),
        "nearby": lambda: frame.tf.nearby(numbers[:2], target="y"),
        "categorize": lambda: frame.tf.categorize(load.levels + load.ids),
        "scorecard": lambda: woe().tf.scorecard("y", reasons=2),
        "predict": lambda: frame.tf.predict("xgboost", target="y", columns=numbers + load.levels),
        "bin_summary": card.tf.bin_summary,
        "points_table": card.tf.points_table,
        "monitor": lambda: recipe.monitor(frame),
        "profile": lambda: frame.tf.profile("y", exclude="amount"),
        "recipe": card.tf.recipe,
        "to_sql": lambda: recipe.to_sql("loans", "postgres"),
    }


def main(only):
    for shape, settings in SHAPES.items():
        load = synthetic(**settings)
        by_kind = {kind: jobs(load, frame) for kind, frame in as_kinds(with_words(load)).items()}
        heading(f"Fitting and applying, {shape}", "job", *KINDS)
        for name in by_kind["polars"]:
            if re.search(only, f"{shape}: {name}"):
                runners = {kind: partial(lambda run: finished(run()), by_kind[kind][name]) for kind in KINDS}
                times, _ = race(runners, seconds=0.1, least=2)
                row(name, *(ms(times[kind]) for kind in KINDS))
