"""Applies fitted steps to one row, given as a dict."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from treefeat.core.registry import is_own
from treefeat.core.sequence import flatten
from treefeat.core.step import Feature, FittedStep, FrameStep, Read, Step
from treefeat.driver.columns import needed_columns
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, blame
from treefeat.frames.functions import refuse_inside_function
from treefeat.frames.row import cells
from treefeat.frames.row.frame import frame_row, row_frame
from treefeat.frames.row.layout import Layout
from treefeat.frames.row.plan import RowFunction
from treefeat.frames.types import EMPTY

Row = Mapping[Any, Any]

_MOST_FUNCTIONS = 64
_MOST_KEY_ORDERS = 1024


def row_replay(steps: Sequence[FittedStep], order: Sequence[str]) -> Callable[[Row], dict[Any, Any]]:
    return RowReplay(steps, order).run


def _calls_users_code(step: Step) -> bool:
    """Such a function was written for its library, and may mean something else on our expressions."""
    settings = [each.values() if isinstance(each, Mapping) else [each] for each in vars(step).values()]
    return isinstance(step, FrameStep) or any(callable(value) for values in settings for value in values)


class _Renaming(Step[Any]):
    """A step that renames a frame's columns, as part of a plan."""

    of: Step

    def renames(self) -> Mapping[str, str]:
        return self.of.renames()

    def may_skip(self, learned: Any) -> Sequence[str]:
        return self.of.may_skip(learned)

    def without(self, learned: Any, absent: Sequence[str]) -> Any:
        return self.of.without(learned, absent)

    def features(self, learned: Any, read: Read) -> Iterator[Feature]:
        return self.of.features(learned, read)


def _planned(fitted: FittedStep) -> FittedStep:
    """Names that change places are left to a frame."""
    renames = fitted.step.renames()
    plain = renames and renames.keys().isdisjoint(renames.values())
    return replace(fitted, step=_Renaming(of=fitted.step)) if plain else fitted


class RowReplay:
    """Runs a row through a Python function, built once for its keys and types; else through a frame of one row.

    A missing value fits a column of any type, and an integer fits where training had floats, so that the rows of
    a web service share a function. Threads need no lock: at worst, two of them build the same one.
    """

    def __init__(self, steps: Sequence[FittedStep], order: Sequence[str]) -> None:
        self._replay = Replay(steps, order)
        steps = [_planned(fitted) for fitted in flatten(steps)]
        self._planned = Replay(steps, order)
        self._plain = not any(_calls_users_code(fitted.step) for fitted in steps)
        self._has_own_step = any(is_own(fitted.step) for fitted in steps)
        self._needs = needed_columns(steps)
        trained = {name: type for fitted in reversed(steps) for name, type in fitted.inputs.items()}
        self._floats = {name for name in self._needs if trained[name].kind == "float"}
        self._last_types = {name: cells.usual_type(trained[name]) for name in self._needs}
        self._last_functions: dict[tuple[Any, ...], RowFunction] = {}  # by the keys of a row
        self._functions: dict[object, RowFunction | None] = {}
        self._known = {*order, *(name for fitted in steps for name in fitted.removed)}

    def run(self, row: Row) -> dict[Any, Any]:
        refuse_inside_function()
        if function := self._last_functions.get(tuple(row)):
            try:
                return function(row)
            except cells.OtherTypeError:
                pass
        with blame("apply"):
            return self._run_anew(row)

    def through_frame(self, row: Row) -> dict[Any, Any]:
        return frame_row(self._replay(row_frame(row)), row, self._planned.changed)

    def _run_anew(self, row: Row) -> dict[Any, Any]:
        values = {str(key): value for key, value in row.items()}
        function = self._function_for(values) if self._plain else None
        if function is None:
            return self.through_frame(row)
        if any(type(key) is not str for key in row):
            keys = {str(key): key for key in row}
            return {keys.get(name, name): value for name, value in function(values).items()}
        if len(self._last_functions) >= _MOST_KEY_ORDERS:
            self._last_functions = {}
        self._last_functions[tuple(row)] = function
        return function(row)

    def _function_for(self, row: Mapping[str, Any]) -> RowFunction | None:
        types = {}
        for name in self._needs:
            if name in row:
                type = cells.read_as(row[name], whole_as_float=name in self._floats)[0]
                if type is None:
                    return None
                if type != EMPTY:
                    self._last_types[name] = type
                types[name] = self._last_types[name]
        strangers = tuple(name for name in row if name not in self._known)  # only their order shows in the result
        key = frozenset(row), strangers, *types.values()
        functions = self._functions  # another thread may replace it
        if key not in functions:
            if len(functions) >= _MOST_FUNCTIONS:
                functions = self._functions = {}
            functions[key] = self._build(Layout(list(row), types, self._floats))
        return functions[key]

    def _build(self, layout: Layout) -> RowFunction | None:
        try:
            return self._planned(layout).native
        except TreefeatError:
            raise
        except Exception:  # a user's step may do anything that polars can; if it is at fault, a frame fails too
            if self._has_own_step:
                return None
            raise
