"""One column's fitted bins: their numbers, labels and statistics.

A binning has `edges`, or `levels` and their `groups`, and then a bin for each `special` code.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from treefeat.algorithms.bins import weight_of_evidence
from treefeat.core.data import Data
from treefeat.core.names import distinct
from treefeat.errors import listing
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import CODE, FLOAT, ColumnType
from treefeat.frames.values import label

Binning = dict[str, Any]


def ordinary_count(binning: Binning) -> int:
    return len(binning["edges"]) + 1 if "edges" in binning else max(binning["groups"], default=-1) + 1


def bin_count(binning: Binning) -> int:
    return ordinary_count(binning) + len(binning["special"])


def bin_index(column: Column, binning: Binning) -> Expr:
    """Null for a missing value, and for a level that training did not have."""
    if "edges" in binning:
        index = column.bin(binning["edges"])
    else:
        index = column.plan.take(column.code(binning["levels"]), binning["groups"], CODE)
    if not binning["special"]:
        return index
    return (column.code(binning["special"]) + ordinary_count(binning)).fill_null(index)


def bin_labels(binning: Binning, type: ColumnType) -> list[str]:
    if "edges" in binning:
        edge_type = FLOAT if type.kind in ("boolean", "float") else type
        bounds = ["-inf", *(label(edge, edge_type) for edge in binning["edges"]), "inf"]
        labels = [f"{'(' if left == '-inf' else '['}{left}, {right})" for left, right in pairwise(bounds)]
    else:
        members: list[list[str]] = [[] for _ in range(ordinary_count(binning))]
        for level, group in zip(binning["levels"], binning["groups"], strict=True):
            members[group].append(level)
        labels = [listing(levels) for levels in members]
    return distinct([*labels, *(label(code, type) for code in binning["special"])])


def bin_statistics(data: Data, column: Column, binning: Binning) -> dict[str, list[Any]]:
    """The target in each bin, and last among the missing values."""
    size, n_classes = bin_count(binning) + 1, data.target.n_classes
    found = data.target_sums(bin_index(column, binning))
    rows = [size - 1 if key is None else key for key in found.keys]
    counts, sums = np.zeros(size, int), np.zeros((size, found.sums.shape[1]))
    counts[rows], sums[rows] = found.counts, found.sums
    table: dict[str, list[Any]] = {"count": counts.tolist()}
    if n_classes <= 2:
        weights, center = (sums.sum(axis=1), 0.0) if n_classes else (sums[:, 0], data.center)
        pairs = zip(sums[:, 1].tolist(), weights.tolist(), strict=True)
        table["target_mean"] = [center + total / weight if weight else None for total, weight in pairs]
    if n_classes == 2:
        woe, iv = weight_of_evidence(sums[:, 0], sums[:, 1])
        table |= {"woe": woe.tolist(), "iv": iv.tolist()}
    return table
