"""Fitting with the target and the weights beside the frame, as scikit-learn passes them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treefeat.core.data import Context
from treefeat.core.names import distinct
from treefeat.core.roles import Roles
from treefeat.core.step import FittedStep, Step, TableStep
from treefeat.driver.fitting import fit_steps
from treefeat.driver.tables import table_steps
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.pandas_columns import any_series
from treefeat.frames.types import NUMBERS, TEXTS


def fit_beside(
    steps: Sequence[Step], frame: Frame, earlier: Sequence[FittedStep], y: Any, weights: Any, *, names_only: bool
) -> tuple[tuple[FittedStep, ...], Frame]:
    """`y` stands for the target that the steps name and the frame lacks, or else for any that they need."""
    named = sorted({step.target for step in steps if step.target is not None and step.target not in frame})
    label = name if isinstance(name := getattr(y, "name", None), str) and name else None
    if y is not None and not named:
        named = _lagged(steps, frame, label)
    outside: dict[str, Any] = {}
    context = Context(names_only=names_only)
    if y is not None and (named or any(step.wants_target() and step.target is None for step in steps)):
        if len({_first_name(steps, name) for name in named}) > 1:
            raise TreefeatError(f"y cannot stand for {listing(map(quote, named))} at once. Use one name.")
        named = named or list(distinct([label or "y"], frame.names))
        outside = dict.fromkeys(named, _per_row("y", y, frame))
        context = replace(context, roles=Roles(target=named[0]))
    if weights is not None:
        (weight,) = distinct(["sample_weight"], frame.names)
        outside[weight] = _per_row("sample_weight", weights, frame)
        if not np.any(np.asarray(outside[weight])):
            raise TreefeatError("every sample_weight is zero, so there is nothing to learn from. Pass some above 0.")
        context = replace(context, roles=replace(context.roles, weight=weight))
    if y is not None:
        copies = _copies(y, frame)
        context = replace(context, targets={label or "", *copies}, copies=copies)
    fitted, frame = fit_steps(steps, frame, earlier, context, outside)
    for each in fitted if y is not None else ():
        if closing := each.step.closing(frame.names):
            closed, frame = fit_steps(closing, frame)
            fitted += closed
    return fitted, frame


def _first_name(steps: Sequence[Step], name: str) -> str:
    """What a column was called before the steps renamed it."""
    for step in reversed(steps):
        name = step.former_name(name)
    return name


def _lagged(steps: Sequence[Step], frame: Frame, label: str | None) -> list[str]:
    """The column that `y` stands for among those whose past is read. One that an earlier step makes is not it."""
    lacking = [name for step in table_steps(steps) for name in step.from_past() if isinstance(name, str)]
    lacking = [name for name in lacking if name not in frame]
    if label in lacking:
        return [label]
    first = next((at for at, step in enumerate(steps) if isinstance(step, TableStep) and step.from_past()), 0)
    made = any(name.startswith(f"{other}_") for name in lacking[:1] for other in frame.names) and first
    return [] if made or label is not None else lacking[:1]


def _per_row(argument: str, values: Any, frame: Frame) -> Any:
    if not isinstance(frame, EagerFrame):
        raise TreefeatError(f"{argument} cannot be matched to the rows of a lazy frame. Keep it in the frame.")
    values = values if hasattr(values, "shape") or isinstance(values, list) else np.asarray(values)
    shape = np.shape(values)
    if shape not in ((frame.height,), (frame.height, 1)):
        raise TreefeatError(
            f"{argument} has the shape {shape}, but the frame has {frame.height:,} rows. Pass one per row."
        )
    return values if len(shape) == 1 else np.asarray(values)[:, 0]


def _copies(y: Any, frame: Frame) -> set[str]:
    """The frame's columns that equal `y`: the target, left in under any name."""
    if not isinstance(frame, EagerFrame) or not frame.height:
        return set()
    try:
        given = any_series(_per_row("y", y, frame))
    except TreefeatError:  # several targets, which no step learns from
        return set()
    common: Any = float if given.dtype.is_numeric() or given.dtype.to_python() is bool else str
    kinds = NUMBERS if common is float else TEXTS

    def equal(name: str, rows: int) -> bool:
        ours, theirs = (series.head(rows).cast(common, strict=False) for series in (frame.series(name), given))
        return ours.equals(theirs) if common is str else ours.fill_nan(None).equals(theirs.fill_nan(None))

    return {n for n in frame.names if frame.type(n).kind in kinds and equal(n, 64) and equal(n, frame.height)}
