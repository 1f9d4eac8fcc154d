"""The tables of a chain's bins: a row per bin, a row per column, and a scorecard's points."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from typing import Any

from treefeat.algorithms.evidence import separation
from treefeat.core.sequence import flatten
from treefeat.core.statistics import Statistics
from treefeat.core.step import FittedStep
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.frame import Frame, Query, Table
from treefeat.frames.types import TIMES
from treefeat.frames.values import label, to_python
from treefeat.recipe.tables import from_records, rows_of, stacked
from treefeat.steps.discretize.binning import BinStatistics, bin_count, bin_labels, bin_members, bin_slot
from treefeat.steps.discretize.step import Binned, binned_columns
from treefeat.steps.scorecard import Scorecard

Before = Callable[[FittedStep], Frame] | None  # gives the frame that a step was given. A recipe has none.

_BY_CLASS = {"positives", "negatives", "positive_share", "negative_share"}
_TRENDS: dict[tuple[bool, ...], str] = {
    (): "flat",
    (True,): "ascending",
    (False,): "descending",
    (True, False): "peak",
    (False, True): "valley",
}


def chosen_bins(steps: Sequence[FittedStep], names: Sequence[str] = ()) -> list[Binned]:
    """By the names of their sources or their outputs. By default, the last bins of every column."""
    binned = binned_columns(steps)
    by_source = {each.source: each for each in binned}
    known = {each.output: each for each in binned} | by_source
    if strays := [name for name in names if name not in known]:
        raise TreefeatError(
            f"this chain did not discretize a column {quote(strays[0])}. "
            f"It discretized: {listing(by_source) or 'none'}."
        )
    if not binned:
        raise TreefeatError("this chain did not discretize any column. Call discretize first.")
    return [known[name] for name in names or by_source]


def card_bins(steps: Sequence[FittedStep], position: int) -> list[Binned]:
    """The bins behind each term of the scorecard at this position."""
    by_output = {each.output: each for each in binned_columns(flatten(steps)[:position])}
    return [by_output[name] for name in flatten(steps)[position].learned["terms"]]


def training_statistics(before: Before, chosen: Sequence[Binned]) -> list[BinStatistics | None]:
    """Bins that were fitted with a target keep theirs. The others count the rows that their step was given."""
    if before is None:
        return [each.binning.get("table") for each in chosen]
    counted: dict[str, BinStatistics] = {}
    bare = sorted((each for each in chosen if "table" not in each.binning), key=lambda each: each.position)
    for fitted, group in groupby(bare, lambda each: each.fitted):
        members, frame = list(group), before(fitted)
        data = Statistics(frame, [each.source for each in members], "bin_table")
        data = data.with_types({each.source: each.type for each in members})
        slots = [bin_slot(data.column(each.source), each.binning) for each in members]
        tables = data.query([Query({"count": data.plan.count()}, {"bin": slot}) for slot in slots])
        for each, found in zip(members, tables, strict=True):
            counts = dict(zip(found["bin"], found["count"], strict=True))
            counted[each.output] = {"count": [counts.get(slot, 0) for slot in range(bin_count(each.binning) + 1)]}
    return [each.binning.get("table") or counted.get(each.output) for each in chosen]


def bin_table(steps: Sequence[FittedStep], before: Before, names: str | Sequence[str] | None) -> Table:
    """Given a bare name, the table has no `column` of its own."""
    chosen = chosen_bins(steps, [names] if isinstance(names, str) else names or ())
    # One column of a table has one type, so times have ends only among times of their own kind.
    kinds = {
        (each.type.kind, each.type.zone) if each.type.kind in TIMES else None
        for each in chosen
        if "edges" in each.binning
    }
    table = stacked(
        _of_column(each, bin_rows(each, stats, with_times=len(kinds) == 1))
        for each, stats in zip(chosen, training_statistics(before, chosen), strict=True)
    )
    used = dict.fromkeys(_BY_CLASS, any("positives" in each.binning.get("table", ()) for each in chosen))
    used["column"] = not isinstance(names, str)
    used["levels"] = any(table["levels"])
    used["weight"] = any(is_weighted(each.fitted) for each in chosen)
    for end in "left", "right":  # where no bin has one, the column still holds numbers
        table[end] = [math.nan] * len(table[end]) if set(table[end]) <= {None} else table[end]
    return {name: values for name, values in table.items() if used.get(name, True)}


def _of_column(binned: Binned, rows: Table) -> Table:
    return {"column": [binned.source] * len(rows["bin"])} | rows


def _levels(binned: Binned) -> list[list[str] | None]:
    """The full list of each group's levels, which its label may cut short."""
    listed = "levels" in binned.binning or "special_groups" in binned.binning
    members = [[label(each, binned.type) for each in group] for group in bin_members(binned.binning)]
    return [group if listed and group else None for group in members]


def is_weighted(fitted: FittedStep) -> bool:
    return fitted.step.weight is not None or getattr(fitted.step, "exposure", None) is not None


