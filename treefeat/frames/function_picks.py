"""The columns that a function takes without naming them, as a selector does.

A function fails on rows that lack a column which it names. One that picks its columns would go on with other values.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from treefeat.frames.frame import EagerFrame
from treefeat.frames.polars_frames import LazyFrame, PolarsFrame

_QUOTED = re.compile(r"""(?='([^']*)'|"([^"]*)")""")
_MADE_UP_ROWS = 100


def picked_columns(names: Sequence[str], is_same_without: Callable[[set[str]], bool]) -> list[str]:
    """Leave columns out, by halves, until those are found whose absence changes a value."""
    picked, groups = set[str](), [names[::2], names[1::2]]
    while groups:
        if not (group := groups.pop()):
            continue
        try:
            if is_same_without(set(group)):
                continue
        except Exception as error:
            named = {single or double for single, double in _QUOTED.findall(str(error))}
            if named.intersection(group):
                groups.append([name for name in group if name not in named])
                continue
        if len(group) == 1:
            picked.update(group)
        else:
            groups += [group[::2], group[1::2]]
    return [name for name in names if name in picked]


def made_up_rows(frame: LazyFrame) -> EagerFrame:
    """Rows to try a function on without running the query. Each column has small numbers and some gaps."""
    numbers = np.random.default_rng(0).integers(0, 100, (len(frame.names), _MADE_UP_ROWS))
    columns = []
    for values, (name, dtype) in zip(numbers, frame.schema.items(), strict=True):
        holds = dtype.is_numeric() or dtype.is_temporal() or dtype in (pl.String, pl.Boolean)
        series = pl.Series(name, values).replace(1, None)
        columns.append(series.cast(dtype, strict=False) if holds else pl.Series(name, [None] * len(series), dtype))
    return PolarsFrame(pl.DataFrame(columns))
