"""The keys and types of some rows, as a frame that steps can be planned on."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NoReturn

from treefeat.frames.frame import Frame
from treefeat.frames.plan import Plan
from treefeat.frames.row.plan import RowPlan
from treefeat.frames.types import ColumnType


class Layout(Frame):
    """It holds no values. Once a plan is attached, its `native` is the function that computes them for a row."""

    library = engine = "dict"

    def __init__(self, names: Sequence[str], types: Mapping[str, ColumnType], whole_as_float: Collection[str]) -> None:
        super().__init__(None, names)
        self._types, self._whole_as_float = types, whole_as_float

    def type(self, name: str) -> ColumnType:
        return self._types[name]

    def plan(self, types: Mapping[str, ColumnType]) -> Plan:
        return RowPlan(types, whole_as_float=self._whole_as_float)

    def attach(self, plan: Plan, names: Sequence[str]) -> Layout:
        assert isinstance(plan, RowPlan)
        result = Layout(names, plan.types, ())
        result.native = plan.function(names)
        return result

    def collect(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("a layout has no rows")

    aggregate = sample = collect
