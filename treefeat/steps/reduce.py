"""Many columns of numbers as a few principal components."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from treefeat.algorithms.components import principal_components
from treefeat.core.data import SAMPLE_ROWS, Data
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.errors import TreefeatError, quote
from treefeat.frames.types import FLOAT, NUMBERS
from treefeat.modelling.sums import total

_SAMPLE_CELLS = 50_000_000
_FEWEST_SAMPLED = 10_000


class Components(TypedDict):
    means: dict[str, float]
    loadings: list[list[float]]  # for each component, of each column
    shares: list[float]  # of the variance


class Reduce(Step[Components]):
    verb = "reduce"
    accepts = NUMBERS

    n_components: float
    standardize: bool
    name: str

    def check(self) -> None:
        if not self.columns:
            raise TreefeatError("columns= names no column. Pass the columns to reduce.")
        if not (self.n_components >= 1 if isinstance(self.n_components, int) else 0 < self.n_components < 1):
            raise TreefeatError(
                f"n_components={quote(self.n_components)} is not a whole number of at least 1, or a share of the "
                "variance between 0 and 1."
            )

    def fit(self, data: Data) -> Components:
        if self.n_components > len(data.columns) or not data.columns:
            raise TreefeatError(
                f"n_components={self.n_components} is more than the number of columns, {len(data.columns)}. Lower it."
            )
        sample = data.sample(min(SAMPLE_ROWS, max(_SAMPLE_CELLS // len(data.columns), _FEWEST_SAMPLED)))
        x = sample.matrix([sample.data.column(name).number for name in data.columns], np.float64)
        means, loadings, shares = principal_components(x, self.standardize)
        count = self.n_components
        if isinstance(count, float):
            count = min(int(np.searchsorted(np.cumsum(shares), count)) + 1, max(len(shares), 1))
        lacking = max(count - len(shares), 0)  # directions without variance are zeros
        return {
            "means": dict(zip(data.columns, means.tolist(), strict=True)),
            "loadings": np.pad(loadings[:count], ((0, lacking), (0, 0))).tolist(),
            "shares": np.pad(shares[:count], (0, lacking)).tolist(),
        }

    def features(self, learned: Components, read: Read) -> Iterator[Feature]:
        sources = tuple(learned["means"])
        plan = read(sources[0]).plan
        centered = [
            plan.let(plan.finite(read(name).number - mean).fill_null(0.0)) for name, mean in learned["means"].items()
        ]
        for number, loadings in enumerate(learned["loadings"]):
            component = total(plan, [x * loading for x, loading in zip(centered, loadings, strict=True)])
            yield Feature(f"{self.name}_{number}", plan.finite(component), FLOAT, sources)

    def describe(self, fitted: FittedStep[Components]) -> Iterator[Description]:
        shares = fitted.learned["shares"]
        yield list(fitted.inputs), f"{len(shares)} components with {sum(shares):.1%} of the variance"
