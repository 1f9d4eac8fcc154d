"""The target's mean around each row, from square grids of a few sizes."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, TypedDict

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices, distinct_values
from treefeat.core.data import Data, Offer
from treefeat.core.settings import Name
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.types import FLOAT, INTEGER, NUMBERS
from treefeat.steps.shared.copies import copy_key
from treefeat.steps.shared.out_of_fold import OutOfFold, groups_of, outcomes

_PLACES_PER_CELL = (1.7, 6, 24, 96)  # on average, at each scale. With 3 at the finest, houses gained a fifth less.
# Each scale has several grids, offset by these fifths of a cell along each axis, so that no row is only at an edge.
_SHIFTS = ((0, 0, 0), (1, 2, 3), (2, 4, 1), (3, 1, 4), (4, 3, 2))
_SMOOTHING_ROWS = 1.0  # a mean is drawn towards that of the next coarser scale
_MOST_SUMS = 15_000  # in one grid, which keeps a recipe to a few MB
_MOST_CLASSES = 100
_FOLDS = 10
_KEY_BITS = 57  # for all axes together, which leaves room in 64 for a fold
_SPANS = 16  # an axis is this many times as long as the span of all but its outermost values


class Axis(TypedDict):
    column: str
    middle: float
    steps: float  # per unit of the column


class Grid(TypedDict):
    cells: list[int]
    weights: list[float]
    excesses: list[list[float]]  # for each outcome, the cells' sums of how far it lies above its overall mean


class Scale(TypedDict):
    size: int  # of a cell, in steps
    grids: list[Grid]


class Surface(TypedDict):
    axes: list[Axis]
    scales: list[Scale]  # from the finest
    suffixes: list[str]
    priors: list[float]


class Nearby(Step[Surface]):
    verb = "nearby"
    accepts = NUMBERS
    supervised = True

    exposure: Name | None

    def consults(self, offer: Offer, columns: Sequence[str]) -> list[str]:
        return groups_of(offer)

    def fit(self, data: Data) -> Surface:
        if len(data.columns) not in (2, 3):
            found = listing(map(quote, data.columns)) or "none"
            raise TreefeatError(f"it takes two or three columns, such as latitude and longitude, but got {found}.")
        wanted = outcomes(data.target, "", _MOST_CLASSES)
        sample = data.sample()
        axes = [_axis(name, sample.numbers(name), len(data.columns)) for name in data.columns]
        position = np.array(sample.arrays(_position(axes, sample.data.column)), float)
        placed = ~np.isnan(position).any(axis=0)
        position = position[:, placed].astype(np.int64)
        weights = np.ones(len(placed)) if sample.weights is None else sample.weights
        values = [sample.y if code is None else sample.y == code for code in wanted.values()]
        priors = [float(np.average(each, weights=weights)) for each in values]
        terms = [weights[placed], *(((y - prior) * weights)[placed] for y, prior in zip(values, priors, strict=True))]

        places = position[:, np.unique(_cell(position, 1, _SHIFTS[0]), return_index=True)[1]]
        finest = min(places.shape[1] / _PLACES_PER_CELL[0], _MOST_SUMS / len(wanted))
        sizes = [_cell_size(places, finest * _PLACES_PER_CELL[0] / count) for count in _PLACES_PER_CELL]
        scales: list[Scale] = [
            {"size": size, "grids": [_grid(_cell(position, size, shift), terms) for shift in _SHIFTS]} for size in sizes
        ]
        return {"axes": axes, "scales": scales, "suffixes": list(wanted), "priors": priors}

    def features(self, learned: Surface, read: Read) -> Iterator[Feature]:
        plan, position = read(learned["axes"][0]["column"]).plan, _position(learned["axes"], read)

        def sums(scale: Scale) -> Iterator[list[Expr]]:
            for shift, grid in zip(_SHIFTS, scale["grids"], strict=True):
                code = plan.let(
                    plan.lookup(plan.let(_cell(position, scale["size"], shift)), INTEGER, grid["cells"] or [-1])
                )
                yield [plan.take(code, each, FLOAT).fill_null(0.0) for each in (grid["weights"], *grid["excesses"])]

        return _means(learned, plan, position, [_added(plan, sums(scale)) for scale in learned["scales"]])

    def training_features(self, learned: Surface, read: Read, data: Data) -> Iterator[Feature]:
        """From the other folds, and without the row's own copies there."""
        others, position = OutOfFold(data, read, _FOLDS), _position(learned["axes"], read)
        plan, codes = others.plan, outcomes(data.target, "").values()
        terms = [others.weight, *map(others.excess, codes, learned["priors"])]
        place = plan.let(_cell(position, 1, _SHIFTS[0]))
        copied = plan.cast(others.copied(place), FLOAT)
        copies = [plan.let(each * copied) for each in others.sums(terms, copy_key(place, data.sample(), read))]

        def sums(scale: Scale) -> Iterator[list[Expr]]:
            for shift in _SHIFTS:
                around = others.sums(terms, _cell(position, scale["size"], shift))
                yield [each - own for each, own in zip(around, copies, strict=True)]

        added = [_added(plan, sums(scale)) for scale in learned["scales"]]
        return _means(learned, plan, position, [[others.if_any(each[0], x) for x in each] for each in added])

    def describe(self, fitted: FittedStep[Surface]) -> Iterator[Description]:
        axes, scales = fitted.learned["axes"], fitted.learned["scales"]
        cells = [" by ".join(f"{scale['size'] / axis['steps']:.3g}" for axis in axes) for scale in scales]
        yield [axis["column"] for axis in axes], f"means in cells of {listing(cells)}"


