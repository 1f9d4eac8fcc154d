"""Linear models: the matrix that they are fitted on, and their sums as expressions."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any, NotRequired, TypedDict

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.core.data import Sample
from treefeat.core.step import Read
from treefeat.errors import TreefeatError, check_limit, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT
from treefeat.modelling.compiled.ensembles import class_link
from treefeat.modelling.compiled.links import Link
from treefeat.modelling.compiled.training import Training
from treefeat.modelling.encoding import learn_encoding
from treefeat.modelling.sums import total

_LARGEST = 1e150  # beyond it, squares overflow


class Term(TypedDict):
    """One column's share of each of the model's sums."""

    name: str
    levels: NotRequired[list[Any]]
    center: NotRequired[float]  # of a number
    effects: list[list[float]]  # for each sum: a number's slope, or the effect of each level
    missing: list[float]  # for each sum, the effect of a gap


class LearnedLinear(TypedDict):
    terms: list[Term]
    bases: list[float]


class LinearTraining(Training):
    """Numbers go in as they are unless they are to be `standardized`, and text as a flag for each level.

    A gap is filled with the column's mean, or with no level, and flagged.
    """

    def __init__(self, model: Any, sample: Sample, y: Floats, standardized: Collection[str], max_cells: int) -> None:
        super().__init__(model, sample, y)
        data = sample.data
        levels = {name: how["levels"] for name, how in learn_encoding(sample, data.columns).items() if "levels" in how}
        width = len(data.columns) + sum(map(len, levels.values()))
        found = f"cells would be fitted on ({len(y):,} rows by {width:,} columns)"
        check_limit(len(y) * width, found, "max_cells", max_cells, "Encode text of many levels first")
        columns = map(data.column, data.columns)
        values = sample.arrays([c.code(levels[c.name]) if c.name in levels else _number(c) for c in columns])
        self._columns = [
            _Levels(name, x, levels[name]) if name in levels else _Number(name, x, name in standardized)
            for name, x in zip(data.columns, values, strict=True)
        ]
        self.x = np.hstack([column.design for column in self._columns], dtype=float)

    def solve(self) -> tuple[LearnedLinear, Link]:
        self.fit(self.x)
        coefficients = np.atleast_2d(self.model.coef_)
        if not np.isfinite(coefficients).all():
            raise TreefeatError(f"{type(self.model).__name__} found no finite coefficients. Rescale the columns.")
        parts = np.split(coefficients, np.cumsum([column.design.shape[1] for column in self._columns])[:-1], axis=1)
        terms = [column.term(part) for column, part in zip(self._columns, parts, strict=True)]
        bases = np.broadcast_to(self.model.intercept_, len(coefficients)).tolist()
        return {"terms": terms, "bases": bases}, class_link(self.model) or _quantity_link(self.model)


def _quantity_link(model: Any) -> Link:
    names = {kind.__name__ for kind in type(model).__mro__}
    if "TweedieRegressor" in names:
        return "log" if model.link == "log" or (model.link == "auto" and model.power > 0) else "identity"
    return "log" if names & {"PoissonRegressor", "GammaRegressor"} else "identity"


def _number(column: Column) -> Expr:
    return column.number.clip(-_LARGEST, _LARGEST)


def _flagged(design: Any, gaps: Any) -> Any:
    return np.column_stack([design, gaps]) if gaps.any() else design


class _Levels:
    def __init__(self, name: str, codes: Floats, levels: list[Any]) -> None:
        self.name, self.levels = name, levels
        self.design = _flagged(codes[:, None] == np.arange(len(levels)), np.isnan(codes))

    def term(self, coefficients: Floats) -> Term:
        effects, flag = np.split(coefficients, [len(self.levels)], axis=1)
        return {"name": self.name, "levels": self.levels, "effects": effects.tolist(), "missing": flag.sum(1).tolist()}


class _Number:
    def __init__(self, name: str, x: Floats, standardized: bool) -> None:
        gaps = np.isnan(x)
        known = x[~gaps] if not gaps.all() else np.zeros(1)
        if np.abs(known).max() >= _LARGEST:
            raise TreefeatError(
                f"column {quote(name)} holds infinity, or numbers too large for a linear model. Make them missing."
            )
        self.name, self.mean = name, float(known.mean())
        spread = float((known - known[0]).std())  # exactly 0 for a constant, whose mean may be rounded
        self.center, self.scale = (self.mean, spread or 1.0) if standardized else (0.0, 1.0)
        self.design = _flagged((np.where(gaps, self.mean, x)[:, None] - self.center) / self.scale, gaps)

    def term(self, coefficients: Floats) -> Term:
        slopes = coefficients[:, :1] / self.scale
        missing = slopes[:, 0] * (self.mean - self.center) + coefficients[:, 1:].sum(1)
        return {"name": self.name, "center": self.center, "effects": slopes.tolist(), "missing": missing.tolist()}


def linear_sums(learned: LearnedLinear, read: Read) -> list[Expr]:
    terms = learned["terms"]
    plan, shares = read(terms[0]["name"]).plan, [_shares(read(term["name"]), term) for term in terms]
    return [total(plan, parts) + base for base, *parts in zip(learned["bases"], *shares, strict=True)]


def _shares(column: Column, term: Term) -> Iterator[Expr]:
    """A level that training lacked counts as a gap."""
    plan = column.plan
    x = column.code(term["levels"]) if "levels" in term else plan.let(_number(column) - term["center"])
    for effects, missing in zip(term["effects"], term["missing"], strict=True):
        yield (plan.take(x, effects, FLOAT) if "levels" in term else x * effects[0]).fill_null(plan.lit(missing, FLOAT))
