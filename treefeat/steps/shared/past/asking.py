"""From the features that a step wants to questions for its engine, and from the answers to the features."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from treefeat.algorithms.windows.track import Statistic
from treefeat.core.step import PAST, Feature, Read
from treefeat.errors import quote
from treefeat.frames.column import Column
from treefeat.frames.past.question import Freshness, Measure, Question, Rows, Source, Window, ask
from treefeat.frames.past.spans import Span
from treefeat.frames.past.table import Table
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.type_data import TypeData, as_type
from treefeat.frames.types import FLOAT, TEXT, TEXTS, TIMES, ColumnType
from treefeat.steps.shared.past.clock import Clock, ticks
from treefeat.steps.shared.past.learning import Learned, Seen, Wanted
from treefeat.steps.shared.past.reading import Value, exactly, held_as
from treefeat.steps.shared.past.settings import ALL

_OURS, _THEIRS = 0, 1


class _Asked(NamedTuple):
    """What one question is about."""

    keyed: bool  # the rows of the same key, rather than all
    extends: bool  # the asking rows too


def _values(wanted: Sequence[Wanted]) -> list[Value]:
    """Each column is also there whole, whatever the levels, to tell when it was last known."""
    return list(dict.fromkeys(value for each in wanted for value in (each.value, each.value._replace(level=None))))


def sources(verb: str, table: Table, learned: Learned, wanted: Sequence[Wanted]) -> dict[bool, Source]:
    """The table by its keys, and under False without them, where some mean is drawn towards that of all rows."""

    def read(plan: Plan, keyed: bool) -> Rows:
        return _Side(verb, learned, plan, _THEIRS, table.name).rows(_values(wanted), keyed)

    kinds = [True, False] if any(each.smoothing for each in wanted) else [True]
    return {keyed: Source(table, partial(read, keyed=keyed), keyed) for keyed in kinds}


class _Side:
    """The frame or the table, as a question reads it."""

    def __init__(self, verb: str, learned: Learned, plan: Plan, side: int, table: str | None = None) -> None:
        self.learned, self.plan, self.side = learned, plan, side
        self._method = verb if table is None else f"{verb}: in the table {quote(table)}"
        self.value = cache(self._value)
        self.keys = [plan.let(exactly(self._column(k["names"][side], k["types"][side]))) for k in learned["keys"]]
        self.time = None
        if learned["time"] and (scale := learned["scale"]):
            self.time = ticks(self._column(learned["time"][side], scale["types"][side]), scale["digits"])

    def _column(self, name: str, type: TypeData) -> Column:
        return Column(self.plan, name, as_type(type).without_levels, self._method)

    def has(self, value: Value) -> bool:
        return all(name is None or name in self.plan.types for name in (value.column, self.learned["per"]))

    def _value(self, value: Value) -> Expr:
        plan, learned = self.plan, self.learned
        if value.level is not None:
            assert learned["per"] is not None and learned["per_type"] is not None
            level = self._column(learned["per"], learned["per_type"]).code(learned["levels"])
            return plan.when(level == learned["levels"].index(value.level), self.value(value._replace(level=None)))
        if value.column is None:
            return self._in_each_row(1.0, FLOAT)
        column = self._column(value.column, learned["columns"][value.column])
        return exactly(column) if value.exact else column.number

    def _in_each_row(self, constant: float | None, type: ColumnType) -> Expr:
        whole = (self.keys[0] if self.time is None else self.time).is_not_null()
        return self.plan.when(whole, self.plan.lit(constant, type))

    def rows(self, values: Sequence[Value], keyed: bool) -> Rows:
        exprs = [self.value(each) if self.has(each) else self._in_each_row(None, self.type_of(each)) for each in values]
        return Rows(self.keys if keyed else [], self.time, exprs)

    def type_of(self, value: Value) -> ColumnType:
        return held_as(as_type(self.learned["columns"][value.column])) if value.column and value.exact else FLOAT


class Asking:
    """The rows of a plan ask `table`, and one another if their past `extends` it."""

    def __init__(
        self,
        verb: str,
        learned: Learned,
        read: Read,
        table: Table | None,
        *,
        extends: bool,
        checks: bool = False,
        training: bool = False,
    ) -> None:
        self.verb, self.learned, self.table = verb, learned, table
        self.extends, self.checks, self.training = extends, checks, training
        self.names = (*(key["names"][_OURS] for key in learned["keys"]), *(learned["time"] or ())[:1])
        self.plan = plan = read(self.names[0]).plan
        self.ours = ours = _Side(verb, learned, plan, _OURS)
        scale = learned["scale"]
        self.clock = Clock(scale, plan, ours.time) if scale and ours.time is not None else None

    def features(self, wanted: Sequence[Wanted]) -> Iterator[Feature]:
        values = _values(wanted)
        places = {value: at for at, value in enumerate(values)}
        parts = [self._parts(each, places[each.value]) for each in wanted]
        questions: dict[_Asked, list[Measure]] = defaultdict(list)
        for asked, measure in dict.fromkeys(part for each in parts for part in each):
            questions[asked].append(measure)
        tables = sources(self.verb, self.table, self.learned, wanted) if self.table else {}
        answers: dict[_Asked, dict[Measure, Expr]] = {}
        for asked, measures in questions.items():
            question = self._question(asked, values, measures, tables.get(asked.keyed))
            answers[asked] = dict(zip(measures, ask(self.plan, question), strict=True))
        for each, needed in zip(wanted, parts, strict=True):
            found = [answers[asked][measure] for asked, measure in needed]
            yield Feature(each.name, *self._finished(each, *found), self.names)

    def _parts(self, wanted: Wanted, place: int) -> list[tuple[_Asked, Measure]]:
        """What a feature is worked out from. For a smoothed mean: the key's sum and count, and the mean of all rows."""
        of_key = _Asked(keyed=True, extends=self.extends and self.ours.has(wanted.value))
        if not wanted.smoothing:
            return [(of_key, self._measure(wanted, place))]
        return [
            (of_key, self._measure(wanted._replace(stat="sum"), place)),
            (of_key, self._measure(wanted._replace(stat="count"), place)),
            (of_key._replace(keyed=False), self._measure(wanted._replace(length=ALL), place)),
        ]

    def _seen(self, value: Value) -> Seen:
        return self.learned["rows_seen"] if value.column is None else self.learned["seen"][value.column]

    def _measure(self, wanted: Wanted, place: int) -> Measure:
        clock, length, gap = self.clock, wanted.length, self._seen(wanted.value)["gap"]
        if wanted.stat == "lag":  # rows that share a moment count once
            statistic = Statistic("min" if wanted.value.exact else "mean")
            return Measure(place, clock.lag(length, gap) if clock else Window(), statistic)
        if clock and wanted.stat == "ewm":
            half_life = length if isinstance(length, int) else clock.length(Span.of(length))
            return Measure(place, clock.window(ALL, gap), Statistic("ewm", half_life, isinstance(length, int)))
        return Measure(place, clock.window(length, gap) if clock else Window(), Statistic(wanted.stat))

    def _question(
        self, asked: _Asked, values: Sequence[Value], measures: Sequence[Measure], source: Source | None
    ) -> Question:
        keys = self.learned["keys"] if asked.keyed else []
        freshness = list(self._freshness(values, measures)) if self.checks and asked.keyed else []  # may add clocks
        return Question(
            self.verb,
            asking=self.ours.rows(values if asked.extends else [], asked.keyed),
            clocks=list(self.clock.times) if self.clock else [],
            source=source,
            key_types=[held_as(as_type(key["types"][_OURS])) for key in keys],
            value_types=[self.ours.type_of(value) for value in values],
            measures=measures,
            freshness=freshness,
            training=self.training,
        )

    def _freshness(self, values: Sequence[Value], measures: Sequence[Measure]) -> Iterator[Freshness]:
        whole = {values[each.value].column: values[each.value]._replace(level=None) for each in measures}
        for column, value in whole.items():
            seen = self._seen(value)
            if self.clock and seen["reach"] is not None:
                yield Freshness(
                    values.index(value),
                    until=self.clock.visible(seen["nearest"]),
                    reach=seen["reach"],
                    explain=partial(self._explain, column),
                    time=self.names[-1],
                    guards={at for at, each in enumerate(values) if each.column == column},
                )

    def _explain(self, column: str | None, times: tuple[int, int] | None) -> str:
        assert self.clock and self.table
        clock, name = self.clock, self.table.name
        what = "the past" if name == PAST else f"the table {quote(name)}"
        if column is not None:
            what = f"{what} of {quote(column)}" if name == PAST else f"{quote(column)} in {what}"
        found, longer = "ends too early for these rows", "fit with a longer gap="
        if times:
            found = f"ends at {clock.shown(times[1])}, too early for a row at {clock.shown(times[0])}"
            longer = f"fit with gap={clock.shown_gap(*times)} to look that far ahead"
        fresh = f"{name}=..." if name.isidentifier() else f"**{{{quote(name)}: ...}}"
        return (
            f"{what} {found}: its features would be staler than any in training. Pass fresher rows with "
            f"recipe.with_tables({fresh}), or {longer}. If nothing has happened since, say so with "
            "recipe.with_tables(complete=True)."
        )

    def _finished(self, wanted: Wanted, answer: Expr, *smoothing: Expr) -> tuple[Expr, ColumnType]:
        plan, clock = self.plan, self.clock
        if smoothing:
            count, overall = smoothing
            return plan.finite((answer + overall * wanted.smoothing) / (count + wanted.smoothing)), FLOAT
        if clock and wanted.stat.startswith("since"):
            return answer / clock.unit, FLOAT
        if wanted.stat != "lag":
            return answer, FLOAT
        gap = self._seen(wanted.value)["gap"]
        if clock and gap and not isinstance(wanted.length, int):
            lag, visible = clock.visible(wanted.length), clock.visible(gap)
            if lag.clock != visible.clock:  # a month may be shorter than "30d", and a day than "24h"
                answer = plan.when(clock.moment(lag) <= clock.moment(visible), answer)
        if not wanted.value.exact or wanted.value.column is None:
            return answer, FLOAT
        return _as_it_was(plan, answer, as_type(self.learned["columns"][wanted.value.column]))


def _as_it_was(plan: Plan, x: Expr, type: ColumnType) -> tuple[Expr, ColumnType]:
    if type.levels:
        return plan.category(plan.let(plan.lookup(x, TEXT, type.levels)), type), type
    if type.kind in TEXTS:
        return x, TEXT
    type = type._replace(format=None) if type.kind in TIMES else held_as(type)
    return plan.cast(x, type), type
