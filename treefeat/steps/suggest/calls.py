"""Calls of the public methods: taken apart to be judged, and put together again as a person would write them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from treefeat.core.registry import make_step
from treefeat.core.step import Step
from treefeat.frames.past.table import Table

# By verb, the settings whose every combination gives columns of its own, in the order that the step makes them.
_LISTS = {
    "aggregate": ("columns", "stats"),
    "count_encode": ("columns",),
    "join": ("columns", "stats"),
    "lag": ("columns", "lags"),
    "periodic": ("columns", "parts"),
    "rolling": ("columns", "windows", "stats"),
    "target_encode": ("columns",),
    "text": ("columns",),
}


class Call(NamedTuple):
    verb: str
    settings: Mapping[str, Any]  # a table goes by its name

    @property
    def lists(self) -> list[str]:
        return [name for name in _LISTS.get(self.verb, ()) if isinstance(self.settings.get(name), list)]

    def step(self, tables: Mapping[str, Table]) -> Step:
        settings = dict(self.settings)
        for name in self.lists:
            if len(settings[name]) == 1 and name in ("stats", "parts", "windows", "lags"):
                (settings[name],) = settings[name]
        if "table" in settings:
            settings["table"] = tables[settings["table"]]
        return make_step(self.verb, settings)

    def units(self) -> list[Call]:
        """The smallest calls that together make the same columns, in the same order."""
        return [
            self.but(**{name: [item] for name, item in zip(self.lists, items, strict=True)})
            for items in product(*(self.settings[name] for name in self.lists))
        ]

    def but(self, **settings: Any) -> Call:
        return Call(self.verb, {**self.settings, **settings})

    @property
    def key(self) -> str:
        """Equal for equal calls. It is text, since the windows 7 and 7.0 differ."""
        return repr((self.verb, sorted(self.settings.items())))


def merged(calls: Sequence[Call]) -> list[Call]:
    """Fewer calls that make the same columns. None of them may read what another makes."""
    for setting in ("columns", "parts", "lags", "windows", "stats"):
        found: dict[str, Call] = {}
        for call in calls:
            key = call.but(**{setting: None}).key + setting if setting in call.lists else call.key
            earlier = found.get(key)
            found[key] = call.but(**{setting: earlier.settings[setting] + call.settings[setting]}) if earlier else call
        calls = list(found.values())
    return list(calls)
