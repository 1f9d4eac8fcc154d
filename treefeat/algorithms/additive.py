"""A ridge regression with one piecewise-linear curve, or one value per level, for each column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treefeat.algorithms.arrays import LARGEST, Floats

MAX_LEVELS = 64
MIN_LEVEL_ROWS = 3
_CHUNK_ROWS = 4_096
_NARROWEST_PIECE = 1e-150  # the slope of a narrower one could overflow
_PENALTIES = np.geomspace(0.1, 3000, 16)


class Term(NamedTuple):
    """One column's effects, a column per output. Curves are flat beyond their outer points."""

    points: Floats  # knots, or the codes of levels
    effects: Floats  # a row per point, and a last one for missing values. Other levels have no effect.
    categorical: bool

    def __call__(self, x: Floats) -> Floats:
        missing = np.isnan(x)[:, None]
        if self.categorical:
            known = (x[:, None] == self.points) @ self.effects[:-1]
        else:
            known = np.column_stack([np.interp(x, self.points, effect) for effect in self.effects[:-1].T])
        return np.where(missing, self.effects[-1], known)


class Additive(NamedTuple):
    intercept: Floats
    terms: dict[int, Term]  # by column position; a constant column has none

    def predict(self, columns: Sequence[Floats]) -> Floats:
        start = np.tile(self.intercept, (len(columns[0]), 1))
        return sum((term(columns[position]) for position, term in self.terms.items()), start)


def fit_additive(
    columns: Sequence[Floats], categorical: Sequence[bool], y: Floats, weights: Floats, pieces: int
) -> Additive:
    """Fit `y`, which has a column per output. The penalty is chosen by generalized cross-validation."""
    weights = weights / weights.mean()
    mean = weights @ y / len(y)
    found = (
        _level_basis(x) if is_level else _curve_basis(x, pieces)
        for x, is_level in zip(columns, categorical, strict=True)
    )
    bases = {position: basis for position, basis in enumerate(found) if basis}
    if not bases:
        return Additive(mean, {})
    width = sum(basis.effects.shape[1] for basis in bases.values())
    gram, moments, center = np.zeros((width, width)), np.zeros((width, y.shape[1])), np.zeros(width)
    y = y - mean
    for start in range(0, len(y), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        root = np.sqrt(weights[rows])[:, None]
        design = np.hstack([basis(columns[position][rows]) for position, basis in bases.items()]) * root
        gram += design.T @ design
        moments += design.T @ (y[rows] * root)
        center += root[:, 0] @ design / len(y)
    coefficients = _ridge(gram - len(y) * np.outer(center, center), moments, (weights @ y**2).sum(), len(y))
    parts = np.split(coefficients, np.cumsum([basis.effects.shape[1] for basis in bases.values()])[:-1])
    terms = {
        position: basis._replace(effects=basis.effects @ part)
        for (position, basis), part in zip(bases.items(), parts, strict=True)
    }
    return Additive(mean - center @ coefficients, terms)


def most_coefficients(levels: int | None, pieces: int) -> int:
    """For a column with this many levels, or None for a number. The cost of a fit grows with their square."""
    return pieces + 2 if levels is None else min(levels, MAX_LEVELS) + 1


def _level_basis(x: Floats) -> Term | None:
    missing = np.isnan(x)
    codes, counts = np.unique(x[~missing], return_counts=True)
    common = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    codes = np.sort(codes[common[counts[common] >= MIN_LEVEL_ROWS]])
    width = len(codes) + int(missing.any())
    return Term(codes, np.eye(len(codes) + 1, width), True) if len(codes) else None


def _curve_basis(x: Floats, pieces: int) -> Term | None:
    """A slope, and a ramp per piece. The slope is the cheaper way to rise, so curves shrink towards lines."""
    ordered = np.sort(x[np.abs(x) < LARGEST])
    if not len(ordered):
        return None
    shares = np.linspace(0, 1, pieces + 1).clip(0.005, 0.995)  # outliers would set the slope
    knots = np.unique(ordered[np.rint(shares * (len(ordered) - 1)).astype(np.intp)])
    knots = knots if len(knots) > 1 else np.unique(ordered[[0, -1]])
    knots = knots[np.append(True, np.diff(knots) > _NARROWEST_PIECE)]
    points = np.append(knots, ordered[len(ordered) // 2])  # missing values start from the median
    basis = []
    if len(knots) > 1:
        position = np.interp(ordered, knots[[0, -1]], [0, 1])
        basis.append(np.interp(points, knots[[0, -1]], [0, 0.5 / position.std()]))
    if len(knots) > 2:
        basis += [np.interp(points, knots[i : i + 2], [0, 0.5]) for i in range(len(knots) - 1)]
    if np.isnan(x).any():
        basis.append(np.append(np.zeros(len(knots)), 1))
    return Term(knots, np.column_stack(basis), False) if basis else None


def _ridge(gram: Floats, moments: Floats, total: float, rows: int) -> Floats:
    spectrum, axes = np.linalg.eigh(gram)
    spectrum, along = spectrum.clip(0), axes.T @ moments
    shrunk = spectrum + _PENALTIES[:, None]
    errors = total - ((shrunk + _PENALTIES[:, None]) / shrunk**2) @ (along**2).sum(axis=1)
    # Degrees of freedom count a little extra, since the plain criterion tends to smooth too little.
    spare = np.maximum(rows - 1.2 * (spectrum / shrunk).sum(axis=1), 1)
    return axes @ (along / shrunk[np.argmin(errors / spare**2), :, None])
