"""The rows that every case runs on, and how a case is written."""

import datetime as dt
import functools
from typing import NamedTuple

import numpy as np
import polars as pl

ROWS = 120
SIZES = ["small", "medium", "large"]
NUMBERS = ["x", "single", "count", "flag"]
TEXTS = ["city", "size", "grade"]
DATES = ["day", "day_text", "moment", "zoned"]
FEATURES = [*NUMBERS, *TEXTS, *DATES]
TARGETS = ["y", "class", "amount", "weight"]


class Case(NamedTuple):
    verb: str
    accepts: list | None  # the step is taken once on each of these, and must refuse every other feature
    settings: dict


def case(verb, accepts=None, /, **settings):
    return Case(verb, accepts, settings)


def double_count(frame):
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.with_columns(doubled=pl.col("count") * 2.0)
    return frame.assign(doubled=frame["count"].astype(float) * 2)


def gap(a, b):
    return (a - b).abs()


FUNCTIONS = {"double_count": double_count, "gap": gap}


@functools.cache
def sample(seed=0):
    """Every kind of column, each with gaps. Other seeds have other levels and a wider range."""
    rng = np.random.default_rng(seed)
    row = np.arange(ROWS)
    x = rng.normal(size=ROWS) * (1 + seed)
    days = [dt.date(2021, 2, 1) + dt.timedelta(days=int(day)) for day in row + 300 * seed]
    moments = [dt.datetime(2021, 3, 20) + dt.timedelta(minutes=int(m)) for m in rng.integers(0, 30_000, ROWS)]
    frame = pl.DataFrame({
        "x": np.where(row % 17 == 5, np.nan, x),
        "single": pl.Series(rng.integers(0, 20, ROWS) / 10, dtype=pl.Float32),
        "count": pl.Series(rng.integers(-2, 6 + seed, ROWS), dtype=pl.Int8),
        "flag": rng.random(ROWS) < 0.4,
        "city": rng.choice(["Oslo", "New York", "o'Hare; \\\"x\"", "Zürich", f"seed {seed}"], ROWS),
        "size": rng.choice(SIZES, ROWS),
        "grade": pl.Series(rng.choice(SIZES, ROWS), dtype=pl.Enum(SIZES)),
        "day": days,
        "day_text": [day.isoformat() for day in days],
        "moment": moments,
        "zoned": pl.Series(moments).dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"),
    })  # fmt: skip
    gappy = [pl.when(pl.Series(rng.random(ROWS) > 0.08)).then(pl.col(name)) for name in frame.columns]
    return frame.with_columns(gappy).with_columns(
        y=pl.Series((x + rng.normal(size=ROWS) * 0.5 > 0).astype(int)),
        amount=pl.Series(5.0 * (row % 7 == 0) + 5.0 * (row >= 60) + rng.normal(size=ROWS) * 0.3),
        weight=pl.Series(rng.integers(1, 4, ROWS)),
        **{"class": pl.Series(np.array(["a", "b", "c"])[np.digitize(x, [-0.5, 0.5])])},
    )
