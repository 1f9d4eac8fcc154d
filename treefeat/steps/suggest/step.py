"""Searches the other steps for features that help on held-out rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Annotated, Any, Literal, NotRequired, Self, TypedDict

import numpy as np

from treefeat.core.data import Data, Offer
from treefeat.core.progress import progress
from treefeat.core.registry import make_step
from treefeat.core.roles import Roles
from treefeat.core.settings import Count, Name, NameSet, is_number, rule
from treefeat.core.step import PAST, FittedStep, Search, Step
from treefeat.driver.lineage import lineage_after
from treefeat.errors import TreefeatError, quote
from treefeat.frames.frame import Frame
from treefeat.frames.past.table import Table
from treefeat.steps.join import Join
from treefeat.steps.periodic.calendar import holiday_days
from treefeat.steps.shared.past.settings import Gap
from treefeat.steps.suggest import calendars, levels, numbers
from treefeat.steps.suggest.history import History
from treefeat.steps.suggest.rows import LEAST_ROWS, draw_rows
from treefeat.steps.suggest.selection import Selection, Trial
from treefeat.steps.suggest.tables import SideTable, Tables, joins, side_tables
from treefeat.steps.suggest.workshop import Workshop

Seconds = Annotated[float, rule("a positive number of seconds", lambda value: is_number(value) and value > 0)]


class Account(TypedDict):
    trials: NotRequired[list[Trial]]


class Suggest(Search[Account]):
    verb = "suggest"
    supervised = True
    in_name_order = True

    top: Count
    time: Name | Literal[False] | None
    gap: Gap | None
    tables: Tables | None
    groups: Name | None
    keep: NameSet
    time_budget: Seconds | None
    country: str | None
    exposure: Name | None

    def check(self) -> None:
        if self.target in self._roles:
            raise TreefeatError(f"the target {quote(self.target)} cannot also order or group the rows.")
        if isinstance(self.gap, Mapping):
            raise TreefeatError('gap= is that of the target. Pass one duration such as "14d", or a number.')
        if self.gap is not None and self.time is False:
            raise TreefeatError("gap= counts back from a row's time, but time=False says there is none. Leave one out.")

    def given(self, roles: Roles) -> Self:
        told = super().given(roles)
        inherits = told.gap is None and told.time is not False and roles.target in (None, told.target)
        return replace(told, gap=roles.gap) if inherits and roles.gap is not None else told

    def following(self, earlier: Sequence[FittedStep]) -> Self:
        """Columns that were learned from the target have seen the rows that the search holds out."""
        assert self.target is not None
        learned = lineage_after(earlier, self.target).learned
        return replace(self, exclude=(*self.exclude, *learned)) if learned else self

    # Its tables

    def offered_tables(self) -> Sequence[str]:
        return [*(self.tables or ()), PAST]

    def given_tables(self, tables: Mapping[str, Frame]) -> Self:
        fresh = _with_tables(self.tables, lambda n, old: Table(n, tables[n].snapshot()) if n in tables else old)
        return replace(self, tables=fresh)

    def saved(self, settings: dict[str, Any]) -> dict[str, Any]:
        return settings | {"tables": _with_tables(self.tables, lambda name, _: name)}

    @classmethod
    def loaded(cls, settings: dict[str, Any], look_up: Callable[[str], Callable[..., Any]]) -> dict[str, Any]:
        return settings | {"tables": _with_tables(settings.get("tables"), lambda name, _: Table(name))}

    def _joins(self, frame: Frame, time: Any) -> list[Join]:
        return joins(self.tables or {}, frame, time or None)

    # Fitting

    @property
    def _roles(self) -> list[str]:
        return [name for name in (self.time, self.groups) if isinstance(name, str)]

    def named(self) -> tuple[str, ...]:
        return (*self._roles, *self.keep)

    def choose(self, offer: Offer) -> list[str]:
        tags = [name for name in offer.others({"other"}) if offer.frame.type(name).tags]
        return [name for name in (*super().choose(offer), *tags) if name != self.groups]

    def consults(self, offer: Offer, columns: Sequence[str]) -> list[str]:
        matched = [ours for join in self._joins(offer.frame, self.time or offer.roles.time) for ours, _ in join.matched]
        if self.target in matched:
            raise TreefeatError(f"a table is matched by the target {quote(self.target)}, which gives the answer away.")
        return [*self._roles, *matched]

    def reading(self, data: Data) -> Data:
        return data.inferred().with_dates(self._roles)

    def search(self, data: Data) -> tuple[Account, Sequence[Step]]:
        deadline = monotonic() + (self.time_budget or np.inf)
        if self.country:
            holiday_days(self.country, None)  # refuses a country that it does not know
        rows = draw_rows(data, self.time, self.groups, self.gap, self.seed)
        if rows is None or not any(name in rows.columns.types for name in data.columns):
            data.note(f"needs a feature and {LEAST_ROWS} rows with a target to judge by, so changed nothing.")
            return {"trials": []}, []
        workshop = Workshop(rows, data, self.groups)
        learning = {key: getattr(self, key) for key in ("target", "task", "positive", "weight", "exposure", "seed")}
        selection = Selection(workshop, data.columns, {*self.keep, *data.context.protected}, self.top, learning)
        selection.stage = "folds"
        selection.note(f"{rows.frame.height:,} rows in {len(rows.problem.folds)} folds: {rows.described}")
        clock = rows.clock.name if rows.clock and rows.clock.name in data.types else data.roles.time
        tables = self._joins(data.frame, clock)
        for name, stage in progress(list(self._stages(selection, tables)), "suggest"):
            selection.stage = name
            if monotonic() > deadline:
                data.note(f"time_budget={self.time_budget} ran out, so the search stopped with what it had found.")
                selection.note("the time budget ran out")
                break
            stage()
            while workshop.refusals:
                selection.note(workshop.refusals.pop(0))
        selection.stage = "result"
        selection.conclude()
        return {"trials": selection.account}, self._steps(selection, data, tables)

    def _stages(self, selection: Selection, tables: Sequence[Join]) -> Iterator[tuple[str, Callable[[], None]]]:
        """What brings new information comes before what only rearranges it."""
        sides = [SideTable(selection, join, self.gap) for join in tables]
        history = None if self.gap is None else History(selection, self.gap, self.groups)
        yield "many levels", partial(levels.many_levels, selection)
        yield "calendar", partial(calendars.calendar, selection, self.country)
        yield "cycles", partial(calendars.cycles, selection)
        if history:
            yield "past of the target", history.target_past
        if sides:
            yield "tables", partial(side_tables, selection, sides)
        if history or sides:
            yield "many levels", partial(levels.many_levels, selection)
        if history:
            yield "past of the inputs", history.inputs_past
        for name, stage in {
            "raw dates": calendars.raw_dates,
            "text": levels.words,
            "tags": levels.tags,
            "encodings": levels.encodings,
            "pairs of ids": levels.pairs_of_ids,
            "places": numbers.places,
            "combinations": numbers.combinations_of,
            "surface": numbers.surface,
            "joined levels": levels.joined_levels,
            "dropped levels": levels.lost_levels,
            "pruning": numbers.shorten,
            "score": numbers.additive_score,
            "last pruning": numbers.prune_all,
        }.items():
            yield name, partial(stage, selection)

    def _steps(self, selection: Selection, data: Data, tables: Sequence[Join]) -> list[Step]:
        calls, spare = selection.workshop.chain(name for each in selection.features for name in each)
        steps = [call.step({join.table.name: join.table for join in tables}) for call in calls]
        if self.groups not in (None, data.roles.groups) and any(step.target is not None for step in steps):
            steps.insert(0, make_step("roles", {"groups": self.groups}))  # their inner folds keep the groups whole
        dropped = [name for (name,) in selection.raw if (name,) not in selection.features] + spare
        return [*steps, make_step("drop", {"columns": dropped})] if dropped else steps

    def report(self, learned: Account) -> dict[str, list[Any]]:
        trials: list[Mapping[str, Any]] = list(learned.get("trials", []))
        return {
            column: [", ".join(each[column]) if column in ("add", "drop") else each[column] for each in trials]
            for column in Trial.__annotations__
        }


def _with_tables(tables: Mapping[str, Mapping[str, Any]] | None, change: Callable[[str, Any], Any]) -> Any:
    return tables and {name: {**each, "table": change(name, each["table"])} for name, each in tables.items()}
