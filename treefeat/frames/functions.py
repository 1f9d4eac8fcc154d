"""Users' functions: of whole frames for `pipe`, and of two expressions for `cross`."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from treefeat.errors import TreefeatError, quote
from treefeat.frames import wrap
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.pandas_frame import PandasFrame
from treefeat.frames.polars_frames import LazyFrame, PolarsFrame
from treefeat.frames.polars_plan import PolarsPlan, literal_column
from treefeat.frames.sql.frame import SqlFrame
from treefeat.frames.sql.plan import SqlPlan
from treefeat.frames.types import FLOAT

ROW = "__tf_row"
ROW_NODES = re.compile(r"^\s*(FILTER|SORT|SLICE|UNIQUE|AGGREGATE|EXPLODE|UNPIVOT|UNION|SEMI|ANTI)|\.(reverse)\(", re.M)
ROW_BY_ROW = (
    "Each row must be computed from that row alone, or it would get another value when it is served. For earlier "
    "rows use lag or rolling, and for a group's statistics aggregate."
)
_JOINS = re.compile(r"^\s*(\w+)[\w ]* JOIN", re.M)
_KEEP_ROWS = "It must keep the rows and their order: filter and sort outside the function."
_MOVES_ROWS = f"the function filters, sorts or groups the rows. {_KEEP_ROWS}"
_DTYPES = {"float": pl.Float64, "integer": pl.Int64, "text": pl.String, "date": pl.Date, "datetime": pl.Datetime}
_INSIDE = ContextVar("inside a user's function of a frame", default=False)


def refuse_inside_function() -> None:
    if _INSIDE.get():
        raise TreefeatError(
            "this was called inside a function given to pipe, where it would learn anew from every batch. "
            "Move the step out of the function and into the chain."
        )


def call(function: Callable[[Any], Any], frame: Frame) -> Frame:
    """What the function makes of a copy of the frame."""
    given = frame.snapshot().native
    token = _INSIDE.set(True)
    try:
        returned = function(given)
    finally:
        _INSIDE.reset(token)
    if not isinstance(returned, type(given)):
        found = type(returned).__name__
        raise TreefeatError(f"the function returned {found}. It must return the kind of frame that it is given.")
    return wrap(returned)


def run_function(
    function: Callable[[Any], Any],
    library: str,
    frame: Frame,
    datetimes: Collection[str] = (),
    aside: Collection[str] = (),
) -> Frame:
    """Call a function that was written for `library` on a frame of any library, and check its rows.

    It does not see the columns that are set `aside`.
    """
    if aside := [name for name in aside if name in frame and not isinstance(frame, SqlFrame)]:
        rest = frame.select([name for name in frame.names if name not in aside])
        return _beside(run_function(function, library, rest, datetimes), frame.select(aside))
    given = convert(frame, library, datetimes)
    if not isinstance(frame, EagerFrame):
        result = _run_on_query(function, given)
    else:
        result = call(function, given).collect()
        _check_rows(given.collect(), result)
        if isinstance(frame, PandasFrame) != isinstance(result, PandasFrame):
            return _brought_back(frame, given.collect(), result)
    return result.select(result.names)  # a new frame, even if the function returned its own


def _beside(left: Frame, right: Frame) -> Frame:
    if isinstance(left, PandasFrame):
        return wrap(pd.concat([left.native, right.native], axis=1))
    return wrap(pl.concat([left.native, right.native], how="horizontal"))


def datetime_columns(frame: Frame) -> list[str]:
    if not isinstance(frame, PandasFrame):
        return []
    return [name for name, dtype in zip(frame.names, frame.native.dtypes, strict=True) if dtype.kind == "M"]


def columns_by_kind(frame: Frame) -> dict[str, list[str]]:
    """For the kinds that new rows may hold in another dtype."""
    kinds: dict[str, list[str]] = {}
    for name in [] if isinstance(frame, SqlFrame) else frame.names:
        if (kind := frame.type(name).kind) in _DTYPES:
            kinds.setdefault(kind, []).append(name)
    return kinds


def as_trained(frame: Frame, kinds: Mapping[str, Sequence[str]], nullable: Collection[str]) -> Frame:
    """With the kinds of training, since a function may spell 30 and 30.0 differently, and fails on a bare None.

    With gaps, pandas holds integers only in a dtype that NumPy's functions refuse. Only the `nullable` get that.
    """
    if not isinstance(frame, EagerFrame):
        return frame
    for kind, names in kinds.items():
        for name in names:
            if name not in frame or (arrived := frame.type(name).kind) == kind:
                continue
            if arrived not in ("float", "integer", "empty") or (values := _held_as(frame.series(name), kind)) is None:
                continue
            if isinstance(frame, PandasFrame) and kind == "integer" and values.has_nulls():
                frame = frame.with_column(name, values.to_pandas().astype("Int64" if name in nullable else float))
            else:
                frame = frame.with_column(name, values)
    return frame


def _held_as(values: pl.Series, kind: str) -> pl.Series | None:
    """Numbers or gaps in the dtype of a kind. None if that would change a value."""
    numbers = values.cast(pl.Float64).fill_nan(None)
    if numbers.is_null().all():
        return pl.Series(values.name, [None] * len(values), _DTYPES[kind])
    if kind not in ("float", "integer"):
        return None
    held = numbers.cast(_DTYPES[kind], strict=False)
    return held if held.cast(pl.Float64).equals(numbers) else None


def check_library(library: str, frame: Frame) -> None:
    """Refuse a frame that cannot be handed to a function that was written for `library`."""
    if frame.library == library or (isinstance(frame, LazyFrame) and library == "polars"):
        return
    in_memory = library in ("pandas", "polars", "lazy polars")
    if not (in_memory and isinstance(frame, EagerFrame)):
        fix = "Collect the frame first, or build" if in_memory else "Reports and other libraries need you to build"
        raise TreefeatError(
            f"the function was written for {library} frames and cannot run on a {frame.library} frame. "
            f"{fix} the column before the recipe."
        )


def convert(frame: Frame, library: str, datetimes: Collection[str] = ()) -> Frame:
    if frame.library == library or (isinstance(frame, LazyFrame) and library == "polars"):
        return frame
    check_library(library, frame)
    if library == "pandas":
        dates = {name: pl.Datetime("ms") for name in datetimes if name in frame and frame.type(name).kind == "date"}
        return PandasFrame(frame.native.cast(dates).to_pandas(date_as_object=True))
    native = pl.from_pandas(frame.native) if isinstance(frame, PandasFrame) else frame.native
    return PolarsFrame(native) if library == "polars" else LazyFrame(native.lazy())


def _brought_back(frame: EagerFrame, given: EagerFrame, result: EagerFrame) -> Frame:
    """A round trip can change a dtype, so the columns that the function left alone are the frame's own."""
    for name in result.names:
        if name not in given or not given.series(name).equals(result.series(name), check_dtypes=True):
            nested = isinstance(result, PandasFrame) and result.type(name).kind == "other"
            frame = frame.with_column(name, pl.from_pandas(result.native[name]) if nested else result.series(name))
    return frame.select(result.names)


