"""Whether a function of a frame computes each row from that row alone. It cannot be read, so it is tried."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from treefeat.errors import TreefeatError, quote
from treefeat.frames import wrap
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.function_picks import made_up_rows, picked_columns
from treefeat.frames.functions import ROW_BY_ROW, ROW_NODES, call, convert, run_function, stand_in
from treefeat.frames.pandas_frame import PandasFrame
from treefeat.frames.polars_frames import LazyFrame, PolarsFrame

_BATCH_ROWS = 100
_SINGLE_ROWS = 16  # each costs a call of the function
_LAZY_ROWS = 10_000
_TOLERANCE = 1e-6  # vectorized float32 routines round differently at the ends of an array
_NOT_ROW_BY_ROW = re.compile("SLICE|JOIN|OPAQUE_PYTHON")

Function = Callable[[Any], Any]


class Trial(NamedTuple):
    """A few rows, before and after the function ran on the whole frame. The most telling come first."""

    before: EagerFrame
    after: EagerFrame


def check_row_by_row(function: Function, frame: Frame, result: Frame) -> list[str]:
    """Refuse a function that made `result` by reading across rows, and return the columns that it picks unnamed.

    On DuckDB and Spark its plan has been checked instead.
    """
    if isinstance(frame, EagerFrame) and isinstance(result, EagerFrame):
        written = [name for name in result.names if name not in frame or not _equal(frame, result, name)]
        return run_trial(function, frame.library, trial_of(frame, result, written))
    if not isinstance(frame, LazyFrame):
        return []
    if is_elementwise(function, frame):
        return picks(function, frame.library, made_up_rows(frame))
    rows = frame.sample(frame.names, _LAZY_ROWS, 0)

    def in_order(query: pl.LazyFrame) -> pl.LazyFrame:
        return run_function(function, frame.library, wrap(query)).native

    made = run_function(in_order, frame.library, rows).collect()
    return run_trial(in_order, frame.library, trial_of(rows, made, made.names[::-1]))


def is_elementwise(function: Function, frame: Frame) -> bool:
    """Whether polars itself vouches for the function, by taking a slice before it rather than after."""
    query = call(function, stand_in(frame)).native
    return not (ROW_NODES.search(query.explain(optimized=False)) or _NOT_ROW_BY_ROW.search(query.slice(1, 1).explain()))


def _equal(before: EagerFrame, after: EagerFrame, name: str) -> bool:
    return before.series(name).dtype == pl.Object or before.series(name).equals(after.series(name))


def trial_of(before: EagerFrame, after: EagerFrame, written: Sequence[str]) -> Trial:
    """`written` are the columns that the function made or changed."""
    drawn = np.random.default_rng(0).choice(before.height, min(before.height, _BATCH_ROWS), replace=False)
    telling = [row for row in dict.fromkeys(_telling_rows(before, after, written)) if row is not None]
    rows = np.array(list(dict.fromkeys([*telling[: _SINGLE_ROWS - 2], *drawn.tolist()])), dtype=np.intp)
    return Trial(before.rows(rows), after.rows(rows))


def _telling_rows(before: EagerFrame, after: EagerFrame, written: Sequence[str]) -> Iterator[int | None]:
    """A statistic of the frame may reach only a few rows: the filled ones, or the clipped extremes."""
    if not before.height:
        return
    if isinstance(before, PandasFrame):
        gaps = before.native.isna().to_numpy()
        first_gaps = gaps.argmax(axis=0)[gaps.any(axis=0)].tolist()
    else:
        first_gaps = [series.is_null().arg_max() for series in before.native if series.has_nulls()]
    for position, name in enumerate(written[:_SINGLE_ROWS]):
        series = after.series(name)
        if name in before and before.series(name).dtype == series.dtype != pl.Object:
            yield series.ne_missing(before.series(name)).arg_max()
        if series.dtype.is_numeric() or series.dtype == pl.Boolean:
            yield from (series.arg_min(), series.arg_max())
        if not position:
            yield from first_gaps[: _SINGLE_ROWS // 2]


def run_trial(function: Function, library: str, trial: Trial) -> list[str]:
    """Refuse a function that gives these rows other values in another order, in other company, or alone.

    Returns the columns that it `picks`.
    """
    before, after = trial
    rows = np.arange(before.height)
    if not len(rows):
        return []
    made = partial(_made, function, library)

    def made_if_it_runs(frame: EagerFrame) -> EagerFrame | None:
        try:
            return made(frame)
        except Exception:  # such rows would be refused when they are served, which misleads nobody
            return None

    with warnings.catch_warnings(action="ignore"):
        try:
            backwards = made(before.rows(rows[::-1]))
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            raise TreefeatError(
                f"the function fails on some of the rows, in another order ({cause}). {ROW_BY_ROW}"
            ) from error
        _compare(backwards, after.rows(rows[::-1]))
        singles = [rows[at : at + 1] for at in rows[:_SINGLE_ROWS]]
        for batch in (rows[::2], np.concatenate([rows[:2], rows]), *singles):
            _compare(made_if_it_runs(before.rows(batch)), after.rows(batch))
        # Gaps may be filled from other rows, even if training had none to fill.
        blank = _first_row_blank(before)
        if together := made_if_it_runs(blank):
            _compare(made_if_it_runs(blank.rows(rows[:1])), together.rows(rows[:1]))
    return picks(function, library, before)


def picks(function: Function, library: str, rows: EagerFrame) -> list[str]:
    """The columns without which the function would not fail, but give these rows other values."""

    def is_same_without(names: set[str]) -> bool:
        rest = [name for name in rows.names if name not in names]
        made = _made(function, library, rows.select(rest).collect()) if rest else whole
        return all(same_values(made, whole, name) for name in written if name in made)

    with warnings.catch_warnings(action="ignore"):
        try:
            whole = _made(function, library, rows)
        except pl.exceptions.PolarsError:  # the rows are made up
            return []
        written = [name for name in whole.names if name not in rows or not _equal(rows, whole, name)]
        return picked_columns(rows.names, is_same_without) if written else []


def _made(function: Function, library: str, frame: EagerFrame) -> EagerFrame:
    return call(function, convert(_renumbered(frame), library)).collect()


def _renumbered(frame: EagerFrame) -> EagerFrame:
    """New rows will not have training's row numbers, which a Series from outside is matched by."""
    if isinstance(frame, PandasFrame) and frame.native.index.dtype.kind in "iu":
        return PandasFrame(frame.native.reset_index(drop=True))
    return frame


