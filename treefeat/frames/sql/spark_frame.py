"""PySpark DataFrames."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from treefeat.frames.sql.dialects import SPARK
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
_ROW_NODES = {"Filter", "GlobalLimit", "Aggregate", "Deduplicate", "Union", "Sample", "Generate"}


def _column_type(dtype: Any) -> ColumnType:
    if dtype.typeName() == "array":
        return TAGS if _column_type(dtype.elementType).kind in ("text", "integer") else OTHER
    return _TYPES.get(dtype.typeName(), OTHER)


class SparkFrame(SqlFrame):
    library = engine = "Spark"
    dialect = SPARK

    @classmethod
    def wrap(cls, native: Any) -> SparkFrame:
        return cls(native, [(each.name, _column_type(each.dataType)) for each in native.schema])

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

    def row_nodes(self) -> Counter[str]:
        """What a join looks up may do as it likes. Spark Connect keeps its plans on the server, unseen."""
        if not type(self.native).__module__.startswith("pyspark.sql.classic"):
            return Counter()
        node, names = self.native._jdf.queryExecution().analyzed(), []
        while node is not None:
            names.append(node.nodeName())
            node = None if node.children().isEmpty() else node.children().head()
        return Counter(name for name in names if name in _ROW_NODES)
