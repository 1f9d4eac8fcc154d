"""Where new rows leave what the training rows covered."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Annotated, Any, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.edges import quantile_edges
from treefeat.algorithms.evidence import is_shifted, stability
from treefeat.chain.events import Lost, Rows
from treefeat.chain.history import History
from treefeat.core.data import Data, Offer, Sample
from treefeat.core.progress import progress
from treefeat.core.sequence import flatten, roles_after
from treefeat.core.settings import Seed, at_least, checked
from treefeat.core.step import FittedStep
from treefeat.driver.columns import needed_columns
from treefeat.driver.lineage import names_through
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, listing, no_column
from treefeat.frames.frame import Frame, Table
from treefeat.frames.selectors import resolve
from treefeat.frames.types import TEXTS, USABLE
from treefeat.recipe.tables import from_records
from treefeat.steps.discretize.binning import bin_count, bin_slot
from treefeat.steps.discretize.step import Binned, binned_columns
from treefeat.steps.text.step import Text

MAX_ROWS = 1_000_000
OUTSIDE = 0.05
_BINS = 10
_LEVELS = 20


class _Comparison(NamedTuple):
    outside: int  # new rows
    before: Floats  # rows in each bin
    after: Floats

    @property
    def psi(self) -> float:
        return float(stability(self.before, self.after).sum())

    def row(self, name: str) -> dict[str, Any]:
        outside = float(self.outside / self.after.sum())
        within = "shifted" if is_shifted(self.before, self.after) else "ok"
        row = {"column": name, "outside": outside, "psi": self.psi}
        row |= {"verdict": "outside" if outside > OUTSIDE else within}
        return row | {"rows": int(self.before.sum()), "new_rows": int(self.after.sum())}


def check_range(
    frame: Frame, history: History, new: Frame, new_history: History, exclude: Sequence[str], max_rows: int, seed: int
) -> Table:
    max_rows, seed = checked("max_rows", max_rows, Annotated[int, at_least(100)]), checked("seed", seed, Seed)
    for name in (exclude := resolve(exclude, frame)):
        if name not in frame and name not in history.source:
            raise no_column(name, frame.names)
    steps = history.steps
    exclude, binned = [*exclude, *_always_new(steps)], binned_columns(steps)

    def compare(old: Frame, later: Frame, names: Iterable[str]) -> dict[str, _Comparison]:
        shared = [n for n in names if n in later and n not in exclude and old.type(n).kind in USABLE | {"empty"}]
        return _compare(old, later, shared, binned, max_rows, seed) if shared else {}

    made = {name for each in flatten(steps) for name in each.outputs if name not in history.source}
    needed = [name for name, step in needed_columns(steps).items() if step]
    been_through = any(name in new for name in made) if made else bool(new_history.steps)
    applied = new if been_through or any(name not in new for name in needed) else Replay(steps)(new)
    compared = compare(frame, applied, frame.names)
    # Out of fold, a common level has a value for each fold, and in replay just one. In replay, a rare level has seen
    # its own training rows. So either may differ from new rows that are no different, and the nearer one counts.
    if any(each.is_out_of_fold for each in flatten(steps)):
        replayed = Replay(steps[-1:])(history.before(steps[-1]))
        for name, other in compare(replayed, applied, [n for n in compared if n in made and n in replayed]).items():
            compared[name] = min(compared[name], other, key=lambda each: each.psi)
    if hidden := [
        name for name in needed_columns(steps) if name in history.source and _is_hidden(name, history, frame)
    ]:
        raw = _sources(new_history) if been_through and new_history.steps else new
        compared |= compare(_sources(history), raw, hidden)
    if not compared:
        raise TreefeatError(
            f"the new frame has none of this frame's columns: {listing(frame.names)}. Pass rows with the same columns."
        )
    rows = [each.row(name) for name, each in compared.items()]
    return from_records(sorted(rows, key=lambda row: (-row["outside"], -row["psi"])))


def _is_hidden(name: str, history: History, frame: Frame) -> bool:
    """Whether a change in this source could go unseen: it is gone, or its new levels have become missing."""
    later = names_through(history.steps, name)[-1]
    return later not in frame or (history.source.type(name).kind in TEXTS and frame.type(later).kind == "category")


def _sources(history: History) -> Frame:
    """The rows of a chain's frame as they were before its steps."""
    events = {type(event) for event in history.settled}
    return history.remaining() if Rows in events and Lost not in events else history.before(history.steps[0])


