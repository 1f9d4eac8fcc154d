"""Native calls by what they do to a chain, each spelled for pandas and for polars."""

import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from sklearn.model_selection import train_test_split

from tests.frames import KINDS, columns

X, N = pl.col("x"), pl.col("n")
LIMIT = 0.2
TABLE = pl.DataFrame({"k": ["a", "b", "c"], "w": [1.0, 2.0, 4.0]})


def rows(count=120, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({
        "id": np.arange(count),
        "x": rng.normal(size=count),
        "gappy": np.where(rng.random(count) < 0.2, np.nan, rng.normal(size=count)),
        "n": rng.integers(0, 9, count),
        "k": rng.choice(list("abcd"), count),
        "y": rng.normal(size=count),
    }, nan_to_null=True)  # fmt: skip


class Native(NamedTuple):
    pandas: Any = None
    polars: Any = None
    lazy: Any = ...  # the same as for polars

    def on(self, kind):
        return self.polars if kind == "lazy" and self.lazy is ... else getattr(self, kind)


def kind_of(frame):
    return "pandas" if isinstance(frame, pd.DataFrame) else "polars" if isinstance(frame, pl.DataFrame) else "lazy"


def cases(calls):
    return [(kind, name) for name, call in calls.items() for kind in KINDS if call.on(kind)]


def in_place(change):
    def call(frame):
        change(frame)
        return frame

    return call


def table_for(frame, table=TABLE):
    return table.to_pandas() if isinstance(frame, pd.DataFrame) else table.lazy() if kind_of(frame) == "lazy" else table


def sines(frame):
    return np.sin(columns(frame)["id"])


COPIES = {
    "copy": Native(lambda f: f.copy(), lambda f: f.clone()),
    "copy.copy": Native(copy.copy, copy.copy),
    "deepcopy": Native(copy.deepcopy, copy.deepcopy),
    "pipe": Native(lambda f: f.pipe(lambda g: g), lambda f: f.pipe(lambda g: g.clone())),
    "reset_index": Native(lambda f: f.reset_index(drop=True)),
    "set_axis": Native(lambda f: f.set_axis(range(len(f), 0, -1))),
    "unbound": Native(lambda f: pd.DataFrame.copy(f), lambda f: type(f).clone(f)),
    "lazy": Native(None, lambda f: f.lazy()),
    "collect": Native(None, None, lambda f: f.collect()),
    "collect_all": Native(None, None, lambda f: pl.collect_all([f])[0]),
    "to_pandas": Native(None, lambda f: f.to_pandas(), lambda f: f.collect().to_pandas()),
    "from_pandas": Native(lambda f: pl.from_pandas(f)),
    "rechunk": Native(None, lambda f: f.rechunk(), lambda f: f.cache()),
}

ROWS = {
    "mask": Native(lambda f: f[f.x > 0], lambda f: f.filter(f["x"] > 0), None),
    "filter": Native(lambda f: f[(f.x > f.id / 100) | (f.n < 3)], lambda f: f.filter((pl.col("y") < X) | (N < 3))),
    "levels": Native(lambda f: f[f.k.isin(["a", "c", "d"])], lambda f: f.remove(k="b")),
    "query": Native(lambda f: f.query("x < @LIMIT")),
    "loc": Native(lambda f: f.loc[f.n != 2]),
    "iloc": Native(lambda f: f.iloc[::-2], lambda f: f[::2]),
    "positions": Native(lambda f: f.take(range(5, len(f))), lambda f: f[list(range(5, len(f))), :], None),
    "dropna": Native(lambda f: f.dropna(), lambda f: f.drop_nulls()),
    "dropna anew": Native(lambda f: f.dropna(ignore_index=True)),
    "dropna in place": Native(in_place(lambda f: f._update_inplace(f.dropna()))),
    "sort": Native(lambda f: f.sort_values("x"), lambda f: f.sort("x")),
    "sort anew": Native(lambda f: f.sort_values(["k", "x"], ignore_index=True), lambda f: f.reverse()),
    "sample": Native(
        lambda f: f.sample(frac=0.9, random_state=0), lambda f: f.sample(fraction=0.9, shuffle=True, seed=0), None
    ),
    "head": Native(lambda f: f.head(90), lambda f: f.head(90)),
    "tail": Native(lambda f: f.tail(90), lambda f: f.tail(90)),
    "largest": Native(lambda f: f.nlargest(80, "x"), lambda f: f.top_k(80, by="x")),
    "unique": Native(lambda f: f.drop_duplicates("id"), lambda f: f.unique("id")),
    "split": Native(*[lambda f: train_test_split(f, random_state=0)[0]] * 2, None),
    "group": Native(lambda f: dict(iter(f.groupby(f.n > 1)))[True], None),
    "semi join": Native(None, lambda f: f.join(table_for(f), "k", how="semi")),
}

COLUMNS = {
    "choose": Native(*[lambda f: f[["y", "id", "x", "n", "k"]]] * 2, lambda f: f.select("y", "id", "x", "n", "k")),
    "select": Native(lambda f: f.loc[:, f.columns != "gappy"], lambda f: f.select(pl.exclude("gappy"))),
    "drop": Native(lambda f: f.drop(columns="gappy"), lambda f: f.drop("gappy")),
    "drop in place": Native(in_place(lambda f: f.pop("gappy")), in_place(lambda f: f.drop_in_place("gappy")), None),
    "order": Native(lambda f: f.iloc[:, ::-1], lambda f: f.select(f.collect_schema().names()[::-1])),
    "by type": Native(lambda f: f.select_dtypes("number"), lambda f: f.select(pl.selectors.numeric())),
    "numeric data": Native(lambda f: f._get_numeric_data()),
    "rename": Native(lambda f: f.rename(columns={"gappy": "g"}), lambda f: f.rename({"gappy": "g"})),
    "swap": Native(lambda f: f.rename(columns={"x": "n", "n": "x"}), lambda f: f.rename({"x": "n", "n": "x"})),
    "alias": Native(None, lambda f: f.select(pl.exclude("gappy"), g="gappy")),
    "rename in place": Native(
        *[in_place(lambda f: setattr(f, "columns", [n.replace("gappy", "g") for n in f.columns]))] * 2, None
    ),
}

COMPUTED = {
    "assign": Native(lambda f: f.assign(z=lambda g: g.x * g.n), lambda f: f.with_columns(z=X * N)),
    "replace": Native(lambda f: f.assign(x=lambda g: g.x.abs(), c=1), lambda f: f.with_columns(X.abs(), c=1)),
    "generator": Native(None, lambda f: f.with_columns((pl.col(n) * 2).alias(f"{n}2") for n in "xn")),
    "select": Native(None, lambda f: f.select("id", "y", "k", "x", "n", z=X + 1)),
    "function": Native(None, lambda f: f.with_columns(z=X.map_batches(np.sin, pl.Float64))),
    "astype": Native(lambda f: f.astype({"n": float, "y": float}), lambda f: f.cast({"n": float, "y": float})),
    "category": Native(lambda f: f.astype({"k": "category"}), lambda f: f.cast({"k": pl.Categorical})),
}

# Each adds the column "w".
READY = {
    "setitem": Native(in_place(lambda f: f.__setitem__("w", sines(f))), None),
    "insert": Native(
        in_place(lambda f: f.insert(0, "w", sines(f))),
        in_place(lambda f: f.insert_column(0, pl.Series("w", sines(f)))),
        None,
    ),
    "series": Native(lambda f: f.assign(w=np.sin(f.id)), lambda f: f.with_columns(w=pl.Series(sines(f)))),
    "hstack": Native(lambda f: f.eval("w = id * 2"), lambda f: f.hstack([pl.Series("w", sines(f))]), None),
    "merge": Native(lambda f: f.merge(table_for(f), "left"), lambda f: f.join(table_for(f), "k", how="left")),
    "join": Native(lambda f: f.join(table_for(f).set_index("k"), on="k")),
    "rank": Native(lambda f: f.assign(w=lambda g: g.x.rank()), lambda f: f.with_columns(w=X.rank())),
}

# By the words that name the call in a refusal.
LOST = {
    "concat": Native(lambda f: pd.concat([f, f]), lambda f: pl.concat([f, f])),
    "in place": Native(
        in_place(lambda f: f.__setitem__("x", 0.5)), in_place(lambda f: f.__setitem__((0, "x"), 0.5)), None
    ),
    "fill": Native(lambda f: f.fillna({"x": 0}), lambda f: f.fill_nan(0)),  # it changes no training row
    "shift": Native(lambda f: f.shift(), lambda f: f.shift()),
    "assign|with_columns": Native(lambda f: f.assign(x=lambda g: g.x.rank()), lambda f: f.with_columns(X - X.mean())),
    "assign": Native(lambda f: f.assign(x=f.x + 1)),
    "inner": Native(lambda f: f.merge(table_for(f)), lambda f: f.join(table_for(f), "k")),
    "turned": Native(
        lambda f: f.merge(table_for(f, pl.concat([TABLE, TABLE])), "left"),
        lambda f: f.join(table_for(f, pl.concat([TABLE, TABLE])), "k", how="left"),
    ),
    "into another": Native(lambda f: table_for(f).merge(f, "left"), lambda f: table_for(f).join(f, "k", how="left")),
    "max|group_by": Native(lambda f: f.groupby("k").max().reset_index(), lambda f: f.group_by("k").max()),
    "operator|mul": Native(*[lambda f: f[["id", "x", "n", "y"]] * 2] * 2, None),
    "rolling": Native(lambda f: f[["id", "x", "n", "y"]].rolling(2).mean()),
    "get_dummies|to_dummies": Native(lambda f: pd.get_dummies(f, columns=["k"]), lambda f: f.to_dummies("k"), None),
}
