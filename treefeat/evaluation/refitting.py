"""Fits a chain's steps again, on the rows of one fold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from treefeat.core.data import Context
from treefeat.core.roles import COLUMN_ROLES
from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep, Step
from treefeat.driver.fitting import fit_step
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError
from treefeat.evaluation.placeholder import Placeholder
from treefeat.frames.frame import Frame
from treefeat.frames.types import NUMBERS, TEXTS, ColumnType
from treefeat.steps.drop import Drop
from treefeat.steps.pipe import Pipe
from treefeat.steps.rename import Rename
from treefeat.steps.reorder import Reorder
from treefeat.steps.require import Require


class Substitute(Rename):
    """Gives a column that a fold chose the name of one that all the rows chose.

    Whoever names a column after `select` has seen which ones it kept, and so has seen the held-out targets. To spare
    that column in each fold would leak, and so would using it only in the folds that keep it.
    """

    verb = "evaluate"


def refit_step(
    steps: Sequence[FittedStep],
    position: int,
    frame: Frame,
    earlier: Sequence[FittedStep],
    context: Context,
    draw: int | None,
) -> tuple[list[FittedStep], Frame]:
    """Fit one of the steps on other rows, which the `earlier` ones made. Returns those with what it added."""
    template, later, refitted = steps[position], steps[position + 1 :], list(earlier)
    step = template.template if draw is None else template.template.redrawn(draw)
    context = replace(
        context,
        hidden={*context.hidden, *(n for each in later if isinstance(each.step, Require) for n in each.step.named())},
        protected={name for each in later for name in _roles(each.step)},
        target=template.target,
        quiet=True,
        targets=[each.step.target for each in steps if each.step.target is not None],
    )

    def add(step: Step) -> None:
        nonlocal frame
        fitted, frame = fit_step(step, frame, refitted, context)
        refitted.append(fitted)

    if lacking := _lacking(step, steps[:position], frame):
        add(Placeholder(types=lacking))
    made = (n for each in flatten([template]) for n, output in each.outputs.items() if n not in output.sources)
    if kept := tuple(name for name in made if name in frame and name not in step.renames()):
        add(Drop(columns=kept))  # on all the rows a selection had freed these names
    given = frame
    try:
        if isinstance(step, Pipe | Rename | Reorder | Require):  # it learns nothing, and has been checked
            return [*refitted, template], Replay([template])(frame)
        add(step)
    except Exception as error:
        refused = isinstance(error, TreefeatError) or isinstance(step, Pipe)
        if not (refused and _has_substitutes(step, earlier)):
            raise
        # Its settings suit only the column that it was written for, so this fold goes without what it makes.
        add(Drop(columns=tuple(name for name in template.removed if name in frame)))
        return refitted, frame
    for each in _substitutes(template, refitted[-1], given, frame, later) if template.target else ():
        add(each)
    return refitted, frame


def _roles(step: Step) -> list[str]:
    return [name for role in COLUMN_ROLES if isinstance(name := getattr(step, role, None), str)]


def _lacking(step: Step, earlier: Sequence[FittedStep], frame: Frame) -> dict[str, ColumnType]:
    """The levels and found features that the step reads, and that this fold did not give."""
    if isinstance(step, Reorder):
        return {}
    made: dict[str, ColumnType] = {}
    for fitted in flatten(earlier):
        for name in fitted.removed:
            made.pop(name, None)
        made |= {name: output.type for name, output in fitted.outputs.items()}
    read = made if isinstance(step, Pipe) else step.named()
    return {name: made[name] for name in read if name in made and name not in frame}


def _has_substitutes(step: Step, earlier: Sequence[FittedStep]) -> bool:
    names = {name for each in earlier if isinstance(each.step, Substitute | Placeholder) for name in each.outputs}
    return bool(names if isinstance(step, Pipe) else names & set(step.named()))


def _substitutes(
    template: FittedStep, fitted: FittedStep, before: Frame, after: Frame, later: Sequence[FittedStep]
) -> Iterator[Step]:
    """Steps that supply the columns which later steps name, where this fold chose others."""
    expected = {name: before.type(name) for name in _removed(fitted) if name in before}
    for part in flatten([template]):
        expected |= {name: output.type for name, output in part.outputs.items()}
    removed = set(_removed(template))
    named = {name for each in later if not isinstance(each.step, Reorder) for name in each.template.named()}
    opaque = any(isinstance(each.step, Pipe) for each in later)
    lost = {n: type for n, type in expected.items() if n not in after and n not in removed and (opaque or n in named)}
    spare = [name for name in after.names if name in removed or (name not in before and name not in expected)]
    names = _paired({name: after.type(name) for name in spare}, lost)
    if names:
        yield Substitute(names=names)
    if blank := {name: type for name, type in lost.items() if name not in names.values() and name in before}:
        yield Placeholder(types=blank)


def _removed(fitted: FittedStep) -> tuple[str, ...]:
    return tuple(name for part in flatten([fitted]) for name in part.removed)


def _paired(spare: Mapping[str, ColumnType], lost: Mapping[str, ColumnType]) -> dict[str, str]:
    """By spare column, the lost one of the same sort that it stands in for."""

    def sort(type: ColumnType) -> str:
        return "number" if type.kind in NUMBERS else "text" if type.kind in TEXTS else type.kind

    waiting = defaultdict(list)
    for name in sorted(lost, reverse=True):
        waiting[sort(lost[name])].append(name)
    return {name: waiting[sort(spare[name])].pop() for name in sorted(spare) if waiting[sort(spare[name])]}
