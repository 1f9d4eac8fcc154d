import importlib.util
import os
import shutil
import sys

import duckdb
import pytest

from tests.engines.engines import SESSION_ZONE, DuckDB, Spark

SPARK_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": SESSION_ZONE,
    "spark.sql.ansi.enabled": "true",
    # The rest only makes tiny queries quick.
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.adaptive.enabled": "false",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC",
}


@pytest.fixture
def duck():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute(f"SET TimeZone = '{SESSION_ZONE}'")
        yield DuckDB(connection)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    has_java = shutil.which("java") or os.environ.get("JAVA_HOME")
    if not (has_java and importlib.util.find_spec("pyspark")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the Spark tests need pyspark and Java 17 or later")
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = SPARK_SETTINGS | {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield Spark(session)
    session.stop()


@pytest.fixture(params=["duck", pytest.param("spark", marks=pytest.mark.xdist_group("spark"))])
def engine(request):
    return request.getfixturevalue(request.param)
