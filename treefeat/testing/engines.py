"""Steps on DuckDB and Spark, and as SQL, against their values on polars."""

from __future__ import annotations

from typing import Any

import polars as pl
import polars.selectors as cs

from treefeat.testing.frames import assert_same, columns
from treefeat.testing.trial import Trial, fit

_ROW = "trial_row"


def _portable(frame: pl.DataFrame) -> pl.DataFrame:
    """With categories as text, and each row's number, since these engines keep no order."""
    return (
        frame.with_columns(cs.by_dtype(pl.Enum, pl.Categorical).cast(pl.String)).with_row_index(_ROW).cast({_ROW: int})
    )


def _assert_same_rows(found: Any, expected: pl.DataFrame) -> None:
    values = columns(pl.DataFrame(found).sort(_ROW))
    assert_same({name: values.get(name) for name in expected.columns}, expected, rel=1e-6)


def check_duckdb(trial: Trial, connection: Any) -> None:
    rows = _portable(trial.new)
    relation = connection.from_arrow(rows.to_arrow())
    expected = trial.recipe.transform(rows)
    _assert_same_rows(trial.recipe.transform(relation).to_arrow_table(), expected)
    numbered = fit(trial.steps, _portable(trial.train))[0]  # the statement lists the columns of training
    _assert_same_rows(relation.query("trial", numbered.to_sql("trial")).to_arrow_table(), numbered.transform(rows))
    _check_fit(trial, connection.from_arrow(_portable(trial.train).to_arrow()).project(f"* EXCLUDE ({_ROW})"))


def check_spark(trial: Trial, session: Any) -> None:
    from pyspark.sql.pandas.types import from_arrow_schema

    def frame(rows: pl.DataFrame) -> Any:
        table = _portable(rows).to_arrow()
        return session.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))

    _assert_same_rows(trial.recipe.transform(frame(trial.new)).toArrow(), trial.recipe.transform(_portable(trial.new)))
    _check_fit(trial, frame(trial.train).drop(_ROW))


def _check_fit(trial: Trial, train: Any) -> None:
    """What is learned from a target may rest on folds or samples, which each engine draws in its own way."""
    result = fit(trial.steps, train)[0].transform(trial.new)
    if not any(each.target for each in trial.fitted_steps):
        assert_same(result, trial.recipe.transform(trial.new), rel=1e-6)
