"""Native code as a step that learns nothing."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

import pandas as pd
import polars as pl

from treefeat.core.step import Description, FittedStep, FrameStep
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.casts import Cast
from treefeat.frames.frame import Frame
from treefeat.frames.function_trials import check_row_by_row
from treefeat.frames.functions import as_trained, check_library, columns_by_kind, datetime_columns, run_function


class Piped(TypedDict):
    library: str  # of the frames that the function was written for
    datetimes: NotRequired[list[str]]  # pandas columns that had a `.dt`, which dates from polars must have too
    kinds: NotRequired[dict[str, list[str]]]  # the columns of each, in training
    aside: NotRequired[list[str]]  # inputs of the recipe that joined the chain only after this step
    optional: NotRequired[bool]  # nothing that it writes is a feature, so rows may lack what it reads
    picks: NotRequired[list[str]]  # the columns that it takes without naming them, as a selector does
    among: NotRequired[list[str]]  # all that it had to pick from


def piped_on(frame: Frame, picks: Sequence[str] = ()) -> Piped:
    learned = Piped(library=frame.library, kinds=columns_by_kind(frame))
    if datetimes := datetime_columns(frame):
        learned["datetimes"] = datetimes
    if picks:
        learned["picks"], learned["among"] = list(picks), frame.names
    return learned


class Pipe(FrameStep[Piped]):
    verb = "pipe"

    function: Callable[[Any], Any]
    name: str | None

    def fit_frame(self, frame: Frame) -> tuple[Piped, Frame]:
        result = run_function(self.function, frame.library, frame)
        return piped_on(frame, check_row_by_row(self.function, frame, result)), result

    def check_frame(self, learned: Piped, frame: Frame) -> None:
        check_library(learned["library"], frame)

    def run(self, learned: Piped, frame: Frame) -> Frame:
        datetimes, aside = learned.get("datetimes", ()), learned.get("aside", ())
        if lacking := [name for name in learned.get("picks", ()) if name not in frame]:
            return self._lacking(learned, frame, f"it picked {listing(map(quote, lacking))} in training")
        if among := set(learned.get("among", ())):
            aside = [name for name in frame.names if name not in among]
        cast = list(map(str, self.function.dtypes)) if isinstance(self.function, Cast) else []
        given = as_trained(frame, learned.get("kinds", {}), nullable=cast)
        try:
            return run_function(self.function, learned["library"], given, datetimes, aside)
        except (KeyError, AttributeError, pl.exceptions.ColumnNotFoundError) as error:
            if not _lacks_a_column(error):
                raise
            return self._lacking(learned, frame, str(error).splitlines()[0].partition(";")[0])

    def _lacking(self, learned: Piped, frame: Frame, cause: str) -> Frame:
        if learned.get("optional"):
            return frame.select(frame.names)
        raise TreefeatError(
            f"the function {quote(self.function_name(self.function))} reads a column that the frame lacks ({cause}). "
            f"Its columns: {listing(frame.names)}. If new rows cannot have that column, as with the target, keep it "
            "out of the function. To make the target, use an assign or with_columns of its own."
        )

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