def _first_row_blank(frame: EagerFrame) -> EagerFrame:
    if isinstance(frame, PolarsFrame):
        return wrap(
            frame.native.with_columns(pl.when(pl.int_range(pl.len()) > 0).then(pl.selectors.numeric()).name.keep())
        ).collect()
    native = frame.native.copy()
    native.iloc[0, [at for at, dtype in enumerate(native.dtypes) if dtype.kind == "f"]] = np.nan
    return PandasFrame(native)


def _compare(found: EagerFrame | None, expected: EagerFrame) -> None:
    if found is None or (found.names == expected.names and _renumbered(found).same(_renumbered(expected))):
        return
    for name in expected.names:
        if name not in found or found.height != expected.height or not same_values(found, expected, name):
            raise TreefeatError(
                f"the function gives a row another {quote(name)} when the other rows change. {ROW_BY_ROW}"
            )


def same_values(first: EagerFrame, second: EagerFrame, name: str) -> bool:
    """Whether a column has the same values in both frames, whatever dtype each guessed for them."""
    if _equal(first, second, name):
        return True
    return all(map(_same_value, first.series(name).to_list(), second.series(name).to_list()))


def _same_value(a: Any, b: Any) -> bool:
    a, b = (None if isinstance(value, float) and math.isnan(value) else value for value in (a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=_TOLERANCE)
    return a == b or str(a) == str(b)