def _length(dimensions: int) -> int:
    """The steps along an axis."""
    return 2 ** (_KEY_BITS // dimensions)


def _axis(name: str, values: Floats, dimensions: int) -> Axis:
    halves = values[np.isfinite(values)] / 2  # so that no difference overflows
    least, low, high, most = np.quantile(halves, [0, 0.01, 0.99, 1]).tolist() if len(halves) else [0.0] * 4
    span = max(high - low or most - least or 1.0, 1e-290)
    return {"column": name, "middle": low + high, "steps": _length(dimensions) / _SPANS / 2 / span}


def _position(axes: Sequence[Axis], read: Read) -> list[Expr]:
    """Whole steps along each axis, so that every engine puts a row in the same cells."""
    position, length = [], _length(len(axes))
    for axis in axes:
        column = read(axis["column"])
        steps = ((column.number - axis["middle"]) * axis["steps"]).floor() + length / 2
        position.append(column.plan.let(column.plan.cast(steps.clip(0.0, length - 1.0), INTEGER)))
    return position


def _cell(position: Sequence[Expr] | Indices, size: int, shift: Sequence[int]) -> Any:
    """The number of the cell at a position, for expressions and arrays alike."""
    along = [(steps + size * fifths // len(_SHIFTS)) // size for steps, fifths in zip(position, shift, strict=False)]
    return reduce(lambda cell, index: cell * (_length(len(position)) // size + 2) + index, along)


def _cell_size(places: Indices, most_cells: float) -> int:
    """The smallest size that leaves the places in so few cells, but not so large that all share one."""
    longest = _length(len(places)) / _SPANS / 2
    sizes = np.geomspace(1, longest, 100).astype(int).tolist()
    fits = bisect_left(
        sizes, True, key=lambda size: len(distinct_values(_cell(places, size, _SHIFTS[0]))) <= most_cells
    )
    return sizes[min(fits, len(sizes) - 1)]


def _grid(cells: Indices, terms: Sequence[Floats]) -> Grid:
    """From each row's cell, and its weight and excesses."""
    found, codes = np.unique(cells, return_inverse=True)
    weights, *excesses = (np.bincount(codes, term).tolist() for term in terms)
    return {"cells": found.tolist(), "weights": weights, "excesses": excesses}


def _added(plan: Plan, grids: Iterator[list[Expr]]) -> list[Expr]:
    return [plan.let(reduce(add, each)) for each in zip(*grids, strict=True)]


def _means(learned: Surface, plan: Plan, position: Sequence[Expr], sums: Sequence[list[Expr]]) -> Iterator[Feature]:
    """`sums` holds, for each scale, the weight around a row and its excess of each outcome."""
    names, smoothing = tuple(axis["column"] for axis in learned["axes"]), _SMOOTHING_ROWS * len(_SHIFTS)
    placed = plan.let(reduce(add, position).is_not_null())
    for number, (suffix, prior) in enumerate(zip(learned["suffixes"], learned["priors"], strict=True)):
        lifts = [plan.lit(0.0, FLOAT)]
        for weight, *excesses in reversed(sums):
            lifts.append(plan.let((excesses[number] + lifts[-1] * smoothing) / (weight + smoothing)))
        for scale, lift in enumerate(reversed(lifts[1:]), 1):
            yield Feature(f"{'_'.join(names)}_nearby_{scale}{suffix}", plan.when(placed, lift + prior), FLOAT, names)
