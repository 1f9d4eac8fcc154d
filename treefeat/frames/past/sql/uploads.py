"""Runs a statement on a DuckDB relation or a Spark DataFrame, with tables from memory."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any

import polars as pl

# From the name of the rows, and a function that gives a table a name, to the statement.
Write = Callable[[str, Callable[[pl.DataFrame], str]], str]


def _on_duckdb(relation: Any, write: Write, training: bool) -> Any:
    scope: dict[str, Any] = {"__tf_past_source": relation}

    def upload(rows: pl.DataFrame) -> str:
        scope[name := f"__tf_past_table{len(scope)}"] = rows.to_arrow()
        return name

    # Only `query` reaches a relation's connection. Before DuckDB 2 it makes a temporary view, without which the time
    # to bind a chain would multiply at each step. So a step that is being fitted keeps its view.
    view = f"__tf_past_{uuid.uuid4().hex}"
    statement = write(view if training else "__tf_past_source", upload)
    try:  # DuckDB finds other tables only among its caller's variables
        return eval("query(view, statement)", scope | {"query": relation.query, "view": view, "statement": statement})
    finally:
        if not training:
            relation.query(view, f"DROP VIEW IF EXISTS {view}")


def _on_spark(frame: Any, write: Write, training: bool) -> Any:
    # Spark plans the rows anew wherever a statement reads them, so a chain's plan would multiply at each step.
    session, frames = frame.sparkSession, {"rows": frame.localCheckpoint(eager=False) if training else frame}

    def upload(rows: pl.DataFrame) -> str:
        frames[name := f"table{len(frames)}"] = session.createDataFrame(rows.to_arrow())
        return f"\0{name}\1"

    # Spark fills in what stands between braces. Its text holds no control characters, so those mark our own.
    statement = write("\0rows\1", upload).translate({ord("{"): "{{", ord("}"): "}}", 0: "{", 1: "}"})
    return session.sql(statement, **frames)


RUNNERS: dict[str, Callable[[Any, Write, bool], Any]] = {"duckdb": _on_duckdb, "spark": _on_spark}
