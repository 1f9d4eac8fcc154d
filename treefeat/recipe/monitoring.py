"""New rows in a chain's bins, beside the training rows."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.evidence import is_shifted, stability
from treefeat.core.sequence import flatten
from treefeat.core.statistics import Statistics
from treefeat.core.step import FittedStep
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, listing, no_column, quote
from treefeat.frames.frame import Frame, Query, Table
from treefeat.frames.plan import Expr
from treefeat.frames.types import DATES, FLOAT, INTEGER, NUMBERS, USABLE, ColumnType
from treefeat.frames.values import DAY, to_python
from treefeat.recipe.bin_table import Before, card_bins, chosen_bins, last_scorecard, training_statistics
from treefeat.recipe.tables import rows_of, stacked
from treefeat.steps.discretize.binning import Binning, BinStatistics, bin_count, bin_labels, bin_slot
from treefeat.steps.discretize.step import binned_columns
from treefeat.steps.drop import Drop

Period = Literal["day", "week", "month", "quarter", "year"] | None

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_FIRST_MONDAY = 4  # days after the epoch
_MOST_PERIODS = 5_000


class _Watched(NamedTuple):
    """A column that the first `position` steps make, with its bins and the step that counted their training rows."""

    name: str
    type: ColumnType
    binning: Binning
    training: BinStatistics
    position: int
    fitted: FittedStep


class _Seen(NamedTuple):
    """One period's rows in one column. Each array is laid out as `bin_slot` numbers the bins."""

    period: Any
    watched: _Watched
    counts: Floats
    mass: Floats  # the counts, shared out by any weights
    means: Floats


def monitor(
    steps: Sequence[FittedStep], before: Before, new: Frame, by: str | None, period: Period, summary: bool
) -> Table:
    if period is not None and by is None:
        raise TreefeatError("period= cuts a column of dates. Name that column in by=.")
    steps = flatten(steps)
    if not binned_columns(steps):
        raise TreefeatError(
            "it follows bins, and this chain has none. To compare any columns, call train.tf.check_range(new)."
        )
    seen: list[_Seen] = []
    for position, group in groupby(_watched(steps, before, new), lambda each: each.position):
        watched = list(group)
        wanted = {by, *_roles(watched[0].fitted), *(each.name for each in watched)}
        seen += _count(_replayed(steps[:position], new, wanted), watched, by, period)
    if not seen:
        raise TreefeatError("the new frame has no rows. Pass one that has some.")
    ranks = {level: rank for rank, level in enumerate(new.type(by).levels or ())} if by and by in new else {}
    seen.sort(key=lambda each: (each.period is None, ranks.get(each.period, 0), each.period))
    table = stacked(map(_summary if summary else _by_bin, seen))
    return {name: values for name, values in table.items() if by is not None or name != "period"}


def _roles(fitted: FittedStep) -> tuple[str | None, ...]:
    return fitted.step.target, fitted.step.weight, getattr(fitted.step, "exposure", None)


def _replayed(steps: Sequence[FittedStep], new: Frame, wanted: set[str | None]) -> Frame:
    """The `wanted` columns after these steps. Replay skips the others, so `new` need not have their sources."""
    made = {name for each in steps for name in each.outputs if name not in each.inputs}
    touched = {name for each in steps for name in (*each.inputs, *each.outputs)}
    sparing = [replace(each, removed=tuple(name for name in each.removed if name not in wanted)) for each in steps]
    dropping = FittedStep[Any](Drop(), {}, removed=tuple(touched - wanted))
    return Replay([*sparing, dropping])(new.select([name for name in new.names if name not in made]))


def _watched(steps: Sequence[FittedStep], before: Before, new: Frame) -> Iterator[_Watched]:
    """A scorecard's columns and its score. Without one, all binned columns but those that replay can do without."""
    card = last_scorecard(steps)
    if card is not None:
        chosen = card_bins(steps, card)
    else:
        unused = {name for each in steps for name in each.removed}.difference(*(each.inputs for each in steps))
        chosen = [each for each in chosen_bins(steps) if each.source in new or each.output not in unused]
    chosen.sort(key=lambda each: each.position)
    for each, training in zip(chosen, training_statistics(before, chosen), strict=True):
        if training is None:
            raise TreefeatError(
                f"the recipe holds no training counts for {quote(each.source)}, which was discretized without a "
                "target. Pass target= to discretize, or call monitor on the training frame."
            )
        yield _Watched(each.source, each.type, each.binning, training, each.position, each.fitted)
    if card is not None:
        fitted = steps[card]
        bands = fitted.learned["bands"]
        yield _Watched(next(iter(fitted.outputs)), FLOAT, bands, bands["table"], card + 1, fitted)


