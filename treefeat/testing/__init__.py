"""The checks that treefeat's own steps pass, for the authors of other steps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

import polars as pl

from treefeat.core.step import Step
from treefeat.errors import check_choice
from treefeat.recipe.recipe import Recipe
from treefeat.testing.checks import CHECKS
from treefeat.testing.engines import check_duckdb, check_spark
from treefeat.testing.trial import Trial

__all__ = ["CHECKS", "check_step"]


def check_step(
    step: Step | Recipe,
    train: Any,
    new: Any = None,
    *,
    duckdb: Any = None,
    spark: Any = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    skip: Collection[str] = (),
) -> None:
    """Run every check on a step, and raise AssertionError at the first that fails, with its name in a note.

    Parameters
    ----------
    step : treefeat.Step or Recipe
        The step with its settings, or a recipe of several.
    train : pandas or polars DataFrame
        Rows to fit on. A few dozen are enough, and some should have gaps.
    new : pandas or polars DataFrame, optional
        Other rows with the same columns, to replay on. The default is the training rows in reverse.
    duckdb : connection, optional
        With it, the step is also run on a DuckDB relation and as SQL.
    spark : SparkSession, optional
        With it, the step is also run on Spark.
    functions : dict, optional
        Your own functions in the step's settings, by name, as `treefeat.load` takes them.
    skip : collection of str
        The names in `CHECKS` of rules that the step breaks on purpose.
    """
    for name in skip:
        check_choice("skip", name, CHECKS)
    train, new = (
        each if each is None or isinstance(each, pl.DataFrame) else pl.from_pandas(each) for each in (train, new)
    )
    steps = step.steps if isinstance(step, Recipe) else [step]
    trial = Trial(steps, train, train.reverse() if new is None else new, functions or {})
    checks = {name: check for name, check in CHECKS.items() if name not in skip}
    if duckdb is not None:
        checks["duckdb"] = lambda trial: check_duckdb(trial, duckdb)
    if spark is not None:
        checks["spark"] = lambda trial: check_spark(trial, spark)
    for name, check in checks.items():
        try:
            check(trial)
        except Exception as error:
            error.add_note(f"in the check {name}")
            raise