def stand_in(frame: Frame) -> LazyFrame:
    """A polars frame's columns with no query behind them, so that a function's own plan can be read."""
    schema = frame.schema if isinstance(frame, LazyFrame) else frame.native.schema
    return LazyFrame(pl.DataFrame(schema=schema).clear(3).lazy(), schema)


def _run_on_query(function: Callable[[Any], Any], frame: Frame) -> Frame:
    """Go by the plan, since the rows are not there to count. What a join looks up may do as it likes."""
    if isinstance(frame, SqlFrame):
        result = call(function, frame)
        assert isinstance(result, SqlFrame)
        if nodes := result.row_nodes() - frame.row_nodes():
            raise TreefeatError(f"the function reads other rows. {ROW_BY_ROW}" if "window" in nodes else _MOVES_ROWS)
        return result
    plan = call(function, stand_in(frame)).native.explain(optimized=False).partition("RIGHT PLAN")[0]
    if ROW_NODES.search(plan):
        raise TreefeatError(_MOVES_ROWS)
    if joins := set(_JOINS.findall(plan)) - {"LEFT", "ASOF"}:
        raise TreefeatError(f'the function\'s {min(joins).lower()} join can lose rows. {_KEEP_ROWS} Pass how="left".')
    return _joined_in_order(function, frame) if _JOINS.search(plan) else call(function, frame)


