"""Cuts numbers into bins, and groups the levels of text."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.bins import Limits, group_levels, supervised_edges
from treefeat.algorithms.edges import merge_small_bins, quantile_edges, tidy_edge, uniform_edges
from treefeat.core.data import Data, Sample
from treefeat.core.limits import check_levels
from treefeat.core.settings import Count, Probability, Rule, Size, checked
from treefeat.core.step import ColumnStep
from treefeat.errors import TreefeatError, check_limit, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT, ORDERED, TEXTS, TIMES, ColumnType, integers_to
from treefeat.frames.values import DAY, to_plan_value
from treefeat.steps.discretize.binning import bin_count, bin_index, bin_labels, bin_statistics

_SUPERVISED = ("tree", "chimerge", "optimal")


def _inner_edges(setting: str, edges: Any) -> tuple[Any, ...]:
    """The outer bins are unbounded already."""
    return tuple(edge for edge in checked(setting, edges, tuple) if edge not in (-math.inf, math.inf))


class Discretize(ColumnStep):
    verb = "discretize"

    bins: Count | Annotated[tuple[Any, ...], Rule("a list of edges", _inner_edges)]
    method: Literal["uniform", "quantile", "tree", "chimerge", "optimal"]
    min_bin_size: Size | None
    monotonic: Literal[False, True, "auto", "ascending", "descending"] | None
    significance: Probability
    special: Any
    output: Literal["index", "label", "woe"]
    max_levels: Count

    @property
    def reads_target(self) -> bool:
        return self.method in _SUPERVISED

    def check(self) -> None:
        if not isinstance(self.bins, tuple):
            check_limit(self.bins, "bins were asked for", "max_levels", self.max_levels, "Ask for fewer")
        elif self.reads_target or self.min_bin_size:
            raise TreefeatError("bins= gives the edges, so none are searched for. Pass a number of bins instead.")
        if self.monotonic and not self.reads_target:
            raise TreefeatError('monotonic= needs a method that reads the target, such as method="optimal".')

    def wants_target(self) -> str | None:
        return f"method={quote(self.method)}" if self.reads_target else 'output="woe"' if self.output == "woe" else None

    def reading(self, data: Data) -> Data:
        data = super().reading(data)
        if self.reads_target:
            return data.inferred()
        fix = 'Convert it to numbers or, to group its levels, pass method="optimal" and target=.'
        return data.with_dates(data.columns).expecting(data.columns, ORDERED, fix)

    def fit(self, data: Data) -> dict[str, Any]:
        if self.target is not None:
            self._check_target(data)
        texts = [name for name in data.columns if self.reads_target and data.types[name].kind in TEXTS]
        numbers = [name for name in data.columns if name not in texts]
        learned: dict[str, Any] = {name: {"special": self._special(name, data.types[name])} for name in data.columns}
        for name in texts:
            learned[name] |= self._groups(data, name, learned[name]["special"])
        for name, edges in self._edges(data, {name: learned[name]["special"] for name in numbers}).items():
            learned[name]["edges"] = self._settle(edges, data.column(name))
        if self.target is not None:
            for name, binning in learned.items():
                binning["table"] = bin_statistics(data, data.column(name), binning)
        return learned

    def _check_target(self, data: Data) -> None:
        n_classes = data.target.n_classes
        holds = f"the target {quote(self.target)} holds " + (f"{n_classes} classes" if n_classes else "a quantity")
        if self.output == "woe" and n_classes != 2:
            raise TreefeatError(f'output="woe" needs two classes, but {holds}. Use target_encode on the bins.')
        if self.method == "chimerge" and not n_classes:
            raise TreefeatError(f'method="chimerge" needs classes, but {holds}. Use method="optimal".')
        if self.monotonic and n_classes > 2:
            raise TreefeatError(f"monotonic= needs a quantity or two classes, but {holds}. Leave it out.")

    def _special(self, name: str, type: ColumnType) -> list[Any]:
        codes = self.special if isinstance(self.special, tuple) else (self.special,)
        return list(dict.fromkeys(to_plan_value(code, name, type) for code in codes))

    def _limits(self, rows: int, weight: float) -> Limits:
        """With weights, a row counts as the mean weight."""
        assert isinstance(self.bins, int)
        size = self.min_bin_size or 0
        least = size * weight if isinstance(size, float) else size * weight / max(rows, 1)
        trend = "auto" if self.monotonic is True else self.monotonic or None
        return Limits(self.bins, least * (1 - 1e-12), trend, self.significance)

    def _edges(self, data: Data, special: dict[str, list[Any]]) -> dict[str, list[float]]:
        if isinstance(self.bins, tuple):
            return {name: _given_edges(self.bins, name, data.types[name]) for name in special}
        edges: dict[str, list[float]] = {}
        if self.method == "uniform":
            ranges = data.finite_summary({name: _ordinary(data, name, special) for name in special}, ["min", "max"])
            edges = {
                name: [] if low is None else uniform_edges(low, high, self.bins) for name, (low, high) in ranges.items()
            }
        if special and (self.method != "uniform" or self.min_bin_size):
            sample = data.sample()

            def search(name: str, x: Floats) -> list[float]:
                return [tidy_edge(edge, x) for edge in self._search(sample, x, edges.get(name))]

            edges = sample.each({name: _ordinary(sample.data, name, special) for name in special}, search)
        return edges

    def _settle(self, edges: list[float], column: Column) -> list[float]:
        """Put edges at the column's precision, so that each label holds the values in its bin."""
        if column.type.kind in TIMES:
            tick = DAY if column.type.kind == "date" else 1
            return sorted({math.ceil(edge / tick) * tick for edge in edges})
        if isinstance(self.bins, tuple):
            return edges
        return list({held: min(edge, held) for edge, held in zip(edges, column.rounded(edges), strict=True)}.values())

    def _search(self, sample: Sample, x: Floats, edges: list[float] | None) -> list[float]:
        weights = sample.weights if self.reads_target else None
        limits = self._limits(round(len(x) * sample.scale), len(x) if weights is None else weights.sum())
        if self.reads_target:
            y, n_classes = sample.labels, sample.data.target.n_classes
            totals = np.bincount(y, weights, n_classes).astype(float) if n_classes else None
            if not (known := ~np.isnan(x)).all():
                x, y, weights = x[known], y[known], None if weights is None else weights[known]
            return supervised_edges(
                x, y, weights, n_classes=n_classes, method=self.method, limits=limits, totals=totals
            ).tolist()
        ordered = np.sort(x)  # NaN goes last
        ordered = ordered[np.searchsorted(ordered, -np.inf, "right") : np.searchsorted(ordered, np.inf)]
        edges = quantile_edges(ordered, limits.max_bins) if edges is None else edges
        return merge_small_bins(ordered, edges, limits.min_weight) if self.min_bin_size else edges

    def _groups(self, data: Data, name: str, special: list[Any]) -> dict[str, Any]:
        keys, counts, sums = data.target_sums(data.column(name).values)
        check_levels(name, len(keys), self.max_levels)
        data.note_spellings(name, keys)
        n_classes = data.target.n_classes
        totals = sums.sum(axis=0)
        rows = [row for row, key in enumerate(keys) if key is not None and key not in special]
        groups = group_levels(
            sums[rows],
            n_classes=n_classes,
            method=self.method,
            limits=self._limits(sum(counts), totals.sum() if n_classes else totals[0]),
            totals=totals if n_classes else None,
        )
        return {"levels": [keys[row] for row in rows], "groups": groups.tolist()}

    def column_features(self, learned: Any, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        plan, count = column.plan, bin_count(learned)
        index = bin_index(column, learned)
        if self.output == "index":
            yield "bin", plan.cast(index, integers_to(count)), integers_to(count)
        elif self.output == "label":
            type = ColumnType("category", levels=tuple(bin_labels(learned, column.type)), ordered=True)
            yield "bin", plan.category(index, type), type
        else:  # an unseen level is no evidence either way
            index = plan.when(column.missing, plan.lit(count, integers_to(count)), index)
            yield "woe", plan.take(index, learned["table"]["woe"], FLOAT).fill_null(0.0), FLOAT

    def describe_column(self, learned: Any, type: ColumnType) -> str:
        return f"{bin_count(learned)} bins: {listing(bin_labels(learned, type))}"


def _ordinary(data: Data, name: str, special: dict[str, list[Any]]) -> Expr:
    """The column's numbers, with its special codes made missing."""
    column = data.column(name)
    return data.plan.when(column.code(special[name]).is_null(), column.number) if special[name] else column.number


def _given_edges(bins: tuple[Any, ...], name: str, type: ColumnType) -> list[float]:
    edges = [to_plan_value(edge, name, type) for edge in bins]
    if any(left >= right for left, right in pairwise(edges)):
        raise TreefeatError(f"the edges {listing(bins)} do not rise. Sort them and remove repeats.")
    return edges
