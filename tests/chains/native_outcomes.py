"""Prints all that some native calls give: before treefeat is imported, and then outside and inside a chain."""

import copy
import pickle
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl

DATA = {"a": [3, 1, 2], "b": [0.5, None, 2.5], "k": ["u", "v", "u"]}


def query(f):
    limit = 1  # noqa: F841
    return f.query("a > @limit")


def chained_assignment(f):
    f[f.a > 1]["b"] = 0
    f[["a", "b"]].fillna(0, inplace=True)
    return f


def write_to_a_slice(f):
    part = f.iloc[:2]
    part.iloc[0, 0] = 9
    return f, part


def warn(value):
    warnings.warn("from the user's function", UserWarning, stacklevel=1)
    return value


IN_PANDAS = [
    query, chained_assignment, write_to_a_slice, copy.copy,
    lambda f, factor=2: f.eval("c = a * @factor"),
    lambda f: f.query("a > @unknown"),
    lambda f: f.assign(c=lambda g: warn(g.a), d=[1, 2, 3]),
    lambda f: f.assign(c=[1]),
    lambda f: f.assign(**{f"c{n}": np.arange(3.0) for n in range(101)}).shape,
    lambda f: f.astype({"a": "int8"}, copy=False),
    lambda f: f.astype(int),
    lambda f: f[(f.a > 1).iloc[::-1]],
    lambda f: f[["a", "a"]].copy().T,
    lambda f: f.drop(columns="nothing"),
    lambda f: f.merge(f, on="k"),
    lambda f: pd.concat([f, f.a], axis=1),
    lambda f: [part for _, part in f.groupby("k")],
    lambda f: f[["a"]].rolling(2).sum(),
    lambda f: f.set_flags(allows_duplicate_labels=False).take([0, 0]),
    lambda f: (f.attrs.update(unit="kg"), f.dropna().attrs, f.describe()),
    lambda f: pickle.loads(pickle.dumps(f)),
]  # fmt: skip

IN_POLARS = [
    copy.deepcopy,
    lambda f: f.with_columns(pl.col(name) * 2 for name in "ab"),
    lambda f: f.with_columns(pl.col("a").map_elements(lambda v: warn(v), return_dtype=pl.Int64)),
    lambda f: f.filter(pl.col("a") == None),  # noqa: E711
    lambda f: f.filter(None),
    lambda f: f.filter(iter([pl.col("a") > 1])),
    lambda f: f.select("nothing"),
    lambda f: f.head(1, 2),
    lambda f: f[::2],
    lambda f: f.join(f, "k", how="outer").sort("a", "a_right"),
    lambda f: f.join(f),
    lambda f: f.join(other=f, on="a", maintain_order="left"),
    lambda f: f.melt("k"),
    lambda f: f.lazy().collect(streaming=True),
    lambda f: f.group_by("k", maintain_order=True).len(),
    lambda f: f.partition_by("k", as_dict=True),
    lambda f: f.sql("SELECT a FROM self"),
    lambda f: f == f,
    lambda f: pl.concat(f for _ in range(2)),
    lambda f: pl.concat([]),
    lambda f: (f.insert_column(0, pl.Series("z", [1, 2, 3])) is f, f),
    lambda f: pickle.loads(pickle.dumps((f, pl.concat)))[0],
]


def outcome(call, frame):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call(frame)
            result = result.collect() if isinstance(result, pl.LazyFrame) else result
            text = f"{type(result)} {result} {getattr(result, 'dtypes', '')}"
        except Exception as error:
            text = f"raised {type(error)} {str(error).splitlines()[0]}"
    text = "a query" if " at 0x" in text or "naive plan" in text else text
    return repr((text, [(each.category, str(each.message), each.filename, each.lineno) for each in caught]))


for mode in sys.argv[1:]:
    print("=====")
    if mode != "without":
        import treefeat  # noqa: F401

        some_chain = pl.DataFrame(DATA).tf.drop("a")
    for make, calls in ((pd.DataFrame, IN_PANDAS), (pl.DataFrame, IN_POLARS), (pl.LazyFrame, IN_POLARS)):
        for call in calls:
            print(outcome(call, make(DATA | {"z": [0] * 3}).tf.drop("z") if mode == "inside" else make(DATA)))
