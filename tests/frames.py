"""The same data as each kind of frame, and any kind of frame as plain values."""

import datetime as dt
import math

import pandas as pd
import polars as pl
import pytest

KINDS = ("pandas", "polars", "lazy")


def as_kind(kind, data):
    """`data` is a polars frame, or a dict of columns."""
    frame = data if isinstance(data, pl.DataFrame) else pl.DataFrame(data, strict=False)
    if kind == "pandas":
        table = frame.to_pandas(date_as_object=True)
        enums = {name: dtype.categories.to_list() for name, dtype in frame.schema.items() if dtype == pl.Enum}
        return table.assign(**{n: table[n].cat.set_categories(levels, ordered=True) for n, levels in enums.items()})
    return frame.lazy() if kind == "lazy" else frame


def columns(frame):
    """A dict of lists, with None for every spelling of missing."""
    if isinstance(frame, pd.DataFrame):
        return {name: [_plain(value) for value in column.tolist()] for name, column in frame.items()}
    frame = frame.tf.collect() if isinstance(frame, pl.LazyFrame) else frame
    return {series.name: [_plain(value) for value in series.to_list()] for series in frame}


def _plain(value):
    if value is pd.NA or value is pd.NaT or (isinstance(value, float) and math.isnan(value)):
        return None
    return value.astimezone(dt.UTC) if getattr(value, "tzinfo", None) else value


def names(frame):
    return frame.collect_schema().names() if isinstance(frame, pl.LazyFrame) else list(frame.columns)


def dtypes(frame):
    return dict(frame.dtypes) if isinstance(frame, pd.DataFrame) else dict(frame.collect_schema())


def assert_same(actual, expected):
    """The same columns in the same order. Floats may differ by the order of a sum."""
    actual, expected = (each if isinstance(each, dict) else columns(each) for each in (actual, expected))
    assert list(actual) == list(expected)
    for name, values in expected.items():
        if actual[name] != values:
            assert actual[name] == [pytest.approx(v, rel=1e-9) if isinstance(v, float) else v for v in values], name


def score(report, features="engineered", metric=None, column="mean"):
    """One cell of the table that `evaluate` returns; by default of its first metric."""
    table = columns(report)
    rows = zip(table["features"], table["metric"], table[column], strict=True)
    return next(value for name, each, value in rows if name == features and metric in (None, each))
