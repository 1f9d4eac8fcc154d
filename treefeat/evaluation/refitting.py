"""Fits a chain's steps again, on the rows of one fold."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from treefeat.core.data import Context
from treefeat.core.step import FittedStep, FrameStep, Step, flatten
from treefeat.driver.fitting import fit_step
from treefeat.evaluation.placeholder import Placeholder
from treefeat.frames.frame import Frame
from treefeat.frames.types import ColumnType


def refit(
    steps: Sequence[FittedStep], frame: Frame, hidden: Collection[str], draw: int | None = None
) -> tuple[list[FittedStep], Frame]:
    """Fit the same steps on other rows. Only the kind of each target carries over from the first fit."""
    refitted: list[FittedStep] = []
    for position in range(len(steps)):
        refitted, frame = refit_step(steps, position, frame, refitted, Context(hidden), draw)
    return refitted, frame


def refit_step(
    steps: Sequence[FittedStep],
    position: int,
    frame: Frame,
    earlier: Sequence[FittedStep],
    context: Context,
    draw: int | None,
) -> tuple[list[FittedStep], Frame]:
    """Fit one of the steps on other rows, which the `earlier` ones made. Returns those with what it added."""
    template, refitted = steps[position], list(earlier)
    step = template.template if draw is None else template.template.redrawn(draw)
    later = {name for each in steps[position + 1 :] for name in _named(each.template)}
    targets = [each.step.target for each in steps if each.step.target is not None]
    context = replace(context, protected=later, target=template.target, quiet=True, targets=targets)
    for each in (*_placeholders(step, steps[:position], frame), step):
        fitted, frame = fit_step(each, frame, refitted, context)
        refitted.append(fitted)
    return refitted, frame


def _named(step: Step) -> list[str]:
    return [
        *(name for name in step.named() if isinstance(name, str)),
        *(name for name in (step.target, step.weight) if name is not None),
    ]


def _placeholders(step: Step, earlier: Sequence[FittedStep], frame: Frame) -> Iterator[Step]:
    """Stand-ins for the levels and found features that the step reads and that this fold did not give."""
    made: dict[str, ColumnType] = {}
    for fitted in flatten(earlier):
        made |= {name: output.type for name, output in fitted.outputs.items()}
        for name in fitted.removed:
            made.pop(name, None)
    read = made if isinstance(step, FrameStep) else step.named()
    if lacking := {name: made[name] for name in read if name in made and name not in frame}:
        yield Placeholder(types=lacking)
