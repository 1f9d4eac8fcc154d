"""Applies fitted steps to new rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

from treefeat.core.limits import FEW_COLUMNS, check_cells
from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep, FrameStep
from treefeat.driver.columns import needed_columns, put_steps
from treefeat.driver.sql import check_engine
from treefeat.errors import TreefeatError, blame, listing, quote
from treefeat.frames.frame import EagerFrame, Frame
from treefeat.frames.functions import refuse_inside_function
from treefeat.frames.plan import Plan
from treefeat.frames.types import ColumnType

_MOST_LAYOUTS = 32


class Replay:
    """Applies fitted steps to any frame. Columns come out in `order`, and any others after them."""

    def __init__(self, steps: Sequence[FittedStep], order: Sequence[str] | None = None) -> None:
        self.order = order
        self.runs: list[_Run | FittedStep] = []
        for whole, group in groupby(flatten(steps), lambda fitted: isinstance(fitted.step, FrameStep)):
            members = list(group)
            self.runs += members if whole else [_Run(members)]
        if not self.runs or isinstance(self.runs[-1], FittedStep):
            self.runs.append(_Run([]))
        # The columns whose values come from the steps. With a piped function, any may.
        self.changed = {name for fitted in flatten(steps) for name in fitted.outputs} if len(self.runs) == 1 else None

    def __call__(self, frame: Frame) -> Frame:
        refuse_inside_function()
        for run in self.runs:
            if isinstance(run, FittedStep) and isinstance(run.step, FrameStep):
                with blame(run.step.verb):
                    run.step.check_frame(run.learned, frame)
        for run in self.runs:
            if isinstance(run, _Run):
                frame = run(frame, self.order if run is self.runs[-1] else None)
            elif isinstance(run.step, FrameStep):
                with blame(run.step.verb):
                    frame = run.step.run(run.learned, frame)
        return frame


class _Run:
    """Neighbouring steps as one plan, built once for each layout of the frames that it meets."""

    def __init__(self, steps: Sequence[FittedStep]) -> None:
        self.steps = steps
        self.needs = needed_columns(steps)
        self._wide = [fitted for fitted in steps if len(fitted.outputs) > FEW_COLUMNS]
        self._plans: dict[object, tuple[Plan, list[str]]] = {}

    def __call__(self, frame: Frame, order: Sequence[str] | None) -> Frame:
        for fitted in self._wide:
            with blame(fitted.step.verb):
                check_cells(fitted.step, frame.height if isinstance(frame, EagerFrame) else 0, len(fitted.outputs))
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
            hints = dict.fromkeys(fitted.step.if_lacking for name in lacking if (fitted := self.needs[name]))
            raise TreefeatError(
                f"the frame lacks {listing(map(quote, lacking))}, which the recipe reads. "
                f"Its columns: {listing(frame.names)}.{''.join(f' {hint}' for hint in hints if hint)}"
            )
        check_engine((fitted.step for fitted in self.steps), frame)
        plan = frame.plan(types)
        return plan, _in_order(put_steps(plan, self.steps, frame.names), order)


def _in_order(names: list[str], order: Iterable[str] | None) -> list[str]:
    ranks = {name: rank for rank, name in enumerate(order or ())}
    return sorted(names, key=lambda name: ranks.get(name, len(ranks)))
