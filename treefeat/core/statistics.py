"""Exact statistics of a frame's columns, each read as a settled type."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import cache
from typing import Any, NamedTuple, Self

from treefeat.core.spellings import NUMBER_PATTERN, WHOLE_PATTERN, refuse_numbers_as_text
from treefeat.errors import TreefeatError, no_column, quote
from treefeat.frames.column import Column
from treefeat.frames.frame import EagerFrame, Frame, Query, Table
from treefeat.frames.plan import Expr
from treefeat.frames.text_dates import DATE_LENGTH, ISO_PATTERN, has_clock, read_dates
from treefeat.frames.types import EMPTY, FLAG, FLOAT, ISO, TEXT, TEXTS, ColumnType
from treefeat.frames.values import sorted_levels

_LEAST_NUMBERS = 0.2  # the share of a text column that must be numbers before its levels are looked at


class Levels(NamedTuple):
    values: list[Any]  # sorted
    counts: list[int]
    missing: int


class Statistics:
    """A lazy frame is not queried until a question needs its values.

    `types` never changes. The methods that read columns in another way return a new object.
    """

    def __init__(self, frame: Frame, names: Iterable[str], method: str) -> None:
        self.frame, self.method = frame, method
        self._open(frame, list(dict.fromkeys(names)))
        self.types: Mapping[str, ColumnType] = dict(self.plan.types)

    def _open(self, frame: Frame, names: list[str]) -> None:
        for name in names:
            if name not in frame:
                raise no_column(name, frame.names)
        self._names = names
        self._rows = cache(lambda: frame.focus(names))
        self.plan = frame.plan({name: frame.type(name) for name in names})
        self._columns: dict[tuple[str, ColumnType], Column] = {}

    def column(self, name: str) -> Column:
        key = name, self.types[name]
        if key not in self._columns:
            self._columns[key] = Column(self.plan, *key, self.method)
        return self._columns[key]

    # How the columns are read

    def with_types(self, types: Mapping[str, ColumnType]) -> Self:
        if not types:
            return self
        changed = copy(self)
        changed.types = {**self.types, **types}
        return changed

    def expect(self, name: str, kinds: Collection[str], fix: str = "") -> None:
        """Refuse a column of another kind. One with no values at all passes."""
        type = self.types[name]
        if type.kind in kinds or type.kind == "empty":
            return
        found = str(type)
        if type.kind in TEXTS:
            text = self.column(name).text
            odd = self.plan.when(self.plan.cast(text, FLOAT).is_null(), text)
            examples = [each for each in self.summary([odd.min(), text.min()]) if each is not None]
            if not examples:
                return
            found += f", such as {quote(examples[0])}"
        wanted = [str(ColumnType(kind)) for kind in ("float", "date", "text") if kind in kinds]
        fix = fix or f"Convert it to {' or '.join(wanted)}, or leave it out."
        raise TreefeatError(f"column {quote(name)} holds {found}. {fix}")

    def expecting(self, names: Iterable[str], kinds: Collection[str], fix: str = "") -> Self:
        """As `expect`. A column of another kind that has no values is then read as having no type."""
        others = [name for name in names if self.types[name].kind not in kinds]
        for name in others:
            self.expect(name, kinds, fix)
        return self.with_types(dict.fromkeys(others, EMPTY))

    def as_dates(self, names: Iterable[str], format: str | None = None) -> Self:
        """With these columns read as dates where they hold text. Text that is not a date is then an error."""
        names = list(names)
        types = {name: ColumnType("datetime", format=format or ISO) for name in names if self.types[name] == EMPTY}
        texts = [name for name in names if self.types[name].kind in TEXTS]
        if format is None:
            lengths = self.summary([self.column(name).text.str.strip_chars().str.len_chars().max() for name in texts])
            timed = [(longest or 0) > DATE_LENGTH for longest in lengths]
        else:
            timed = [has_clock(format)] * len(texts)
        for name, clock in zip(texts, timed, strict=True):
            types[name] = ColumnType("datetime" if clock else "date", format=format or ISO)
        return self.with_types(types)

    def with_dates(self, names: Iterable[str]) -> Self:
        """With those of the columns that hold nothing but ISO text read as dates."""
        texts = {name: self.column(name).text for name in names if self.types[name].kind in TEXTS}
        if not texts:
            return self
        greatest = [self.plan.cast(text.max(), TEXT).str.strip_chars() for text in texts.values()]
        matches = self.summary([x.str.contains(ISO_PATTERN) for x in greatest])
        likely = [name for name, match in zip(texts, matches, strict=True) if match]
        bad = self.summary([self.plan.cast(read_dates(self.plan, texts[n], ISO, None)[1], FLAG).max() for n in likely])
        return self.as_dates(name for name, unread in zip(likely, bad, strict=True) if not unread)

    def refuse_misread(self, names: Iterable[str]) -> None:
        """Refuse text that is a quantity but for its spelling or a stray cell. Categories are the user's word."""
        texts = {name: self.column(name).text for name in names if self.types[name].kind == "text"}

        def shares(chosen: Collection[str], pattern: str) -> Iterable[tuple[str, Any]]:
            stats = [self.plan.cast(texts[name].str.contains(pattern), FLOAT).mean() for name in chosen]
            return zip(chosen, self.summary(stats), strict=True)

        numbers = [name for name, share in shares(texts, NUMBER_PATTERN) if (share or 0) >= _LEAST_NUMBERS]
        for name, found in self.levels([name for name, share in shares(numbers, WHOLE_PATTERN) if share < 1]).items():
            refuse_numbers_as_text(f"column {quote(name)}", found.values, "If they are codes, make it a Categorical.")

    # Over all rows

    def query(self, queries: Sequence[Query]) -> list[Table]:
        return self._rows().aggregate(self.plan, queries) if queries else []

    def count_rows(self) -> int:
        rows = self._rows()
        return rows.height if isinstance(rows, EagerFrame) else self.summary([self.plan.count()])[0]

    def summary(self, stats: Sequence[Expr]) -> list[Any]:
        named = {f"stat{position}": stat for position, stat in enumerate(stats)}
        return [values[0] for values in self.query([Query(named)])[0].values()] if named else []

    def levels(self, names: Sequence[str], check: Callable[[str, int], None] | None = None) -> dict[str, Levels]:
        """The distinct values of each column. `check` may refuse their number before they are sorted."""
        if not names:
            return {}
        tables = self._rows().value_counts(self.plan, [self.column(name).values for name in names])
        result = {}
        for name, table in zip(names, tables, strict=True):
            if check:
                check(name, len(table["level"]))
            counts = dict(zip(table["level"], table["count"], strict=True))
            missing = counts.pop(None, 0)
            values = sorted_levels(counts, self.types[name])
            result[name] = Levels(values, list(map(counts.__getitem__, values)), missing)
        return result

    def describe(self, exprs: Mapping[str, Expr], stats: Sequence[str]) -> dict[str, list[Any]]:
        """Such statistics as "min" and "count", of each expression. It is quicker than a `summary` of the same."""
        found = self._rows().describe(self.plan, list(exprs.values()), stats) if exprs else []
        return dict(zip(exprs, map(list, zip(*found, strict=True)), strict=True))

    def finite_summary(self, numbers: Mapping[str, Expr], stats: Sequence[str]) -> dict[str, list[Any]]:
        """Such statistics as "min" and "mean", of the finite values of each; None where there is none."""
        results = self.describe(numbers, stats)  # infinity is rare, so it is only left out where it shows
        odd = [name for name, found in results.items() if not all(v is None or math.isfinite(v) for v in found)]
        return results | self.describe({name: self.plan.let(self.plan.finite(numbers[name])) for name in odd}, stats)
