"""How strongly one column goes with the target, by the usual filter statistics.

Each statistic has its own scale, and each grows by chance with more levels or fewer rows. So each is also
given as a `score`: the correlation that a column of numbers without gaps would need to be as unlikely by chance.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.evidence import Classes, weight_of_evidence

BINS = 10  # of a quantity, for the statistics that count rows


class Association(NamedTuple):
    statistic: float  # r, rho, F, chi-square or IV; 0 where it is undefined
    score: float  # from 0 to 1


class _Rows(NamedTuple):
    """The rows where the column has a value."""

    x: Floats
    at: Any  # indexes the target's rows
    weights: Floats | None


class _Effect(NamedTuple):
    statistic: float
    explained: float  # the sum of the squared canonical correlations: r², eta², or chi-square per row
    x_df: int = 1
    y_df: int = 1


_NO_EFFECT = _Effect(0.0, 0.0)


class Outcome:
    """A target, prepared once for any number of columns. `n_classes` is 0 for a quantity."""

    def __init__(self, y: NDArray[Any], weights: Floats | None, n_classes: int) -> None:
        self.y, self.weights, self.n_classes = y, weights, n_classes
        self.size = effective_size(len(y), weights)

    @cached_property
    def numbers(self) -> Floats:
        return _centered(self.y.astype(np.float64, copy=False), self.weights)

    @cached_property
    def squares(self) -> float:
        return _dot(self.numbers, self.numbers, self.weights)

    @cached_property
    def order(self) -> Indices:
        return self.y.astype(np.intp) if self.n_classes else _order(self.y)

    @cached_property
    def ranks(self) -> Floats:
        return _centered(_ranks(self.order, self.weights), self.weights)

    @cached_property
    def groups(self) -> Indices:
        return self.order if self.n_classes else _bins(self.y)

    @cached_property
    def class_rows(self) -> Floats:
        return np.bincount(self.order).astype(np.float64)

    def associate(self, x: Floats, method: str, levels: bool) -> Association:
        with np.errstate(all="ignore"):
            rows = self._rows(x, method, levels)
            effect = _STATISTICS[method](rows, self, levels) if len(rows.x) > 1 else _NO_EFFECT
        size = effective_size(len(rows.x), rows.weights)
        return Association(float(effect.statistic), _score(_log_p(effect, size), self.size))

    def _rows(self, x: Floats, method: str, levels: bool) -> _Rows:
        if method == "iv" or math.isfinite(_dot(x, x, None)):  # the quickest way to rule out gaps
            return _Rows(x, slice(None), self.weights)
        at = np.isfinite(x) if method in ("pearson", "anova") else ~np.isnan(x)
        return _Rows(x[at], at, None if self.weights is None else self.weights[at])


def association(
    x: Floats, y: NDArray[Any], weights: Floats | None, *, method: str, levels: bool, n_classes: int
) -> Association:
    """`x` holds numbers, or codes from 0 if `levels`, and NaN where it is missing. `y` is complete.

    >>> x, y = np.array([1.0, 2.0, 3.0, np.nan]), np.array([1.0, 3.0, 2.0, 9.0])
    >>> round(association(x, y, None, method="pearson", levels=False, n_classes=0).statistic, 6)
    0.5

    Rows with a gap are left out, except by "iv", where they form a bin. Weights are relative.
    """
    return Outcome(y, weights, n_classes).associate(x, method, levels)


def auto_method(feature: Literal["continuous", "ordered", "unordered"], n_classes: int) -> str:
    if feature == "unordered":
        return "chi2" if n_classes else "anova"
    if n_classes > 2:
        return "anova"
    return "pearson" if feature == "continuous" else "spearman"


def applies(method: str, *, levels: bool, n_classes: int) -> bool:
    """A correlation needs an order on both sides, and IV two classes."""
    if method in ("pearson", "spearman"):
        return not levels and n_classes <= 2
    return method != "iv" or n_classes == 2


def chance_score(size: float, significance: float) -> float:
    """The score that this share of noise columns exceed, on `size` rows."""
    return _score(math.log(significance), size)


# The statistics


def _pearson(rows: _Rows, outcome: Outcome, levels: bool) -> _Effect:
    if isinstance(rows.at, slice):
        return _correlation(rows.x, outcome.numbers, rows.weights, outcome.squares)
    return _correlation(rows.x, _centered(outcome.numbers[rows.at], rows.weights, in_place=True), rows.weights)


def _spearman(rows: _Rows, outcome: Outcome, levels: bool) -> _Effect:
    w = rows.weights
    y = outcome.ranks if isinstance(rows.at, slice) else _centered(_ranks(outcome.order[rows.at], w), w)
    return _correlation(_ranks(_order(rows.x), w), y, w)


def _anova(rows: _Rows, outcome: Outcome, levels: bool) -> _Effect:
    """The side that has levels forms the groups. With none it is a regression's F, and with two Pillai's."""
    if levels and outcome.n_classes:
        effect = _chi2(rows, outcome, levels)
    elif levels:
        effect = _between(outcome.numbers[rows.at], rows.x.astype(np.intp), rows.weights)
    elif outcome.n_classes > 2:
        effect = _between(rows.x, outcome.order[rows.at], rows.weights)
    else:
        effect = _pearson(rows, outcome, levels)
    share, between, within = _beta(effect, len(rows.x))
    return effect._replace(statistic=share / max(1 - share, 1e-16) * max(within, 0) / between)


def _chi2(rows: _Rows, outcome: Outcome, levels: bool) -> _Effect:
    codes = rows.x.astype(np.intp) if levels else _bins(rows.x)
    return _independence(_table(codes, outcome.groups[rows.at], rows.weights))


def _iv(rows: _Rows, outcome: Outcome, levels: bool) -> _Effect:
    known = ~np.isnan(rows.x)
    codes = np.zeros(len(known), np.intp)
    codes[known] = 1 + (rows.x[known] if levels else _bins(rows.x[known]))
    table = _table(codes, outcome.groups, rows.weights)
    if min(table.shape) < 2:
        return _NO_EFFECT
    terms = weight_of_evidence(table.T, Classes(table.sum(axis=0), outcome.class_rows))[1]
    return _independence(table)._replace(statistic=terms.sum())


_STATISTICS: dict[str, Callable[[_Rows, Outcome, bool], _Effect]] = {
    "pearson": _pearson,
    "spearman": _spearman,
    "anova": _anova,
    "chi2": _chi2,
    "iv": _iv,
}


def _correlation(x: Floats, y: Floats, weights: Floats | None, y_squares: float | None = None) -> _Effect:
    """`y` is centered already."""
    x, x_squares = _spread(x, weights)
    y_squares = _dot(y, y, weights) if y_squares is None else y_squares
    if not x_squares or not y_squares:
        return _NO_EFFECT
    r = min(max(_dot(x, y, weights) / math.sqrt(x_squares) / math.sqrt(y_squares), -1.0), 1.0)
    return _Effect(r, r * r)


def _between(x: Floats, groups: Indices, weights: Floats | None) -> _Effect:
    x, squares = _spread(x, weights)
    sizes, sums = np.bincount(groups, weights), np.bincount(groups, x if weights is None else x * weights)
    sizes, sums = sizes[sizes > 0], sums[sizes > 0]
    if len(sizes) < 2 or not squares:
        return _NO_EFFECT
    gaps = sums / sizes - sums.sum() / sizes.sum()
    return _Effect(0.0, min(sizes @ gaps**2 / squares, 1.0), len(sizes) - 1)


def _table(codes: Indices, groups: Indices, weights: Floats | None) -> Floats:
    """Rows by level and group, without the empty ones. It sums to the number of rows."""
    height, width = codes.max() + 1, groups.max() + 1
    codes *= width  # the callers' own copy
    codes += groups
    table = np.bincount(codes, weights, height * width).reshape(height, width)
    return table[table.any(axis=1)][:, table.any(axis=0)] * (len(codes) / table.sum())


def _independence(table: Floats) -> _Effect:
    if min(table.shape) < 2:
        return _NO_EFFECT
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi2 = ((table - expected) ** 2 / expected).sum()
    return _Effect(chi2, chi2 / table.sum(), table.shape[0] - 1, table.shape[1] - 1)


# One scale


def _beta(effect: _Effect, size: float) -> tuple[float, float, float]:
    """The share explained, and its two degrees of freedom. Chance gives it a beta distribution (Pillai)."""
    fewer, more = sorted((effect.x_df, effect.y_df))
    return min(effect.explained / fewer, 1.0), fewer * more, fewer * (size - 1 - more)


def _log_p(effect: _Effect, size: float) -> float:
    from scipy.special import betainc, betaln

    share, between, within = _beta(effect, size)
    if within <= 0 or share <= 0:
        return 0.0
    share *= 1 - 1 / size  # a perfect fit to three rows is no proof
    a, b = between / 2, within / 2
    if (p := betainc(b, a, 1 - share)) > 1e-280:
        return math.log(p)
    # Too small for a float: the first term of the tail's continued fraction.
    density = b * math.log1p(-share) + a * math.log(share) - math.log(b) - betaln(a, b)
    return float(density - math.log1p(-(a + b) * (1 - share) / (b + 1)))


def _score(log_p: float, size: float) -> float:
    from scipy.special import ndtri_exp

    z = ndtri_exp(log_p - math.log(2))
    return math.sqrt(-math.expm1(-z * z / max(size - 2.5, 1.0))) if log_p < 0 else 0.0


def effective_size(rows: int, weights: Floats | None) -> float:
    """Kish's: uneven weights hold less evidence than their number."""
    if weights is None or not rows:
        return rows
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / (relative @ relative))


