"""What engines that speak SQL spell differently. No spelling may depend on the session's zone or its ANSI mode."""

from typing import Literal

from treefeat.frames.sql.dialects.base import Dialect, Select
from treefeat.frames.sql.dialects.duckdb import DuckDB
from treefeat.frames.sql.dialects.postgres import Postgres
from treefeat.frames.sql.dialects.spark import Spark
from treefeat.frames.sql.dialects.sqlite import SQLite

__all__ = ["DIALECTS", "DUCKDB", "SPARK", "Dialect", "DialectName", "Select"]

DialectName = Literal["duckdb", "postgres", "sqlite", "spark"]

DUCKDB, SPARK = DuckDB(), Spark()
DIALECTS: dict[str, Dialect] = {dialect.key: dialect for dialect in (DUCKDB, Postgres(), SQLite(), SPARK)}
