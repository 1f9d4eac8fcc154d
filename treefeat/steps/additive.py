"""The prediction of an additive model, which gives trees the smooth sums that they learn slowly."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from treefeat.algorithms.additive import fit_additive, most_coefficients
from treefeat.core.data import Data
from treefeat.core.settings import Count
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.errors import TreefeatError, check_limit, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT, TEXTS
from treefeat.modelling.sums import total

_SAMPLE_ROWS = 200_000


class Additive(Step):
    verb = "additive"
    supervised = True

    pieces: Count
    name: str
    max_coefficients: Count

    def reading(self, data: Data) -> Data:
        return super().reading(data).inferred()

    def fit(self, data: Data) -> dict[str, Any]:
        names, sample = data.columns, data.sample(_SAMPLE_ROWS)
        texts = [name for name in names if data.types[name].kind in TEXTS]
        levels = {name: found.values for name, found in sample.data.levels(texts).items()}
        size = sum(most_coefficients(len(levels[name]) if name in levels else None, self.pieces) for name in names)
        check_limit(
            size, "coefficients would be fitted", "max_coefficients", self.max_coefficients, "Name fewer columns"
        )
        columns = [sample.data.column(name) for name in names]
        x = sample.matrix([c.code(levels[c.name]) if c.name in levels else c.number for c in columns], np.float64)
        _, y, weights = sample.series(sample.y)
        weights = np.ones(len(y)) if weights is None else weights
        model = fit_additive(list(x.T), [name in levels for name in names], y, weights, self.pieces)
        if not model.terms:
            raise TreefeatError(f"none of the columns ({listing(map(quote, names))}) varies. Pass some that do.")
        terms: dict[str, dict[str, Any]] = {}
        for position, (points, effects, categorical) in model.terms.items():
            name = names[position]
            where = (
                {"levels": [levels[name][int(code)] for code in points]} if categorical else {"knots": points.tolist()}
            )
            terms[name] = where | {"effects": effects[:-1].T.tolist(), "missing": effects[-1].tolist()}
        outputs = [f"{self.name}_{label}" for label in data.target.labels] if y.shape[1] > 1 else [self.name]
        return {"intercepts": dict(zip(outputs, model.intercept.tolist(), strict=True)), "terms": terms}

    def features(self, learned: dict[str, Any], read: Read) -> Iterator[Feature]:
        terms = learned["terms"]
        plan = read(next(iter(terms))).plan
        effects = [list(_effects(read(name), term)) for name, term in terms.items()]
        for (name, intercept), parts in zip(learned["intercepts"].items(), zip(*effects, strict=True), strict=True):
            yield Feature(name, total(plan, parts) + intercept, FLOAT, tuple(terms))

    def describe(self, fitted: FittedStep) -> Iterator[Description]:
        for name, term in fitted.learned["terms"].items():
            shape = (
                f"{len(term['levels'])} levels" if "levels" in term else f"a curve through {len(term['knots'])} knots"
            )
            yield [name], f"{shape}, with effects that span {np.ptp(term['effects'], axis=1).max():.3g}"


def _effects(column: Column, term: dict[str, Any]) -> Iterator[Expr]:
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
