"""Native code as a step that learns nothing."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NotRequired, TypedDict

import pandas as pd
import polars as pl

from treefeat.core.step import Description, FittedStep, FrameStep
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.casts import Cast
from treefeat.frames.frame import Frame
from treefeat.frames.function_trials import check_row_by_row
from treefeat.frames.functions import check_library, datetime_columns, run_function


class Piped(TypedDict):
    library: str  # of the frames that the function was written for
    datetimes: NotRequired[list[str]]  # pandas columns that had a `.dt`, which dates from polars must have too
    aside: NotRequired[list[str]]  # inputs of the recipe that joined the chain only after this step
    optional: NotRequired[bool]  # nothing that it writes is a feature, so rows may lack what it reads


def piped_on(frame: Frame) -> Piped:
    learned = Piped(library=frame.library)
    if datetimes := datetime_columns(frame):
        learned["datetimes"] = datetimes
    return learned


class Pipe(FrameStep[Piped]):
    verb = "pipe"

    function: Callable[[Any], Any]
    name: str | None

    def fit_frame(self, frame: Frame) -> tuple[Piped, Frame]:
        learned = piped_on(frame)
        result = run_function(self.function, frame.library, frame)
        check_row_by_row(self.function, frame, result)
        return learned, result

    def check_frame(self, learned: Piped, frame: Frame) -> None:
        check_library(learned["library"], frame)

    def run(self, learned: Piped, frame: Frame) -> Frame:
        datetimes, aside = learned.get("datetimes", ()), learned.get("aside", ())
        try:
            return run_function(self.function, learned["library"], frame, datetimes, aside)
        except (KeyError, AttributeError, pl.exceptions.ColumnNotFoundError) as error:
            if not _lacks_a_column(error):
                raise
            if learned.get("optional"):
                return frame.select(frame.names)
            raise TreefeatError(
                f"the function {quote(self.function_name(self.function))} reads a column that the frame lacks "
                f"({str(error).splitlines()[0].partition(';')[0]}). Its columns: {listing(frame.names)}. If new rows "
                "cannot have that column, as with the target, compute from it before the chain, or in an assign or "
                "with_columns of its own."
            ) from error

    def describe(self, fitted: FittedStep[Piped]) -> Iterator[Description]:
        yield [], f"runs on {fitted.learned['library']} frames"

    def function_name(self, function: Callable[..., Any]) -> str:
        return self.name or super().function_name(function)

    def saved(self, settings: dict[str, Any]) -> dict[str, Any]:
        cast = self.function.saved() if isinstance(self.function, Cast) else None
        return settings | {"function": cast} if cast else settings

    @classmethod
    def loaded(cls, settings: dict[str, Any], look_up: Callable[[str], Callable[..., Any]]) -> dict[str, Any]:
        if isinstance(settings["function"], Mapping):
            return settings | {"function": Cast.loaded(settings["function"])}
        return settings | {"function": look_up(settings["function"]), "name": settings["function"]}


def _lacks_a_column(error: Exception) -> bool:
    if isinstance(error, AttributeError):
        return isinstance(error.obj, pd.DataFrame)
    # A KeyError may also come from the function's own dict.
    *_, (raiser, _) = traceback.walk_tb(error.__traceback__)
    return not isinstance(error, KeyError) or raiser.f_globals.get("__name__", "").startswith("pandas.")