# Columns


def _dot(a: Floats, b: Floats, weights: Floats | None) -> float:
    return float(np.einsum("i,i", a if weights is None else a * weights, b))  # BLAS would fight our threads for cores


def _centered(x: Floats, weights: Floats | None, *, in_place: bool = False) -> Floats:
    """Around its mean, at a scale whose squares neither overflow nor vanish. A constant gives exact zeros."""
    low, high = x.min(), x.max()
    if low == high:
        return np.zeros(len(x))
    x = np.multiply(x, 2.0 ** -max(math.frexp(max(-low, high))[1], -1000), out=x if in_place else None)
    x -= x[0]  # far from zero, the mean itself would be rounded
    x -= np.average(x, weights=weights)
    return x


def _spread(x: Floats, weights: Floats | None) -> tuple[Floats, float]:
    """The column, moved and scaled only if precision needs it, and its sum of squares around the mean."""
    if weights is None:
        total, squares = x.sum(), x @ x
        around = squares - total * total / len(x)
        if 1e-200 < squares < 1e200 and around > 1e-4 * squares:
            return x, float(around)
    x = _centered(x, weights)
    return x, _dot(x, x, weights)


def _order(x: Floats) -> Indices:
    """Codes that sort as the values do."""
    low = x.min()
    if x.max() - low <= len(x) and x[0] == np.floor(x[0]):  # whole numbers need no sort
        whole = x.astype(np.intp)
        if np.array_equal(whole, x):
            return whole - whole.min()
    return np.unique(x, return_inverse=True)[1]


def _ranks(order: Indices, weights: Floats | None) -> Floats:
    sizes = np.bincount(order, weights)
    ranks: Floats = (np.cumsum(sizes) - sizes / 2)[order]
    return ranks


def _bins(x: Floats) -> Indices:
    """Each value, if there are at most `BINS`. Else bins of about equal size, which keep ties together."""
    if not len(x):
        return np.empty(0, np.intp)
    ordered = np.sort(x)
    edges = ordered[1:][ordered[1:] != ordered[:-1]]
    if len(edges) >= BINS:
        quantiles = ordered[np.arange(1, BINS) * len(x) // BINS]
        edges = np.unique(np.maximum(quantiles, edges[0]))
    codes = np.zeros(len(x), np.int8)
    for edge in edges:
        codes += x >= edge
    return codes.astype(np.intp)
