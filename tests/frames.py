"""Frames of each kind, and the cells of a report."""

from treefeat.testing.frames import KINDS, as_kind, assert_same, columns, dtypes, names

__all__ = ["KINDS", "as_kind", "assert_same", "columns", "dtypes", "names", "score"]


def score(report, features="engineered", metric=None, column="mean"):
    """One cell of the table that `evaluate` returns; by default of its first metric."""
    table = columns(report)
    rows = zip(table["features"], table["metric"], table[column], strict=True)
    return next(value for name, each, value in rows if name == features and metric in (None, each))
