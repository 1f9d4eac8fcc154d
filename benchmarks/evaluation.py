"""`evaluate` against scikit-learn's `cross_validate` of the same pipelines, on the same folds."""

import re
from functools import partial

import numpy as np
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, PolynomialFeatures, StandardScaler

from benchmarks.timing import KINDS, as_kinds, heading, ms, race, ratio, row
from benchmarks.workloads import synthetic
from treefeat import Recipe

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
METRICS = ["roc_auc", "neg_log_loss", "accuracy"]
INPUTS = [f"x{number}" for number in range(5)]
LEAVES = Recipe().leaves(INPUTS, target="y", model="forest", n_estimators=5)

# Each step, and the transformer that adds the same columns.
STEPS = [
    (lambda frame: frame.tf.discretize(["x0", "x1"]), (KBinsDiscretizer(10, encode="ordinal"), ["x0", "x1"])),
    (lambda frame: frame.tf.onehot("k0"), (OneHotEncoder(sparse_output=False), ["k0"])),
    (
        lambda frame: frame.tf.cross(["x2", "x3"]),
        (PolynomialFeatures((2, 2), interaction_only=True, include_bias=False), ["x2", "x3"]),
    ),
    (lambda frame: frame.tf.rescale("x4", "standard"), (StandardScaler(), ["x4"])),
    (lambda frame: frame.tf.step(LEAVES.steps[0]), (LEAVES, INPUTS)),  # a costly step, for which there is no peer
]

# By name: the steps of each feature set after `raw`, and the least ratio.
JOBS = {
    "a chain": ([(0, 1, 2, 3)], 1.5),
    "by_step": ([(0,), (0, 1), (0, 1, 2), (0, 1, 2, 3)], 2),
    "compare": ([(0, 1, 2, 3), (0, 1, 2), (0, 1, 3)], 2),
    "by_step after leaves": ([(4,), (4, 0), (4, 0, 1), (4, 0, 1, 2)], 2),
}


def evaluate(frame, job, model):
    chains = {(): frame}
    for steps in JOBS[job][0]:
        for length in range(1, len(steps) + 1):
            chains.setdefault(steps[:length], STEPS[steps[length - 1]][0](chains[steps[: length - 1]]))
    compare = {str(steps): chains[steps] for steps in JOBS[job][0][1:]} if job == "compare" else None
    chain = chains[max(JOBS[job][0], key=len)]
    return partial(chain.tf.evaluate, "y", model=model, cv=FOLDS, by_step="by_step" in job, compare=compare)


def by_hand(frame, job, model, n_jobs):
    x, y = frame.drop("y").to_pandas().astype({"k0": "category"}), frame["y"].to_numpy()
    added = [[STEPS[step][1] for step in steps] for steps in JOBS[job][0]]
    columns = [
        make_column_transformer(("passthrough", list(x)), *each).set_output(transform="pandas") for each in added
    ]
    sets = [model, *(make_pipeline(each, model) for each in columns)]
    return lambda: [cross_validate(each, x, y, cv=FOLDS, scoring=METRICS, n_jobs=n_jobs) for each in sets]


def main(only):
    heading("evaluate: how many times faster", "job", "cross_validate", "target", *KINDS, "polars, beside n_jobs=-1")
    model = xgboost.XGBClassifier(n_estimators=30, enable_categorical=True)
    for rows in (10_000, 100_000):
        load = synthetic(rows)
        frame = load.frame.select(*load.numbers, "k0", "y")
        for job, (_, least) in JOBS.items():
            if re.search(only, name := f"{job}, {rows:,} rows"):
                ours = {kind: evaluate(each, job, model) for kind, each in as_kinds(frame).items()}
                peers = {"serial": by_hand(frame, job, model, None), "processes": by_hand(frame, job, model, -1)}
                times, results = race(ours | peers)
                expected = [each["test_roc_auc"].mean() for each in results["serial"]]
                assert all(np.allclose(results[kind]["mean"][::3], expected, atol=2e-3) for kind in KINDS), name
                ratios = (ratio(times["serial"] / times[kind], least) for kind in KINDS)
                row(name, ms(times["serial"]), f"{least}x", *ratios, ratio(times["processes"] / times["polars"]))
