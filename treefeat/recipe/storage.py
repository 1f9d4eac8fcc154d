"""Recipes as JSON files."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from treefeat.core.registry import is_own, kind_of, make_step, settings_of
from treefeat.core.sequence import Fitted
from treefeat.core.step import FittedStep, Output, Step
from treefeat.core.target import Target
from treefeat.errors import TreefeatError, check_limit, quote
from treefeat.frames.passing import Dtype
from treefeat.frames.selectors import has_selection
from treefeat.frames.type_data import as_data, as_type
from treefeat.recipe.envelope import seal, unseal

MAX_BYTES = 256 * 2**20


class UserCode(NamedTuple):
    """What a file refers to by name."""

    functions: Mapping[str, Callable[..., Any]]
    steps: Mapping[str, type[Step]]


def save(steps: Sequence[Step], fitted: Fitted | None, path: str | os.PathLike[str]) -> None:
    names: dict[str, Callable[..., Any]] = {}
    if fitted:
        recipe = vars(fitted) | {"steps": [_fitted_data(each, names) for each in fitted.steps]}
        recipe["passing"] = {name: [as_data(type), *rest] for name, (type, *rest) in fitted.passing.items()}
    else:
        recipe = {"steps": [_step_data(step, names) for step in steps]}
    text = seal(recipe)
    path = _path(path).resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("w", encoding="utf-8") as file:
            if path.is_file():
                shutil.copymode(path, draft)
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str], code: UserCode, max_bytes: int) -> tuple[list[Step], Fitted | None]:
    path = _path(path)
    shown = quote(str(path))
    check_limit(os.path.getsize(path), f"bytes are in {shown}", "max_bytes", max_bytes, "Check the path")
    recipe = unseal(path.read_bytes(), shown)
    if "columns_in" not in recipe:
        return [_step(each, code) for each in recipe["steps"]], None
    steps = tuple(_fitted(each, code) for each in recipe["steps"])
    if "passing" not in recipe:
        steps = tuple(map(_from_format_1, steps))
    passing = {
        name: Dtype(as_type(type), spelled, None if levels is None else tuple(levels))
        for name, (type, spelled, levels) in recipe.get("passing", {}).items()
    }
    return [], Fitted(steps, tuple(recipe["columns_in"]), tuple(recipe["columns_out"]), recipe["library"], passing)


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TreefeatError(f"path= takes the name of a file, but got {type(path).__name__}.")
    return Path(path)


def _step_data(step: Step, names: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if has_selection(value):
            raise TreefeatError(f"the selector in {step.verb} has no names yet. Fit the recipe before you save it.")
        if isinstance(value, Mapping):
            return {key: plain(each) for key, each in value.items()}
        if not callable(value):
            return value
        name = step.function_name(value)
        if names.setdefault(name, value) is not value:
            raise TreefeatError(f"two functions go by the name {quote(name)}. Name them apart; pipe takes name=.")
        return name

    data = {"method": step.verb, "settings": plain(step.saved(settings_of(step)))}
    return data | {"own": True} if is_own(step) else data


def _step(data: Mapping[str, Any], code: UserCode) -> Step:
    verb = data["method"]

    def look_up(name: str) -> Callable[..., Any]:
        if name not in code.functions:
            raise TreefeatError(
                f"the recipe's {verb} step calls your function {quote(name)}. "
                f"Pass it in: functions={{{quote(name)}: ...}}."
            )
        return code.functions[name]

    own = data.get("own", False)
    if own and verb not in code.steps:
        raise TreefeatError(
            f"the recipe has your own step {quote(verb)}. Pass its class in: steps={{{quote(verb)}: ...}}."
        )
    kind = code.steps[verb] if own else kind_of(verb)
    return make_step(verb, kind.loaded(dict(data["settings"]), look_up), kind if own else None)


def _fitted_data(fitted: FittedStep, names: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    return _step_data(fitted.step, names) | {
        "inputs": {name: as_data(type) for name, type in fitted.inputs.items()},
        "outputs": {name: [as_data(type), sources] for name, (type, sources) in fitted.outputs.items()},
        "removed": fitted.removed,
        "target": fitted.target and vars(fitted.target),
        "learned": fitted.learned,
        "parts": [_fitted_data(part, names) for part in fitted.parts],
    }


def _fitted(data: Mapping[str, Any], code: UserCode) -> FittedStep:
    target = data["target"]
    return FittedStep(
        _step(data, code),
        data["learned"],
        {name: as_type(type) for name, type in data["inputs"].items()},
        {name: Output(as_type(type), tuple(sources)) for name, (type, sources) in data["outputs"].items()},
        tuple(data["removed"]),
        target and Target(target["name"], tuple(target["classes"]), tuple(target["labels"])),
        tuple(_fitted(part, code) for part in data["parts"]),
    )


def _from_format_1(fitted: FittedStep) -> FittedStep:
    """Text with an offset was then read in UTC, and is now read as written."""
    inputs = {
        name: type._replace(zone="UTC") if type.format and re.search(r"%[:#]*z|%\+", type.format) else type
        for name, type in fitted.inputs.items()
    }
    return replace(fitted, inputs=inputs, parts=tuple(map(_from_format_1, fitted.parts)))