def _count(frame: Frame, watched: Sequence[_Watched], by: str | None, period: Period) -> Iterator[_Seen]:
    fitted = watched[0].fitted
    roles = _roles(fitted)
    target, weight, exposure = (name if name in frame else None for name in roles)
    if by is not None and by not in frame:
        raise no_column(by, frame.names)
    others = [name for name in (by, target, weight, exposure) if name is not None]
    data = Statistics(frame, [*(each.name for each in watched), *others], "monitor")
    data = data.with_types({each.name: each.type for each in watched})
    data = data.expecting(filter(None, [weight, exposure]), NUMBERS)
    plan = data.plan
    w = plan.lit(1.0, FLOAT) if weight is None else data.column(weight).number
    stats = {"count": plan.count(), "mass": plan.count() if weight is None else w.sum()}
    if target and fitted.target and fitted.target.n_classes <= 2 and exposure == roles[2]:
        y = _outcome(data, fitted)
        at_risk = w if exposure is None else w * data.column(exposure).number
        stats |= {"sum": plan.when(at_risk > 0, y * w).sum(), "known": plan.when(y.is_not_null(), at_risk).sum()}
    keys, shown = _periods(data, by, period)
    queries = [Query(stats, keys | {"bin": bin_slot(data.column(each.name), each.binning)}) for each in watched]
    for each, table in zip(watched, data.query(queries), strict=True):
        found = table.get("period", [None] * len(table["bin"]))
        rows = {key: row for row, key in enumerate(dict.fromkeys(found))}
        if len(rows) > _MOST_PERIODS:
            raise TreefeatError(
                f"by={quote(by)} makes {len(rows):,} periods, and the limit is {_MOST_PERIODS:,}. Use fewer."
            )
        totals = np.zeros((4, len(rows), bin_count(each.binning) + 2))
        for values, name in zip(totals, stats, strict=False):
            values[[rows[key] for key in found], table["bin"]] = [value or 0 for value in table[name]]
        for key, (counts, mass, sums, known) in zip(rows, totals.swapaxes(0, 1), strict=True):
            means = sums / np.where(known > 0, known, np.nan)
            yield _Seen(None if key is None else shown(key), each, counts, _shared_out(counts, mass), means)


def _outcome(data: Statistics, fitted: FittedStep) -> Expr:
    """The target as in training. Rows whose outcome is not known yet hold a missing value."""
    about = fitted.target
    assert about is not None
    labelled = any(isinstance(each, str) for each in about.classes)
    data = data.with_types({about.name: ColumnType("category") if labelled else FLOAT})
    column = data.column(about.name)
    if not about.classes:
        return column.number
    code = column.code(about.classes)
    problem = f"holds a class other than {listing(map(quote, about.labels))}. Make unknown outcomes missing."
    return data.plan.let(column.checked(data.plan.cast(code, FLOAT), code.is_null() & ~column.missing, problem))


def _periods(data: Statistics, by: str | None, period: Period) -> tuple[dict[str, Expr], Callable[[Any], Any]]:
    """What to group the rows by, and how to show each of its values: a period goes by its first day."""
    if by is None:
        return {}, str
    data = data.with_dates([by])
    if data.types[by].kind not in DATES and period is None:
        data.expect(by, USABLE)
        return {"period": data.column(by).values}, lambda value: to_python(value, data.types[by])
    data.expect(by, DATES)
    plan = data.plan
    day = plan.let(plan.cast(data.column(by).wall // DAY, INTEGER))
    if period in ("day", "week"):
        first = day if period == "day" else day - (day - _FIRST_MONDAY) % 7
        return {"period": first}, lambda value: to_python(value * DAY, ColumnType("date"))
    year, month = (plan.cast(plan.calendar(day, part), INTEGER) for part in ("year", "month"))
    first = year * 12 + (month - 1) - (month - 1) % _MONTHS[period or "month"]
    return {"period": first}, lambda value: dt.date(value // 12, value % 12 + 1, 1)


def _shared_out(counts: Floats, weights: Floats) -> Floats:
    return weights * (counts.sum() / weights.sum()) if weights.sum() > 0 else counts


def _training_mass(watched: _Watched) -> Floats:
    """Weights say whom the training rows stand for. An exposure does not, so with one the rows are counted."""
    training = watched.training
    _, weight, exposure = _roles(watched.fitted)
    counts = np.array([*training["count"], 0], np.float64)
    weighted = weight is not None and exposure is None and "weight" in training
    return _shared_out(counts, np.array([*training["weight"], 0.0])) if weighted else counts


def _by_bin(seen: _Seen) -> Table:
    watched, size = seen.watched, bin_count(seen.watched.binning)
    before = _training_mass(watched)
    *labels, other = bin_labels(watched.binning, watched.type)
    training_means = [*watched.training.get("target_mean", [None] * (size + 1)), None]
    table: Table = {
        "period": [seen.period] * (size + 2),
        "column": [watched.name] * (size + 2),
        "bin": [*range(size), None, size],
        "label": [*labels, "missing", other],
        "count": seen.counts.astype(int).tolist(),
        "share": (seen.mass / seen.mass.sum()).tolist(),
        "training_share": (before / before.sum()).tolist(),
        "target_mean": seen.means.tolist(),
        "training_mean": [math.nan if mean is None else mean for mean in training_means],
        "psi": stability(before, seen.mass).tolist(),
    }
    return rows_of(table, [row for row in range(size + 2) if row < size or before[row] or seen.counts[row]])


def _summary(seen: _Seen) -> Table:
    before = _training_mass(seen.watched)
    return {
        "period": [seen.period],
        "column": [seen.watched.name],
        "rows": [int(seen.counts.sum())],
        "psi": [float(stability(before, seen.mass).sum())],
        "verdict": ["shifted" if is_shifted(before, seen.mass) else "ok"],
    }
