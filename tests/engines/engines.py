"""DuckDB and Spark behind one face, for tests that run on both."""

import polars as pl

from tests.frames import assert_same

SESSION_ZONE = "America/Los_Angeles"  # no result may depend on it


def in_utc(frame):
    zoned = [name for name, dtype in frame.schema.items() if getattr(dtype, "time_zone", None)]
    return frame.with_columns(frame[name].dt.convert_time_zone("UTC") for name in zoned)


def as_text(frame):
    return frame.cast({pl.Enum: pl.String}).cast({pl.Categorical: pl.String})


def assert_same_rows(actual, expected, key="amount"):
    """The same types and values, in any order of rows. Categories may be text, and zones UTC."""
    actual, expected = (in_utc(as_text(frame)).sort(key) for frame in (actual, expected))
    assert actual.schema == expected.schema
    floats = [name for name in expected.columns if expected.schema[name].is_float()]
    for name in floats:  # values that cancel to about zero have no relative precision
        close = (actual[name] - expected[name]).abs() < 1e-12
        actual = actual.with_columns(expected[name].zip_with(close.fill_null(False), actual[name]))
    assert_same(actual, expected)


class DuckDB:
    name = "DuckDB"

    def __init__(self, connection):
        self.connection = connection

    def frame(self, data):
        relation = self.connection.from_arrow(as_text(data).to_arrow())
        enums = {name: dtype.categories for name, dtype in data.schema.items() if dtype == pl.Enum}
        casts = [f"{name}::ENUM{tuple(levels)} AS {name}" for name, levels in enums.items()]
        return relation.project(f"* REPLACE ({', '.join(casts)})") if casts else relation

    def seen(self, data):
        """The polars frame with the types that this engine would give it."""
        return in_utc(data)

    def collect(self, relation):
        return pl.DataFrame(relation.to_arrow_table())

    def with_double(self, relation):
        return relation.project("*, x * 2 AS doubled")

    def catalog(self):
        return self.connection.sql("SHOW ALL TABLES").fetchall(), self.connection.sql(
            "FROM duckdb_settings()"
        ).fetchall()


class Spark:
    name = "Spark"

    def __init__(self, session):
        self.session = session
        self._frames = []

    def frame(self, data, partitions=3):
        """In several partitions, with no shuffle left in its plan."""
        from pyspark.sql.pandas.types import from_arrow_schema

        for known, count, frame in self._frames:
            if count == partitions and known.schema == data.schema and known.equals(data):
                return frame
        plain = in_utc(as_text(data))
        table = plain.to_arrow().rename_columns([f"c{at}" for at in range(data.width)])
        frame = self.session.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))
        frame = frame.repartition(partitions).localCheckpoint().toDF(*data.columns)
        self._frames.append((data, partitions, frame))
        return frame

    def seen(self, data):
        return in_utc(as_text(data))

    def collect(self, frame):
        return pl.DataFrame(frame.toArrow())

    def with_double(self, frame):
        return frame.selectExpr("*", "x * 2 AS doubled")

    def catalog(self):
        return self.session.sql("SHOW VIEWS").collect(), self.session.conf.getAll
