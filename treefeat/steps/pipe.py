"""Native code as a step that learns nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypedDict

from treefeat.core.step import Description, FittedStep, FrameStep
from treefeat.frames.frame import Frame
from treefeat.frames.functions import check_library, run_function


class Piped(TypedDict):
    library: str  # of the frames that the function was written for


class Pipe(FrameStep[Piped]):
    verb = "pipe"

    function: Callable[[Any], Any]
    name: str | None

    def fit_frame(self, frame: Frame) -> tuple[Piped, Frame]:
        learned = Piped(library=frame.library)
        return learned, self.run(learned, frame)

    def check_frame(self, learned: Piped, frame: Frame) -> None:
        check_library(learned["library"], frame)

    def run(self, learned: Piped, frame: Frame) -> Frame:
        return run_function(self.function, learned["library"], frame)

    def describe(self, fitted: FittedStep[Piped]) -> Iterator[Description]:
        yield [], f"runs on {fitted.learned['library']} frames"

    def function_name(self, function: Callable[..., Any]) -> str:
        return self.name or super().function_name(function)

    @classmethod
    def loaded(cls, settings: dict[str, Any], look_up: Callable[[str], Callable[..., Any]]) -> dict[str, Any]:
        return settings | {"function": look_up(settings["function"]), "name": settings["function"]}
