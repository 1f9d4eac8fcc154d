"""Fits a step on a frame, and replays fitted steps. Naming, collisions and `drop` are settled here."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from treefeat.calls import make_step
from treefeat.errors import TreefeatError, blame, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.frame import Frame
from treefeat.frames.functions import check_library, check_translation
from treefeat.frames.plan import Plan
from treefeat.frames.sql.dialects import DUCKDB, Dialect
from treefeat.frames.sql.formats import engine_format
from treefeat.frames.sql.frame import SqlFrame
from treefeat.frames.sql.plan import SqlPlan
from treefeat.frames.sql.statement import TablePlan, select
from treefeat.frames.types import ColumnType
from treefeat.lineage import check_target
from treefeat.steps import names as naming
from treefeat.steps.cross import Cross
from treefeat.steps.data import Context, Data
from treefeat.steps.pipe import Pipe, refuse_inside_pipe
from treefeat.steps.step import Feature, FittedStep, Output, Read, Search, Step, flatten

_MOST_LAYOUTS = 32


def fit_step(
    step: Step, frame: Frame, earlier: Sequence[FittedStep] = (), context: Context | None = None
) -> tuple[FittedStep, Frame]:
    """Learn from the frame, which the `earlier` steps made, and return it with the step applied."""
    context = context or Context()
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
        features = list(step.training_features(learned, _reader(plan, data.types, step), data))
        outputs = _put(plan, step, features)
        read = step.reads(learned, [name for output in outputs.values() for name in output.sources])
        inputs = {name: replace(data.types[name], levels=None, ordered=False) for name in read}
        removed = tuple(step.removes(learned, data.columns))
        target = data.target if step.target is not None else None
        fitted = FittedStep(step, learned, inputs, outputs, removed, target)
        return fitted, frame.attach(plan, _names_after(fitted, frame.names, outputs))


def check_engine(steps: Iterable[Step], frame: Frame) -> None:
    """Refuse, before any query runs, settings that the frame's engine has no words for."""
    if isinstance(frame, SqlFrame):
        _check_dialect(steps, frame.dialect)


def _check_dialect(steps: Iterable[Step], dialect: Dialect) -> None:
    for step in steps:
        with blame(step.verb):
            if format := getattr(step, "format", None):
                engine_format(format, dialect)
            if isinstance(step, Cross) and isinstance(step.ops, Mapping):
                for name, function in step.ops.items():
                    check_translation(name, function, SqlPlan({}, dialect))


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


def _reader(plan: Plan, types: dict[str, ColumnType], step: Step) -> Read:
    return cache(lambda name: Column(plan, name, types[name], step.verb))


def _put(plan: Plan, step: Step, features: Sequence[Feature]) -> dict[str, Output]:
    """Add features to a plan under their final names."""
    ending = naming.mark(step.target) if step.target is not None else ""
    new = iter(naming.distinct_safe(feature.name for feature in features if not feature.verbatim))
    outputs = {}
    for feature in features:
        name = feature.name if feature.verbatim else next(new) + ending
        plan.put(name, feature.expr, feature.type)
        outputs[name] = Output(feature.type, feature.sources)
    return outputs


def _names_after(fitted: FittedStep, names: list[str], outputs: dict[str, Output]) -> list[str]:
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


