"""The engines behind one face, for tests that run on several.

DuckDB and Spark have frames: `frame` makes one from a polars frame, and `collect` turns it back. All four run SQL text:
`store` makes a table, `query` gives a statement's rows, and `replay` does both with a recipe's `to_sql`.
"""

import datetime as dt
import json

import polars as pl

from tests.frames import assert_same

SESSION_ZONE = "America/Los_Angeles"  # no result may depend on it


def in_utc(frame):
    zoned = [name for name, dtype in frame.schema.items() if getattr(dtype, "time_zone", None)]
    return frame.with_columns(frame[name].dt.convert_time_zone("UTC") for name in zoned)


def as_text(frame):
    return frame.cast({pl.Enum: pl.String}).cast({pl.Categorical: pl.String})


def quoted(name, mark='"'):
    return mark + name.replace(mark, mark * 2) + mark


def assert_same_rows(actual, expected, key="amount"):
    """The same types and values, in any order of rows. Categories may be text, and zones UTC."""
    actual, expected = (in_utc(as_text(frame)).sort(key) for frame in (actual, expected))
    assert actual.schema == expected.schema
    floats = [name for name in expected.columns if expected.schema[name].is_float()]
    for name in floats:  # values that cancel to about zero have no relative precision
        close = (actual[name] - expected[name]).abs() < 1e-12
        actual = actual.with_columns(expected[name].zip_with(close.fill_null(False), actual[name]))
    assert_same(actual, expected)


class Database:
    def replay(self, recipe, data, schema=None, **settings):
        """The recipe's statement, run on the rows. Engines with few types give their values those of `schema`."""
        statement = recipe.to_sql("new rows", self.dialect, **settings)
        self.store("new rows", data)
        return self.query(statement, schema)


class DuckDB(Database):
    name, dialect = "DuckDB", "duckdb"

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

    def store(self, name, data):
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
        self.frame(data).query("source", f"CREATE TABLE {quoted(name)} AS FROM source")

    def query(self, statement, schema=None):
        return self.collect(self.connection.sql(statement))

    def with_double(self, relation):
        return relation.project("*, x * 2 AS doubled")

    def catalog(self):
        return self.connection.sql("SHOW ALL TABLES").fetchall(), self.connection.sql(
            "FROM duckdb_settings()"
        ).fetchall()


class Spark(Database):
    name, dialect = "Spark", "spark"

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

    def store(self, name, data):
        self.frame(data).createOrReplaceTempView(quoted(name, "`"))

    def query(self, statement, schema=None):
        return self.collect(self.session.sql(statement))

    def with_double(self, frame):
        return frame.selectExpr("*", "x * 2 AS doubled")

    def catalog(self):
        return self.session.sql("SHOW VIEWS").collect(), self.session.conf.getAll


class Connection(Database):
    """A database behind Python's DB-API."""

    def __init__(self, connection):
        self.connection = connection

    def store(self, name, data):
        data = in_utc(as_text(data))
        columns = ", ".join(f"{quoted(column)} {self.type_name(dtype)}" for column, dtype in data.schema.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
        self.connection.execute(f"CREATE TABLE {quoted(name)} ({columns})")
        self.insert(quoted(name), data)

    def query(self, statement, schema=None):
        cursor = self.connection.execute(statement)
        rows, names = cursor.fetchall(), [column[0] for column in cursor.description]
        dtypes = in_utc(as_text(pl.DataFrame(schema=schema))).schema
        cells = {name: [self.restored(row[at], dtypes.get(name)) for row in rows] for at, name in enumerate(names)}
        return pl.DataFrame({name: pl.Series(values, dtype=dtypes.get(name)) for name, values in cells.items()})

    def restored(self, value, dtype):
        return value


class Postgres(Connection):
    name, dialect = "PostgreSQL", "postgres"

    def type_name(self, dtype):
        if dtype == pl.List:
            return f"{self.type_name(dtype.inner)}[]"
        if dtype == pl.Datetime:
            return "timestamptz" if dtype.time_zone else "timestamp"
        names = {pl.Float32: "real", pl.Float64: "float8", pl.String: "text", pl.Duration: "interval", pl.Null: "text"}
        names |= {pl.Int8: "smallint", pl.Int16: "smallint", pl.Int32: "integer"}
        return names.get(dtype.base_type(), "bigint" if dtype.is_integer() else dtype.base_type().__name__)

    def insert(self, table, data):
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in data.rows():
                copy.write_row(row)


class SQLite(Connection):
    name, dialect = "SQLite", "sqlite"

    def type_name(self, dtype):
        return "REAL" if dtype.is_float() else "INTEGER" if dtype.is_integer() or dtype == pl.Boolean else "TEXT"

    def insert(self, table, data):
        def stored(value):
            return str(value) if isinstance(value, dt.date) else json.dumps(value) if isinstance(value, list) else value

        rows = [list(map(stored, row)) for row in data.rows()]
        self.connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * data.width)})", rows)

    def restored(self, value, dtype):
        readers = {pl.Date: dt.date.fromisoformat, pl.Datetime: dt.datetime.fromisoformat, pl.List: json.loads}
        read = (readers | {pl.Boolean: {0: False, 1: True}.__getitem__}).get(dtype and dtype.base_type())
        return read(value) if read and value is not None else value
