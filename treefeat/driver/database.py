"""Points a recipe's steps at tables in the database that its statement will run on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from treefeat.core.sequence import flatten
from treefeat.core.step import PAST, FittedStep, TableStep
from treefeat.driver.columns import needed_columns, put_steps
from treefeat.driver.tables import changed, check_table_names, makers, table_steps
from treefeat.errors import TreefeatError, check_choice
from treefeat.frames.past.sql.joins import DatabaseTable
from treefeat.frames.sql.dialects import DIALECTS
from treefeat.frames.sql.statement import TablePlan, table_name


def in_database(steps: Sequence[FittedStep], tables: Mapping[str, Any], dialect: str) -> tuple[FittedStep, ...]:
    """The steps, reading each of `tables` under its name in the database in place of the rows that they keep."""
    check_choice("dialect", dialect, DIALECTS)
    if not isinstance(tables, Mapping):
        raise TreefeatError(
            'tables= takes a dict from the recipe\'s names to the database\'s, such as {"past": "sales"}.'
        )
    check_table_names(tables, {step.held().name for step in table_steps(each.step for each in flatten(steps))})
    quoted = {name: table_name(table, DIALECTS[dialect]) for name, table in tables.items()}

    def opened(step: TableStep[Any], earlier: Sequence[FittedStep]) -> tuple[TablePlan, str]:
        table = step.held()
        types = {name: table.frame.type(name) for name in table.frame.names}
        before = makers(earlier, types) if table.name == PAST else []
        made = {name for each in before for name in each.outputs}
        trained = {name: type for each in reversed(before) for name, type in each.inputs.items()}
        types = {name: type for name, type in types.items() if name not in made}
        plan = TablePlan(types | {name: trained[name] for name in needed_columns(before)}, DIALECTS[dialect])
        put_steps(plan, [replace(each, removed=()) for each in before], list(plan.types))
        return plan, quoted[table.name]

    def change(fitted: FittedStep, earlier: Sequence[FittedStep]) -> FittedStep:
        step = fitted.step
        assert isinstance(step, TableStep)
        if (name := step.held().name) not in tables:
            return fitted
        return replace(fitted, step=step.with_table(DatabaseTable(name, partial(opened, step, earlier))))

    return changed(steps, change)
