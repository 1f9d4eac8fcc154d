"""A row per feature: the splits that a tree needs, the signal that they reach, and what would help."""

from __future__ import annotations

import math
from typing import Any

from treefeat.algorithms.association import association, auto_method
from treefeat.chain.history import History
from treefeat.core.data import Sample
from treefeat.core.names import is_marked
from treefeat.core.progress import progress
from treefeat.driver.lineage import check_target
from treefeat.errors import TreefeatError, no_column, quote
from treefeat.frames.frame import Frame, Table
from treefeat.frames.types import TAGS
from treefeat.recipe.tables import from_records
from treefeat.reports.hints import Adviser, Hint
from treefeat.reports.reading import Feature


def profile(frame: Frame, history: History, sample: Sample) -> Table:
    data = sample.data
    for name in data.roles.exclude:
        if name not in frame:
            raise no_column(name, frame.names)
    lists = [name for name in frame.names if frame.type(name) == TAGS and name not in data.roles.hidden]
    if not data.columns and not lists:
        raise TreefeatError(f"the frame has no feature beside {quote(data.target.name)}. Exclude fewer columns.")
    check_target(history.steps, data.target.name, data.columns)
    adviser = Adviser(sample, history.steps)
    rows = [_row(Feature(sample, name), adviser) for name in progress(data.columns, "profile")]
    rows += [_list_row(sample, name, adviser.lists(name)) for name in lists]
    rows.sort(key=lambda row: 1 if math.isnan(row["signal"]) else -row["signal"])
    return from_records(rows)


def _row(feature: Feature, adviser: Adviser) -> dict[str, Any]:
    target, found = feature.sample.data.target, feature.splits()
    # On the rows that taught it, a column shows signal even if it learned noise.
    learned = is_marked(feature.name, target.name)
    hint = Hint(None, f"learned from {target.name}: see importance") if learned else adviser.hint(feature, found)
    unfit = learned or feature.is_id or feature.is_prose
    statistic, value = (None, math.nan) if unfit else _filter_statistic(feature)
    return {
        "column": feature.name,
        "splits": int(found.needed),
        "signal": math.nan if learned else float(found.signal),
        "missing": 1 - float(feature.known.mean()),
        "statistic": statistic,
        "value": value,
        "hint": hint.call and str(hint.call),
        "reason": hint.reason,
        "rows": len(feature.x),
    }


def _list_row(sample: Sample, name: str, hint: Hint) -> dict[str, Any]:
    """No tree can split on a list, so it has a hint and no figures."""
    cells = sample.data.frame.sample([name], sample.frame.height, sample.data.seed).series(name)
    figures = {"splits": 0, "signal": math.nan, "missing": cells.null_count() / len(cells)}
    rest = {"statistic": None, "value": math.nan, "hint": str(hint.call), "reason": hint.reason, "rows": len(cells)}
    return {"column": name, **figures, **rest}


def _filter_statistic(feature: Feature) -> tuple[str, float]:
    sample, n_classes = feature.sample, feature.sample.data.target.n_classes
    method = auto_method(feature.type.scale, n_classes)
    levels = feature.type.scale == "unordered"
    found = association(feature.x, sample.labels, sample.weights, method=method, levels=levels, n_classes=n_classes)
    return method, found.statistic
