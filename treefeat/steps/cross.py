"""Combines columns, so that one split sees their interaction."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from treefeat.algorithms.arithmetic import ARITHMETIC, Function
from treefeat.algorithms.crosses import Operation, best_crosses
from treefeat.core.data import Data
from treefeat.core.limits import check_columns
from treefeat.core.names import distinct
from treefeat.core.settings import Count, Name, Several
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.errors import TreefeatError, check_limit, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.functions import check_translation, on_arrays
from treefeat.frames.plan import Expr
from treefeat.frames.sql.dialects import Dialect
from treefeat.frames.sql.plan import SqlPlan
from treefeat.frames.types import DATES, FLOAT, NUMBERS, TEXTS, ColumnType
from treefeat.frames.values import DAY, label
from treefeat.steps.shared.tuples import Tuples, sort_tuples, tuple_code, tuple_query

Op = Literal["cat", "mul", "add", "sub", "div"]


class Crossing(TypedDict):
    op: str
    columns: list[str]
    tuples: NotRequired[Tuples]  # the combinations that a joined category had in training
    other: NotRequired[bool]  # it has a last level for any other combination


class Crossings(TypedDict):
    crosses: list[Crossing]


class Cross(Step[Crossings]):
    verb = "cross"

    ops: Op | tuple[Op, ...] | Mapping[str, Function] | None
    degree: Several
    top: Count | None
    exposure: Name | None
    max_columns: Count
    max_cells: Count
    max_levels: Count
    max_candidates: Count

    @property
    def functions(self) -> Mapping[str, Function]:
        return self.ops if isinstance(self.ops, Mapping) else ARITHMETIC

    def check(self) -> None:
        if isinstance(self.ops, Mapping):
            for name, function in self.ops.items():
                _check_function(name, function)
        if self.top is None and self.target is not None:
            raise TreefeatError("target= ranks the crosses. Pass top= with the number to keep for each operation.")

    def wants_target(self) -> str | None:
        if self.top is not None:
            return "top="
        return None if self.exposure is None else "exposure="

    def check_dialect(self, dialect: Dialect) -> None:
        for name, function in self.ops.items() if isinstance(self.ops, Mapping) else ():
            check_translation(name, function, SqlPlan({}, dialect))

    def function_name(self, function: Function) -> str:
        return next(name for name, each in self.functions.items() if each is function)

    @classmethod
    def loaded(cls, settings: dict[str, Any], look_up: Callable[[str], Callable[..., Any]]) -> dict[str, Any]:
        ops = settings["ops"]
        return settings | {"ops": {name: look_up(name) for name in ops}} if isinstance(ops, dict) else settings

    def reading(self, data: Data) -> Data:
        data = super().reading(data)
        if self.ops in ("sub", ("sub",)) and self.degree == 2:
            data = data.with_dates(data.columns)
            if all(data.types[name].kind in DATES for name in data.columns):
                return data
        # One column that was misread as text must not turn products into categories, nor be ranked by its levels.
        lone_text = self.ops is None and sum(data.types[name].kind in TEXTS for name in data.columns) == 1
        if (self.top or lone_text) and not data.context.quiet:
            data.refuse_misread(data.columns)
        if all(map(self._joins, self._ops(data))):
            return data
        return data.expecting(data.columns, NUMBERS, 'Arithmetic needs numbers. To join categories, pass ops="cat".')

    def fit(self, data: Data) -> Crossings:
        names = data.columns
        if len(names) < self.degree:
            raise TreefeatError(
                f"degree={self.degree} needs as many columns, but got {listing(map(quote, names)) or 'none'}."
            )
        ops = self._ops(data)
        if self.top is None:
            way_out = "Name fewer columns, keep the best with target= and top="
            check_columns(math.comb(len(names), self.degree) * len(ops), self.max_columns, way_out)
            chosen = {op: list(combinations(names, self.degree)) for op in ops}
        else:
            chosen = self._best(data, ops, self.top)
        crosses: list[Crossing] = [{"op": op, "columns": list(group)} for op in ops for group in chosen[op]]
        joined = [cross for cross in crosses if self._joins(cross["op"])]
        queries = [tuple_query(data, cross["columns"], {"count": data.plan.count()}) for cross in joined]
        for cross, table in zip(joined, data.query(queries), strict=True):
            cross["tuples"], _ = sort_tuples(data, cross["columns"], table, self.max_levels)
            cross["other"] = True
        return {"crosses": crosses}

    def _joins(self, op: Any) -> bool:
        return op not in self.functions

    def _ops(self, data: Data) -> list[str]:
        kinds = {data.types[name].kind for name in data.columns} - {"empty"}
        default = "mul" if kinds <= NUMBERS and kinds != {"boolean"} else "cat"
        return list(dict.fromkeys((self.ops,) if isinstance(self.ops, str) else self.ops or (default,)))

    def _best(self, data: Data, ops: Sequence[str], top: int) -> dict[str, list[tuple[str, ...]]]:
        names = sorted(data.columns)  # so that the order they are given in settles no tie
        pairs = math.comb(len(names), 2) * len(ops)
        check_limit(pairs, "pairs would be screened", "max_candidates", self.max_candidates, "Select columns first")
        check_columns(min(top, math.comb(len(names), self.degree)) * len(ops), self.max_columns, "Lower top=")
        sample = data.sample()
        as_levels = [name for name in names if data.types[name].kind in TEXTS or all(map(self._joins, ops))]
        levels = sample.data.levels(as_levels)
        columns = [sample.data.column(name) for name in names]
        exprs = [c.code(levels[c.name].values) if c.name in levels else c.number for c in columns]
        best = best_crosses(
            sample.matrix(exprs, np.float64),
            sample.labels,
            sample.weights,
            categorical=[name in levels for name in names],
            n_classes=data.target.n_classes,
            ops={op: self._operation(op) for op in ops},
            degree=self.degree,
            top=top,
            seed=self.seed,
        )
        return {op: [tuple(names[position] for position in group) for group in best[op]] for op in ops}

    def _operation(self, op: str) -> Operation:
        if isinstance(self.ops, Mapping):
            return Operation(on_arrays(self.ops[op]), symmetric=False)
        return Operation(ARITHMETIC.get(op), symmetric=op in ("cat", "mul", "add"))

    def features(self, learned: Crossings, read: Read) -> Iterator[Feature]:
        for cross in learned["crosses"]:
            names, op = tuple(cross["columns"]), cross["op"]
            columns = [read(name) for name in names]
            if "tuples" in cross:
                yield Feature("_x_".join(names), *_join(columns, cross["tuples"], cross.get("other", False)), names)
            else:
                yield Feature(f"_{op}_".join(names), _combine(columns, self.functions[op]), FLOAT, names)

    def describe(self, fitted: FittedStep[Crossings]) -> Iterator[Description]:
        for cross in fitted.learned["crosses"]:
            joined = f"{len(cross['tuples'][0]):,} combinations" if "tuples" in cross else ""
            yield cross["columns"], joined or cross["op"]


def _combine(columns: Sequence[Column], function: Function) -> Expr:
    plan = columns[0].plan
    if columns[0].type.kind in DATES:  # the days between two dates; whole days stay exact
        zoned = all(column.type.zone for column in columns)
        first, second = (column.values if zoned else column.wall for column in columns)
        gap = plan.let(first - second)
        return plan.cast(gap // DAY, FLOAT) + plan.cast(gap % DAY, FLOAT) * (1 / DAY)

    def combined(a: Expr, b: Expr) -> Expr:
        return plan.finite(function(a, b) if function in ARITHMETIC.values() else plan.cast(function(a, b), FLOAT))

    return reduce(combined, [column.number for column in columns])


def _join(columns: Sequence[Column], tuples: Tuples, other: bool) -> tuple[Expr, ColumnType]:
    spelled = []
    for column, values in zip(columns, tuples, strict=True):
        labels = {value: "missing" if value is None else label(value, column.type) for value in set(values)}
        spelled.append([labels[value] for value in values])
    levels = distinct(map("_".join, zip(*spelled, strict=True)))
    code = tuple_code(columns, tuples)
    if other:
        code = code.fill_null(len(levels))
        levels += distinct(["other"], levels)
    type = ColumnType("category", levels=tuple(levels))
    return columns[0].plan.category(code, type), type


def _check_function(name: str, function: Function) -> None:
    """Try a function on a few rows: together and one at a time, they must give the same numbers."""
    a, b = np.array([2.0, 7.0, 0.5, 30.0]), np.array([3.0, 0.25, 11.0, 5.0])
    try:
        on = on_arrays(function)
        together, alone = on(a, b), [on(a[[row]], b[[row]])[0] for row in range(len(a))]
    except Exception as error:
        raise TreefeatError(
            f"the operation {quote(name)} failed: {error}. It must take two polars expressions and return one "
            "of numbers, such as lambda a, b: (a - b).abs()."
        ) from error
    if not np.allclose(together, alone, equal_nan=True):
        raise TreefeatError(
            f"the operation {quote(name)} reads other rows, so new data would give other values. "
            "For statistics of the training rows, use aggregate."
        )
