"""Steps on engines that speak SQL: what those cannot run, and a recipe as one statement."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep, FrameStep, Step, TableStep
from treefeat.driver.columns import needed_columns, put_steps
from treefeat.driver.lineage import original_name
from treefeat.errors import TreefeatError, blame, check_choice, listing, quote
from treefeat.frames.frame import Frame
from treefeat.frames.sql.dialects import DIALECTS, Dialect
from treefeat.frames.sql.frame import SqlFrame
from treefeat.frames.sql.statement import TablePlan


def check_engine(steps: Iterable[Step], frame: Frame) -> None:
    """Refuse, before any query runs, settings that the frame's engine has no words for."""
    if isinstance(frame, SqlFrame):
        check_dialect(steps, frame.dialect)


def check_dialect(steps: Iterable[Step], dialect: Dialect) -> None:
    for step in steps:
        with blame(step.verb):
            step.check_dialect(dialect)


def as_sql(
    steps: Sequence[FittedStep],
    columns: Sequence[str],
    table: str | Sequence[str],
    absent: Collection[str],
    dialect: str = "duckdb",
    kept: Sequence[str] = (),
) -> str:
    """Fitted steps as one SELECT of the `kept` columns, the training `columns` and the features.

    The steps skip the targets, the weights and `absent`, where they can.
    """
    check_choice("dialect", dialect, DIALECTS)
    if both := [name for name in kept if name in absent]:
        raise TreefeatError(f"keep= and exclude= both hold {listing(map(quote, both))}. Take it out of one.")
    named = ((at, name) for at, each in enumerate(steps) for name in (each.step.target, each.step.weight))
    roles = {original_name(steps[:at], name) for at, name in named if name is not None}
    steps = flatten(steps)
    for fitted in steps:
        if isinstance(fitted.step, FrameStep) and not fitted.step.renames():
            with blame(fitted.step.verb):
                raise TreefeatError("a piped function cannot be written as SQL. Build its columns before the recipe.")
    check_dialect((fitted.step for fitted in steps), DIALECTS[dialect])
    needs = needed_columns(steps)
    if lacking := [name for name in absent if needs.get(name)]:
        raise TreefeatError(f"exclude= holds {listing(map(quote, lacking))}, which the recipe reads. Keep it in.")
    skipped = {name for name in (*roles, *absent) if not needs.get(name)}
    # New rows extend a past if they hold its column. Only DuckDB can read one that may not be there.
    looked_back = {name for each in steps if isinstance(each.step, TableStep) for name in each.step.from_past()}
    looked_back -= {*absent, *(n for each in steps if not isinstance(each.step, TableStep) for n in each.inputs)}
    dropped = {n for each in steps for n in each.removed if n in looked_back and not needs.get(n)}  # before serving too
    unread = (skipped | dropped) - (looked_back if dialect == "duckdb" else looked_back.intersection(kept))
    trained = {name: type for fitted in reversed(steps) for name, type in fitted.inputs.items()}
    plan = TablePlan({name: trained[name] for name in needs if name not in unread}, DIALECTS[dialect])
    before = [*(name for name in kept if name not in columns), *columns]
    return plan.statement(table, before, put_steps(plan, steps, before), skipped.difference(kept))
