"""Between a step and the call of a method that makes it."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from treefeat.core.step import Step
from treefeat.errors import TreefeatError, quote
from treefeat.methods import Methods


class _Steps(Methods[Step]):
    def _then(self, step: Step) -> Step:
        return step


_STEPS = _Steps()  # each method returns its bare step
VERBS = tuple(name for family in Methods.__bases__ for name in vars(family) if not name.startswith("_"))


def parameters(verb: str) -> list[inspect.Parameter]:
    return list(inspect.signature(getattr(_STEPS, verb)).parameters.values())


def settings_of(step: Step) -> dict[str, Any]:
    return {parameter.name: getattr(step, parameter.name) for parameter in parameters(step.verb)}


def make_step(verb: str, settings: Mapping[str, Any]) -> Step:
    if verb not in VERBS:
        raise TreefeatError(f"{quote(verb)} is not a step of this version. Upgrade treefeat.")
    if strays := settings.keys() - {parameter.name for parameter in parameters(verb)}:
        raise TreefeatError(f"{verb} has no setting {quote(min(strays))} in this version.")
    return getattr(_STEPS, verb)(**settings)


def as_code(step: Step) -> str:
    """The call that makes the step, without the settings that are at their defaults."""
    arguments = []
    for position, parameter in enumerate(parameters(step.verb)):
        value = getattr(step, parameter.name)
        if value is parameter.default or value == parameter.default:
            continue
        if parameter.name in ("columns", "by") and value is not None and len(value) == 1:
            (value,) = value
        first = position == 0 and parameter.kind is not parameter.KEYWORD_ONLY
        arguments.append(_literal(value) if first else f"{parameter.name}={_literal(value)}")
    return f"{step.verb}({', '.join(arguments)})"


def _literal(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{quote(key)}: {_literal(each)}" for key, each in value.items()) + "}"
    return " ".join(getattr(value, "__name__", repr(value)).split()) if not isinstance(value, str) else quote(value)
