"""Column types as plain JSON data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from treefeat.frames.types import ColumnType

TypeData = dict[str, Any]


def as_data(type: ColumnType) -> TypeData:
    data = {f.name: getattr(type, f.name) for f in fields(type) if getattr(type, f.name) != f.default}
    return data if type.levels is None else data | {"levels": list(type.levels)}


def as_type(data: Mapping[str, Any]) -> ColumnType:
    return ColumnType(**{**data, "levels": tuple(data["levels"]) if "levels" in data else None})
