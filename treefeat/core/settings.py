"""Settings: immutable values that are checked, and made plain, by the type that they declare."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypedDict,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.selectors import Selection, is_selector
from treefeat.frames.values import duration_text

Convert = Callable[[str, Any], Any]  # from a setting's name and what was given, to what is kept


class Rule(NamedTuple):
    """What a type asks of a value. In `Annotated[type, rule]` it takes the place of the type's own rule."""

    wanted: str  # completes "... is not"
    convert: Convert  # raises TreefeatError


def rule(wanted: str, holds: Callable[[Any], object]) -> Rule:
    """The rule that a value, once it is plain, passes a test."""

    def convert(setting: str, value: Any) -> Any:
        if not holds(kept := _scalar(value)):
            raise TreefeatError(f"{setting}={quote(value)} is not {wanted}.")
        return kept

    return Rule(wanted, convert)


def _scalar(value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    return duration_text(value / dt.timedelta(microseconds=1)) if isinstance(value, dt.timedelta) else value


def _is_list(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def is_number(value: Any) -> bool:
    """A float, or an integer that fits one. Infinity counts, and NaN does not."""
    return not math.isnan(value) if type(value) is float else type(value) is int and abs(value) < 2**1023


def plain(setting: str, value: Any) -> Any:
    """Lists become tuples, NumPy's scalars Python's, and times ISO text."""
    if _is_list(value):
        return tuple(plain(setting, each) for each in value)
    kept = _scalar(value)
    if kept is None or isinstance(kept, str | float | bool) or is_number(kept):
        return kept
    raise TreefeatError(f"{setting}={quote(value)} is not a number, text, a date or a list of those.")


def column_name(setting: str, value: Any) -> str:
    """pandas allows labels that are not text. Those go by their spelling."""
    if not isinstance(value, str | int | float | tuple | dt.date | np.generic):
        raise TreefeatError(f"{setting}= takes a column's name, but got {type(value).__name__}.")
    return str(value)


def column_names(setting: str, value: Any) -> tuple[Any, ...]:
    """Names, and any selectors, which stand among them until there is a frame to resolve them on."""
    given = () if value is None else value if _is_list(value) else (value,)
    names = (
        each if isinstance(each, Selection) else Selection(each) if is_selector(each) else column_name(setting, each)
        for each in given
    )
    return tuple(dict.fromkeys(names))


def in_order(convert: Convert) -> Convert:
    def ordered(setting: str, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            raise TreefeatError(f"{setting}= is a set, which has no order. Pass a list.")
        return convert(setting, value)

    return ordered


def at_least(least: int) -> Rule:
    return rule(f"a whole number of at least {least}", lambda value: type(value) is int and least <= value < 2**63)


def _is_size(value: Any) -> bool:
    return (type(value) is float and 0 <= value <= 1) or (type(value) is int and 0 <= value < 2**63)


def _cloned(setting: str, value: Any) -> Any:
    return value.__sklearn_clone__() if hasattr(value, "__sklearn_clone__") and not isinstance(value, type) else value


Name = Annotated[str, Rule("a column's name", column_name)]
Names = Annotated[tuple[str, ...], Rule("a list of columns", in_order(column_names))]
NameSet = Annotated[tuple[str, ...], Rule("a list of columns", column_names)]  # their order does not matter
Whole = Annotated[int, at_least(0)]
Count = Annotated[int, at_least(1)]
Several = Annotated[int, at_least(2)]
Seed = Annotated[int, rule("a whole number from 0 to 4,294,967,295", lambda v: type(v) is int and 0 <= v < 2**32)]
Size = Annotated[float, rule("a share from 0.0 to 1.0 or a row count", _is_size)]
Amount = Annotated[float, rule("a number of at least 0", lambda value: is_number(value) and 0 <= value < math.inf)]
Positive = Annotated[float, rule("a positive number", lambda value: is_number(value) and 0 < value < math.inf)]
Probability = Annotated[float, rule("a probability above 0", lambda value: is_number(value) and 0 < value <= 1)]
Estimator = Annotated[Any, Rule("an estimator", _cloned)]
Task = Literal["regression", "classification"] | None


class Nothing(TypedDict):
    """What a step learns if it learns nothing."""


def _any_of(members: tuple[Any, ...]) -> Rule:
    rules = [rule_for(member) for member in members if member is not NoneType]
    rules.sort(key=lambda each: not each.wanted.startswith("one of"))  # False is a choice before it is a name
    wanted = " or ".join(each.wanted for each in rules)

    def convert(setting: str, value: Any) -> Any:
        if value is None and NoneType in members:
            return None
        if len(rules) == 1:
            return rules[0].convert(setting, value)
        value = list(value) if _is_list(value) and iter(value) is value else value  # each rule may read it
        failures = []
        for each in rules:
            try:
                return each.convert(setting, value)
            except TreefeatError as error:
                failures.append(error)
        # Of a list or a dict, the rule for that container knows which item is at fault.
        shape = "a dict" if isinstance(value, Mapping) else "a list" if _is_list(value) else None
        for each, failure in zip(rules, failures, strict=True):
            if shape and each.wanted.startswith(shape):
                raise failure
        raise TreefeatError(f"{setting}={quote(value)} is not {wanted}.")

    return Rule(wanted, convert)


def _list_of(item: Rule) -> Rule:
    def convert(setting: str, value: Any) -> tuple[Any, ...]:
        if not _is_list(value):
            raise TreefeatError(f"{setting}={quote(value)} is not a list.")
        items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
        return tuple(item.convert(setting, each) for each in items)

    return Rule("a list", convert)


def _dict_of(key: Rule, item: Rule) -> Rule:
    def convert(setting: str, value: Any) -> dict[Any, Any]:
        if not isinstance(value, Mapping):
            raise TreefeatError(f"{setting}={quote(value)} is not a dict.")
        return {key.convert(setting, name): item.convert(setting, each) for name, each in value.items()}

    return Rule("a dict", convert)


def rule_for(hint: Any) -> Rule:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        return next((each for each in arguments if isinstance(each, Rule)), None) or rule_for(arguments[0])
    if origin in (Union, UnionType):
        return _any_of(arguments)
    if origin is Literal:
        choices = f"one of {listing(map(quote, arguments), 20)}"
        return rule(choices, lambda value: any(type(value) is type(each) and value == each for each in arguments))
    if origin in (tuple, list):
        return _list_of(rule_for(arguments[0] if arguments else Any))
    if origin in (Mapping, dict):
        return _dict_of(*map(rule_for, arguments or (Any, Any)))
    if origin is Any:
        return Rule("a number, text, a date or a list of those", plain)
    if origin is float:
        return rule("a number", is_number)
    if origin is int:
        return rule("a whole number", lambda value: type(value) is int)
    words = {bool: "True or False", str: "text", Callable: "a function"}
    return rule(words.get(origin) or f"a {origin.__name__}", lambda value: isinstance(value, origin))


_known_rule = cache(rule_for)


def checked(setting: str, value: Any, hint: Any) -> Any:
    """One argument, as a setting of that type would hold it."""
    return _known_rule(hint).convert(setting, value)


@cache
def _converters(kind: type) -> list[tuple[str, Any, Convert]]:
    hints = get_type_hints(kind, include_extras=True)
    return [(field.name, field.default, rule_for(hints[field.name]).convert) for field in fields(kind)]


@dataclass_transform(kw_only_default=True, frozen_default=True)
class _Declared:
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(frozen=True, kw_only=True)(cls)


class Settings(_Declared):
    """A subclass is a frozen dataclass. Each field's annotation says what it takes."""

    def __post_init__(self) -> None:
        for name, default, convert in _converters(type(self)):  # type: ignore[arg-type]
            if (value := getattr(self, name)) is not default:
                object.__setattr__(self, name, convert(name, value))
        self.check()

    def check(self) -> None:
        """Refuse settings that no data could make right, beyond what their types refuse."""
