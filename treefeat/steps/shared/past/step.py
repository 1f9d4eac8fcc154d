"""A step whose features are statistics of the rows that each row may see."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, ClassVar, Generic, Self, TypeVar

from treefeat.core.data import Data, Offer
from treefeat.core.limits import check_columns
from treefeat.core.roles import Roles
from treefeat.core.settings import Count, Name
from treefeat.core.step import PAST, Description, Feature, FittedStep, Read, Scope, TableStep
from treefeat.errors import TreefeatError, check_limit, listing, quote
from treefeat.frames.frame import Frame
from treefeat.frames.past.record import record_of
from treefeat.frames.past.table import Table
from treefeat.frames.selectors import has_selection, resolve
from treefeat.frames.types import USABLE
from treefeat.steps.shared.past.asking import Asking, sources
from treefeat.steps.shared.past.learning import Learned, Request, Wanted, learn
from treefeat.steps.shared.past.settings import Gap, KeyNames, Keys, Length, Rows, Time

L = TypeVar("L", bound=Learned)


class PastStep(TableStep[Learned], Generic[L]):
    """It reads `table` if it has one, and else `past`: the rows that it was fitted on, or fresher ones."""

    keys_setting: ClassVar[str] = "by"

    time: Time | None
    gap: Gap | None
    name: str | None
    complete: bool
    max_columns: Count
    max_cells: Count
    by: Keys = KeyNames()
    per: Name | None = None
    table: Rows | None = None
    past: Table | None = None

    def wanted(self, learned: Learned) -> Iterator[Wanted]:
        """The features to make."""
        raise NotImplementedError

    def feature_name(self, *words: object, keyed: bool = False) -> str:
        by = ["by", "_x_".join(ours for ours, _ in self.links)] if keyed and self.links else []
        return "_".join(str(word) for word in (self.name, *words, *by) if word is not None)

    # Settling the settings

    @property
    def lengths(self) -> Mapping[str, Sequence[Length]]:
        """The lags or windows, by the name of their setting."""
        return {}

    @property
    def links(self) -> list[tuple[str, str]]:
        """Each key's name in the frame and in the table."""
        keys = getattr(self, self.keys_setting)
        return list(keys.items()) if isinstance(keys, Mapping) else [(name, name) for name in keys]

    @property
    def matched(self) -> list[tuple[str, str]]:
        """The same for the keys and the time."""
        return [*self.links, *([self.times] if self.times else [])]

    @property
    def times(self) -> tuple[str, str] | None:
        return (self.time, self.time) if isinstance(self.time, str) else self.time or None

    @property
    def table_columns(self) -> Sequence[str]:
        return self.columns or ()

    @property
    def gaps(self) -> dict[str | None, Length]:
        """By column, and under None for the rows themselves."""
        gap: Any = self.gap
        if gap is None or isinstance(gap, Mapping):
            return dict(gap or {})
        return dict.fromkeys([*self.table_columns, None], gap)

    def check(self) -> None:
        if self.table is None:
            if any(ours != theirs for ours, theirs in self.matched):
                raise TreefeatError("by= and time= take two names for a column only where there is a table=.")
        elif not self.name or self.name in (PAST, "complete"):
            raise TreefeatError(
                f"name={quote(self.name)} cannot name the table. Pass a word that begins the names of its features, "
                'such as name="stores". A saved recipe asks for the table by it.'
            )
        elif self.table.name != self.name:
            object.__setattr__(self, "table", self.table.named(self.name))

    def given(self, roles: Roles) -> Self:
        told = self.timed(roles.time) if self.time is None else self
        target = roles.target
        unsaid = told.gap is None or isinstance(told.gap, Mapping)
        if unsaid and told.times and roles.gap is not None and target is not None and told._reads(target):
            return replace(told, gap={target: roles.gap} | (told.gap or {}))
        return told

    def timed(self, time: Any) -> Self:
        """This step, which names no time, given that of the roles."""
        if not time:
            raise TreefeatError(
                "it needs the rows' time. Pass time= with its column's name, or name it once with roles."
            )
        return replace(self, time=time)

    def _reads(self, name: str) -> bool:
        if self.table is not None and has_selection(self.columns):
            return name in resolve(self.columns or (), self.table.frame) or name == self.per
        return name in (*self.table_columns, self.per)

    def resolved(self, frame: Frame, reserved: set[str]) -> Self:
        keys, columns = getattr(self, self.keys_setting), self.columns
        if has_selection(keys):
            keys = KeyNames(resolve(keys, frame, reserved))
        elif type(keys) is tuple and self.table and not all(n in frame and n in self.table.frame for n in keys):
            keys = {keys[0]: keys[1]}
        if columns and has_selection(columns):
            columns = resolve(columns, self.table.frame) if self.table else resolve(columns, frame, {*reserved, *keys})
        unchanged = keys is getattr(self, self.keys_setting) and columns is self.columns
        return self if unchanged else replace(self, columns=columns, **{self.keys_setting: keys})

    def scope(self) -> Scope:
        gaps = {name: gap for name, gap in self.gaps.items() if name is not None}
        return Scope(self.held().name, self.times[0] if self.times else None, gaps)

    # The table

    def reads_of_table(self, learned: Learned | None) -> list[str]:
        columns = self.table_columns if learned is None else learned["columns"]
        return list(dict.fromkeys([*(theirs for _, theirs in self.matched), *columns, *filter(None, [self.per])]))

    def holding(self, rows: Frame | None, learned: Learned | None) -> Self:
        table = self.held() if rows is None else Table(self.held().name, rows)
        return self.with_table(table.held(self.reads_of_table(learned), self.max_cells))

    def with_table(self, table: Table) -> Self:
        return replace(self, past=table) if self.table is None else replace(self, table=table)

    def held(self) -> Table:
        return self.table or self.past or Table(PAST)

    def vouched_for(self) -> Self:
        return replace(self, complete=True)

    def prepare(self, learned: Learned) -> None:
        for source in sources(self.verb, self.held(), learned, list(self.wanted(learned))).values():
            record_of(source).for_single_rows()

    def saved(self, settings: dict[str, Any]) -> dict[str, Any]:
        return settings if self.table is None else settings | {"table": self.name}

    @classmethod
    def loaded(cls, settings: dict[str, Any], look_up: Callable[[str], Callable[..., Any]]) -> dict[str, Any]:
        return settings | {"table": Table(settings["table"])} if settings.get("table") else settings

    # Fitting

    @property
    def _own(self) -> list[str]:
        """The frame's columns that say which rows a row may see."""
        return [ours for ours, _ in self.matched]

    def named(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self._own, *self.from_past()]))

    def from_past(self) -> list[str]:
        names = [] if self.table else [*self.table_columns, *filter(None, [self.per])]
        return [name for name in names if name not in self._own]

    def choose(self, offer: Offer) -> list[str]:
        return list(self.named())

    def reading(self, data: Data) -> Data:
        dated = [ours for ours, theirs in self.links if self.held().frame.type(theirs).kind in ("date", "datetime")]
        return data.expecting(data.columns, USABLE).with_dates([*dated, *(self.times or ())[:1]])

    def _is_alone(self, data: Data) -> bool:
        """Whether the training rows are their own past."""
        return self.table is None and data.context.past is None

    def fit(self, data: Data) -> Learned:
        request = Request(
            self.verb,
            self.links,
            self.times,
            self.table_columns,
            self.per,
            self.gaps,
            self.lengths,
            self._is_alone(data),
        )
        learned = learn(request, data, self.held())
        count = sum(1 for _ in islice(self.wanted(learned), 100 * self.max_columns))
        if not count:
            raise TreefeatError("there is nothing to compute. Name the columns, or check that they have values.")
        check_columns(count, self.max_columns, "Ask for fewer columns, windows or statistics")
        cells = self.held().frame.collect().height * len(learned["levels"]) * max(len(learned["columns"]), 1)
        check_limit(cells, "cells would be split by per=", "max_cells", self.max_cells, "Pool its rare levels first")
        return learned

    # Applying

    def features(self, learned: Learned, read: Read) -> Iterator[Feature]:
        asking = Asking(self.verb, learned, read, self.held(), extends=self.table is None, checks=not self.complete)
        return asking.features(list(self.wanted(learned)))

    def training_features(self, learned: Learned, read: Read, data: Data) -> Iterator[Feature]:
        alone = self._is_alone(data)
        asking = Asking(self.verb, learned, read, None if alone else self.held(), extends=alone, training=True)
        return asking.features(list(self.wanted(learned)))

    def reads(self, learned: Learned, sources: Sequence[str]) -> Sequence[str]:
        return self.named()

    def may_skip(self, learned: Learned) -> Sequence[str]:
        return self.from_past()

    def describe(self, fitted: FittedStep[Learned]) -> Iterator[Description]:
        learned = fitted.learned
        what = listing(map(quote, learned["columns"])) or "the rows"
        where = f"the table {quote(self.name)}" if self.table else "the past"
        gaps = "".join(f", {quote(name)} after {gap}" for name, gap in self.gaps.items() if name in learned["columns"])
        yield self._own, f"reads {what} in {where}{gaps}"
