"""Columns and statistics of each row's matches in another table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Self

from treefeat.core.data import Data
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.past.record import record_of
from treefeat.frames.types import NUMBERS, TIMES, USABLE
from treefeat.steps.shared.past.asking import sources
from treefeat.steps.shared.past.learning import Learned, Wanted
from treefeat.steps.shared.past.reading import Value
from treefeat.steps.shared.past.settings import OF_ROWS, Keys, Rows, Stat, listed
from treefeat.steps.shared.past.statistics import measured
from treefeat.steps.shared.past.step import PastStep


class Join(PastStep[Learned]):
    verb = "join"
    keys_setting = "on"

    table: Rows
    on: Keys
    stats: Stat | tuple[Stat, ...] | None

    @property
    def table_columns(self) -> Sequence[str]:
        """By default, those that say something more than which rows match."""
        if self.columns is not None or not self.table.is_there:
            return self.columns or ()
        if self.stats and set(listed(self.stats)) <= set(OF_ROWS):
            return ()
        frame, taken = self.table.frame, {self.per, *(theirs for _, theirs in self.matched)}
        kinds = NUMBERS if self.stats else USABLE
        return sorted(name for name in frame.names if name not in taken and frame.type(name).kind in kinds)

    def check(self) -> None:
        super().check()
        if not self.on and not self.time:
            raise TreefeatError("on= needs the key that matches a row with the table's rows, unless you pass time=.")
        if self.stats == () or (self.per is not None and self.stats is None):
            raise TreefeatError('stats= needs at least one statistic here, such as stats="count".')
        if "ewm" in listed(self.stats or ()):
            raise TreefeatError('"ewm" needs a half-life. Use rolling with table=.')

    def timed(self, time: Any) -> Self:
        """A table that has the time of the roles is one whose future must not be seen."""
        has_it = time and time in self.table.frame and time not in {name for link in self.links for name in link}
        return replace(self, time=time) if has_it else self

    def fit(self, data: Data) -> Learned:
        if not self.times and any(stat.startswith("since") for stat in listed(self.stats or ())):
            raise TreefeatError("since_first and since_last count from a row's time. Pass time= too.")
        learned = super().fit(data)
        self.check_table(learned)
        return learned

    def check_table(self, learned: Learned) -> None:
        if self.times or self.stats:
            return
        source = sources(self.verb, self.table, learned, list(self.wanted(learned)))[True]
        if (key := record_of(source).repeated_key()) is not None:
            raise TreefeatError(
                f"the table {quote(self.name)} has several rows with the key {listing(map(quote, key))}. Pass time= "
                "to take the latest, or stats= to summarize them, or drop the repeats."
            )

    def wanted(self, learned: Learned) -> Iterator[Wanted]:
        columns = sorted(learned["columns"]) if self.columns is None else self.columns
        if self.stats is None:
            for name in columns:  # only the numbers of rows that share a moment have a mean
                kind = learned["columns"][name]["kind"]
                exact = kind in (*TIMES, "text", "category") or (kind == "integer" and not self.times)
                yield Wanted(self.feature_name(name), Value(name, exact=exact), "lag", 1)
            return
        stats = listed(self.stats)
        of_rows = [stat for stat in stats if stat in OF_ROWS and self.columns is None]
        of_columns = [stat for stat in stats if stat not in of_rows]
        for column, stat in [*product([None], of_rows), *product(columns, of_columns)]:
            for level, value in measured(learned, column, stat):
                yield Wanted(self.feature_name(column, stat, level), value, stat)
