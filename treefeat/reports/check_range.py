"""Where new rows leave what the training rows covered."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.edges import quantile_edges
from treefeat.chain.history import History
from treefeat.core.data import Data, Offer, Sample
from treefeat.core.progress import progress
from treefeat.core.step import flatten
from treefeat.driver.columns import needed_columns
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, check_count, listing, no_column
from treefeat.frames.frame import Frame, Table
from treefeat.frames.types import TEXTS, USABLE

MAX_ROWS = 1_000_000
OUTSIDE = 0.05
SHIFTED = 0.25
_BINS = 10
_LEVELS = 20


class _Comparison(NamedTuple):
    outside: int  # new rows
    before: Floats  # rows in each bin
    after: Floats


def check_range(frame: Frame, history: History, new: Frame, exclude: Sequence[str], max_rows: int, seed: int) -> Table:
    check_count("max_rows", max_rows, 100)
    for name in exclude:
        if name not in frame:
            raise no_column(name, frame.names)
    new = _with_features(new, history)
    names = tuple(n for n in frame.names if n in new and n not in exclude and frame.type(n).kind in USABLE | {"empty"})
    if not names:
        raise TreefeatError(
            f"the new frame has none of this frame's columns: {listing(frame.names)}. Pass rows with the same columns."
        )
    train, later = (Data(Offer(each), "check_range", names, seed=seed) for each in (frame, new))
    train = train.with_dates(names)
    later = later.with_types({name: type for name, type in train.types.items() if type.kind != "empty"})
    before, after = train.sample(max_rows), later.sample(max_rows)
    rows, new_rows = before.frame.height, after.frame.height
    if not rows or not new_rows:
        raise TreefeatError(f"{'the new' if rows else 'this'} frame has no rows. Pass two frames that have some.")
    compared = {
        name: (_levels if later.types[name].kind in TEXTS else _numbers)(train, before, after, name)
        for name in progress(names, "check_range")
    }
    table: Table = defaultdict(list)
    for name, each in sorted(compared.items(), key=lambda item: (-item[1].outside, -_psi(item[1]))):
        row = name, each.outside / new_rows, _psi(each), _verdict(each), rows, new_rows
        for column, value in zip(("column", "outside", "psi", "verdict", "rows", "new_rows"), row, strict=True):
            table[column].append(value)
    return dict(table)


def _with_features(new: Frame, history: History) -> Frame:
    """Raw new rows go through the chain first."""
    made = {name for each in flatten(history.steps) for name in each.outputs if name not in history.source}
    lacking = [name for name, step in needed_columns(history.steps).items() if step and name not in new]
    return new if lacking or not made or made & set(new.names) else Replay(history.steps)(new)


def _numbers(train: Data, before: Sample, after: Sample, name: str) -> _Comparison:
    number = train.column(name).number
    low, high = train.summary([number.min(), number.max()])
    old, new = before.numbers(name), after.numbers(name)
    finite = np.sort(old[np.isfinite(old)])
    edges = quantile_edges(finite, _BINS) or [edge for x in finite[:1] for edge in (x, np.nextafter(x, np.inf))]

    def counts(x: Floats) -> Floats:
        bins = np.where(np.isnan(x), len(edges) + 1, np.searchsorted(edges, x, "right"))
        return np.bincount(bins, minlength=len(edges) + 2).astype(float)

    outside = ~np.isnan(new) if low is None else (new < low) | (new > high)
    return _Comparison(int(outside.sum()), counts(old), counts(new))


def _levels(train: Data, before: Sample, after: Sample, name: str) -> _Comparison:
    seen = set(train.levels([name])[name].values)
    old, new = (sample.data.levels([name])[name] for sample in (before, after))
    common = [old.values[at] for at in np.argsort(np.negative(old.counts), kind="stable")[:_LEVELS]]
    bins = []
    for values, counts, missing in old, new:
        count_of = dict(zip(values, counts, strict=True))
        own = [count_of.get(level, 0) for level in common]
        bins.append(np.array([*own, sum(counts) - sum(own), missing], float))
    return _Comparison(sum(n for level, n in zip(new.values, new.counts, strict=True) if level not in seen), *bins)


def _psi(compared: _Comparison) -> float:
    """The population stability index. Inside the logarithm, an empty bin holds half a row."""
    _, before, after = compared
    ratio = (np.maximum(after, 0.5) / after.sum()) / (np.maximum(before, 0.5) / before.sum())
    return float(np.maximum((after / after.sum() - before / before.sum()) * np.log(ratio), 0).sum())


def _verdict(compared: _Comparison) -> str:
    from scipy.special import chdtri

    outside, before, after = compared
    if outside > OUTSIDE * after.sum():
        return "outside"
    # Between two samples of one population the index is a scaled chi-square, which is large if either is small.
    chance = chdtri(max(np.count_nonzero(before + after) - 1, 1), 0.01) * (1 / before.sum() + 1 / after.sum())
    return "shifted" if _psi(compared) > max(SHIFTED, chance) else "ok"
