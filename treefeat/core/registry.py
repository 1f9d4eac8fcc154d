"""Between a step and the call that makes it.

The library's own steps are made by their methods, which hold the defaults. A user's step is made by its class.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from treefeat.core.step import Step
from treefeat.errors import TreefeatError, quote

VERBS: dict[str, Callable[..., Step]] = {}  # `treefeat.methods` enters each of its methods


def is_own(step: Step) -> bool:
    """Whether the step is the user's own."""
    return not type(step).__module__.startswith("treefeat.")


def kind_of(verb: str) -> type[Step]:
    """The class of one of the library's steps."""
    kinds: list[type[Step]] = [Step]
    for kind in kinds:
        if getattr(kind, "verb", None) == verb and verb in VERBS and kind.__module__.startswith("treefeat.steps."):
            return kind
        kinds += kind.__subclasses__()
    raise TreefeatError(f"{quote(verb)} is not a step of this version. Upgrade treefeat.")


@cache
def parameters(maker: Callable[..., Step]) -> list[inspect.Parameter]:
    return list(inspect.signature(maker).parameters.values())


def maker_of(step: Step) -> Callable[..., Step]:
    return type(step) if is_own(step) else VERBS[step.verb]


def settings_of(step: Step) -> dict[str, Any]:
    return {parameter.name: getattr(step, parameter.name) for parameter in parameters(maker_of(step))}


def make_step(verb: str, settings: Mapping[str, Any], maker: Callable[..., Step] | None = None) -> Step:
    """The step that the method `verb` adds, given these arguments."""
    maker = maker or VERBS[verb]
    if strays := settings.keys() - {parameter.name for parameter in parameters(maker)}:
        raise TreefeatError(f"{verb} has no setting {quote(min(strays))} in this version.")
    return maker(**settings)


def as_code(step: Step) -> str:
    """The call that makes the step, without the settings that are at their defaults."""
    arguments = []
    for position, parameter in enumerate(parameters(maker_of(step))):
        value = getattr(step, parameter.name)
        if value is parameter.default or (isinstance(value, str | int | float | tuple) and value == parameter.default):
            continue
        if parameter.name in ("columns", "by") and value is not None and len(value) == 1:
            (value,) = value
        first = position == 0 and parameter.kind is not parameter.KEYWORD_ONLY
        arguments.append(_literal(value) if first else f"{parameter.name}={_literal(value)}")
    listed = ", ".join(arguments)
    return f"step({type(step).__name__}({listed}))" if is_own(step) else f"{step.verb}({listed})"


def _literal(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, str):
        return quote(value, most=None)
    if hasattr(value, "get_xgb_params"):  # XGBoost prints the forty settings that it was not given too
        given = {key: each for key, each in value.get_params().items() if each is not None and each == each}
        return f"{type(value).__name__}({', '.join(f'{key}={_literal(each)}' for key, each in given.items())})"
    return " ".join(getattr(value, "__name__", repr(value)).split())
