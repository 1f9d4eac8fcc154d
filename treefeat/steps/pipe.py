"""Native code as a step that learns nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from treefeat.core.step import Description, FittedStep, Step
from treefeat.errors import TreefeatError
from treefeat.frames.frame import Frame
from treefeat.frames.functions import run_function

_INSIDE = ContextVar("inside a piped function", default=False)


def refuse_inside_pipe() -> None:
    if _INSIDE.get():
        raise TreefeatError(
            "this was called inside a function given to pipe, where it would learn anew from every batch. "
            "Move the step out of the function and into the chain."
        )


@dataclass(frozen=True, kw_only=True)
class Pipe(Step):
    verb = "pipe"

    function: Callable[[Any], Any]
    name: str | None

    def check(self) -> None:
        if not callable(self.function):
            raise TreefeatError(f"{self.function!r} is not a function. Pass one that takes and returns a frame.")

    def run(self, library: str, frame: Frame) -> Frame:
        token = _INSIDE.set(True)
        try:
            return run_function(self.function, library, frame)
        finally:
            _INSIDE.reset(token)

    def describe(self, fitted: FittedStep) -> Iterator[Description]:
        yield [], f"runs on {fitted.learned['library']} frames"
