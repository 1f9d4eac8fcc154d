"""Mistakes that would fill the memory are refused first, with the way out."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import treefeat
from tests.frames import names
from treefeat import Recipe, TreefeatError

REFUSALS = """
import resource, numpy as np, polars as pl, treefeat
from sklearn.ensemble import RandomForestRegressor
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
ids = pl.select(id=pl.int_range(1_000_000).cast(pl.String))
wide = pl.DataFrame(np.ones((100, 500)))
row = pl.int_range(1_000_000)
many = pl.select(few=row % 4_900, k=row % 400_000, label=row % 900, x=row.shuffle(0) / 7, y=row.shuffle(1) / 7)
forest = RandomForestRegressor(4_000)
for frame, step in (
    (ids, lambda tf: tf.onehot("id")),
    (wide, lambda tf: tf.cross(wide.columns, degree=4)),
    (many, lambda tf: tf.target_encode("k", target="label", task="classification")),
    (many, lambda tf: tf.periodic("x", list(range(2, 20_002)))),
    (many.head(20_000), lambda tf: tf.leaves("x", target="y", model=forest)),
    (many, lambda tf: tf.onehot("few")),
):
    for each in (frame, frame.lazy(), frame.to_pandas()):
        try:
            print(type(step(each.tf)).__name__)
        except treefeat.TreefeatError as error:
            print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_huge_mistakes_are_refused_under_a_memory_cap():
    lines = subprocess.check_output([sys.executable, "-c", REFUSALS], text=True).splitlines()
    assert len(lines) == 18
    assert all(line.startswith("onehot: 1,000,000 new columns") and "min_frequency=" in line for line in lines[:3])
    assert all(line.startswith("cross: 2,573,031,125 new columns") and "top=" in line for line in lines[3:6])
    assert all(line.startswith("target_encode: ") and "max_cells=" in line for line in lines[6:9])
    assert all(line.startswith("periodic: 20,000 new columns") and "max_columns=" in line for line in lines[9:12])
    assert all(line.startswith("leaves: ") and "max_leaves=" in line for line in lines[12:15])
    in_memory, lazy = lines[15::2], lines[16]  # a lazy result is not made yet, and can stream to a file
    assert all(line.startswith("onehot: 4,900,000,000 cells") and "max_cells=" in line for line in in_memory)
    assert lazy == "LazyFrame"


@pytest.mark.parametrize(("method", "settings", "limit"), [
    ("onehot", {"columns": "k"}, "max_columns"),
    ("onehot", {"columns": "k", "min_frequency": 1}, "max_columns"),
    ("thermometer", {"columns": "k"}, "max_columns"),
    ("ordinal", {"columns": "k"}, "max_levels"),
    ("count_encode", {"columns": "k"}, "max_levels"),
    ("target_encode", {"columns": "k", "target": "y"}, "max_levels"),
    ("aggregate", {"columns": "a", "by": "k"}, "max_levels"),
    ("discretize", {"columns": "k", "bins": 20}, "max_levels"),
    ("cross", {"columns": ["k", "a"], "ops": "cat"}, "max_levels"),
    ("cross", {"columns": ["k", "a", "b"], "ops": ["add", "mul"]}, "max_columns"),
    ("cross", {"columns": ["k", "a", "b"], "ops": ["add", "mul"], "target": "y", "top": 1}, "max_candidates"),
    ("leaves", {"target": "y"}, "max_leaves"),
    ("leaves", {"target": "y"}, "max_columns"),
])  # fmt: skip
def test_each_limit_names_the_parameter_that_raises_it(make, method, settings, limit):
    k = np.arange(40)
    step = getattr(make({"k": k, "a": k % 3, "b": k % 5, "y": k * 1.5}).tf, method)
    with pytest.raises(TreefeatError, match=f"^{method}: .* above the limit of 5. .*, or raise {limit}="):
        step(**settings, **{limit: 5})
    assert len(names(step(**settings, **{limit: 100}))) > 4


def test_the_size_of_a_recipe_file(tmp_path):
    Recipe().count_encode("k").fit(pl.DataFrame({"k": range(1000)})).save(tmp_path / "recipe.json")
    with pytest.raises(TreefeatError, match=r"load: .* above the limit of 1,000.*raise max_bytes="):
        treefeat.load(tmp_path / "recipe.json", max_bytes=1000)