def _joined_in_order(function: Callable[[Any], Any], frame: Frame) -> Frame:
    """A lazy join returns rows in any order, and repeats those whose key its table repeats."""
    result = call(function, wrap(frame.native.with_row_index(ROW)))
    if ROW not in result:
        raise TreefeatError(
            f"the function joins a table and then chooses columns, so its rows cannot be checked. {_KEEP_ROWS} "
            "Choose the columns after the pipe."
        )
    plan, row = PolarsPlan({}), pl.col(ROW)
    problem = "pipe: the function repeats a row. Give the table that it joins one row per key."
    single = plan.checked(pl.lit(True), row == row.shift(), "row " + row.cast(pl.String), problem)
    rows = plan.program([single]).prepare(result.native.sort(ROW)).filter(single)
    return wrap(rows.select(literal_column(name) for name in result.names if name != ROW))


def _check_rows(before: EagerFrame, after: EagerFrame) -> None:
    if before.height != after.height:
        raise TreefeatError(f"the function turned {before.height:,} rows into {after.height:,}. {_KEEP_ROWS}")
    if isinstance(before, PandasFrame) and isinstance(after, PandasFrame):
        index = after.native.index
        if not index.equals(before.native.index):
            raise TreefeatError(f"the function changed the index. {_KEEP_ROWS} After merge, put the index back.")
    # Rows have moved if some columns now hold the same values in another order, and moved together.
    shared = [name for name in before.names if name in after and before.type(name).kind != "other"]
    moved = [name for name in shared if not before.series(name).equals(after.series(name))]
    changed = {name for name in moved if not _same_rows(before, after, [name])}
    if len(changed) < len(moved) and _same_rows(before, after, [n for n in shared if n not in changed]):
        raise TreefeatError(f"the function reordered the rows. {_KEEP_ROWS}")


def _same_rows(before: EagerFrame, after: EagerFrame, names: list[str]) -> bool:
    first, second = (pl.DataFrame([frame.series(name) for name in names]) for frame in (before, after))
    return first.hash_rows().sort().equals(second.hash_rows().sort())


def check_translation(name: str, function: Callable[[Any, Any], Any], plan: SqlPlan) -> None:
    """Refuse a function of two expressions that cannot be written in the plan's SQL."""
    try:
        plan.cast(function(plan.lit(None, FLOAT), plan.lit(None, FLOAT)), FLOAT)
    except Exception as error:
        reason = f": {error}" if isinstance(error, TreefeatError) else f" ({type(error).__name__}: {error})."
        raise TreefeatError(
            f"the operation {quote(name)} cannot run on {plan.dialect.name}{reason} Write it with operators and "
            "methods such as abs, log, sqrt, round and clip, or build the column before the recipe."
        ) from error


def on_arrays(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], NDArray[np.float64]]:
    """A function of two expressions, as a function of two arrays of numbers."""
    expr = function(pl.col("a"), pl.col("b")).cast(pl.Float64)
    return lambda a, b: pl.DataFrame({"a": a, "b": b}, nan_to_null=True).with_columns(a=expr)["a"].to_numpy()
