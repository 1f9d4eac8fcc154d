"""The columns that steps read, make and remove: their names, collisions and order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

from treefeat.core import names as naming
from treefeat.core.step import Feature, FittedStep, Output, Read, Step, flatten
from treefeat.errors import TreefeatError, blame, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Plan
from treefeat.frames.types import ColumnType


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
    return kept + [name for name in outputs if name not in present]


def needed_columns(steps: Sequence[FittedStep]) -> dict[str, FittedStep | None]:
    """Each source column that replay reads, with the first step that cannot do without it."""
    needed: dict[str, FittedStep | None] = {}
    made: set[str] = set()
    for fitted in flatten(steps):
        optional = set(fitted.step.may_skip(fitted.learned))
        for name in fitted.inputs:
            if name not in made and needed.get(name) is None:
                needed[name] = None if name in optional else fitted
        made.update(name for name in fitted.outputs if name not in fitted.inputs)
    return needed


def put_steps(plan: Plan, steps: Sequence[FittedStep], names: list[str]) -> list[str]:
    """Add fitted steps to a plan, and return the names of the columns after them."""
    for fitted in steps:
        step = fitted.step
        with blame(step.verb):
            learned = step.without(fitted.learned, [name for name in fitted.inputs if name not in plan.types])
            features = list(step.features(learned, reader(plan, fitted.inputs, step)))
            names = names_after(fitted, names, put_features(plan, step, features))
    return names
