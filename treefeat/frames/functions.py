"""Users' functions: of whole frames for `pipe`, and of two expressions for `cross`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treefeat.errors import TreefeatError, quote
from treefeat.frames import wrap
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.pandas_frame import PandasFrame
from treefeat.frames.polars_frames import LazyFrame, PolarsFrame
from treefeat.frames.sql.frame import SqlFrame
from treefeat.frames.sql.plan import SqlPlan
from treefeat.frames.types import FLOAT

_ROW_NODES = re.compile(r"^\s*(FILTER|SORT|SLICE|UNIQUE|AGGREGATE|EXPLODE|UNPIVOT|UNION|SEMI|ANTI)|\.(reverse)\(", re.M)
_KEEP_ROWS = "It must keep the rows and their order: filter and sort before the chain."
_INSIDE = ContextVar("inside a user's function of a frame", default=False)


def refuse_inside_function() -> None:
    if _INSIDE.get():
        raise TreefeatError(
            "this was called inside a function given to pipe, where it would learn anew from every batch. "
            "Move the step out of the function and into the chain."
        )


def run_function(function: Callable[[Any], Any], library: str, frame: Frame) -> Frame:
    """Call a function that was written for `library` on a frame of any library, and check its rows."""
    given = _convert(frame, library).snapshot()
    token = _INSIDE.set(True)
    try:
        returned = function(given.native)
    finally:
        _INSIDE.reset(token)
    if not isinstance(returned, type(given.native)):
        found = type(returned).__name__
        raise TreefeatError(f"the function returned {found}. It must return the kind of frame that it is given.")
    result = wrap(returned)
    if isinstance(frame, EagerFrame):
        result = result.collect()
        _check_rows(frame, result)
    elif _row_nodes(result) - _row_nodes(frame):
        raise TreefeatError(f"the function filters, sorts or groups the rows. {_KEEP_ROWS}")
    if isinstance(frame, PandasFrame) and not isinstance(result, PandasFrame):
        return _back_to_pandas(frame, given.collect(), result.collect())
    result = _convert(result, frame.library)
    return result.select(result.names)  # a new frame, even if the function returned its own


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


def _convert(frame: Frame, library: str) -> Frame:
    if frame.library == library or (isinstance(frame, LazyFrame) and library == "polars"):
        return frame
    check_library(library, frame)
    if library == "pandas":
        return PandasFrame(frame.native.to_pandas(date_as_object=True))
    native = pl.from_pandas(frame.native) if isinstance(frame, PandasFrame) else frame.native
    return PolarsFrame(native) if library == "polars" else LazyFrame(native.lazy())


def _back_to_pandas(frame: PandasFrame, given: EagerFrame, result: EagerFrame) -> Frame:
    """A round trip can change a dtype, so the columns that the function left alone are the frame's own."""
    for name in result.names:
        if name not in given or not given.series(name).equals(result.series(name)):
            frame = frame.with_column(name, result.series(name))
    return frame.select(result.names)


def _row_nodes(frame: Frame) -> Counter[Any]:
    """The nodes of a lazy plan that drop or move rows. What a join looks up may do as it likes."""
    if isinstance(frame, SqlFrame):
        return frame.row_nodes()
    if not isinstance(frame, LazyFrame):
        return Counter()
    return Counter(_ROW_NODES.findall(frame.native.explain(optimized=False).partition("RIGHT PLAN")[0]))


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
