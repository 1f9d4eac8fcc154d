"""How keys and values are read, so that a frame and a table agree whatever types they hold them in."""

from __future__ import annotations

from typing import Any, NamedTuple

from treefeat.errors import TreefeatError, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import DATES, FLOAT, INTEGER, NUMBERS, TEXT, TEXTS, ColumnType

_SPELLED = ColumnType("category")  # a column that is read as this takes text, and spells numbers


class Value(NamedTuple):
    """What a statistic is taken of."""

    column: str | None  # None for the rows themselves
    level: Any = None  # only the rows with this value of `per`
    exact: bool = False  # not as a float


def key_types(names: tuple[str, str], ours: ColumnType, theirs: ColumnType) -> tuple[ColumnType, ColumnType]:
    """What to read a key as in the frame and in the table."""
    ours, theirs = (theirs if ours.kind == "empty" else ours), (ours if theirs.kind == "empty" else theirs)
    kinds = {ours.kind, theirs.kind}
    wide = any(each.kind == "integer" and each.bits + (not each.signed) > 64 for each in (ours, theirs))
    if kinds <= NUMBERS and not wide:
        type = FLOAT if kinds == {"float"} else INTEGER
        return type, type
    if kinds == {"text"}:
        return TEXT, TEXT
    if kinds <= TEXTS or kinds <= {*NUMBERS, "category", "empty"}:
        return _SPELLED, _SPELLED
    check_alike("key", names, ours, theirs)
    return ours, theirs


def check_alike(what: str, names: tuple[str, str], ours: ColumnType, theirs: ColumnType) -> None:
    kinds = {ours.kind, theirs.kind}
    alike = len(kinds) == 1 or kinds <= DATES or kinds <= NUMBERS
    if "empty" not in kinds and (not alike or bool(ours.zone) != bool(theirs.zone)):
        raise TreefeatError(
            f"the {what} {quote(names[0])} holds {ours}, but the table's {quote(names[1])} holds {theirs}. "
            "Convert one to the type of the other."
        )


def held_as(type: ColumnType) -> ColumnType:
    """The type of `exactly`."""
    return TEXT if type.kind in TEXTS else FLOAT if type.kind in ("float", "empty") else INTEGER


def exactly(column: Column) -> Expr:
    """As text, a float or an integer. Where integers are expected, a fraction equals none of them."""
    plan, type = column.plan, held_as(column.type)
    if type != INTEGER:
        return column.text if type == TEXT else plan.finite(column.number)
    whole = plan.let(plan.cast(column.values, INTEGER))
    return plan.when(whole == column.values, whole) if column.held.kind == "float" else whole