def _always_new(steps: Sequence[FittedStep]) -> set[str]:
    """Ids that the roles hide, and text that is read word by word. New values there are no news, unless a step
    takes them as they are."""
    parts, roles = flatten(steps), roles_after(steps)
    as_words = {name for each in parts if isinstance(each.step, Text) for name in each.inputs}
    as_values = {name for each in parts if not isinstance(each.step, Text) for name in each.inputs}
    made = {name for each in parts for name in each.outputs}
    return {*as_words, *roles.exclude, *filter(None, [roles.groups])} - as_values - made


def _compare(
    frame: Frame, new: Frame, names: Sequence[str], binned: Sequence[Binned], max_rows: int, seed: int
) -> dict[str, _Comparison]:
    sources = {each.source: each for each in binned}
    train, later = (Data(Offer(each), "check_range", names, seed=seed) for each in (frame, new))
    train = train.with_dates(name for name in names if name not in sources)
    train = train.with_types({n: sources[n].type for n in names if n in sources and sources[n].type.format})
    later = later.with_types({name: type for name, type in train.types.items() if type.kind != "empty"})
    before, after = train.sample(max_rows), later.sample(max_rows)
    if not before.frame.height or not after.frame.height:
        raise TreefeatError(
            f"{'the new' if before.frame.height else 'this'} frame has no rows. Pass two frames that have some."
        )
    outputs = {each.output for each in binned}
    discrete = [name for name in names if later.types[name].kind in TEXTS or name in outputs]
    numbers = [name for name in names if later.types[name].kind not in TEXTS and name not in outputs]
    found = chain(_levels(train, before, after, discrete, outputs), _numbers(train, before, after, numbers))
    compared = dict(progress(found, "check_range", len(names)))
    own = {name: sources[name] for name in names if name in sources}
    old, new_counts = _in_own_bins(before, own), _in_own_bins(after, own)
    return compared | {name: compared[name]._replace(before=old[name], after=new_counts[name]) for name in own}


def _in_own_bins(sample: Sample, binned: Mapping[str, Binned]) -> dict[str, Floats]:
    slots = {name: bin_slot(sample.data.column(name), each.binning) for name, each in binned.items()}
    return sample.each(slots, lambda name, x: _counts(x, bin_count(binned[name].binning) + 2))


def _counts(bins: Floats, size: int) -> Floats:
    return np.bincount(bins.astype(np.intp), minlength=size).astype(np.float64)


def _numbers(train: Data, before: Sample, after: Sample, names: Sequence[str]) -> Iterator[tuple[str, _Comparison]]:
    ranges = train.describe({name: train.column(name).number for name in names}, ["min", "max"])

    def in_bins(ordered: Floats, edges: list[float]) -> Floats:
        """NaN sorts last, and has the last bin."""
        return np.diff([0, *ordered.searchsorted([*edges, np.nan]), len(ordered)]).astype(np.float64)

    def learn(name: str, x: Floats) -> tuple[list[float], Floats]:
        ordered = np.sort(x)
        finite = ordered[np.isfinite(ordered)]
        edges = quantile_edges(finite, _BINS) or [edge for x in finite[:1] for edge in (x, math.nextafter(x, math.inf))]
        return edges, in_bins(ordered, edges)

    def compare(name: str, x: Floats) -> _Comparison:
        (low, high), (edges, counts) = ranges[name], learned[name]
        outside = ~np.isnan(x) if low is None else (x < low) | (x > high)
        return _Comparison(int(outside.sum()), counts, in_bins(np.sort(x), edges))

    learned = before.each({name: before.data.column(name).number for name in names}, learn)
    yield from after.each({name: after.data.column(name).number for name in names}, compare).items()


def _levels(
    train: Data, before: Sample, after: Sample, names: Sequence[str], whole: set[str]
) -> Iterator[tuple[str, _Comparison]]:
    """The commonest levels and the rest, or every level of the columns in `whole`."""
    olds, news = before.data.levels(names), after.data.levels(names)
    everything = olds if before.scale == 1 else train.levels(names)
    for name in names:
        old, new, seen = olds[name], news[name], set(everything[name].values)
        order = np.argsort(np.negative(old.counts), kind="stable")
        common = [old.values[at] for at in (order if name in whole else order[:_LEVELS])]
        bins = []
        for values, counts, missing in old, new:
            count_of = dict(zip(values, counts, strict=True))
            own = [count_of.get(level, 0) for level in common]
            bins.append(np.array([*own, sum(counts) - sum(own), missing], np.float64))
        outside = sum(count for level, count in zip(new.values, new.counts, strict=True) if level not in seen)
        yield name, _Comparison(outside, *bins)
