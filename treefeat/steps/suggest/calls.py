"""What the search of `suggest` chose, as calls of the public methods."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from treefeat.algorithms.suggestions.candidates import Candidate, column
from treefeat.core.data import Data
from treefeat.core.names import mark, safe
from treefeat.core.step import Step
from treefeat.frames.types import TIMES
from treefeat.frames.values import number_text

Call = tuple[str, dict[str, Any]]

MOST_CLASSES = 8  # for steps that make a column per class


class Calls:
    def __init__(self, data: Data, step: Step, country: str | None) -> None:
        self.data, self.step, self.country = data, step, country
        self._taken = {name.lower() for name in data.frame.names}
        self._owners: dict[str, Candidate] = {}

    def allowed(self, candidate: Candidate) -> bool:
        """Whether the candidate can be made. The first to ask for a name has it."""
        if candidate.kind in ("target", "additive") and self.data.target.n_classes > MOST_CLASSES:
            return False
        return all(
            name not in self._taken and self._owners.setdefault(name, candidate) == candidate
            for name in map(str.lower, self._call(candidate)[1])
        )

    def making(self, features: Sequence[Candidate]) -> list[Call]:
        """A score may read features that are not kept themselves. Those are made, and dropped at the end."""
        inputs = [source for each in features if each.kind == "additive" for source in each.sources]
        made = dict.fromkeys(each for each in (*inputs, *features) if each.kind != "column")
        calls: list[Call] = []
        for candidate in made:
            call = self._call(candidate)[0]
            if not (calls and _merge(calls[-1], call)):
                calls.append(call)
        unwanted = [each for each in (*map(column, range(len(self.data.columns))), *made) if each not in features]
        return calls + [("drop", {"columns": list(map(self._name, unwanted))})] * bool(unwanted)

    def _name(self, candidate: Candidate) -> str:
        return self.data.columns[candidate.sources[0]] if candidate.kind == "column" else self._call(candidate)[1][0]

    def _call(self, candidate: Candidate) -> tuple[Call, list[str]]:
        """The call, and the names of the columns that it makes."""
        kind, sources, setting = candidate
        names = [self._name(source if kind == "additive" else column(source)) for source in sources]
        first, step, target = names[0], self.step, self.data.target
        learning = {key: getattr(step, key) for key in ("target", "task", "positive", "weight", "seed")}
        classes = [f"_{label}" for label in target.labels] if target.n_classes > 2 else [""]
        settings: dict[str, Any] = {"columns": names}
        match kind:
            case "part":
                verb, made = "periodic", [f"{first}_{setting}"]
                settings |= {"parts": [setting]} | ({"country": self.country} if setting == "is_holiday" else {})
            case "period":
                timed, length = self.data.types[first].kind in TIMES, number_text(setting)
                verb, made = "periodic", [f"{first}_mod_{length}{'d' * timed}"]
                settings |= {"period": f"{np.format_float_positional(setting, trim='-')}d" if timed else setting}
            case "shifts":
                verb, made, settings = "breakpoint", [f"{first}_segment"], {"column": first, "at": "auto", **learning}
            case "count":
                verb, made = "count_encode", [f"{first}_count"]
            case "aggregate":
                verb, made = "aggregate", [f"{first}_{setting}_by_{names[1]}"]
                settings = {"columns": first, "by": names[1], "stats": [setting]}
            case "target":
                verb, made = "target_encode", [f"{first}_target{each}" for each in classes]
                settings |= learning
            case "additive":
                verb, made = "additive", [f"additive{each}" for each in classes]
                settings |= {"pieces": setting, **learning}
            case _:
                verb, made = "cross", [("_x_" if kind == "cat" else f"_{kind}_").join(names)]
                settings |= {"ops": kind, "degree": len(names)}
        ending = mark(target.name) if "target" in settings else ""
        return (verb, settings), [safe(name) + ending for name in made]


def _merge(earlier: Call, later: Call) -> bool:
    """Fold a call into the one before it, where a person would write them as one."""
    (verb, first), (other_verb, second) = earlier, later
    if verb == other_verb and verb in ("target_encode", "count_encode"):
        first["columns"] += second["columns"]
    elif "parts" in first and "parts" in second and first["columns"] == second["columns"]:
        first |= second | {"parts": first["parts"] + second["parts"]}
    else:
        return False
    return True
