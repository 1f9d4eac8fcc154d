"""Native code as a step that learns nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NotRequired, TypedDict

from treefeat.core.step import Description, FittedStep, FrameStep
from treefeat.frames.frame import Frame
from treefeat.frames.function_trials import check_row_by_row
from treefeat.frames.functions import check_library, datetime_columns, run_function


class Piped(TypedDict):
    library: str  # of the frames that the function was written for
    datetimes: NotRequired[list[str]]  # pandas columns that had a `.dt`, which dates from polars must have too
    aside: NotRequired[list[str]]  # inputs of the recipe that joined the chain only after this step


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
        result = self.run(learned, frame)
        check_row_by_row(self.function, frame, result)
        return learned, result

    def check_frame(self, learned: Piped, frame: Frame) -> None:
        check_library(learned["library"], frame)

    def run(self, learned: Piped, frame: Frame) -> Frame:
        datetimes, aside = learned.get("datetimes", ()), learned.get("aside", ())
        return run_function(self.function, learned["library"], frame, datetimes, aside)

    def describe(self, fitted: FittedStep[Piped]) -> Iterator[Description]:
        yield [], f"runs on {fitted.learned['library']} frames"

    def function_name(self, function: Callable[..., Any]) -> str:
        return self.name or super().function_name(function)

    @classmethod
    def loaded(cls, settings: dict[str, Any], look_up: Callable[[str], Callable[..., Any]]) -> dict[str, Any]:
        return settings | {"function": look_up(settings["function"]), "name": settings["function"]}
