"""One flag per level, or per tag."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, NotRequired, TypedDict

import polars as pl

from treefeat.core.data import Data
from treefeat.core.limits import check_columns
from treefeat.core.names import distinct_safe
from treefeat.core.settings import Count, Size, rule
from treefeat.core.statistics import Levels
from treefeat.core.step import ColumnStep
from treefeat.errors import listing, quote
from treefeat.frames.column import TAG_BREAK, Column
from treefeat.frames.plan import Expr, Plan
from treefeat.frames.text import text_operations
from treefeat.frames.text.characters import SPACES
from treefeat.frames.text.polars import computed
from treefeat.frames.types import INDICATOR, TEXT, TEXTS, ColumnType, integers_to
from treefeat.frames.values import label
from treefeat.steps.shared.pooling import common_levels

Separator = Annotated[str, rule("text of at least one character", lambda value: isinstance(value, str) and value)]

_LONGEST_LABEL = 200  # characters of a level that go into its column's name
# Between two breaks, which count as spaces, and without spaces around it.
_TAG = f"[^{SPACES}](?:[^\\x1f]*[^{SPACES}])?"


class Flags(TypedDict):
    levels: list[Any]
    labels: list[str]
    extras: list[str]  # "other" and "missing", if training had such rows
    tags: NotRequired[bool]


class Onehot(ColumnStep[Flags]):
    verb = "onehot"

    separator: Separator | None
    min_frequency: Size | None
    max_categories: Count | None
    drop_first: bool
    max_columns: Count
    max_cells: Count

    def reading(self, data: Data) -> Data:
        plain = [name for name in data.columns if not data.types[name].tags]
        if self.separator is None:
            return data.expecting(plain, self.accepts)
        return data.expecting(plain, TEXTS, "separator= splits text. Leave it out for this column.")

    def fit(self, data: Data) -> dict[str, Flags]:
        pools = self.min_frequency or self.max_categories
        tagged = {name for name in data.columns if self.separator or data.types[name].tags}
        found = data.levels(
            [name for name in data.columns if name not in tagged], None if pools else self._check_levels
        )
        found |= data.levels(sorted(tagged))
        learned = {name: self._choose_levels(data, name, found[name], name in tagged) for name in data.columns}
        self._check_levels(listing(learned), sum(len(each["levels"]) for each in learned.values()))
        return learned

    def _check_levels(self, name: str, count: int) -> None:
        way_out = f"Pool the rare levels of {quote(name)} with min_frequency= or max_categories=, use count_encode"
        check_columns(count, self.max_columns, way_out)

    def _choose_levels(self, data: Data, name: str, levels: Levels, tagged: bool) -> Flags:
        values, counts, missing = self._count_tags(levels, data.types[name]) if tagged else levels
        type = TEXT if tagged else data.types[name]
        data.with_types({name: type}).note_spellings(name, values)
        kept = common_levels(counts, sum(levels.counts) + missing, self.min_frequency, self.max_categories)
        self._check_levels(name, len(kept))
        extras = [extra for extra, needed in (("other", len(kept) < len(values)), ("missing", missing)) if needed]
        taken = [*extras, "missing"] if f"{name}_missing" in data.frame else extras  # as fill_na leaves it
        labels = distinct_safe((label(values[position], type)[:_LONGEST_LABEL] for position in kept), taken)
        flags: Flags = {"levels": [values[position] for position in kept], "labels": labels, "extras": extras}
        if tagged:
            flags["tags"] = True
        return flags

    def _count_tags(self, texts: Levels, type: ColumnType) -> Levels:
        """From the rows that have each text, those that have each tag."""
        (tags,) = computed(
            [pl.Series(texts.values, dtype=pl.String)], lambda plan, text: [self._tags(plan, text, type)]
        )
        table = pl.DataFrame({"tag": tags.list.unique(), "rows": pl.Series(texts.counts, dtype=pl.Int64)})
        table = table.filter(tags.list.len() > 0).explode("tag").group_by("tag").sum().sort("tag")
        return Levels(table["tag"].to_list(), table["rows"].to_list(), texts.missing)

    def _tags(self, plan: Plan, text: Expr, type: ColumnType) -> Expr:
        operations = text_operations(plan)
        broken = operations.replace(text, self.separator, TAG_BREAK) if self.separator and not type.tags else text
        return plan.let(operations.find(broken, _TAG))

    def column_features(self, learned: Flags, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        flags_of = self._tag_flags if learned.get("tags") else _level_flags
        flags, other = flags_of(learned["levels"], column)
        named = list(zip(learned["labels"], flags, strict=True))[self.drop_first :]
        extras = {"other": other, "missing": column.missing}
        for name, flag in [*named, *((name, extras[name]) for name in learned["extras"])]:
            yield name, column.plan.cast(flag, INDICATOR), INDICATOR

    def _tag_flags(self, levels: list[str], column: Column) -> tuple[list[Expr], Expr]:
        """Whether a row has each of these tags, and whether it has any other."""
        plan, operations = column.plan, text_operations(column.plan)
        tags = self._tags(plan, column.text.fill_null(""), column.type)
        if not levels:
            return [], operations.size(tags) > 0
        codes = plan.let(operations.codes(tags, levels))
        flags = [operations.has(codes, code) for code in range(len(levels))]
        return flags, operations.size(operations.unknown(tags, levels)) > 0

    def describe_column(self, learned: Flags, type: ColumnType) -> str:
        return f"{'tags' if learned.get('tags') else 'levels'}: {listing([*learned['labels'], *learned['extras']])}"


def _level_flags(levels: list[Any], column: Column) -> tuple[list[Expr], Expr]:
    plan, count = column.plan, len(levels)
    type = integers_to(count)
    code = plan.let(plan.cast(column.code(levels), type).fill_null(count))
    return [code == plan.lit(position, type) for position in range(count)], (code == count) & ~column.missing
