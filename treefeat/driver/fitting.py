"""Fits steps on a frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treefeat.core.data import NO_CONTEXT, Context, Data, Offer
from treefeat.core.limits import check_cells
from treefeat.core.roles import COLUMN_ROLES, Roles
from treefeat.core.sequence import roles_after, targets_after
from treefeat.core.step import PAST, FittedStep, FrameStep, Output, Search, Step, TableStep
from treefeat.driver.columns import names_after, put_features, reader
from treefeat.driver.lineage import check_target
from treefeat.driver.sql import check_engine
from treefeat.driver.tables import check_one_table_a_name, past_after, with_held
from treefeat.errors import blame, no_column, warn
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.functions import refuse_inside_function
from treefeat.frames.selectors import has_selection


def fit_step(
    asked: Step, frame: Frame, earlier: Sequence[FittedStep] = (), context: Context = NO_CONTEXT
) -> tuple[FittedStep, Frame]:
    """Learn from the frame, which the `earlier` steps made, and return it with the step applied."""
    context = knowing(context, targets_after(earlier))
    roles = roles_after(earlier, context.roles)
    with blame(asked.verb):
        refuse_inside_function()
        step = _settled(asked, frame, roles, context).following(earlier)
        check_engine([step], frame)
        if isinstance(step, FrameStep):
            fitted, frame = _fit_frame(step, frame)
        else:
            data = _open(step, frame, roles, context)
            if data.roles.target is not None:
                check_target(earlier, data.roles.target, data.columns)
            if isinstance(step, TableStep):
                step = _holding(step, frame, earlier, context)
                asked = with_held(asked, step) or asked
            data = step.reading(data)
            fitted, frame = _fit_search(step, data, earlier) if isinstance(step, Search) else _fit_plan(step, data)
    return fitted if step is asked else replace(fitted, asked=asked), frame


def knowing(context: Context, targets: Sequence[str | None]) -> Context:
    new = [name for name in targets if name is not None and name not in context.targets]
    return replace(context, targets={*context.targets, *new}) if new else context


def _settled(asked: Step, frame: Frame, roles: Roles, context: Context) -> Step:
    told = asked.given(roles)
    own = {name for role in COLUMN_ROLES if isinstance(name := getattr(told, role, None), str)}
    step = told.resolved(frame, {*roles.named, *own, *context.hidden, *context.targets})
    if told.columns and has_selection(told.columns) and not step.columns and not context.quiet:
        warn(f"{step.verb}: {told.columns[0]} picks no column. A selector passes over the columns that have a role.")
    return step


def _open(step: Step, frame: Frame, roles: Roles, context: Context) -> Data:
    for name in step.named():
        if name not in frame:
            raise no_column(name, frame.names)
    target = step.target if step.learns else None
    own = Roles(
        target=target, weight=step.weight, task=step.task, positive=step.positive, gap=roles.gap,
        exposure=getattr(step, "exposure", None),
        time=None if roles.time == target else roles.time, groups=None if roles.groups == target else roles.groups,
        exclude=(*step.exclude, *sorted(roles.hidden - {target})),
    )  # fmt: skip
    offer = Offer(frame, own, context, step.in_name_order)
    columns = step.choose(offer)
    return Data(offer, step.verb, columns, step.consults(offer, columns), step.seed)


def _holding(step: TableStep[Any], frame: Frame, earlier: Sequence[FittedStep], context: Context) -> TableStep[Any]:
    if step.held().name == PAST:
        past = frame if context.past is None else past_after(earlier, context.past, step.reads_of_table(None))
        return step.holding(past, None)
    step = step.holding(None, None)
    check_one_table_a_name(step, earlier)
    return step


def _fit_plan(step: Step, data: Data) -> tuple[FittedStep, Frame]:
    frame, learned = data.frame, step.fit(data)
    plan = frame.plan({name: frame.type(name) for name in data.types})
    column, names_only = reader(plan, data.types, step), data.context.names_only
    as_replay = names_only and step.target is not None  # which spares the planning of inner folds
    features = step.features(learned, column) if as_replay else step.training_features(learned, column, data)
    outputs = put_features(plan, step, list(features))
    read = step.reads(learned, [name for output in outputs.values() for name in output.sources])
    inputs = {name: data.types[name].without_levels for name in dict.fromkeys(read)}
    removed = tuple(step.removes(learned, data.columns))
    fitted = FittedStep(step, learned, inputs, outputs, removed, None if data.roles.target is None else data.target)
    if isinstance(frame, EagerFrame):
        if names_only and not plan.has_checks:
            none = frame.rows(np.arange(0))  # a pandas column of objects has no type without its values
            frame = none if all(none.type(name) == frame.type(name) for name in plan.sources) else frame
        check_cells(step, frame.height, len(outputs))
    return fitted, frame.attach(plan, names_after(fitted, frame.names, outputs))


def _fit_frame(step: FrameStep[Any], frame: Frame) -> tuple[FittedStep, Frame]:
    learned, result = step.fit_frame(frame)
    made = {name: Output(result.type(name), ()) for name in result.names if name not in frame}
    gone = tuple(name for name in frame.names if name not in result)
    made |= {new: Output(result.type(new), (old,)) for old, new in step.renames().items()}
    inputs = {old: frame.type(old).without_levels for old in step.renames()}
    return FittedStep(step, learned, inputs, made, gone), result


def _fit_search(step: Search[Any], data: Data, earlier: Sequence[FittedStep]) -> tuple[FittedStep, Frame]:
    frame, parts = data.frame, list[FittedStep]()
    account, steps = step.search(data)
    for found in steps:
        context = replace(data.context, names_only=False, target=data.target if found.target == step.target else None)
        part, frame = fit_step(found, frame, [*earlier, *parts], context)
        parts.append(part)
    if not parts:  # still a new frame
        frame = frame.select(frame.names)
    return FittedStep(step, account, target=data.target, parts=tuple(parts)), frame


def fit_steps(
    steps: Sequence[Step],
    frame: Frame,
    earlier: Sequence[FittedStep] = (),
    context: Context = NO_CONTEXT,
    outside: Mapping[str, Any] | None = None,
) -> tuple[tuple[FittedStep, ...], Frame]:
    """Fit steps in turn. Each of the `outside` columns joins the frame only while a step that names it is fitted."""
    check_engine(steps, frame)
    context = knowing(context, [step.target for step in steps])
    fitted: list[FittedStep] = []
    with_values = replace(context, names_only=False) if context.names_only else context
    spare = dict(outside or {})
    frame = frame.select(frame.names) if not steps else frame
    for number, step in enumerate(steps, 1):
        before = [*earlier, *fitted]
        roles = roles_after(before, context.roles)
        with blame(step.verb):
            told = step.given(roles)
        if roles.groups and roles.groups in frame and isinstance(frame, EagerFrame):
            spare[roles.groups] = frame.series(roles.groups)  # inner folds need it, even once a step has dropped it
        named: list[str | None] = [] if told.target is None else [told.target, told.weight, roles.groups]
        named += told.from_past() if isinstance(told, TableStep) else ()
        lent = {name: values for name, values in spare.items() if name in named and name not in frame}
        for name, values in lent.items():
            assert isinstance(frame, EagerFrame)
            frame = frame.with_column(name, values)
        each, frame = fit_step(step, frame, before, context if number == len(steps) else with_values)
        fitted.append(each)
        frame = frame.select([name for name in frame.names if name not in lent]) if lent else frame
    return tuple(fitted), frame
