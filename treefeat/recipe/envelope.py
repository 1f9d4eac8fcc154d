"""What surrounds a recipe in its file: the format's name and version, and a checksum."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from treefeat.errors import TreefeatError, quote

FORMAT = "treefeat recipe"
VERSION = 2


def seal(recipe: dict[str, Any]) -> str:
    """The order of keys is that of columns. JSON does not promise to keep it, so the file also lists it."""
    recipe = json.loads(json.dumps(recipe, default=_plain))
    order = [_ranks(list(each)) for each in _objects(recipe)]
    return json.dumps(
        {"format": FORMAT, "version": VERSION, "sha256": _checksum(recipe), "recipe": recipe, "order": order}
    )


def unseal(text: bytes, shown: str) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TreefeatError(f"{shown} is cut short or is not JSON ({error}). Save the recipe again.") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise TreefeatError(f"{shown} is not a treefeat recipe. Pass a file that Recipe.save wrote.")
    if content.get("version") not in range(1, VERSION + 1):
        raise TreefeatError(
            f"{shown} has the format version {quote(content.get('version'))}, and this treefeat reads "
            f"versions up to {VERSION}. Upgrade treefeat to load a newer recipe."
        )
    recipe: Any = content.get("recipe")
    try:
        for each, ranks in zip(_objects(recipe), content.get("order", ()), strict=False):
            keys = sorted(each)
            for rank in ranks:
                each[keys[rank]] = each.pop(keys[rank])
        whole = content.get("sha256") == _checksum(recipe)
    except (TypeError, IndexError):
        whole = False
    if not whole:
        raise TreefeatError(f"{shown} was edited or damaged after it was saved. Save the recipe again.")
    return recipe


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TreefeatError(
        f"a step holds {quote(value)}, which JSON cannot. What a step learns must be numbers, text, lists and dicts."
    )


def _checksum(recipe: Any) -> str:
    return hashlib.sha256(json.dumps(recipe).encode()).hexdigest()


def _ranks(keys: list[str]) -> list[int]:
    ranks = {key: rank for rank, key in enumerate(sorted(keys))}
    return [ranks[key] for key in keys]


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    """Every JSON object within a value, in an order that the order of their keys does not change."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
            value = [value[key] for key in sorted(value)]
        pending += [each for each in value if isinstance(each, dict | list)]