class _Run:
    """Neighbouring steps as one plan, built once for each layout of the frames that it meets."""

    def __init__(self, steps: Sequence[FittedStep]) -> None:
        self.steps = steps
        self.needs = needed_columns(steps)
        self._plans: dict[object, tuple[Plan, list[str]]] = {}

    def __call__(self, frame: Frame, order: Sequence[str] | None) -> Frame:
        types = {name: frame.type(name) for name in self.needs if name in frame}
        layout = frame.engine, tuple(frame.names), tuple(types.values())
        built = self._plans.get(layout)
        if built is None:
            if len(self._plans) >= _MOST_LAYOUTS:
                self._plans = {}
            built = self._plans[layout] = self._build(frame, types, order)
        return frame.attach(*built)

    def _build(self, frame: Frame, types: dict[str, ColumnType], order: Sequence[str] | None) -> tuple[Plan, list[str]]:
        lacking = [name for name, fitted in self.needs.items() if fitted and name not in frame]
        if lacking:
            raise TreefeatError(
                f"the frame lacks {listing(map(quote, lacking))}, which the recipe reads. "
                f"Its columns: {listing(frame.names)}."
            )
        check_engine((fitted.step for fitted in self.steps), frame)
        plan = frame.plan(types)
        return plan, _in_order(_put_steps(plan, self.steps, frame.names), order)


def _put_steps(plan: Plan, steps: Sequence[FittedStep], names: list[str]) -> list[str]:
    """Add fitted steps to a plan, and return the names of the columns after them."""
    for fitted in steps:
        step = fitted.step
        with blame(step.verb):
            learned = step.without(fitted.learned, [name for name in fitted.inputs if name not in plan.types])
            features = list(step.features(learned, _reader(plan, dict(fitted.inputs), step)))
            names = _names_after(fitted, names, _put(plan, step, features))
    return names


def as_sql(
    steps: Sequence[FittedStep], columns: Sequence[str], table: str | Sequence[str], absent: Collection[str]
) -> str:
    """Fitted steps as one DuckDB SELECT. They skip the targets, the weights and `absent`, where they can."""
    roles = {name for each in steps for name in (each.step.target, each.step.weight)}
    steps = flatten(steps)
    if any(isinstance(fitted.step, Pipe) for fitted in steps):
        with blame(Pipe.verb):
            raise TreefeatError("a piped function cannot be written as SQL. Build its columns before the recipe.")
    _check_dialect((fitted.step for fitted in steps), DUCKDB)
    needs = needed_columns(steps)
    if lacking := [name for name in absent if needs.get(name)]:
        raise TreefeatError(f"exclude= holds {listing(map(quote, lacking))}, which the recipe reads. Keep it in.")
    skipped = {name for name in (*roles, *absent) if name is not None and not needs.get(name)}
    trained = {name: type for fitted in reversed(steps) for name, type in fitted.inputs.items()}
    plan = TablePlan({name: trained[name] for name in needs if name not in skipped})
    return select(plan, table, columns, _put_steps(plan, steps, list(columns)))


def _in_order(names: list[str], order: Iterable[str] | None) -> list[str]:
    ranks = {name: rank for rank, name in enumerate(order or ())}
    return sorted(names, key=lambda name: ranks.get(name, len(ranks)))


class Replay:
    """Applies fitted steps to any frame. Columns come out in `order`, and any others after them."""

    def __init__(self, steps: Sequence[FittedStep], order: Sequence[str] | None = None) -> None:
        self.order = order
        self.runs: list[_Run | FittedStep] = []
        for is_pipe, group in groupby(flatten(steps), lambda fitted: isinstance(fitted.step, Pipe)):
            members = list(group)
            self.runs += members if is_pipe else [_Run(members)]
        if not self.runs or isinstance(self.runs[-1], FittedStep):
            self.runs.append(_Run([]))
        # The columns whose values come from the steps. With a piped function, any may.
        self.changed = {name for fitted in flatten(steps) for name in fitted.outputs} if len(self.runs) == 1 else None

    def __call__(self, frame: Frame) -> Frame:
        refuse_inside_pipe()
        for run in self.runs:
            if isinstance(run, FittedStep):
                with blame(run.step.verb):
                    check_library(run.learned["library"], frame)
        for run in self.runs:
            if isinstance(run, _Run):
                frame = run(frame, self.order if run is self.runs[-1] else None)
            elif isinstance(run.step, Pipe):
                with blame(run.step.verb):
                    frame = run.step.run(run.learned["library"], frame)
        return frame
