"""The kinds of setting that `lag`, `rolling` and `join` share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from treefeat.core.settings import Rule, column_name, column_names, in_order, is_number, plain
from treefeat.errors import TreefeatError, quote
from treefeat.frames import wrap
from treefeat.frames.past.spans import Span
from treefeat.frames.past.table import Table

ALL = "all"

Length = int | float | str
Stat = Literal["count", "sum", "mean", "std", "min", "max", "median", "n_unique", "ewm", "since_last", "since_first"]
OF_ROWS = ("count", "since_last", "since_first")  # these ask only which rows there are


class KeyNames(tuple[Any, ...]):
    """Names that both tables use. A plain tuple of two may instead be one key's name in each."""


def listed(stats: str | tuple[str, ...]) -> tuple[str, ...]:
    return (stats,) if isinstance(stats, str) else tuple(dict.fromkeys(stats))


def _span(setting: str, value: Any) -> Span:
    if not (isinstance(value, str) or is_number(value)):
        raise TreefeatError(f'{setting}={quote(value)} is not a duration such as "14d", or a number.')
    try:
        return Span.of(value)
    except TreefeatError as error:
        raise TreefeatError(f"in {setting}=, {error}") from None


def _gap(setting: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {column_name(setting, name): _gap(setting, each) for name, each in value.items()}
    _span(setting, kept := plain(setting, value))
    return kept


def _lengths(setting: str, value: Any) -> tuple[Length, ...]:
    kept = plain(setting, value)
    lengths = kept if isinstance(kept, tuple) else (kept,)
    for each in lengths:
        if (each != ALL or setting == "lags") and not _span(setting, each).longest:
            raise TreefeatError(f"{setting}= holds {quote(each)}. A row cannot see itself, so pass a length above 0.")
        if type(each) is int and each >= 2**31:
            raise TreefeatError(f"{setting}= holds {each:,} moments. For a length of a numeric time, pass a float.")
    if not lengths:
        raise TreefeatError(f"{setting}= is empty. Pass at least one length.")
    return tuple({repr(each): each for each in lengths}.values())  # 7 and 7.0 differ


def _keys(setting: str, value: Any) -> Any:
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping | set | frozenset | tuple):
        value = list(value)
    if isinstance(value, list | tuple) and any(isinstance(each, list | tuple) and len(each) == 2 for each in value):
        value = dict(_pair(setting, each) if isinstance(each, list | tuple) else (each, each) for each in value)
    if isinstance(value, Mapping):
        return {column_name(setting, ours): column_name(setting, theirs) for ours, theirs in value.items()}
    names = in_order(column_names)(setting, value)
    return names if type(value) is tuple and len(names) == 2 else KeyNames(names)


def _pair(setting: str, value: Any) -> tuple[str, str]:
    names = [name for pair in value.items() for name in pair] if isinstance(value, Mapping) else value
    if len(names) != 2:
        raise TreefeatError(f"{setting}={quote(value)} is not a pair: the frame's name for a column, and the table's.")
    return column_name(setting, names[0]), column_name(setting, names[1])


def _time(setting: str, value: Any) -> Any:
    if value is False:
        return False
    return _pair(setting, value) if isinstance(value, Mapping | list | tuple) else column_name(setting, value)


def _table(setting: str, value: Any) -> Table:
    try:
        return value if isinstance(value, Table) else Table("", wrap(value).snapshot())
    except TreefeatError as error:
        raise TreefeatError(f"for {setting}=, {error}") from None


Gap = Annotated[Any, Rule("a duration or a number", _gap)]
Lengths = Annotated[tuple[Length, ...], Rule("a list of lengths of time", _lengths)]
Keys = Annotated[Any, Rule("a list of columns", _keys)]
Time = Annotated[Any, Rule("a column's name", _time)]
Rows = Annotated[Table, Rule("a frame", _table)]
