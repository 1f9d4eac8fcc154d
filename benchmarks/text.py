"""`text` and `nearby` on real tasks: lift and speed against skrub, and how time and memory grow.

python -m benchmarks.text FOLDER [lift] [speed] [growth], where the folder holds the tasks and their `judge.py`.
"""

import argparse
import importlib
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import skrub
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.preprocessing import TargetEncoder

from benchmarks.memory import in_new_process, resident
from benchmarks.timing import as_kinds, finished, heading, ms, race, ratio, row
from treefeat import Recipe

REVIEW = "Review Text"
JOBS, BOOKS = ["employee_position_title", "division"], ["title", "original_title", "authors"]

CHAINS = {
    "clothing_reviews": lambda y: (
        Recipe().text(["Title", REVIEW], target=y, drop=True).target_encode("Clothing ID", target=y, drop=True)
    ),
    "employee_salaries": lambda y: Recipe().text(JOBS, target=y).target_encode(JOBS, target=y, drop=True),
    "goodbooks": lambda y: Recipe().text(BOOKS, target=y).target_encode("authors", target=y).drop(BOOKS),
    "tweets": lambda y: Recipe().text("text", target=y, drop=True),
    "california": lambda y: Recipe().nearby(["Latitude", "Longitude"], target=y),
}


def lift(judge):
    heading("Change in test loss against the raw columns", "task", "treefeat", "skrub, the better of two encoders")
    for name, chain in CHAINS.items():
        task = judge.load(name)
        x, y, new = task.train.drop(columns=task.target), task.train[task.target], task.test.drop(columns=task.target)
        raw = judge.loss(task, task.train, task.test)
        encoders = (skrub.StringEncoder(random_state=0), TargetEncoder(target_type="continuous", random_state=0))
        peers = [skrub.TableVectorizer(high_cardinality=encoder) for encoder in encoders]
        ours, *theirs = (
            judge.loss(task, each.fit_transform(x, y), each.transform(new)) / raw - 1
            for each in (chain(task.target), *peers)
        )
        row(name, f"{ours:+.1%}", f"{min(theirs):+.1%}")


def speed(judge):
    task = judge.load("clothing_reviews")
    train, test = (as_kinds(pl.from_pandas(rows[[REVIEW, task.target]])) for rows in (task.train, task.test))
    peer = skrub.StringEncoder(random_state=0)
    recipes = {kind: Recipe().text(REVIEW, target=task.target) for kind in train}
    fits = {kind: lambda kind=kind: finished(recipes[kind].fit_transform(train[kind])) for kind in train}
    fit_times, fitted = race(fits | {"skrub": lambda: peer.fit_transform(task.train[REVIEW])})
    replays = {kind: lambda kind=kind: finished(recipes[kind].transform(test[kind])) for kind in test}
    replay_times, replayed = race(replays | {"skrub": lambda: peer.transform(task.test[REVIEW])})

    known, y = task.test[REVIEW].notna().to_numpy(), task.test[task.target]
    theirs = Ridge().fit(fitted["skrub"], task.train[task.target]).predict(replayed["skrub"])
    for kind in test:
        ours = np.asarray(replayed[kind][f"Review_Text_score_from_{task.target}"])
        assert r2_score(y[known], ours[known]) > r2_score(y[known], theirs[known]), kind
    heading("Clothing reviews: how many times faster than StringEncoder", "job", "skrub", *train)
    for job, times in (("fit", fit_times), ("replay", replay_times)):
        row(job, ms(times["skrub"]), *(ratio(times["skrub"] / times[kind], 2) for kind in train))


def cost(reviews, target, copies):
    """Seconds to fit, seconds to replay, and the bytes that the process grew by. Each copy has words of its own."""
    marked = (reviews.with_columns(pl.col(REVIEW).str.replace_all("ed ", f"ed{copy} ")) for copy in range(copies))
    frame, recipe = pl.concat(marked, rechunk=True), Recipe().text(REVIEW, target=target)
    recipe.fit(frame.head(100))  # loads the libraries
    Path("/proc/self/clear_refs").write_text("5")
    before, start = resident("VmRSS"), time.perf_counter()
    recipe.fit_transform(frame)
    fitted = time.perf_counter()
    score = recipe.transform(frame)[f"Review_Text_score_from_{target}"]
    assert score.null_count() == frame[REVIEW].null_count()
    return fitted - start, time.perf_counter() - fitted, resident("VmHWM") - before


def growth(judge):
    task = judge.load("clothing_reviews")
    reviews = pl.from_pandas(task.train[[REVIEW, task.target]])
    small, large = (in_new_process(cost, reviews, task.target, copies) for copies in (1, 10))
    heading("Ten times the reviews: how many times the cost", "fit", "replay", "memory")
    row(*(ratio(more / less, most=13) for less, more in zip(small, large, strict=True)))


PARTS = {part.__name__: part for part in (lift, speed, growth)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.text", description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}; by default all")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers' deprecations
    sys.path.insert(0, arguments.folder)
    for name in arguments.parts:
        PARTS[name](importlib.import_module("judge"))
