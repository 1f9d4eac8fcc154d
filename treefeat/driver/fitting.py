"""Fits steps on a frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treefeat.core.data import Context, Data
from treefeat.core.step import FittedStep, Output, Search, Step
from treefeat.driver.columns import names_after, put_features, reader
from treefeat.driver.lineage import check_target
from treefeat.driver.sql import check_engine
from treefeat.errors import TreefeatError, blame, listing, quote
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.recipe.calls import make_step
from treefeat.steps.pipe import Pipe, refuse_inside_pipe


def fit_step(
    step: Step, frame: Frame, earlier: Sequence[FittedStep] = (), context: Context | None = None
) -> tuple[FittedStep, Frame]:
    """Learn from the frame, which the `earlier` steps made, and return it with the step applied."""
    context = _knowing(context, [each.step.target for each in earlier])
    with blame(step.verb):
        refuse_inside_pipe()
        check_engine([step], frame)
        if isinstance(step, Pipe):
            result = step.run(frame.library, frame)
            made = {name: Output(result.type(name), ()) for name in result.names if name not in frame}
            gone = tuple(name for name in frame.names if name not in result)
            return FittedStep(step, {"library": frame.library}, outputs=made, removed=gone), result
        data = Data(frame, step, context)
        if step.target is not None:
            check_target(earlier, step.target, data.columns)
        if isinstance(step, Search):
            return _fit_search(step, data, earlier)
        learned = step.fit(data)
        plan = frame.plan({name: frame.type(name) for name in data.types})
        features = list(step.training_features(learned, reader(plan, data.types, step), data))
        outputs = put_features(plan, step, features)
        read = step.reads(learned, [name for output in outputs.values() for name in output.sources])
        inputs = {name: replace(data.types[name], levels=None, ordered=False) for name in dict.fromkeys(read)}
        removed = tuple(step.removes(learned, data.columns))
        target = data.target if step.target is not None else None
        fitted = FittedStep(step, learned, inputs, outputs, removed, target)
        if context.names_only and isinstance(frame, EagerFrame) and not plan.has_checks:
            frame = frame.rows(np.arange(0))
        return fitted, frame.attach(plan, names_after(fitted, frame.names, outputs))


def _knowing(context: Context | None, targets: Sequence[str | None]) -> Context:
    context = context or Context()
    return replace(context, targets={*context.targets, *(name for name in targets if name is not None)})


def _fit_search(step: Search, data: Data, earlier: Sequence[FittedStep]) -> tuple[FittedStep, Frame]:
    frame, parts = data.frame, list[FittedStep]()
    for verb, settings in step.search(data):
        found = make_step(verb, settings)
        context = replace(data.context, target=data.target if found.target == step.target else None)
        part, frame = fit_step(found, frame, [*earlier, *parts], context)
        parts.append(part)
    if not parts:  # still a new frame
        frame = frame.select(frame.names)
    return FittedStep(step, target=data.target, parts=tuple(parts)), frame


def fit_steps(
    steps: Sequence[Step],
    frame: Frame,
    y: Any = None,
    earlier: Sequence[FittedStep] = (),
    context: Context | None = None,
    *,
    names_only: bool = False,
) -> tuple[tuple[FittedStep, ...], Frame]:
    """Fit steps in turn. `y` joins the frame only while a step that learns from it is fitted."""
    check_engine(steps, frame)
    outside = {step.target for step in steps if y is not None and step.target and step.target not in frame}
    given = [] if y is None else [str(getattr(y, "name", ""))]
    context = _knowing(context, [*given, *(step.target for step in steps)])
    fitted: list[FittedStep] = []
    frame = frame.select(frame.names) if not steps else frame
    for number, step in enumerate(steps, 1):
        context = replace(context, names_only=names_only and number == len(steps) and not isinstance(step, Search))
        lent = step.target if step.target in outside and step.target not in frame else None
        if lent and len(outside) > 1:
            raise TreefeatError(f"y cannot stand for {listing(map(quote, sorted(outside)))} at once. Use one name.")
        each, frame = fit_step(step, _with_target(frame, lent, y) if lent else frame, [*earlier, *fitted], context)
        fitted.append(each)
        frame = frame.select([name for name in frame.names if name != lent]) if lent else frame
    return tuple(fitted), frame


def _with_target(frame: Frame, name: str, y: Any) -> Frame:
    if not isinstance(frame, EagerFrame):
        raise TreefeatError(f"y cannot be matched to the rows of a lazy frame. Keep {quote(name)} in the frame.")
    shape = np.shape(y) if not hasattr(y, "shape") else y.shape
    if shape not in ((frame.height,), (frame.height, 1)):
        raise TreefeatError(f"y has the shape {shape}, but the frame has {frame.height:,} rows. Pass one per row.")
    return frame.with_column(name, y if len(shape) == 1 else np.asarray(y)[:, 0])
