"""Recipes as JSON files."""

from __future__ import annotations

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from treefeat.core.step import Fitted, FittedStep, Output, Step
from treefeat.core.target import Target
from treefeat.errors import TreefeatError, check_limit, quote
from treefeat.frames.types import ColumnType
from treefeat.modelling import tree_models
from treefeat.recipe.calls import make_step, settings_of
from treefeat.steps.cross import Cross
from treefeat.steps.leaves import Leaves
from treefeat.steps.pipe import Pipe

FORMAT = "treefeat recipe"
VERSION = 1
MAX_BYTES = 256 * 2**20

Functions = Mapping[str, Callable[..., Any]]


def save(steps: Sequence[Step], fitted: Fitted | None, path: str | os.PathLike[str]) -> None:
    names: dict[str, Callable[..., Any]] = {}
    if fitted:
        recipe = vars(fitted) | {"steps": [_fitted_data(each, names) for each in fitted.steps]}
    else:
        recipe = {"steps": [_step_data(step, names) for step in steps]}
    text = json.dumps({"format": FORMAT, "version": VERSION, "sha256": _checksum(recipe), "recipe": recipe})
    path = Path(path).resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str], functions: Functions, max_bytes: int) -> tuple[list[Step], Fitted | None]:
    shown = quote(os.fspath(path))
    check_limit(os.path.getsize(path), f"bytes are in {shown}", "max_bytes", max_bytes, "Check the path")
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise TreefeatError(f"{shown} is cut short or is not JSON ({error}). Save the recipe again.") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise TreefeatError(f"{shown} is not a treefeat recipe. Pass a file that Recipe.save wrote.")
    if content.get("version") != VERSION:
        raise TreefeatError(
            f"{shown} has the format version {quote(content.get('version'))}, and this treefeat reads "
            f"version {VERSION}. Upgrade treefeat to load a newer recipe."
        )
    recipe: Any = content.get("recipe")
    if content.get("sha256") != _checksum(recipe):
        raise TreefeatError(f"{shown} was edited or damaged after it was saved. Save the recipe again.")
    if "columns_in" not in recipe:
        return [_step(each, functions) for each in recipe["steps"]], None
    steps = tuple(_fitted(each, functions) for each in recipe["steps"])
    return [], Fitted(steps, tuple(recipe["columns_in"]), tuple(recipe["columns_out"]), recipe["library"])


def _checksum(recipe: Any) -> str:
    return hashlib.sha256(json.dumps(recipe).encode()).hexdigest()


def _step_data(step: Step, names: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    def refer(name: str, function: Callable[..., Any]) -> str:
        if names.setdefault(name, function) is not function:
            raise TreefeatError(f"two functions go by the name {quote(name)}. Name them apart; pipe takes name=.")
        return name

    settings = settings_of(step)
    if isinstance(step, Pipe):
        settings["function"] = refer(step.name or getattr(step.function, "__name__", "function"), step.function)
    elif isinstance(step, Cross) and isinstance(step.ops, Mapping):
        settings["ops"] = {name: refer(name, function) for name, function in step.ops.items()}
    elif isinstance(step, Leaves) and not isinstance(step.model, str | Mapping):
        settings["model"] = tree_models.as_data(step.model)
    return {"method": step.verb, "settings": settings}


def _step(data: Mapping[str, Any], functions: Functions) -> Step:
    def look_up(name: str) -> Callable[..., Any]:
        if name not in functions:
            raise TreefeatError(
                f"the recipe's {data['method']} step calls your function {quote(name)}. "
                f"Pass it in: functions={{{quote(name)}: ...}}."
            )
        return functions[name]

    settings = dict(data["settings"])
    if data["method"] == Pipe.verb:
        settings |= {"function": look_up(settings["function"]), "name": settings["function"]}
    elif isinstance(settings.get("ops"), dict):
        settings["ops"] = {name: look_up(name) for name in settings["ops"]}
    return make_step(data["method"], settings)


def _fitted_data(fitted: FittedStep, names: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    return _step_data(fitted.step, names) | {
        "inputs": {name: _type_data(type) for name, type in fitted.inputs.items()},
        "outputs": {name: [_type_data(type), sources] for name, (type, sources) in fitted.outputs.items()},
        "removed": fitted.removed,
        "target": fitted.target and vars(fitted.target),
        "learned": fitted.learned,
        "parts": [_fitted_data(part, names) for part in fitted.parts],
    }


def _fitted(data: Mapping[str, Any], functions: Functions) -> FittedStep:
    target = data["target"]
    return FittedStep(
        _step(data, functions),
        data["learned"],
        {name: _type(type) for name, type in data["inputs"].items()},
        {name: Output(_type(type), tuple(sources)) for name, (type, sources) in data["outputs"].items()},
        tuple(data["removed"]),
        target and Target(target["name"], tuple(target["classes"]), tuple(target["labels"])),
        tuple(_fitted(part, functions) for part in data["parts"]),
    )


def _type_data(type: ColumnType) -> dict[str, Any]:
    return {f.name: getattr(type, f.name) for f in fields(type) if getattr(type, f.name) != f.default}


def _type(data: dict[str, Any]) -> ColumnType:
    return replace(ColumnType(**data), levels=tuple(data["levels"]) if "levels" in data else None)
