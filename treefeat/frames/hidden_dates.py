"""Dates that no column's type shows: those in a pandas index, and text in the usual spellings."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd
import polars as pl

from treefeat.frames.frame import Frame
from treefeat.frames.pandas_columns import any_series

_SPELLINGS = {
    r"\d\d?[-/.]\d\d?[-/.]\d{4}": ("%d %m %Y", "%m %d %Y"),
    r"\d\d?/\d\d?/\d\d": ("%d %m %y", "%m %d %y"),  # with other marks, these are as often versions or codes
    r"\d{4}[-/.]\d\d?[-/.]\d\d?": ("%Y %m %d",),
    r"\d\d?[- ][A-Za-z]{3,9}[- ]\d{4}": ("%d %b %Y",),
    r"\d\d?-[A-Za-z]{3}-\d\d": ("%d %b %y",),
    r"[A-Za-z]{3,9} \d\d?,? \d{4}": ("%b %d %Y",),
    r"(?:19|20)\d\d[-/]\d\d": ("%Y %m",),
    r"(?:19|20)\d{6}": ("%Y%m%d",),
    r"(?:19|20)\d\d[- ][A-Za-z]{3,9}": ("%Y %b",),
    r"[A-Za-z]{3,9}[- ](?:19|20)\d\d": ("%b %Y",),
    r"(?:19|20)\d\d[- ]?Q[1-4]": ("%Y %m",),
    r"Q[1-4][- ](?:19|20)\d\d": ("%m %Y",),
}
_QUARTERS = {"Q1": " 01", "Q2": " 04", "Q3": " 07", "Q4": " 10"}
# Names are cut to three letters, since polars 1.37 panics where "%B" meets a short one.
_LONG_MONTH = r"(?i)([a-z]{3})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)\b"
_TIME_OF_DAY = r"(?:[T ]\d\d?:\d\d.*)?"


def index_dates(frame: Frame) -> dict[str, pd.Index]:
    """By name, the levels of a pandas frame's index that hold dates."""
    if not isinstance(frame.native, pd.DataFrame):
        return {}
    index, found = frame.native.index, {}
    for level in map(index.get_level_values, range(index.nlevels)):
        name = "the index" if level.name is None else str(level.name)
        if isinstance(level, pd.PeriodIndex):
            found[name] = level.to_timestamp()
        elif level.inferred_type in ("datetime64", "date"):
            found[name] = pd.DatetimeIndex(level)
        elif level.inferred_type == "string" and (days := written_days(any_series(level))) is not None:
            found[name] = pd.DatetimeIndex(days.to_numpy())
    return found


def written_days(text: pl.Series) -> pl.Series | None:
    """The days that a column of text spells, if every cell spells one.

    They only put rows in order, so a guess will do. Where day and month could be either way round, the more
    evenly spaced reading is taken.
    """
    first = str(text.drop_nulls().first())[:40].strip()
    for spelling, formats in _SPELLINGS.items():
        if re.fullmatch(spelling + _TIME_OF_DAY, first):
            cells = text.cast(pl.String).str.strip_chars().replace("", None)
            fields = cells.str.extract(f"^({spelling}){_TIME_OF_DAY}$").str.replace_many(_QUARTERS)
            fields = fields.str.replace_all("[-/., ]+", " ").str.strip_chars().str.replace(_LONG_MONTH, "$1")
            readings = [fields.str.to_date(format, strict=False) for format in formats]
            return min((r for r in readings if r.null_count() == cells.null_count()), key=_unevenness, default=None)
    return None


def _unevenness(days: pl.Series) -> float:
    steps = np.diff(np.unique(days.drop_nulls().to_physical().to_numpy()))
    return float(steps.max() / steps.min()) if len(steps) else 0.0
