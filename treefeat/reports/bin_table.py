"""A row per bin of a discretized column."""

from __future__ import annotations

import math
from typing import Any

from treefeat.chain.history import History
from treefeat.core.step import flatten
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.column import Column
from treefeat.frames.frame import Query, Table
from treefeat.frames.types import TIMES, ColumnType
from treefeat.frames.values import to_python
from treefeat.steps.discretize.binning import Binning, bin_count, bin_index, bin_labels
from treefeat.steps.discretize.step import Discretize


def bin_table(history: History, name: str) -> Table:
    """Bins that were fitted with a target show the training rows; others show the chain's own rows."""
    steps = flatten(history.steps)
    binned = {
        each: at for at, fitted in enumerate(steps) if isinstance(fitted.step, Discretize) for each in fitted.learned
    }
    if name not in binned:
        raise TreefeatError(
            f"this chain did not discretize a column {quote(name)}. It discretized: {listing(binned) or 'none'}."
        )
    fitted = steps[binned[name]]
    binning, type = fitted.learned[name], fitted.inputs[name]
    size = bin_count(binning)
    stats = binning.get("table")
    if stats is None:
        frame = Replay(steps[: binned[name]])(history.source)
        plan = frame.plan({name: frame.type(name)})
        index = bin_index(Column(plan, name, type, "bin_table"), binning)
        (found,) = frame.aggregate(plan, [Query({"count": plan.count()}, {"bin": index})])
        counts = dict(zip(found["bin"], found["count"], strict=True))
        stats = {"count": [counts.get(each, 0) for each in [*range(size), None]]}
    left, right = _bounds(binning, type)
    table: Table = {
        "bin": [*range(size), None],
        "label": [*bin_labels(binning, type), "missing"],
        "left": [*left, None],
        "right": [*right, None],
        "count": stats["count"],
    }
    for stat in ("target_mean", "woe", "iv"):
        table[stat] = [math.nan if value is None else value for value in stats.get(stat, [None] * (size + 1))]
    return {column: values[: size + bool(stats["count"][-1])] for column, values in table.items()}


def _bounds(binning: Binning, type: ColumnType) -> tuple[list[Any], list[Any]]:
    """A special code is both ends of its bin. Groups of levels have no ends, nor have the outer bins of times."""
    if "edges" not in binning:
        return [math.nan] * bin_count(binning), [math.nan] * bin_count(binning)
    timed = type.kind in TIMES
    edges, special = ([to_python(v, type) if timed else float(v) for v in binning[key]] for key in ("edges", "special"))
    return [None if timed else -math.inf, *edges, *special], [*edges, None if timed else math.inf, *special]
