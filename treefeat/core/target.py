"""What a target is: a quantity, or classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from treefeat.core.spellings import find_twins, refuse_numbers_as_text
from treefeat.core.statistics import Statistics
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLAG, FLOAT, NUMBERS, TEXTS
from treefeat.frames.values import label, to_plan_value

MOST_INTEGER_CLASSES = 10
MOST_CLASSES = 1_000
_LARGEST = 1e150  # beyond it, squares overflow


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
        own_codes = self.classes == tuple(range(self.n_classes))  # as a quantity, with no classes, has too
        return column.number if own_codes else column.plan.cast(column.code(self.classes), FLOAT)


def describe_target(data: Statistics, name: str, task: str | None, positive: Any) -> Target:
    """Decide the task and the classes, from all rows."""
    type, subject = data.types[name], f"the target {quote(name)}"
    if type.kind not in NUMBERS | TEXTS:
        raise TreefeatError(f"{subject} holds {type}. Pass a column of numbers or of class labels.")
    if task == "regression" and type.kind in TEXTS:
        raise TreefeatError(f'{subject} holds {type}, so task="regression" cannot apply. Convert it to numbers.')
    classes = _number_classes(data, name, task) if type.kind in NUMBERS else data.levels([name])[name].values
    if classes is None:
        if positive is not None:
            raise TreefeatError(f"{subject} is a quantity, so it has no positive class. Leave positive= out.")
        return Target(name)
    if not classes:
        raise TreefeatError(f"{subject} has no values to learn from. Pass rows that have one.")
    if type.kind in TEXTS:
        _check_labels(subject, classes, as_text=type.kind == "text" and task is None)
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


def _check_labels(subject: str, labels: list[str], *, as_text: bool) -> None:
    """Refuse labels that are a quantity with a stray cell, or one class in two spellings."""
    if as_text:
        refuse_numbers_as_text(subject, labels, 'If they are labels, pass task="classification".', fewest=2)
    if twins := find_twins(labels):
        raise TreefeatError(
            f"{subject} holds {quote(twins[0])} and {quote(twins[1])}, which differ only in case, spaces, a full stop "
            "or Unicode form. If they are one class, spell them alike. If they are two, rename one."
        )


def _number_classes(data: Statistics, name: str, task: str | None) -> list[Any] | None:
    """The classes of a column of numbers, or None if it is a quantity."""
    y, whole = data.column(name).values, data.types[name].kind != "float"
    low, high = data.describe({name: y}, ["min", "max"])[name]
    if low is None:
        return []
    if float("inf") in (-low, high):
        raise TreefeatError(f"the target {quote(name)} holds infinity. Make those values missing, or finite.")
    if max(-low, high) > _LARGEST:
        raise TreefeatError(f"the target {quote(name)} holds numbers beyond {_LARGEST:g}. Rescale it.")
    if task == "regression":
        return None
    if whole and high - low == 1:
        return [low, high]
    if task is None and not whole:
        binary = (low, high) == (0, 1) and not data.summary([data.plan.cast((y > 0) & (y < 1), FLAG).max()])[0]
        return [0.0, 1.0] if binary else None
    classes = data.levels([name])[name].values
    return None if task is None and len(classes) > MOST_INTEGER_CLASSES else classes
