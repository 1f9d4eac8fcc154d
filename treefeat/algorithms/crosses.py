"""Search for the combinations of columns that a forest finds most useful.

Each candidate is judged against two responses: the target, and what an additive model leaves of it.
The first alone favours any pair of strong columns; the second alone is blind to sums and differences.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arithmetic import combined
from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.boosting import total_gains
from treefeat.algorithms.codes import held_out_means, joined_codes, level_codes, quantile_codes

Cross = tuple[int, ...]

MAX_ROWS = 20_000
MIN_SCREEN_ROWS = 2_000
SCREEN_CELLS = 5_000_000  # rows times pairs, per operation
MAX_CLASSES = 8
SPARE_SURVIVORS = 8
SMOOTHING_ROWS = 5


class Operation(NamedTuple):
    """A function of two columns, or None for their joined category."""

    function: Callable[[Floats, Floats], Floats] | None
    symmetric: bool


@dataclass(frozen=True)
class _Sample:
    """Shuffled rows. `responses` is indexed by (target or residual, output, row)."""

    x: Floats
    categorical: NDArray[np.bool_]
    responses: Floats
    weights: Floats

    def head(self, n: int) -> _Sample:
        return _Sample(self.x[:n], self.categorical, self.responses[..., :n], self.weights[:n])


def best_crosses(
    x: Floats,
    y: Floats | NDArray[np.integer],
    weights: Floats | None,
    *,
    categorical: Sequence[bool] | NDArray[np.bool_],
    n_classes: int,
    ops: Mapping[str, Operation],
    degree: int,
    top: int,
    seed: int,
) -> dict[str, list[Cross]]:
    """Return, per operation, up to `top` tuples of `degree` column positions, best first.

    A tuple stands for the left fold `op(op(a, b), c)`. No two tuples hold the same columns.
    `y` holds class codes, or numbers if `n_classes` is 0.
    """
    weights = np.ones(len(y)) if weights is None else weights
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(weights > 0))
    if not len(rows) or x.shape[1] < degree:
        return {name: [] for name in ops}
    rows, weights = _subsample(rows, y, weights, n_classes)
    sample = _prepare(np.asfortranarray(x[rows]), y[rows], weights, np.asarray(categorical), n_classes)
    return {name: _search(sample, op, degree, top, seed) for name, op in ops.items()}


def _subsample(
    rows: Indices, y: Floats | NDArray[np.integer], weights: Floats, n_classes: int
) -> tuple[Indices, Floats]:
    """The rows to search and their weights. Common classes are thinned first, to spare rare ones."""
    if n_classes and len(rows) > MAX_ROWS:
        codes = y[rows].astype(np.intp)
        quota = np.arange(len(rows)) / len(rows) * np.bincount(codes)[codes]
        rows = rows[quota <= np.partition(quota, MAX_ROWS)[MAX_ROWS]]
        rows = np.random.default_rng(0).permutation(rows)
    rows = rows[:MAX_ROWS]
    return rows, weights[rows] / weights[rows].mean()


def _prepare(
    x: Floats, y: Floats | NDArray[np.integer], weights: Floats, categorical: NDArray[np.bool_], n_classes: int
) -> _Sample:
    bins = [level_codes(c) if is_level else quantile_codes(c, 32) for c, is_level in zip(x.T, categorical, strict=True)]
    if n_classes:
        common = np.argsort(-np.bincount(y.astype(np.intp), weights), kind="stable")[:MAX_CLASSES]
        targets = (y == common[:, None]).astype(float)
        targets[-1] = 1 - targets[:-1].sum(axis=0)
    else:
        # A ratio has heavy tails, and a few rows would decide every squared error.
        low, high = np.quantile(y, [0.005, 0.995])
        targets = np.array([np.clip(y, low, high) if low < high else y], dtype=float)
    responses = np.array([targets, _additive_residual(bins, targets, weights, softmax=n_classes > 0)])
    if len(targets) == 2:  # the second class mirrors the first
        responses = responses[:, :1]
    responses -= np.average(responses, axis=2, weights=weights)[..., None]
    spread = responses.std(axis=(1, 2), keepdims=True)
    return _Sample(x, categorical, responses / np.where(spread > 0, spread, 1), weights)


def _additive_residual(bins: list[Indices], targets: Floats, weights: Floats, *, softmax: bool) -> Floats:
    """Backfit one step function per column and output, by damped Newton steps."""
    mean = np.average(targets, axis=1, weights=weights)[:, None]
    margins = np.zeros_like(targets) + (np.log(mean + 1e-9) if softmax else mean)

    def predict() -> Floats:
        if not softmax:
            return margins
        odds = np.exp(margins - margins.max(axis=0))
        return odds / odds.sum(axis=0)

    def groupings() -> Iterator[Indices]:
        for _ in range(4):
            yield from bins
            if softmax:  # a wrong link or too flat a fit would pass for interactions between strong columns
                yield from (quantile_codes(p, 32) for p in predict())

    for codes in groupings():
        for margin, y, p in zip(margins, targets, predict(), strict=True):
            curvature = 2 * weights * p * (1 - p) if softmax else weights
            step = np.bincount(codes, weights * (y - p)) / (np.bincount(codes, curvature) + 1)
            margin += (step.clip(-1, 1) if softmax else step)[codes]
    return targets - predict()


def _search(sample: _Sample, op: Operation, degree: int, top: int, seed: int) -> list[Cross]:
    p = sample.x.shape[1]
    width = top + SPARE_SURVIVORS
    best: list[Cross] = []
    for size in range(2, degree + 1):
        groups = _pairs(p, op) if size == 2 else _grow(best[:width], p, op)
        count = p * (p - 1) // 2 if size == 2 else width * p
        survivors = _screen(sample.head(max(MIN_SCREEN_ROWS, SCREEN_CELLS // count)), op, groups, width)
        best = _rank(sample, op, survivors, seed)
    return best[:top]


def _pairs(p: int, op: Operation) -> Iterator[list[Cross]]:
    """The orders to try, for each pair of columns."""
    for pair in combinations(range(p), 2):
        yield [pair] if op.symmetric else [pair, pair[::-1]]


def _grow(crosses: list[Cross], p: int, op: Operation) -> Iterator[list[Cross]]:
    """The orders to try, for each set made of a cross and one more column."""
    seen = set()
    for cross in crosses:
        for column in range(p):
            grown = (*cross, column)
            if column not in cross and frozenset(grown) not in seen:
                seen.add(frozenset(grown))
                rotations = [(first, *(c for c in grown if c != first)) for first in grown]
                yield [grown] if op.symmetric else rotations


def _screen(sample: _Sample, op: Operation, groups: Iterable[list[Cross]], width: int) -> list[Cross]:
    """The `width` best candidates for each response, by what they explain beyond their best column."""
    joined = op.function is None
    alone = np.array(
        [
            _explained(sample, level_codes(c) if joined or is_level else quantile_codes(c, 16))
            for c, is_level in zip(sample.x.T, sample.categorical, strict=True)
        ]
    ).clip(0)
    heaps: list[list[tuple[float, Cross]]] = [[], []]
    for orders in groups:
        if len(orders) == 2 and _mirrored(*(_values(sample.x[:256], op, cross) for cross in orders)):
            orders = orders[:1]
        values = (_values(sample.x, op, cross) for cross in orders)
        gains = np.array([_explained(sample, v.astype(np.intp) if joined else quantile_codes(v, 16)) for v in values])
        gains -= alone[list(orders[0])].max(axis=0)
        chosen = int(gains.sum(axis=1).argmax())
        for heap, gain in zip(heaps, gains.max(axis=0), strict=True):
            (heapq.heappush if len(heap) < width else heapq.heappushpop)(heap, (gain, orders[chosen]))
    return list(dict.fromkeys(cross for _, cross in sorted(heaps[0] + heaps[1], reverse=True)))


def _mirrored(a: Floats, b: Floats) -> bool:
    """Whether one falls as the other rises, which makes them the same feature to a tree."""
    falling = b[np.argsort(a)][: np.count_nonzero(~np.isnan(a))]
    return np.array_equal(np.isnan(a), np.isnan(b)) and bool((falling[1:] <= falling[:-1]).all())


def _explained(sample: _Sample, codes: Indices) -> Floats:
    """Per response, the sum of squares between groups less what chance would give."""
    mass = np.bincount(codes, sample.weights) + 1e-12
    chance = (np.bincount(codes, sample.weights**2) / mass).sum()
    return np.array(
        [
            sum((np.bincount(codes, sample.weights * r) ** 2 / mass).sum() - chance for r in outputs)
            for outputs in sample.responses
        ]
    )


def _rank(sample: _Sample, op: Operation, crosses: list[Cross], seed: int) -> list[Cross]:
    """Order by share of the gain in forests that may also split on the source columns."""
    joined = op.function is None
    sources = sorted({column for cross in crosses for column in cross})
    features = [(_values(sample.x, op, cross), joined) for cross in crosses]
    features += [(sample.x[:, c], joined or bool(sample.categorical[c])) for c in sources]
    importance = np.zeros(len(features))
    for outputs in sample.responses:
        gain = np.sum([_forest_gain(features, r, sample.weights, seed) for r in outputs], axis=0)
        importance += gain / (gain.sum() or 1)
    return [crosses[i] for i in np.argsort(-importance[: len(crosses)], kind="stable")]


def _forest_gain(features: list[tuple[Floats, bool]], y: Floats, weights: Floats, seed: int) -> Floats:
    """Total gain per feature. Categories enter as out-of-fold means, or many levels would always win."""
    import xgboost

    rows = np.arange(len(y))
    columns = [
        held_out_means(level_codes(v), y, weights, rows, SMOOTHING_ROWS) if is_level else v for v, is_level in features
    ]
    limit = np.finfo(np.float32).max
    x = np.column_stack(columns).clip(-limit, limit).astype(np.float32)
    settings = {
        "max_depth": 3,
        "max_bin": 64,
        "eta": 0.3,
        "min_child_weight": min(20, len(y) / 20),
        "monotone_constraints": tuple(int(is_level) for _, is_level in features),
        "seed": seed,
    }
    forest = xgboost.train(settings, xgboost.QuantileDMatrix(x, y, weight=weights, max_bin=64), 12)
    return np.array(total_gains(forest, len(features)))


def _values(x: Floats, op: Operation, cross: Cross) -> Floats:
    return combined(op.function or joined_codes, (x[:, c] for c in cross))
