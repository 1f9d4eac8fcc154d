"""PySpark DataFrames."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from treefeat.frames.sql.dialects import SPARK
from treefeat.frames.sql.dialects.base import select
from treefeat.frames.sql.frame import SqlFrame
from treefeat.frames.types import BOOLEAN, EMPTY, FLOAT, FLOAT32, OTHER, TAGS, TEXT, ColumnType

_TYPES = {
    **{name: ColumnType("integer", bits) for name, bits in {"byte": 8, "short": 16, "integer": 32, "long": 64}.items()},
    **dict.fromkeys(("string", "char", "varchar"), TEXT),
    "timestamp": ColumnType("datetime", zone="UTC"),
    "timestamp_ntz": ColumnType("datetime"),
    "date": ColumnType("date"),
    "daytimeinterval": ColumnType("duration"),
    "float": FLOAT32,
    "double": FLOAT,
    "decimal": ColumnType("float", 128),
    "boolean": BOOLEAN,
    "void": EMPTY,
}
_NODE = re.compile(r"^((?:[ :]*[+:]- )?)(\w+)(?: (\w+))?", re.M)  # a line of a plan: its branch and first two words
_ROW_NODES = {"Filter", "GlobalLimit", "Offset", "Aggregate", "Deduplicate", "Distinct", "Union", "Sample", "Generate"}
_ROW_NODES |= {"Except", "Intersect"}
_KEEPING_JOINS = ("LeftOuter", "Cross")
_MOST_STACKED = 16  # projections; Spark's analyzer makes at most 100 passes, and needs two or more for each

# By Spark Connect frame: the frame that its latest projections started from, and their columns.
_STACKS: WeakKeyDictionary[Any, tuple[Any, list[Sequence[str]]]] = WeakKeyDictionary()
_UNNAMED: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()  # the same frame, before its odd names were put back


def _column_type(dtype: Any) -> ColumnType:
    if dtype.typeName() == "array":
        return TAGS if _column_type(dtype.elementType).kind in ("text", "integer") else OTHER
    return _TYPES.get(dtype.typeName(), OTHER)


class SparkFrame(SqlFrame):
    library = engine = "Spark"
    dialect = SPARK

    @classmethod
    def wrap(cls, native: Any) -> SparkFrame:
        kind = ConnectFrame if type(native).__module__.startswith("pyspark.sql.connect") else SparkFrame
        return kind(native, [(each.name, _column_type(each.dataType)) for each in native.schema])

    def _start(self) -> Any:
        plain = [SPARK.identifier(name).strip("`") for name in self.names]
        return self.native if plain == self.names else self.native.toDF(*plain)

    def _project(self, query: Any, columns: Sequence[str]) -> Any:
        return query.selectExpr(*columns)

    def _named(self, query: Any, columns: Mapping[str, str]) -> Any:
        return query.selectExpr(*columns.values()).toDF(*columns)

    def _group(self, query: Any, keys: Sequence[str], stats: Sequence[str]) -> Any:
        from pyspark.sql.functions import expr

        return query.groupBy(*keys).agg(*map(expr, stats)) if keys else query.selectExpr(*stats)

    def _tuples(self, query: Any) -> list[Any]:
        return query.collect()

    def _arrow(self, query: Any) -> Any:
        return query.toArrow()

    def _query_text(self) -> str:
        return self.native._jdf.queryExecution().analyzed().toString()

    def row_nodes(self) -> Counter[str]:
        """What a join looks up may do as it likes."""
        found: Counter[str] = Counter()
        path: list[tuple[int, str, bool]] = []  # down to this node: each one's indent, its name, and if it is looked up
        for branch, name, word in _NODE.findall(self._query_text()):
            path = [node for node in path if node[0] < len(branch)]
            _, parent, looked_up = path[-1] if path else (0, "", False)
            looked_up = looked_up or (parent == "Join" and branch.endswith("+- "))
            path.append((len(branch), name, looked_up))
            if not looked_up and (name in (*_ROW_NODES, "Window") or (name == "Join" and word not in _KEEPING_JOINS)):
                found["window" if name == "Window" else name] += 1
        return found


class ConnectFrame(SparkFrame):
    """Spark Connect sends a query as nested messages, of which protobuf allows about 50.

    So every so many projections are replaced by one SQL query, over the frame that they started from.
    """

    def _start(self) -> Any:
        return _UNNAMED[self.native] if self.native in _UNNAMED else super()._start()

    def _project(self, query: Any, columns: Sequence[str]) -> Any:
        start, stack = _STACKS.get(query, (query, []))
        if len(stack) < _MOST_STACKED:
            result = super()._project(query, columns)
            _STACKS[result] = start, [*stack, columns]
            return result
        source = "{start}"
        for each in (*stack, columns):
            statement = select([text.replace("{", "{{").replace("}", "}}") for text in each], source)
            source = f"({statement})"
        return query.sparkSession.sql(statement, start=start)

    def _named(self, query: Any, columns: Mapping[str, str]) -> Any:
        plain = self._project(query, [f"{text} AS {SPARK.identifier(name)}" for name, text in columns.items()])
        result = plain.toDF(*columns)
        _UNNAMED[result] = plain
        return result

    def _query_text(self) -> str:
        return self.native._explain_string(extended=True).split("\n== ")[1]
