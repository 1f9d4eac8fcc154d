"""Gives steps the tables that they read, and takes a past through the steps that come before each."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakSet

from treefeat.core.sequence import Fitted, flatten
from treefeat.core.step import PAST, FittedStep, FrameStep, Step, TableStep
from treefeat.driver.columns import needed_columns
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, blame, listing, quote
from treefeat.frames.frame import Frame
from treefeat.frames.past.table import Table

Change = Callable[[FittedStep, Sequence[FittedStep]], FittedStep]


def table_steps(steps: Iterable[Step]) -> list[TableStep[Any]]:
    return [step for step in steps if isinstance(step, TableStep)]


def check_table_names(given: Iterable[str], read: Collection[str]) -> None:
    if strays := [name for name in given if name not in read]:
        raise TreefeatError(
            f"the recipe reads no table {quote(strays[0])}. Its tables: {listing(map(quote, sorted(read))) or 'none'}."
        )


def check_one_table_a_name(step: TableStep[Any], earlier: Sequence[FittedStep]) -> None:
    table = step.held()
    if table.name == PAST:
        return
    for other in table_steps(each.step for each in flatten(earlier)):
        if other.held().name == table.name and not table.agrees_with(other.held()):
            raise TreefeatError(
                f"an earlier step reads another table by the name {quote(table.name)}. Name them apart."
            )


def makers(earlier: Sequence[FittedStep], names: Collection[str]) -> list[FittedStep]:
    """The steps that these columns depend on, told not to mind a stale table: a past is not served."""
    wanted, found = set(names), list[FittedStep]()
    opaque = False  # a later step reads who knows what
    for fitted in reversed(flatten(earlier)):
        opaque = opaque or (isinstance(fitted.step, FrameStep) and not fitted.step.renames())
        if opaque or not wanted.isdisjoint(fitted.outputs):
            wanted = (wanted - fitted.outputs.keys()) | fitted.inputs.keys()
            step = fitted.step
            found.append(replace(fitted, step=step.vouched_for()) if isinstance(step, TableStep) else fitted)
    return found[::-1]


def past_after(earlier: Sequence[FittedStep], source: Frame, names: Collection[str]) -> Frame:
    """Source rows, with these columns as the steps would leave them."""
    steps = makers(earlier, names)
    if not steps:
        return source
    if not any(isinstance(each.step, FrameStep) for each in steps):
        needed, made = needed_columns(steps), {name for each in steps for name in each.outputs}
        Table(PAST, source).check_columns([name for name, step in needed.items() if step])
        source = source.select([name for name in source.names if name in needed or name not in made])
    return Replay(steps)(source)


def changed(steps: Sequence[FittedStep], change: Change, earlier: Sequence[FittedStep] = ()) -> tuple[FittedStep, ...]:
    """The steps, with each that reads a table changed in turn, given those before it."""
    done: list[FittedStep] = []
    for fitted in steps:
        if fitted.parts:
            fitted = replace(fitted, parts=changed(fitted.parts, change, [*earlier, *done]))
        elif isinstance(fitted.step, TableStep):
            with blame(fitted.step.verb):
                fitted = change(fitted, [*earlier, *done])
        done.append(fitted)
    return tuple(done)


def with_tables(
    steps: Sequence[FittedStep], tables: Mapping[str, Frame], complete: Collection[str] | bool = ()
) -> tuple[FittedStep, ...]:
    """The steps with these tables in place of theirs. Those that are named `complete` are never stale."""

    def change(fitted: FittedStep, earlier: Sequence[FittedStep]) -> FittedStep:
        step = fitted.step
        assert isinstance(step, TableStep)
        name = step.held().name
        if name in tables:
            rows = tables[name]
            if name == PAST:
                rows = past_after(earlier, rows, step.reads_of_table(fitted.learned))
            step = step.holding(rows, fitted.learned)
            step.check_table(fitted.learned)
        vouched = complete if isinstance(complete, bool) else name in complete
        return replace(fitted, step=step.vouched_for() if vouched else step, asked=with_held(fitted.asked, step))

    found = changed(steps, change)
    return tuple(replace(each, step=each.step.given_tables(tables)) if each.parts else each for each in found)


def with_held(asked: Step | None, step: TableStep[Any]) -> Step | None:
    """The step as it was asked for, but with the columns that it keeps of a table in place of all of them."""
    return asked.with_table(step.held()) if isinstance(asked, TableStep) and step.held().name != PAST else asked


def prepare(steps: Sequence[FittedStep]) -> None:
    """Arrange the tables now, so that the first row need not wait, and a forked worker need not use polars."""
    for fitted in flatten(steps):
        if isinstance(fitted.step, TableStep):
            with blame(fitted.step.verb):
                fitted.step.prepare(fitted.learned)


_IN_USE: WeakSet[Fitted] = WeakSet()


def prepare_before_forks(fitted: Fitted) -> None:
    """Most recipes never meet a single row, so their tables are arranged only if the process is about to fork."""
    if table_steps(each.step for each in flatten(fitted.steps)):
        _IN_USE.add(fitted)


def _before_fork() -> None:
    for fitted in list(_IN_USE):
        with suppress(TreefeatError):  # the row that needs the table will say what is wrong
            prepare(fitted.steps)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)