def bin_rows(binned: Binned, stats: BinStatistics | None, *, with_times: bool = True) -> Table:
    """Every column that `bin_table` can have. The last row is for missing values, if there were any."""
    binning, size = binned.binning, bin_count(binned.binning)
    known: dict[str, Any] = dict(stats or {})

    def values(stat: str) -> list[Any]:
        return [math.nan if value is None else value for value in known.get(stat, [None] * (size + 1))]

    def shares(stat: str) -> list[float]:
        whole = sum(values(stat))
        return [value / whole if whole else math.nan for value in values(stat)]

    left, right = _ends(binned) if with_times or binned.type.kind not in TIMES else ([None] * size,) * 2
    table: Table = {
        "bin": [*range(size), None],
        "label": [*bin_labels(binning, binned.type)[:size], "missing"],
        "left": [*left, None],
        "right": [*right, None],
        "count": known.get("count", [None] * (size + 1)),
        "weight": values("weight"),
        "share": shares("weight" if is_weighted(binned.fitted) and "weight" in known else "count"),
        "positives": values("positives"),
        "negatives": values("negatives"),
        "positive_share": shares("positives"),
        "negative_share": shares("negatives"),
        **{stat: values(stat) for stat in ("target_mean", "woe", "iv")},
        "levels": [*_levels(binned), None],
    }
    return table if stats and stats["count"][-1] else rows_of(table, range(size))


def _ends(binned: Binned) -> tuple[list[Any], list[Any]]:
    """A special code on its own is both ends of its bin. Groups have no ends, nor have the outer bins of times."""
    binning, timed = binned.binning, binned.type.kind in TIMES
    if "edges" not in binning:
        return [None] * bin_count(binning), [None] * bin_count(binning)

    def shown(value: Any) -> Any:
        return to_python(value, binned.type) if timed else float(value)

    edges = [shown(edge) for edge in binning["edges"]]
    codes = [shown(group[0]) if len(group) == 1 else None for group in bin_members(binning)[len(edges) + 1 :]]
    return [None if timed else -math.inf, *edges, *codes], [*edges, None if timed else math.inf, *codes]


def bin_summary(steps: Sequence[FittedStep]) -> Table:
    rows = [_summary(each) for each in chosen_bins(steps) if "positives" in each.binning.get("table", ())]
    if not rows:
        raise TreefeatError(
            "no column was discretized against two classes. Pass target= to discretize, and fit it again."
        )
    return from_records(sorted(rows, key=lambda row: -row["iv"]))


def _summary(binned: Binned) -> dict[str, Any]:
    stats = binned.binning["table"]
    gini, ks = separation([stats["negatives"], stats["positives"]])
    counts = [count for count in stats["count"] if count]
    row = {"column": binned.source, "bins": len(counts), "iv": sum(stats["iv"]), "gini": gini, "ks": ks}
    return row | {"trend": _trend(binned, stats), "smallest_share": min(counts) / sum(counts)}


def _trend(binned: Binned, stats: BinStatistics) -> str:
    """How the target's mean goes over the ordinary bins."""
    if "edges" not in binned.binning:
        return "levels"
    means = [mean for mean in stats["target_mean"][: len(binned.binning["edges"]) + 1] if mean is not None]
    turns = tuple(up for up, _ in groupby(b > a for a, b in pairwise(means) if a != b))
    return _TRENDS.get(turns, "mixed")


def last_scorecard(steps: Sequence[FittedStep]) -> int | None:
    """Its position among the flattened steps."""
    return max((at for at, each in enumerate(flatten(steps)) if isinstance(each.step, Scorecard)), default=None)


def points_table(steps: Sequence[FittedStep]) -> Table:
    """A row for everything that a value can be, so that any row's score can be looked up."""
    position = last_scorecard(steps)
    if position is None:
        raise TreefeatError("this chain has no scorecard. Call scorecard first.")
    fitted = flatten(steps)[position]
    card, terms = fitted.step, fitted.learned["terms"]
    assert isinstance(card, Scorecard)
    tables = []
    for each, term in zip(card_bins(steps, position), terms.values(), strict=True):
        binning, size = each.binning, bin_count(each.binning)
        *labels, other = bin_labels(binning, each.type)
        woe = [*binning["table"]["woe"], 0.0]
        table: Table = {
            "bin": [*range(size), None, size],
            "label": [*labels, "missing", other],
            "count": [*binning["table"]["count"], 0],
            "woe": woe,
            "coefficient": [term["coefficient"]] * (size + 2),
            "points": [card.points_for(term, value) for value in woe],
            "levels": [*_levels(each), None, None],
        }
        possible = [*[True] * size, "missing" not in binning, "levels" in binning]
        tables.append(_of_column(each, rows_of(table, [row for row in range(size + 2) if possible[row]])))
    whole = stacked(tables)
    return {name: values for name, values in whole.items() if name != "levels" or any(values)}
