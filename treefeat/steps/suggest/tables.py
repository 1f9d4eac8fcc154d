"""The setting `tables`, and the stages that take features from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import polars as pl

from treefeat.algorithms.suggestions.keys import count_distinct, spacing
from treefeat.algorithms.suggestions.trials import Candidate
from treefeat.core.limits import MAX_NUMBER_CELLS
from treefeat.core.registry import make_step
from treefeat.core.roles import Roles
from treefeat.core.settings import Rule
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.past.table import Table
from treefeat.frames.polars_frames import PolarsFrame
from treefeat.frames.types import DATES, NUMBERS, TEXTS, USABLE
from treefeat.modelling.folds import Gap
from treefeat.steps.join import Join
from treefeat.steps.suggest.calendars import durations, span
from treefeat.steps.suggest.levels import prose
from treefeat.steps.suggest.rows import Columns
from treefeat.steps.suggest.selection import MANY_LEVELS, Selection

_ARGUMENTS = ("table", "on", "time", "columns", "gap", "complete")
_MOST_LEVELS = 20  # of a column whose levels get statistics of their own
_MOST_JOINED_LEVELS = 100
_MOST_SPLITS = 3  # such columns in one table
_MOST_ENCODED = 5
_MOST_NUMBERS = 60
_FEW_NUMBERS = 3  # a table with no more is long: a category says what each number measures
_MOST_DEEPENED = 8
_MOST_COLUMNS = 24
_LARGE_TABLE = 200_000  # rows
_RECENT = 0.1  # the latest share of a table's rows


def _join(name: str, arguments: Mapping[str, Any]) -> Join:
    step = make_step("join", {**arguments, "name": name})
    assert isinstance(step, Join)
    return step


def _checked(setting: str, value: Any) -> dict[str, dict[str, Any]]:
    example = '{"stores": {"table": stores, "on": "store"}}'
    if not isinstance(value, Mapping) or not all(isinstance(each, Mapping) for each in value.values()):
        raise TreefeatError(f"{setting}= takes a dict from names to the arguments of join, such as {example}.")
    tables = {}
    for name, arguments in value.items():
        if not {"table", "on"} <= arguments.keys() <= set(_ARGUMENTS):
            raise TreefeatError(
                f'in {setting}=, {quote(name)} has {listing(map(quote, arguments)) or "nothing"}. It needs "table" '
                f'and "on", and may have {listing(map(quote, _ARGUMENTS[2:]))}.'
            )
        try:
            join = _join(name, arguments)
        except TreefeatError as error:
            raise TreefeatError(f"in {setting}=, for {quote(name)}: {error}") from None
        tables[name] = {argument: getattr(join, argument) for argument in arguments}
    return tables


Tables = Annotated[Mapping[str, Mapping[str, Any]], Rule("a dict of tables", _checked)]


def joins(tables: Mapping[str, Mapping[str, Any]], frame: Any, time: str | None) -> list[Join]:
    """Each table's `join`, settled. A table that has the rows' time is matched by it, unless it is told otherwise."""
    return [_join(name, tables[name]).given(Roles(time=time)).resolved(frame, set()) for name in sorted(tables)]


class SideTable:
    def __init__(self, selection: Selection, join: Join, gap: Gap) -> None:
        assert join.name is not None
        self.selection, self.join, self.name, self._gap = selection, join, join.name, gap
        self._target = selection.workshop.target.name
        table = join.table.held([*(theirs for _, theirs in join.matched), *join.table_columns], MAX_NUMBER_CELLS)
        self.columns = columns = Columns(self._relevant(table.frame.native))
        selection.workshop.tables[self.name] = Table(self.name, columns.frame)
        self._counts = self._call("join", None, stats=["count"])
        if selection.workshop.refusals:  # the keys or the times cannot be matched
            raise TreefeatError(f"for the table {quote(self.name)}, {selection.workshop.refusals[0]}")
        names = [name for name in columns.of_kind(USABLE, sorted(join.table_columns)) if self._may_read(name)]
        self._names = names if columns.frame.height else []
        self._numbers = [name for name in columns.of_kind(NUMBERS, names) if not columns.are_ids(name)][:_MOST_NUMBERS]
        small = [name for name in columns.of_kind(TEXTS, names) if columns.distinct(name) <= _MOST_LEVELS]
        self._splits = sorted(small, key=lambda name: -columns.distinct(name))[:_MOST_SPLITS]
        self._key = [columns.values(theirs) for _, theirs in join.links]

    @property
    def _is_clock(self) -> bool:
        """Whether statistics of a key's whole past would say little but when the row is, as with a few stations."""
        return self.join.times is not None and count_distinct(*self._key) < MANY_LEVELS

    @property
    def _has_a_row_per_key(self) -> bool:
        return count_distinct(*self._key) == self.columns.frame.height

    def broadly(self) -> list[Candidate]:
        """A few features of every column."""
        columns, timed = self.columns, self.join.times is not None
        if not columns.frame.height:
            return []
        unique = self._has_a_row_per_key
        pool = [] if self._is_clock else [*self._counts]
        if timed or unique:
            levels = [n for n in columns.of_kind(TEXTS, self._names) if columns.distinct(n) <= _MOST_JOINED_LEVELS]
            pool += self._call("join", [*self._numbers, *levels]) + self._ages()
        if unique and not timed:
            pool += self._scores()
        if timed:
            since = ["since_last"] if self._is_clock else ["since_last", "since_first"]
            pool += self._call("join", None, stats=since)
            pool += self._call("rolling", None, windows=self._durations(), stats=["count"])
        if unique:
            return pool
        ids = [name for name in self._names if columns.are_ids(name)]
        if self._is_clock:
            return pool + self._call("rolling", self._numbers, windows=self._durations()[:2], stats=["mean"])
        pool += self._call("join", self._numbers, stats=["mean", "sum"]) + self._call("join", ids, stats=["n_unique"])
        for per in self._splits:
            pool += self._call("join", None, stats=["count", "since_last"] if timed else ["count"], per=per)
        if len(self._numbers) <= _FEW_NUMBERS:
            pool += self.deeply(self._numbers)
        return pool

    def deeply(self, names: Sequence[str]) -> list[Candidate]:
        """More statistics and windows, of a few columns."""
        names = [name for name in self._numbers if name in names]
        if self._has_a_row_per_key:
            return []
        pool = [] if self._is_clock else self._call("join", names, stats=["min", "max", "std"])
        if self.join.times:
            pool += self._call("rolling", names, windows=self._durations(), stats=["mean", "sum"])
            pool += self._call("rolling", names, windows=[3], stats=["ewm"])
        for per in self._splits[:1] if len(self._numbers) <= _FEW_NUMBERS else ():
            pool += [] if self._is_clock else self._call("join", names, stats=["mean", "min", "max"], per=per)
            pool += self._call("rolling", names, windows=[1], stats=["mean"], per=per) if self.join.times else []
        return pool

    def level_counts(self) -> list[Candidate]:
        """The key's rows in each level of the categories that are too large to split the numbers by."""
        columns = self.columns
        if self._is_clock or self._has_a_row_per_key:
            return []
        texts = columns.of_kind(TEXTS, self._names)
        large = [name for name in texts if _MOST_LEVELS < columns.distinct(name) <= _MOST_JOINED_LEVELS]
        return [each for per in large[:_MOST_SPLITS] for each in self._call("join", None, stats=["count"], per=per)]

    def _scores(self) -> list[Candidate]:
        """What the target says of the table's texts and large categories, of which trees can make little."""
        columns, learn = self.columns, self.selection.learn
        names = [name for name in columns.of_kind(TEXTS, self._names) if columns.distinct(name) > _MOST_JOINED_LEVELS]
        texts = [name for (name,) in self._call("join", prose(columns, self._names))]
        ids = [name for (name,) in self._call("join", [name for name in names if columns.recur(name)][:_MOST_ENCODED])]
        return learn("text", columns=texts) + learn("target_encode", columns=ids)

    def _ages(self) -> list[Candidate]:
        """The table's dates, and the days from each to the row's own time."""
        selection, dates = self.selection, self._call("join", self.columns.of_kind(DATES, self._names))
        clock = selection.rows.clock
        if not clock or clock.name not in selection.columns.of_kind(DATES, selection.names):
            return dates
        return [age for date in dates for age in selection.workshop.cross("sub", (clock.name,), date)]

    def _durations(self) -> list[str | float]:
        assert self.join.times is not None
        ours, theirs = self.join.times
        times, asked = self.columns.values(theirs), self.selection.columns.values(ours)
        length = min(span(times), 2 * span(asked)) or span(times)
        return durations(spacing(times, self._key), length, self.columns.types[theirs].kind in DATES)

    def _call(self, verb: str, columns: list[str] | None, **settings: Any) -> list[Candidate]:
        join = self.join
        same = all(ours == theirs for ours, theirs in join.links)
        settings["on" if verb == "join" else "by"] = [ours for ours, _ in join.links] if same else dict(join.links)
        gap = join.gap
        if isinstance(gap, Mapping) or (gap is None and self._target in (columns or ())):
            found: list[Candidate] = []  # a call may name only the gaps of columns that it reads
            gaps: dict[str | None, Gap] = {self._target: self._gap, **(gap or {})}
            for each in dict.fromkeys(map(gaps.get, columns) if columns else [gaps.get(settings.get("per"))]):
                chosen = columns and [name for name in columns if gaps.get(name) == each]
                found += self._make(verb, chosen, each, settings)
            return found
        return self._make(verb, columns, gap, settings)

    def _make(self, verb: str, columns: list[str] | None, gap: Gap, settings: dict[str, Any]) -> list[Candidate]:
        join = self.join
        time = join.times[0] if join.times and len(set(join.times)) == 1 else join.times or False
        shared = {"table": self.name, "name": self.name, "time": time, "complete": join.complete}
        return self.selection.workshop.make(verb, columns=columns, gap=gap, **shared, **settings)

    def _may_read(self, name: str) -> bool:
        """The target's past needs a gap. A column that is no longer recorded would soon be refused as stale."""
        if name == self._target and (not self.join.times or (self._gap is None and self.join.gap is None)):
            return False
        if name == self._target and self.columns.types[name].kind not in NUMBERS:
            return False
        if not self.join.times:
            return True
        times = self.columns.values(self.join.times[1])
        return not np.isnan(self.columns.values(name)[times >= np.nanquantile(times, 1 - _RECENT)]).all()

    def _relevant(self, table: pl.DataFrame) -> PolarsFrame:
        """Of a large table, the rows of the sampled keys, and one of each level so that the names stay the same."""
        frame, wanted = PolarsFrame(table), pl.repeat(True, table.height, eager=True)
        if table.height <= _LARGE_TABLE:
            return frame
        for ours, theirs in self.join.links:
            a, b = self.selection.rows.frame.series(ours), frame.series(theirs)
            kinds = {self.selection.rows.frame.type(ours).kind, frame.type(theirs).kind}
            if kinds <= NUMBERS or kinds <= TEXTS:
                common = pl.Float64 if kinds <= NUMBERS else pl.String
                wanted &= b.cast(common).is_in(a.cast(common).implode()).fill_null(False)
        for name in frame.names:
            if frame.type(name).kind in TEXTS and frame.series(name).n_unique() <= _MOST_JOINED_LEVELS:
                wanted |= frame.series(name).is_first_distinct()
        return PolarsFrame(table.filter(wanted))


def side_tables(selection: Selection, tables: Sequence[SideTable]) -> None:
    """Every column is ranked by a few features, and the best columns then by many."""
    pool = [each for table in tables for each in table.broadly()]
    best = selection.shortlist(pool, 2 * _MOST_COLUMNS)
    calls = [selection.workshop.origins[each[0]].unit.settings for each in best]
    read = dict.fromkeys((call["table"], name) for call in calls if "table" in call for name in call["columns"] or ())
    deeper = [
        each
        for table in tables
        for each in table.deeply([name for owner, name in list(read)[:_MOST_DEEPENED] if owner == table.name])
    ]
    best = selection.shortlist([*best, *deeper], _MOST_COLUMNS)
    if not selection.inform(best, len({*pool, *deeper})):
        selection.inform(best[: _MOST_COLUMNS // 4])  # a few good ones may be lost among the others
    selection.offer([each for table in tables for each in table.level_counts()], _MOST_COLUMNS // 2)
