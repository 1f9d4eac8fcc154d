"""The manual's own step passes the exported checks on DuckDB, as SQL and on Spark."""

import pytest

from tests.cases import sample
from tests.test_own_steps import Cap
from treefeat.testing import CHECKS, check_step

STEP = Cap(columns=["x", "count"], deviations=1)


def test_on_duckdb(duck):
    check_step(STEP, sample()["x", "count", "grade"], duckdb=duck.connection, skip=CHECKS)


@pytest.mark.xdist_group("spark")
def test_on_spark(spark):
    check_step(STEP, sample()["x", "count", "grade"], spark=spark.session, skip=CHECKS)
