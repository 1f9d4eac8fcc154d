"""The columns that steps read, make and remove: their names, collisions and order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

from treefeat.core import names as naming
from treefeat.core.registry import is_own
from treefeat.core.sequence import flatten
from treefeat.core.step import Feature, FittedStep, FrameStep, Output, Read, Step
from treefeat.errors import TreefeatError, blame, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Plan
from treefeat.frames.types import EMPTY, FLOAT, ColumnType


def reader(plan: Plan, types: Mapping[str, ColumnType], step: Step) -> Read:
    return cache(lambda name: Column(plan, name, types[name], step.verb))


def put_features(plan: Plan, step: Step, features: Sequence[Feature]) -> dict[str, Output]:
    """Add features to a plan under their final names."""
    ending = naming.mark(step.target) if step.target is not None else ""
    new = iter(naming.distinct_safe(feature.name for feature in features if not feature.verbatim))
    outputs = {}
    for feature in features:
        name = feature.name if feature.verbatim else next(new) + ending
        plan.put(name, feature.expr, feature.type)
        outputs[name] = Output(feature.type, feature.sources)
    return outputs


def names_after(fitted: FittedStep, names: list[str], outputs: dict[str, Output]) -> list[str]:
    present, removed = set(names), set(fitted.removed)
    for name, output in outputs.items():
        if name in present and name not in output.sources:
            raise TreefeatError(
                f"the frame already has a column {quote(name)}. Rename or drop that column, "
                "or check that the step is not applied twice."
            )
    kept = [name for name in names if name not in removed] if removed else names
    return fitted.step.arranged(kept + [name for name in outputs if name not in present])


def live_inputs(steps: Sequence[FittedStep]) -> list[list[str] | None]:
    """For each step, what it reads for the columns that are still there at the end; None if it makes none of those."""
    dead: set[str] = set()
    found: list[list[str] | None] = []
    for fitted in reversed(steps):
        if isinstance(fitted.step, FrameStep):
            dead.clear()
        else:
            dead.update(fitted.removed)
        live = [output.sources for name, output in fitted.outputs.items() if name not in dead]
        spare = {source for name, output in fitted.outputs.items() if name in dead for source in output.sources}
        spare = spare.difference(*live) if all(live) and not is_own(fitted.step) else set()
        found.append([name for name in fitted.inputs if name not in spare] if live or not fitted.outputs else None)
        dead.difference_update(name for name in fitted.outputs if name not in fitted.inputs)
        dead.difference_update(found[-1] or ())
    return found[::-1]


def needed_columns(steps: Sequence[FittedStep]) -> dict[str, FittedStep | None]:
    """Each source column that replay reads, with the first step that cannot do without it."""
    needed: dict[str, FittedStep | None] = {}
    made: set[str] = set()
    origins: dict[str, str] = {}  # of the columns that were renamed
    steps = flatten(steps)
    for fitted, inputs in zip(steps, live_inputs(steps), strict=True):
        optional = set(fitted.step.may_skip(fitted.learned))
        for name in inputs or ():
            if name not in made and needed.get(source := origins.get(name, name)) is None:
                needed[source] = None if name in optional else fitted
        if renames := fitted.step.renames():
            origins |= {new: origins.get(old, old) for old, new in renames.items()}
            made = {renames.get(name, name) for name in made}
        else:
            made.update(name for name in fitted.outputs if name not in fitted.inputs)
    return needed


def put_steps(plan: Plan, steps: Sequence[FittedStep], names: list[str]) -> list[str]:
    """Add fitted steps to a plan, and return the names of the columns after them."""
    for fitted, inputs in zip(steps, live_inputs(steps), strict=True):
        step = fitted.step
        with blame(step.verb):
            outputs = dict(fitted.outputs)
            if inputs is not None:
                # Only columns that are removed later read these, so nothing need stand behind their names.
                unread = fitted.inputs.keys() - inputs - plan.types.keys()
                for name in unread:
                    plan.put(name, plan.lit(None, FLOAT), EMPTY)
                learned = step.without(fitted.learned, [name for name in inputs if name not in plan.types])
                outputs = put_features(plan, step, list(step.features(learned, reader(plan, fitted.inputs, step))))
                plan.forget(unread - outputs.keys())
            names = names_after(fitted, names, outputs)
    return names
