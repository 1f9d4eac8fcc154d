"""Text in SQL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from treefeat.frames.sql.expression import Sql
from treefeat.frames.sql.plan import SqlPlan
from treefeat.frames.text.operations import TextOperations, text_operations
from treefeat.frames.types import BOOLEAN, CODE, EMPTY, INTEGER, OTHER, TEXT, ColumnType

_ITEM = "__tf_item"  # what a function of a list's items calls each

_SPELLINGS = {
    "DuckDB": {
        "count": "CAST(len(regexp_extract_all({0}, {1})) AS INTEGER)",
        "find": "regexp_extract_all({0}, {1})",
        "remove": "regexp_replace({0}, {1}, '', 'g')",
        "replace": "replace({0}, {1}, {2})",
        "translate": "translate({0}, {1}, {2})",
        "pad": "(' ' || {0} || ' ')",
        "join": "CASE WHEN {0} IS NOT NULL THEN coalesce(array_to_string(CAST({0} AS VARCHAR[]), {1}), '') END",
        "chain": "({0} || {1})",
        "size": "CAST(len({0}) AS INTEGER)",
        "unknown": "list_filter({0}, lambda __tf_item: {1} IS NULL)",
        "codes": "list_distinct(list_transform({0}, lambda __tf_item: {1} + {2}))",
        "has": "list_contains({0}, {1})",
        "total": "CAST(list_sum(list_transform({0}, lambda __tf_item: ({1})[__tf_item + 1]) || [0]) AS BIGINT)",
    },
    "Spark": {
        "count": "regexp_count({0}, {1})",
        "find": "regexp_extract_all({0}, {1}, 0)",
        "remove": "regexp_replace({0}, {1}, '')",
        "replace": "replace({0}, {1}, {2})",
        "translate": "translate({0}, {1}, {2})",
        "pad": "concat(' ', {0}, ' ')",
        "join": "array_join(CAST({0} AS ARRAY<STRING>), {1})",
        "chain": "concat({0}, {1})",
        "size": "array_size({0})",
        "unknown": "filter({0}, __tf_item -> isnull({1}))",
        "codes": "array_distinct(array_compact(transform({0}, __tf_item -> {1} + {2})))",
        "has": "array_contains({0}, {1})",
        "total": "aggregate({0}, 0L, (__tf_sum, __tf_item) -> __tf_sum + get({1}, __tf_item))",
    },
}


class SqlText(TextOperations):
    def __init__(self, plan: SqlPlan) -> None:
        self.plan = plan

    def _spell(self, what: str, type: ColumnType, *values: Any) -> Any:
        spellings = _SPELLINGS.get(self.plan.dialect.name, {})
        if what not in spellings:
            raise self.plan.unsupported("splitting text into words or tags")
        return self.plan.sql(spellings[what], type, *values)

    def _position(self, levels: Sequence[str]) -> Sql:
        return Sql(self.plan, self.plan.dialect.position(_ITEM, levels), CODE)

    def count(self, text: Any, pattern: str) -> Any:
        return self._spell("count", CODE, text, pattern)

    def find(self, text: Any, pattern: str) -> Any:
        return self._spell("find", OTHER, text, pattern)

    def remove(self, text: Any, pattern: str) -> Any:
        return self._spell("remove", TEXT, text, pattern)

    def replace(self, text: Any, old: str, new: str) -> Any:
        return self._spell("replace", TEXT, text, old, new)

    def translate(self, text: Any, old: str, new: str) -> Any:
        return self._spell("translate", TEXT, text, old, new)

    def pad(self, text: Any) -> Any:
        return self._spell("pad", TEXT, text)

    def join(self, items: Any, separator: str) -> Any:
        return self._spell("join", TEXT, items, separator)

    def chain(self, lists: Sequence[Any]) -> Any:
        first, *rest = lists
        return self._spell("chain", OTHER, first, self.chain(rest)) if rest else first

    def size(self, items: Any) -> Any:
        return self._spell("size", CODE, items)

    def unknown(self, texts: Any, levels: Sequence[str]) -> Any:
        return self._spell("unknown", OTHER, texts, self._position(levels))

    def codes(self, texts: Any, levels: Sequence[str], first: int = 0) -> Any:
        return self._spell("codes", OTHER, texts, self._position(levels), first)

    def has(self, codes: Any, code: int) -> Any:
        return self._spell("has", BOOLEAN, codes, code)

    def total(self, codes: Any, values: Sequence[int]) -> Any:
        return self._spell("total", INTEGER, codes, Sql(self.plan, self.plan.dialect.array(values, INTEGER), EMPTY))


text_operations.register(SqlPlan, SqlText)
