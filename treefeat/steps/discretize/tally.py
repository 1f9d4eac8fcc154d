"""The target in each bin."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.evidence import Classes, weight_of_evidence
from treefeat.core.data import Data
from treefeat.frames.frame import Query
from treefeat.frames.plan import Expr
from treefeat.steps.discretize.binning import Binning, BinStatistics, bin_count, bin_index


class Tally:
    """Counts and sums over all training rows. Sums have a row per bin, laid out as in `TargetSums`."""

    def __init__(self, data: Data) -> None:
        self.data, self.n_classes = data, data.target.n_classes

    @cached_property
    def row_weights(self) -> Floats:
        """As `evidence.row_weights`, over all rows."""
        w, found = self.data.w, np.ones(max(self.n_classes, 1))
        if self.data.weighed_by:
            keys = {"class": self.data.y} if self.n_classes else {}
            (sums,) = self.data.query([Query({"total": w.sum(), "squares": (w * w).sum()}, keys)])
            for code, total, squares in zip(sums.get("class", [0]), sums["total"], sums["squares"], strict=True):
                if squares:
                    found[int(code)] = squares / total
        return found

    @cached_property
    def _class_rows(self) -> Floats:
        counted = self.data.plan.when(self.data.w > 0, self.data.y)
        rows, positives = self.data.summary([counted.count(), counted.sum()])
        return np.array([rows - positives, positives], np.float64)

    def classes(self, sums: Floats) -> Classes | None:
        """Of two classes, from sums that cover all rows."""
        if self.n_classes != 2:
            return None
        return Classes(sums.sum(axis=0), self._class_rows if self.data.weighed_by else sums.sum(axis=0))

    def count(self, binnings: Mapping[str, Binning]) -> dict[str, tuple[Indices, Floats]]:
        """By column, the rows and the sums of each bin, and last of the missing values."""
        return self.count_by({n: (bin_index(self.data.column(n), each), each) for n, each in binnings.items()})

    def count_by(self, indexed: Mapping[str, tuple[Expr, Binning]]) -> dict[str, tuple[Indices, Floats]]:
        """As `count`, given each row's bin."""
        result, tables = {}, self.data.target_sums_by([index for index, _ in indexed.values()])
        for (name, (_, binning)), found in zip(indexed.items(), tables, strict=True):
            size = bin_count(binning) + 1
            rows = [size - 1 if key is None else key for key in found.keys]
            counts, sums = np.zeros(size, np.intp), np.zeros((size, found.sums.shape[1]))
            counts[rows], sums[rows] = found.counts, found.sums
            result[name] = counts, sums
        return result

    def weights(self, sums: Floats) -> Floats:
        return sums.sum(axis=1) if self.n_classes else sums[:, 0]

    def nearest(self, sums: Floats) -> int | None:
        """The bin whose target is most like that of the missing values or, if there are none, of all rows."""
        sums = sums if self.weights(sums)[-1] else np.vstack([sums[:-1], sums.sum(axis=0)])
        filled = np.flatnonzero(self.weights(sums))
        if len(filled) < 2:
            return None
        means = sums[filled] / self.weights(sums)[filled, None]
        return int(filled[np.abs(means[:-1] - means[-1]).sum(axis=1).argmin()])

    def statistics(self, counts: Indices, sums: Floats, *, neutral: bool) -> BinStatistics:
        """`neutral` takes the missing values as no evidence."""
        weights, unit = self.weights(sums), self.data.weight_unit

        def amounts(values: Floats) -> list[float]:
            return (values * unit if self.data.weighed_by else values.round().astype(int)).tolist()

        table: BinStatistics = {"count": counts.tolist(), "weight": amounts(weights)}
        if self.n_classes <= 2:
            center = 0.0 if self.n_classes else self.data.center
            pairs = zip(sums[:, 1].tolist(), weights.tolist(), strict=True)
            table["target_mean"] = [center + total / weight if weight else None for total, weight in pairs]
        if self.n_classes == 2:
            woe, iv = weight_of_evidence(sums.T, self.classes(sums))
            if neutral:
                woe[-1] = iv[-1] = 0.0
            table["negatives"], table["positives"] = map(amounts, sums.T)
            table["woe"], table["iv"] = woe.tolist(), iv.tolist()
        return table
