"""What the chainable methods have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, Generic, Literal, TypeVar

from treefeat.core.settings import plain_settings
from treefeat.core.step import Step
from treefeat.errors import blame

Result = TypeVar("Result")
Columns = Hashable | Iterable[Hashable]
Task = Literal["regression", "classification"] | None


class Chainable(ABC, Generic[Result]):
    """Arguments that several methods share:

    - `columns`: a name or a list of names, taken literally. `drop=True` removes them afterwards.
    - `target`: the column to learn from. The names of the new columns then end in `_from_<target>`.
    - `task`: "regression" or "classification", where the target's type would suggest the other.
    - `positive`: which of two classes is the positive one; by default the larger label.
    - `weight`: a column of row weights. `seed`: for all that is drawn at random.
    - `max_columns`, `max_levels` and the like: limits that refuse a mistake before it fills the memory.
    """

    @abstractmethod
    def _then(self, step: Step) -> Result: ...

    def _add(self, kind: type[Step], arguments: dict[str, Any]) -> Result:
        with blame(kind.verb):
            step = kind(**plain_settings({name: value for name, value in arguments.items() if name != "self"}))
        return self._then(step)
