"""Rows and frames in threads and in forked workers."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from treefeat import Recipe

# In a process of its own, since polars has long since started its threads in this one.
PROGRAM = """
import multiprocessing, re, sys
import pandas as pd, polars as pl, treefeat

if sys.argv[2] == "nameless":  # as on a busy machine, where polars' new threads have not yet had a turn
    treefeat.frames.forks._WORKER = re.compile("no such thread")

recipe = treefeat.load(sys.argv[1])
row = {"x": 2.5, "k": "b", "day": "2021-03-15"}
batch = {name: [value] for name, value in row.items()}
kinds = {"dict": lambda: row, "pandas": lambda: pd.DataFrame(batch), "polars": lambda: pl.DataFrame(batch)}
kinds["lazy"] = lambda: pl.LazyFrame(batch)

def work(kind):
    try:
        result = recipe.transform(kinds[kind]())
    except treefeat.TreefeatError as error:
        return "refused" if 'get_context("spawn")' in str(error) else str(error)
    result = result.collect() if kind == "lazy" else result
    return str(result["day_weekday"] if kind == "dict" else result["day_weekday"][0])

for used in ("dict", "polars"):
    work(used)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.map_async(work, kinds).get(60))
print(*map(work, kinds))
"""


def fitted():
    frame = pl.DataFrame(
        {"x": [1.0, 2.0, 3.0], "k": ["a", "b", "b"], "day": ["2021-01-01", "2021-01-02", "2021-02-03"]}
    )
    return Recipe().discretize("x", bins=[2]).onehot("k").periodic("day", parts=["weekday"]).fit(frame)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.parametrize("threads", ["named", "nameless"])
def test_a_forked_worker_never_hangs(tmp_path, threads):
    fitted().save(path := tmp_path / "recipe.json")
    done = subprocess.run([sys.executable, "-c", PROGRAM, path, threads], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["1 1 1 1", "1 refused refused refused", "1 1 1 1"], done.stderr


def test_threads_share_a_recipe_while_its_functions_come_and_go():
    recipe = fitted()

    def work(number):
        x = [None, True, 2.5, 2**60][number % 4]
        result = recipe.transform({"x": x, "k": "ab"[number % 2], "day": "2021-03-15", f"note{number % 99}": number})
        return result["x_bin"], result["k_b"], result[f"note{number % 99}"]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(work, range(200)))
    finally:
        sys.setswitchinterval(interval)
    assert results == [([None, 0, 1, 1][number % 4], number % 2, number) for number in range(200)]
