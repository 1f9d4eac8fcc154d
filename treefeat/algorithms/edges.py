"""Bin edges that need no target. A value's bin is the number of edges at or below it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from treefeat.algorithms.arrays import FLOAT32_MAX, Floats

_SHORT_DIGITS = 4


def uniform_edges(low: float, high: float, bins: int) -> list[float]:
    """Edges of equal width, worked out in decimals so that 0.6 is an edge of five bins on [0, 1].

    >>> uniform_edges(0.0, 1.0, 5)
    [0.2, 0.4, 0.6, 0.8]
    """
    (a, b), (c, d) = (Decimal(str(end)).as_integer_ratio() for end in (low, high))
    return sorted({(a * d * (bins - step) + c * b * step) / (b * d * bins) for step in range(1, bins)} - {low})


def quantile_edges(ordered: Floats, bins: int) -> list[float]:
    """Edges of bins with equal counts, from sorted finite values. Equal values stay together.

    >>> quantile_edges(np.array([0.0] * 8 + [5, 9]), 3)
    [2.5]
    """
    n = len(ordered)
    if not n or ordered[0] == ordered[-1]:
        return []
    bins = min(bins, n)
    ranks = np.arange(1, bins) * n / bins
    values = ordered[ranks.astype(np.intp)]
    starts, ends = np.searchsorted(ordered, values, "left"), np.searchsorted(ordered, values, "right")
    # A rank inside a run of equal values moves to the nearer end of the run that has values beyond it.
    to_end = (starts == 0) | ((ends - starts > 1) & (ends < n) & (ends - ranks < ranks - starts))
    cuts = np.where(to_end, ends, starts)
    below, above = ordered[cuts - 1], ordered[cuts]
    middle = below / 2 + above / 2
    on_value = (ends - starts == 1) & ~to_end & (ranks > cuts)
    edges = np.where(on_value | (middle <= below), above, middle)
    return edges[np.unique(cuts, return_index=True)[1]].tolist()


def merge_small_bins(ordered: Floats, edges: list[float], least: float) -> list[float]:
    """Drop edges, from the left, until each bin holds at least `least` of the sorted values."""
    kept, start = [], 0
    for edge, cut in zip(edges, np.searchsorted(ordered, edges), strict=True):
        if cut - start >= least and len(ordered) - cut >= least:
            kept.append(edge)
            start = cut
    return kept


def short_edge(edge: float, lower: float, upper: float, bits: int = 64, reach: float = math.inf) -> float:
    """An edge with few digits that still parts `lower` from `upper`, when compared as a float of this many bits.

    >>> short_edge(0.28624768, 0.2812, 0.2912), short_edge((0.1 + 0.2) / 2, 0.1, 0.2), short_edge(101.5, 101, 102)
    (0.29, 0.15, 101.5)

    It moves by no more than `reach`.
    """

    def parts(candidate: float) -> bool:
        inside = lower < candidate <= upper and abs(candidate - edge) <= reach
        return inside and (bits != 32 or abs(candidate) > FLOAT32_MAX or lower < float(np.float32(candidate)))

    plain = edge if abs(edge) < 1e15 and (2 * edge).is_integer() else float(f"{edge:.{_SHORT_DIGITS}g}")
    if math.isclose(plain, edge, rel_tol=2.0 ** (-22 if bits == 32 else -48)) and parts(plain):
        return plain
    candidates = (float(f"{edge:.{digits}g}") for digits in range(2, 18))
    return next(filter(parts, candidates), upper)


def whole_edge(edge: float, lower: float, upper: float, units: Sequence[int]) -> float:
    """An edge that still parts `lower` from `upper`, on a multiple of the first of these units that allows it.

    >>> whole_edge(130.5, 101, 160, [3600, 60, 1])
    120
    """
    candidates = (nearest(edge / unit) * unit for unit in units for nearest in (math.ceil, math.floor))
    return next((candidate for candidate in candidates if lower < candidate <= upper), edge)
