"""One column's fitted bins: their numbers and their labels."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NotRequired, TypedDict

from treefeat.core.names import distinct
from treefeat.errors import listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import CODE, FLOAT, ColumnType
from treefeat.frames.values import label

_UNSEEN = "unseen"  # the label of the levels that training lacked. Loan data often has a level "other".
_MOST_DESCRIBED = 60  # bins of a column, and levels of a bin


class BinStatistics(TypedDict):
    """Of the training rows in each bin, and last of the missing values. Weights are in the user's own unit."""

    count: list[int]
    weight: NotRequired[list[float]]  # of the rows that have a target
    target_mean: NotRequired[list[float | None]]
    negatives: NotRequired[list[float]]
    positives: NotRequired[list[float]]
    woe: NotRequired[list[float]]
    iv: NotRequired[list[float]]


class Binning(TypedDict):
    """The ordinary bins come from `edges`, or from `levels` and their `groups`. The special ones follow."""

    edges: NotRequired[list[float]]
    levels: NotRequired[list[Any]]
    groups: NotRequired[list[int]]
    special: list[Any]
    special_groups: NotRequired[list[int]]  # by default each code is alone
    other: NotRequired[bool]  # a new level gets the number after the last bin, rather than a missing value
    missing: NotRequired[int]  # the bin that missing values join
    table: NotRequired[BinStatistics]


def ordinary_count(binning: Binning) -> int:
    return len(binning["edges"]) + 1 if "edges" in binning else max(binning["groups"], default=-1) + 1


def bin_count(binning: Binning) -> int:
    return ordinary_count(binning) + max(_special_groups(binning), default=-1) + 1


def _special_groups(binning: Binning) -> Sequence[int]:
    return binning.get("special_groups", range(len(binning["special"])))


def bin_index(column: Column, binning: Binning) -> Expr:
    """Null for a missing value that joins no bin."""
    plan = column.plan
    if "edges" in binning:
        index = column.bin(binning["edges"])
    elif binning.get("other"):
        index = plan.take(column.code_or_next(binning["levels"]), [*binning["groups"], bin_count(binning)], CODE)
    else:
        index = plan.take(column.code(binning["levels"]), binning["groups"], CODE)
    if binning["special"]:
        first = ordinary_count(binning)
        numbers = [first + group for group in _special_groups(binning)]
        index = plan.take(column.code(binning["special"]), numbers, CODE).fill_null(index)
    return index.fill_null(binning["missing"]) if "missing" in binning else index


def bin_slot(column: Column, binning: Binning) -> Expr:
    """Never null: the bins, then missing values as in `BinStatistics`, then new levels."""
    count = bin_count(binning)
    if "edges" in binning:
        return column.plan.cast(bin_index(column, binning), CODE).fill_null(count)
    index = bin_index(column, binning | {"other": True})
    return column.plan.take(index, [*range(count), count + 1], CODE).fill_null(count)


def bin_members(binning: Binning) -> list[list[Any]]:
    """The levels or the special codes in each bin. A range has none."""
    members: list[list[Any]] = [[] for _ in range(bin_count(binning))]
    for level, group in zip(binning.get("levels", ()), binning.get("groups", ()), strict=True):
        members[group].append(level)
    first = ordinary_count(binning)
    for code, group in zip(binning["special"], _special_groups(binning), strict=True):
        members[first + group].append(code)
    return members


def bin_labels(binning: Binning, type: ColumnType) -> list[str]:
    """A distinct label for each bin, and last for new levels."""
    labels = [listing(label(each, type) for each in members) for members in bin_members(binning)]
    return distinct([*_completed(labels, binning, type), _UNSEEN])


def describe_bins(binning: Binning, type: ColumnType) -> str:
    groups = (
        listing((quote(label(each, type)) for each in members), _MOST_DESCRIBED) for members in bin_members(binning)
    )
    labels = _completed([f"{{{group}}}" for group in groups], binning, type)
    rest = f" and {len(labels) - _MOST_DESCRIBED:,} more" if len(labels) > _MOST_DESCRIBED else ""
    return f"{len(labels)} {'bin' if len(labels) == 1 else 'bins'}: {', '.join(labels[:_MOST_DESCRIBED])}{rest}"


def _completed(labels: list[str], binning: Binning, type: ColumnType) -> list[str]:
    """The labels with the ranges filled in, and the missing values where they join a bin."""
    if "edges" in binning:
        edge_type = FLOAT if type.kind in ("boolean", "float") else type
        bounds = ["-inf", *(label(edge, edge_type) for edge in binning["edges"]), "inf"]
        ranges = [f"{'(' if left == '-inf' else '['}{left}, {right})" for left, right in pairwise(bounds)]
        labels = [*ranges, *labels[len(ranges) :]]
    return [f"{text} or missing" if at == binning.get("missing") else text for at, text in enumerate(labels)]
