"""Monotonic transforms, for models that are not trees."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, TypedDict

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.powers import box_cox_power, yeo_johnson_power
from treefeat.core.data import Data
from treefeat.core.step import ColumnStep
from treefeat.errors import quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.types import FLOAT, NUMBERS, ColumnType

_POWER_ROWS = 200_000
_NEARLY_ZERO = 1e-6


def _box_cox(plan: Plan, x: Expr, power: float) -> Expr:
    log = plan.when(x > 0, x).log()
    return log if abs(power) < _NEARLY_ZERO else ((log * power).exp() - 1.0) * (1 / power)


def _yeo_johnson(plan: Plan, x: Expr, power: float) -> Expr:
    return plan.when(x >= 0, _box_cox(plan, x + 1.0, power), _box_cox(plan, 1.0 - x, 2 - power) * -1.0)


class Transform(NamedTuple):
    apply: Callable[[Plan, Expr, float], Expr]  # null outside its domain
    find_power: Callable[[Floats], float] | None = None
    domain: str = ""


_TRANSFORMS = {
    "log": Transform(lambda plan, x, _: plan.when(x > 0, x).log(), domain="above 0"),
    "sqrt": Transform(lambda plan, x, _: plan.when(x >= 0, x).sqrt(), domain="of 0 or more"),
    "box-cox": Transform(_box_cox, box_cox_power, "above 0"),
    "yeo-johnson": Transform(_yeo_johnson, yeo_johnson_power),
    "standard": Transform(lambda plan, x, _: x),
}


class Scale(TypedDict, total=False):
    power: float
    mean: float
    std: float


class Rescale(ColumnStep[Scale]):
    verb = "rescale"
    accepts = NUMBERS

    method: Literal["log", "sqrt", "box-cox", "yeo-johnson", "standard"]
    standardize: bool

    def fit(self, data: Data) -> dict[str, Scale]:
        learned: dict[str, Scale] = {name: {} for name in data.columns}
        if find_power := _TRANSFORMS[self.method].find_power:
            sample = data.sample(_POWER_ROWS)
            arrays = sample.arrays([sample.data.column(name).number for name in learned])
            learned = {name: {"power": find_power(x)} for name, x in zip(learned, arrays, strict=True)}
        standardizes = self.standardize or self.method == "standard"
        if standardizes or find_power:
            for name, found in self._summaries(data, learned).items():
                self._note_domain(data, name, found["given"] - found["count"])
                if standardizes:
                    learned[name].update(_moments(found))
        return learned

    def _summaries(self, data: Data, learned: dict[str, Scale]) -> dict[str, dict[str, Any]]:
        stats = {}
        for name, about in learned.items():
            column = data.column(name)
            x = data.plan.let(self._transformed(about, column))
            stats[name, "given"] = data.plan.finite(column.number).count()
            stats |= {(name, stat): getattr(x, stat)() for stat in ("count", "min", "max", "mean", "std")}
        found: dict[str, dict[str, Any]] = {name: {} for name in learned}
        for (name, stat), value in zip(stats, data.summary(list(stats.values())), strict=True):
            found[name][stat] = value
        return found

    def _note_domain(self, data: Data, name: str, lost: int) -> None:
        if lost and (domain := _TRANSFORMS[self.method].domain):
            data.note(
                f"{self.method} takes values {domain}, so {lost:,} in column {quote(name)} became missing. "
                'Pass method="yeo-johnson" to keep them.'
            )

    def _transformed(self, learned: Scale, column: Column) -> Expr:
        plan = column.plan
        x = plan.let(plan.finite(column.number))
        return plan.finite(_TRANSFORMS[self.method].apply(plan, x, learned.get("power", 1.0)))

    def column_features(self, learned: Scale, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        x = self._transformed(learned, column)
        if "mean" in learned:
            x = column.plan.finite((x - learned["mean"]) * (1 / learned["std"]))
        yield self.method.replace("-", "_"), x, FLOAT

    def describe_column(self, learned: Scale, type: ColumnType) -> str:
        return ", ".join([self.method, *(f"{name} {value:.6g}" for name, value in learned.items())])


def _moments(found: dict[str, Any]) -> Scale:
    """The mean and the population's standard deviation. A constant is only centered."""
    low, high, count = found["min"], found["max"], found["count"]
    if low == high:
        return {"mean": low or 0.0, "std": 1.0}
    mean, std = found["mean"], found["std"] * math.sqrt((count - 1) / count)
    if math.isfinite(mean) and 1e-300 < std < math.inf:
        return {"mean": mean, "std": std}
    return {"mean": low / 2 + high / 2, "std": max(high / 2 - low / 2, 1e-300)}  # the squares left float's range
