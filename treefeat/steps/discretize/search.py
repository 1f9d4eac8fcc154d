"""Finds the edges of numbers and the groups of levels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.bin_histogram import between
from treefeat.algorithms.bins import Limits, group_levels, supervised_edges
from treefeat.algorithms.edges import merge_small_bins, quantile_edges, short_edge, uniform_edges, whole_edge
from treefeat.algorithms.evidence import Classes
from treefeat.core.data import Data, Sample
from treefeat.core.limits import check_levels
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import TIMES, ColumnType
from treefeat.frames.values import DAY, HOUR, MINUTE, SECOND
from treefeat.steps.discretize.binning import Binning
from treefeat.steps.discretize.by_hand import BINS, Bins, Shape, for_column
from treefeat.steps.discretize.tally import Tally

SUPERVISED = ("tree", "chimerge", "optimal")
# Unless told otherwise, a bin holds this many rows or, in a small frame, this share. A share alone would lose a rare
# flag in a large frame, however telling.
_LEAST_ROWS = 30
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class BinSearch:
    """The settings of `discretize` that steer a search."""

    method: str
    bins: Bins | Mapping[str, Bins]
    min_bin_size: float | Mapping[str, float | None] | None
    monotonic: Shape | Mapping[str, Shape]
    significance: float
    output: str
    max_levels: int
    seed: int

    @property
    def reads_target(self) -> bool:
        return self.method in SUPERVISED

    def _limits(self, name: str, rows: int, weight: float) -> Limits:
        """With weights, a row counts as the mean weight."""
        bins, size = for_column(self.bins, name, BINS), for_column(self.min_bin_size, name, None)
        assert isinstance(bins, int)
        shape = for_column(self.monotonic, name, None)
        guarded = size is None and self.reads_target and (self.method != "tree" or self.output == "woe")
        if size is None:
            size = min(_LEAST_ROWS / max(rows, 1), _LEAST_SHARE) if guarded else 0
        least = size * weight if isinstance(size, float) else size * weight / max(rows, 1)
        trend = "auto" if shape is True else shape or None
        return Limits(bins, least * (1 - 1e-12), trend, self.significance, guarded=guarded)

    def edges(self, data: Data, binnings: Mapping[str, Binning]) -> dict[str, list[float]]:
        edges: dict[str, list[float]] = {}
        if self.method == "uniform":
            numbers = {name: _ordinary(data.column(name), binning) for name, binning in binnings.items()}
            for name, (low, high) in data.finite_summary(numbers, ["min", "max"]).items():
                even = [] if low is None else uniform_edges(low, high, self._limits(name, 0, 0).max_bins)
                # In 32 bits an edge may round down, and its label must still hold the values in its bin.
                held = data.column(name).rounded(even)
                edges[name] = list({each: min(edge, each) for edge, each in zip(even, held, strict=True)}.values())
            binnings = {name: each for name, each in binnings.items() if for_column(self.min_bin_size, name, None)}
        if not binnings:
            return edges
        sample = data.sample()
        classes = _classes(sample) if self.reads_target else None

        def search(name: str, x: Floats) -> list[float]:
            if self.reads_target:
                return self._supervised(sample, name, x, classes)
            return self._unsupervised(sample, name, x, edges.get(name))

        numbers = {name: _ordinary(sample.data.column(name), binning) for name, binning in binnings.items()}
        return edges | sample.each(numbers, search)

    def _unsupervised(self, sample: Sample, name: str, x: Floats, edges: list[float] | None) -> list[float]:
        limits, type = self._limits(name, round(len(x) * sample.scale), len(x)), sample.data.types[name]
        ordered = np.sort(x)  # NaN goes last
        ordered = ordered[np.searchsorted(ordered, -np.inf, "right") : np.searchsorted(ordered, np.inf)]
        if edges is None:
            edges = []
            for edge in quantile_edges(ordered, limits.max_bins):
                cut = np.searchsorted(ordered, edge)
                lower, upper = ordered[cut - 1 : cut + 1].tolist()
                edges.append(_short(edge, lower, upper, type, reach=upper / 8 - lower / 8))  # still the quantile
        return merge_small_bins(ordered, edges, limits.min_weight) if limits.min_weight else edges

    def _supervised(self, sample: Sample, name: str, x: Floats, classes: Classes | None) -> list[float]:
        y, weights, type = sample.labels, sample.weights, sample.data.types[name]
        limits = self._limits(name, round(len(x) * sample.scale), len(x) if weights is None else weights.sum())
        if not (known := ~np.isnan(x)).all():
            x, y, weights = x[known], y[known], None if weights is None else weights[known]

        def place(lower: float, upper: float) -> float:
            return _short(between(lower, upper), lower, upper, type)

        return supervised_edges(
            x, y, weights, n_classes=sample.data.target.n_classes, method=self.method, limits=limits,
            classes=classes, place=place, seed=self.seed,
        ).tolist()  # fmt: skip

    def group(self, tally: Tally, binnings: Mapping[str, Binning]) -> None:
        data = tally.data
        found = data.target_sums_by([data.column(name).values for name in binnings], squares=True)
        for (name, binning), (keys, _, sums) in zip(binnings.items(), found, strict=True):
            check_levels(name, len(keys), self.max_levels)
            data.note_spellings(name, keys)
            rows = [row for row, key in enumerate(keys) if key is not None and key not in binning["special"]]
            weight = tally.weights(sums).sum()  # weights have a mean of 1, so it is also the rows that count
            groups = group_levels(
                sums[rows],
                n_classes=tally.n_classes,
                method=self.method,
                limits=self._limits(name, round(weight), weight),
                classes=tally.classes(sums),
                row_weight=None if for_column(self.min_bin_size, name, None) == 0 else tally.row_weights,
            )
            binning |= {"levels": [keys[row] for row in rows], "groups": groups.tolist(), "other": True}


def _ordinary(column: Column, binning: Binning) -> Expr:
    """The column's numbers, with its special codes made missing."""
    special = binning["special"]
    return column.plan.when(column.code(special).is_null(), column.number) if special else column.number


def _classes(sample: Sample) -> Classes | None:
    if sample.data.target.n_classes != 2:
        return None
    positives = np.count_nonzero(sample.labels)
    rows = np.array([len(sample.labels) - positives, positives], np.float64)
    weights = rows if sample.weights is None else np.bincount(sample.labels, sample.weights, 2).astype(np.float64)
    return Classes(weights, rows)


def _short(edge: float, lower: float, upper: float, type: ColumnType, reach: float = np.inf) -> float:
    """An edge between the same two values that is easier to read. A number moves by no more than `reach`."""
    if type.kind in TIMES:
        return whole_edge(edge, lower, upper, (DAY, HOUR, MINUTE, SECOND))
    return short_edge(edge, lower, upper, type.bits if type.kind == "float" else 64, reach)
