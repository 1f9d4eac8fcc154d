from tests.engines.conftest import database, duck, engine, postgres, postgres_server, spark, sqlite  # noqa: F401
