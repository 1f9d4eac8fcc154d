"""A chain's source, read with what its steps know of it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

from treefeat.core.data import Data
from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep, FrameStep
from treefeat.driver.replay import Replay
from treefeat.frames.frame import EagerFrame
from treefeat.frames.types import DATES, TEXTS

D = TypeVar("D", bound=Data)


def stages(source: EagerFrame, steps: Sequence[FittedStep]) -> Iterator[tuple[FittedStep, EagerFrame]]:
    """Each step, and the source's rows after it."""
    for fitted in flatten(steps):
        source = Replay([fitted])(source).collect()
        yield fitted, source


def with_made(source: EagerFrame, steps: Sequence[FittedStep], wanted: Collection[str], *, dates: bool) -> EagerFrame:
    """The source with those `wanted` columns that only the steps give it, and with the `dates` that functions parse."""
    flat, result = flatten(steps), source
    lacking = {name for name in wanted if name not in source}

    def matters(fitted: FittedStep) -> bool:
        return bool(lacking & fitted.outputs.keys()) or (dates and isinstance(fitted.step, FrameStep))

    last = max((number for number, fitted in enumerate(flat, 1) if matters(fitted)), default=0)
    for fitted, frame in stages(source, flat[:last]):
        for name in frame.names if matters(fitted) else ():
            parsed = frame.type(name).kind in DATES and (name not in result or result.type(name).kind not in DATES)
            if name in lacking or (dates and parsed):
                result = result.with_column(name, frame.series(name))
    return result


def with_dates(data: D, steps: Sequence[FittedStep]) -> D:
    """With text read as dates where it is ISO, or where a step was told its format."""
    told = {
        name: type
        for fitted in flatten(steps)
        for name, type in fitted.inputs.items()
        if type.kind in DATES and type.format and name in data.types and data.types[name].kind in TEXTS
    }
    return data.with_types(told).with_dates(name for name in data.types if name != data.roles.target)


def as_held(data: D, steps: Sequence[FittedStep]) -> D:
    """`with_dates`, refusing numbers that were read as text. A column that was named to an encoder is levels."""
    encoded = {
        name
        for fitted in flatten(steps)
        for name in fitted.template.columns or ()
        if name in fitted.inputs and (name not in fitted.outputs or fitted.outputs[name].type.kind == "category")
    }
    data = with_dates(data, steps)
    data.refuse_misread(name for name in data.columns if name not in encoded)
    return data
