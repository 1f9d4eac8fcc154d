"""What a target is: a quantity, or classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT, NUMBERS, TEXTS
from treefeat.frames.values import label, to_plan_value

if TYPE_CHECKING:
    from treefeat.steps.data import Data

MOST_INTEGER_CLASSES = 10
MOST_CLASSES = 1_000


@dataclass(frozen=True)
class Target:
    name: str
    classes: tuple[Any, ...] = ()  # none for regression; of two, the second is the positive one
    labels: tuple[str, ...] = ()

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def encode(self, column: Column) -> Expr:
        """The quantity, or the number of the class, as a float."""
        return column.plan.cast(column.code(self.classes), FLOAT) if self.classes else column.number


def describe_target(data: Data, name: str, task: str | None, positive: Any) -> Target:
    """Decide the task and the classes, from all rows."""
    type, subject = data.types[name], f"the target {quote(name)}"
    if type.kind not in NUMBERS | TEXTS:
        raise TreefeatError(f"{subject} holds {type}. Pass a column of numbers or of class labels.")
    if task == "regression" and type.kind in TEXTS:
        raise TreefeatError(f'{subject} holds {type}, so task="regression" cannot apply. Convert it to numbers.')
    if type.kind in NUMBERS and _is_quantity(data, name, task):
        if positive is not None:
            raise TreefeatError(f"{subject} is a quantity, so it has no positive class. Leave positive= out.")
        return Target(name)
    classes = data.levels([name])[name].values
    if task is None and type.kind == "integer" and len(classes) > MOST_INTEGER_CLASSES:
        return describe_target(data, name, "regression", positive)
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise TreefeatError(
            f"{subject} holds {len(classes):,} distinct values ({listing(map(quote, classes), 3)}), and "
            f'classification takes 2 to {MOST_CLASSES:,}. For a quantity, pass numbers and task="regression".'
        )
    if positive is not None:
        chosen = to_plan_value(positive, name, type)
        if len(classes) != 2 or chosen not in classes:
            raise TreefeatError(
                f"positive={quote(positive)} must be one of two classes, but {subject} holds "
                f"{listing(map(quote, classes))}."
            )
        classes = sorted(classes, key=lambda each: each == chosen)
    return Target(name, tuple(classes), tuple(label(each, type) for each in classes))


def _is_quantity(data: Data, name: str, task: str | None) -> bool:
    y = data.column(name).number
    between = data.plan.cast((y > 0) & (y < 1), FLOAT)
    low, high, has_between = data.summary([y.min(), y.max(), between.max()])
    if low is None:
        raise TreefeatError(f"the target {quote(name)} has no values to learn from. Pass rows that have one.")
    if float("inf") in (-low, high):
        raise TreefeatError(f"the target {quote(name)} holds infinity. Make those values missing, or finite.")
    if task is not None:
        return task == "regression"
    return data.types[name].kind == "float" and not (low == 0 and high == 1 and not has_between)
