import importlib.util
import os
import shutil
import socket
import sqlite3
import sys
import warnings
from contextlib import closing

import duckdb
import pytest

from tests.engines.engines import SESSION_ZONE, DuckDB, Postgres, Spark, SQLite
from tests.engines.postgres import programs, server

SPARK_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": SESSION_ZONE,
    "spark.sql.ansi.enabled": "true",
    # The same JVM serves Spark Connect.
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    # The rest only makes tiny queries quick.
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.adaptive.enabled": "false",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC",
}

CONNECT_PORT = "spark.connect.grpc.binding.port"
SPARK = pytest.param("spark", marks=pytest.mark.xdist_group("spark"))


def require(present, message):
    """In CI, nothing may be skipped."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)


@pytest.fixture
def duck():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute(f"SET TimeZone = '{SESSION_ZONE}'")
        yield DuckDB(connection)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    has_java = shutil.which("java") or os.environ.get("JAVA_HOME")
    require(has_java and importlib.util.find_spec("pyspark"), "the Spark tests need pyspark and Java 17 or later")
    from pyspark.sql import SparkSession

    if importlib.util.find_spec("grpc_status"):  # a warning of pandas' version would leave this half imported
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            importlib.import_module("pyspark.sql.connect.session")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = SPARK_SETTINGS | {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
        with socket.create_server(("127.0.0.1", 0)) as free:
            settings[CONNECT_PORT] = str(free.getsockname()[1])
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield Spark(session)
    session.stop()


@pytest.fixture
def interpreted(request):
    """On tiny frames, most of Spark's time goes to compiling each query. The tests of replay cover that code."""
    if "spark" not in request.node.callspec.params.values():
        yield
        return
    conf = request.getfixturevalue("spark").session.conf
    settings = {"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}
    for name, value in settings.items():
        conf.set(name, value)
    yield
    for name in settings:
        conf.unset(name)


@pytest.fixture
def connect(spark, monkeypatch):
    """A Spark Connect session, on the server that the `spark` fixture started."""
    require(importlib.util.find_spec("grpc_status"), "the Spark Connect tests need pyspark[connect]")
    from pyspark.sql.connect.session import SparkSession

    port = spark.session.sparkContext.getConf().get(CONNECT_PORT)
    monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")  # as `SparkSession.builder.remote` does
    session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
    yield Spark(session)
    session.stop()


@pytest.fixture(scope="session")
def postgres_server():
    require(programs() and importlib.util.find_spec("psycopg"), "the PostgreSQL tests need its server, and psycopg")
    with server() as address:
        yield address


@pytest.fixture
def postgres(postgres_server):
    import psycopg

    with psycopg.connect(**postgres_server, autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        connection.execute(f"SET TimeZone = '{SESSION_ZONE}'")
        yield Postgres(connection)


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield SQLite(connection)


@pytest.fixture(params=["duck", SPARK])
def engine(request):
    """An engine that has frames."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["duck", "postgres", "sqlite", SPARK])
def database(request):
    """An engine that runs the text of `to_sql`."""
    return request.getfixturevalue(request.param)
