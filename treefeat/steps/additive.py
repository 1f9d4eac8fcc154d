"""The prediction of an additive model, which gives trees the smooth sums that they learn slowly."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NotRequired, TypedDict

import numpy as np

from treefeat.algorithms.additive import fit_additive, most_coefficients
from treefeat.algorithms.magnitudes import within_reach
from treefeat.core.data import Data
from treefeat.core.limits import check_cells
from treefeat.core.settings import Count, Name
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.errors import TreefeatError, check_limit, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT, TEXTS
from treefeat.modelling.sums import total

_SAMPLE_ROWS = 200_000


class Term(TypedDict):
    levels: NotRequired[list[Any]]
    knots: NotRequired[list[float]]
    effects: list[list[float]]  # for each output, at each level or knot
    missing: list[float]  # for each output


class Curves(TypedDict):
    intercepts: dict[str, float]  # by the name of each output
    terms: dict[str, Term]  # by column


class Additive(Step[Curves]):
    verb = "additive"
    supervised = True
    in_name_order = True

    pieces: Count
    name: str
    exposure: Name | None
    max_coefficients: Count
    max_cells: Count

    def reading(self, data: Data) -> Data:
        return super().reading(data).inferred()

    def fit(self, data: Data) -> Curves:
        names, sample = data.columns, data.sample(_SAMPLE_ROWS)
        texts = [name for name in names if data.types[name].kind in TEXTS]
        levels = {name: found.values for name, found in sample.data.levels(texts).items()}
        size = sum(most_coefficients(len(levels[name]) if name in levels else None, self.pieces) for name in names)
        check_limit(
            size, "coefficients would be fitted", "max_coefficients", self.max_coefficients, "Name fewer columns"
        )
        check_cells(self, len(sample.y), data.target.n_classes)
        columns = [sample.data.column(name) for name in names]
        x = sample.matrix([c.code(levels[c.name]) if c.name in levels else c.number for c in columns], np.float64)
        _, y, weights = sample.series(sample.y)
        y, exponent = within_reach(y)
        weights = np.ones(len(y)) if weights is None else weights
        model = fit_additive(list(x.T), [name in levels for name in names], y, weights, self.pieces)
        if not model.terms:
            raise TreefeatError(f"none of the columns ({listing(map(quote, names))}) varies. Pass some that do.")
        terms: dict[str, Term] = {}
        for position, (points, scaled, categorical) in model.terms.items():
            name, effects = names[position], np.ldexp(scaled, exponent)
            terms[name] = {"effects": effects[:-1].T.tolist(), "missing": effects[-1].tolist()}
            if categorical:
                terms[name]["levels"] = [levels[name][int(code)] for code in points]
            else:
                terms[name]["knots"] = points.tolist()
        outputs = [f"{self.name}_{label}" for label in data.target.labels] if y.shape[1] > 1 else [self.name]
        return {
            "intercepts": dict(zip(outputs, np.ldexp(model.intercept, exponent).tolist(), strict=True)),
            "terms": terms,
        }

    def features(self, learned: Curves, read: Read) -> Iterator[Feature]:
        terms = learned["terms"]
        plan = read(next(iter(terms))).plan
        effects = [list(_effects(read(name), term)) for name, term in terms.items()]
        for (name, intercept), parts in zip(learned["intercepts"].items(), zip(*effects, strict=True), strict=True):
            yield Feature(name, total(plan, parts) + intercept, FLOAT, tuple(terms))

    def describe(self, fitted: FittedStep[Curves]) -> Iterator[Description]:
        for name, term in fitted.learned["terms"].items():
            shape = (
                f"{len(term['levels'])} levels" if "levels" in term else f"a curve through {len(term['knots'])} knots"
            )
            yield [name], f"{shape}, with effects that span {np.ptp(term['effects'], axis=1).max():.3g}"


def _effects(column: Column, term: Term) -> Iterator[Expr]:
    """The column's share of each output."""
    plan = column.plan
    code = plan.let(column.code_or_next(term["levels"])) if "levels" in term else None
    for effects, missing in zip(term["effects"], term["missing"], strict=True):
        if code is not None:
            value = plan.take(code, [*effects, 0.0], FLOAT)
        else:
            rises = [
                (column.number.clip(left, right) - left) * ((high - low) / (right - left))
                for (left, low), (right, high) in pairwise(zip(term["knots"], effects, strict=True))
            ]
            value = sum(rises, plan.lit(effects[0], FLOAT))
        yield plan.when(column.missing, plan.lit(missing, FLOAT), value)
