"""Column types as plain JSON data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from treefeat.frames.types import ColumnType

TypeData = dict[str, Any]


def as_data(type: ColumnType) -> TypeData:
    data = {name: value for name, value in type._asdict().items() if value != ColumnType._field_defaults.get(name)}
    return data if type.levels is None else data | {"levels": list(type.levels)}


def as_type(data: Mapping[str, Any]) -> ColumnType:
    return ColumnType(**{**data, "levels": tuple(data["levels"]) if "levels" in data else None})
