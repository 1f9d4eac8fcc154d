"""Text in SQL. SQLite has neither patterns nor lists, so it is refused."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from treefeat.frames.sql.dialects import DUCKDB
from treefeat.frames.sql.expression import Sql
from treefeat.frames.sql.plan import SqlPlan
from treefeat.frames.text.operations import TextOperations, text_operations
from treefeat.frames.types import BOOLEAN, CODE, INTEGER, OTHER, TEXT, ColumnType

_ITEM = "__tf_item"  # each item of a list, in the templates below


def _unless_null(template: str) -> str:
    """A subquery takes a null for an empty list."""
    return f"CASE WHEN {{0}} IS NOT NULL THEN {template} END"


_TEMPLATES = {
    "count": {
        "duckdb": "CAST(len(regexp_extract_all({0}, {1})) AS INTEGER)",
        "postgres": _unless_null("(SELECT CAST(count(*) AS INTEGER) FROM regexp_matches({0}, {1}, 'g'))"),
        "spark": "regexp_count({0}, {1})",
    },
    "find": {
        "duckdb": "regexp_extract_all({0}, {1})",
        "postgres": _unless_null("ARRAY(SELECT __tf_item[1] FROM regexp_matches({0}, {1}, 'g') AS __tf_item)"),
        "spark": "regexp_extract_all({0}, {1}, 0)",
    },
    "remove": {
        **dict.fromkeys(("duckdb", "postgres"), "regexp_replace({0}, {1}, '', 'g')"),
        "spark": "regexp_replace({0}, {1}, '')",
    },
    "replace": dict.fromkeys(("duckdb", "postgres", "spark"), "replace({0}, {1}, {2})"),
    "translate": dict.fromkeys(("duckdb", "postgres", "spark"), "translate({0}, {1}, {2})"),
    "pad": {**dict.fromkeys(("duckdb", "postgres"), "(' ' || {0} || ' ')"), "spark": "concat(' ', {0}, ' ')"},
    "join": {
        "duckdb": _unless_null("coalesce(array_to_string(CAST({0} AS VARCHAR[]), {1}), '')"),
        "postgres": "array_to_string({0}, {1})",
        "spark": "array_join(CAST({0} AS ARRAY<STRING>), {1})",
    },
    "chain": {**dict.fromkeys(("duckdb", "postgres"), "({0} || {1})"), "spark": "concat({0}, {1})"},
    "size": {"duckdb": "CAST(len({0}) AS INTEGER)", "postgres": "cardinality({0})", "spark": "array_size({0})"},
    "unknown": {
        "duckdb": "list_where({0}, list_transform({1}, lambda __tf_item: __tf_item IS NULL))",
        "postgres": _unless_null("ARRAY(SELECT __tf_item FROM unnest({0}) AS __tf_item WHERE {1} IS NULL)"),
        "spark": "filter({0}, __tf_item -> isnull({1}))",
    },
    "codes": {
        "duckdb": "list_distinct(list_transform({1}, lambda __tf_item: __tf_item + {2}))",
        "postgres": _unless_null("array_remove(ARRAY(SELECT DISTINCT {1} + {2} FROM unnest({0}) AS __tf_item), NULL)"),
        "spark": "array_distinct(array_compact(transform({0}, __tf_item -> {1} + {2})))",
    },
    "has": {"duckdb": "list_contains({0}, {1})", "postgres": "({1} = ANY({0}))", "spark": "array_contains({0}, {1})"},
    "total": {
        "duckdb": "CAST(list_sum(list_transform({0}, lambda __tf_item: {1}) || [0]) AS BIGINT)",
        "postgres": _unless_null("(SELECT CAST(coalesce(sum({1}), 0) AS BIGINT) FROM unnest({0}) AS __tf_item)"),
        "spark": "aggregate({0}, 0L, (__tf_sum, __tf_item) -> __tf_sum + {1})",
    },
}


class SqlText(TextOperations):
    def __init__(self, plan: SqlPlan) -> None:
        self.plan = plan

    def _spell(self, what: str, type: ColumnType, *values: Any) -> Any:
        return self.plan.by_dialect("splitting text into words or tags", _TEMPLATES[what], type, *values)

    def _position(self, texts: Any, levels: Sequence[str]) -> Sql:
        """Where an item is among the levels; for DuckDB, the list of that for all the texts."""
        if self.plan.dialect.key == "duckdb":
            return _duckdb_positions(self.plan, texts, levels)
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
        return self._spell("unknown", OTHER, texts, self._position(texts, levels))

    def codes(self, texts: Any, levels: Sequence[str], first: int = 0) -> Any:
        return self._spell("codes", OTHER, texts, self._position(texts, levels), first)

    def has(self, codes: Any, code: int) -> Any:
        return self._spell("has", BOOLEAN, codes, code)

    def total(self, codes: Any, values: Sequence[int]) -> Any:
        return self._spell(
            "total", INTEGER, codes, Sql(self.plan, self.plan.dialect.take(_ITEM, values, INTEGER), INTEGER)
        )


def _duckdb_positions(plan: SqlPlan, texts: Any, levels: Sequence[str]) -> Sql:
    """`Dialect.position` for a whole list. Inside a lambda, DuckDB would copy its tables again and again."""
    keys, positions, count = DUCKDB.hashed_levels(levels)
    tables = Sql(plan, keys, OTHER), Sql(plan, positions, OTHER)
    hashed = "list_transform({0}, lambda __tf_item: CAST(md5_number_lower(__tf_item) % {1} AS BIGINT) + 1)"
    texts = plan.let(texts)
    chosen = plan.let(plan.sql(hashed, OTHER, texts, count))
    zipped = plan.sql("list_zip({0}, list_select({2}, {1}), list_select({3}, {1}))", OTHER, texts, chosen, *tables)
    search = "list_transform({1}, lambda __tf_item: __tf_item[3][list_position(__tf_item[2], __tf_item[1])])"
    return plan.sql(_unless_null(search), OTHER, texts, zipped)


text_operations.register(SqlPlan, SqlText)
