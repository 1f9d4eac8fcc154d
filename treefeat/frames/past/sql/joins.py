"""The questions of a SQL plan, joined to its rows before its layers run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from treefeat.errors import TreefeatError, quote
from treefeat.frames.past.question import Question, Rows, Source, ask
from treefeat.frames.past.record import TIME, named, rows_of
from treefeat.frames.past.sql import aggregates
from treefeat.frames.past.sql.answers import Answers, Clauses, all_of
from treefeat.frames.past.sql.uploads import RUNNERS
from treefeat.frames.past.table import Table
from treefeat.frames.sql.dialects.base import aliased
from treefeat.frames.sql.plan import SqlPlan, held
from treefeat.frames.types import FLOAT, INTEGER, TEXT, USABLE

MOST_WRITTEN_CELLS = 500_000  # in a statement. Parsers take seconds over this many.
_IDENTITY = re.compile(r"key\d+|clock0")
_SLOT = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\b(__tf\d+)\b""")  # what is quoted is matched so as to be skipped


class DatabaseTable(Table):
    """A table that a statement reads from the database. `open` gives a plan of its columns, and its quoted name."""

    def __init__(self, name: str, open: Callable[[], tuple[SqlPlan, str]]) -> None:
        super().__init__(name)
        self.open = open


class _Join(NamedTuple):
    question: Question
    inputs: Mapping[str, Any]
    slots: Mapping[str, Any]  # by the column of the answers that each reads
    prefix: str


def _inputs(plan: SqlPlan, rows: Rows, clocks: Sequence[Any]) -> dict[str, Any]:
    values: Any = rows.values
    finite = [plan.finite(value) if value.type == FLOAT else value for value in values]
    exprs = named(Rows(rows.keys, None, finite)) | {f"clock{at}": plan.cast(x, INTEGER) for at, x in enumerate(clocks)}
    return {name: plan.let(expr) for name, expr in exprs.items()}


@ask.register
def _(plan: SqlPlan, question: Question) -> list[Any]:
    for measure in question.measures:
        aggregates.check(plan.dialect, measure.statistic.name)
    if not isinstance(joins := plan.joins, Joins):
        joins = plan.joins = Joins(plan)
    prefix = f"__tf_past{len(joins.joins)}_"
    types = {f"answer{at}": type for at, type in enumerate(question.answer_types)}
    types |= {f"stale{at}": INTEGER for at in range(len(question.freshness))}
    slots = {name: plan.let(plan.sql(prefix + name, type)) for name, type in types.items()}
    joins.joins.append(_Join(question, _inputs(plan, question.asking, question.clocks), slots, prefix))
    answers = [slots[f"answer{at}"] for at in range(len(question.measures))]
    answers = [plan.finite(answer) if answer.type == FLOAT else answer for answer in answers]
    for at, each in enumerate(question.freshness):
        stale, shown = slots[f"stale{at}"] > each.reach, plan.cast(plan.stored(each.time), TEXT)
        message = f"{question.verb}: {each.explain(None)}"
        answers = [
            plan.checked(answer, stale, shown, message) if measure.value in each.guards else answer
            for answer, measure in zip(answers, question.measures, strict=True)
        ]
    return answers


class Joins:
    def __init__(self, plan: SqlPlan) -> None:
        self.plan, self.joins = plan, list[_Join]()

    def around(self, table: str) -> tuple[str, list[str]]:
        writer = _Writer(self, table, None)
        return f"({writer.statement}) AS __tf_past_joined", writer.added

    def onto(self, query: Any) -> Any:
        training = any(join.question.training for join in self.joins)
        return RUNNERS[self.plan.dialect.key](
            query, lambda rows, upload: _Writer(self, rows, upload).statement, training
        )


class _Writer:
    """Each question reads the table itself, and only the answers that it needs, lest the query grow exponentially."""

    def __init__(self, joins: Joins, table: str, upload: Callable[[pl.DataFrame], str] | None) -> None:
        self.plan, self.upload, self.clauses = joins.plan, upload, Clauses(joins.plan.dialect)
        self.added: list[str] = []
        ordered = self.plan.dialect.key == "duckdb"  # whose rows have an order, which a join may change
        numbered = ["*", "row_number() OVER () AS __tf_past_row"] if ordered else ["*"]
        rows = self.clauses.select(numbered, table, shared=True)
        asking_rows = self._padded(rows) if ordered and upload is None else rows
        self.answers: dict[str, str] = {}
        for at, join in enumerate(joins.joins):
            asked = self._with_answers(asking_rows, self._needed(join, joins.joins[:at]), [])
            asked, inputs = self._layered(self.plan, asked, join.inputs, join.prefix, [])
            asking = self.clauses.select(aliased(inputs), asked, shared=True)
            stored = self._stored(join.question, source) if (source := join.question.source) else None
            self.answers[join.prefix] = Answers(join.question, self.clauses, asking, stored).table()
        self.statement = self.clauses.statement(self._with_answers(rows, joins.joins, self.added))
        if ordered:
            self.statement += " ORDER BY __tf_past_row"
            self.added.append("__tf_past_row")

    def _padded(self, rows: str) -> str:
        """DuckDB can read a column that may not be there, so its statements take the lagged columns if they are."""
        plan, dialect = self.plan, self.plan.dialect
        types = {name: held(plan.types[name]) for name in plan.sources if name in plan.types and name not in plan.made}
        nulls = {name: f"CAST(NULL AS {dialect.type_name(t)})" for name, t in types.items() if t.kind in USABLE}
        if not nulls:
            return rows
        columns = ", ".join(f"{null} AS {dialect.quoted(name)}" for name, null in nulls.items())
        return self.clauses.select(["*"], f"{rows} UNION ALL BY NAME SELECT {columns} WHERE FALSE", shared=True)

    def _needed(self, join: _Join, earlier: Sequence[_Join]) -> list[_Join]:
        read = {slot for stage in self.plan.live_stages(join.inputs.values()) for slot in stage}
        found: set[str] = set()
        for at, each in enumerate(earlier):
            if any(slot.text in read for slot in each.slots.values()):
                found.update(other.prefix for other in (each, *self._needed(each, earlier[:at])))
        return [each for each in earlier if each.prefix in found]

    def _layered(
        self, plan: SqlPlan, source: str, exprs: Mapping[str, Any], prefix: str, added: list[str]
    ) -> tuple[str, dict[str, str]]:
        """The source with the slots that the expressions read, under names that the plan's own layers do not use."""

        def renamed(text: str) -> str:
            return _SLOT.sub(lambda match: prefix + match[1] if match[1] else match[0], text)

        for layer in plan.layers(list(exprs.values())):
            slots = {renamed(slot): renamed(text) for slot, text in layer.items()}
            source = self.clauses.select(["*", *aliased(slots)], source)
            added += slots
        return source, {name: renamed(expr.text) for name, expr in exprs.items()}

    def _with_answers(self, source: str, joins: Sequence[_Join], added: list[str]) -> str:
        """As many at once as do not need one another, since Spark gives up on a query that is too deep."""
        waves: dict[int, list[_Join]] = defaultdict(list)
        for at, join in enumerate(joins):
            waves[len(self._needed(join, joins[:at]))].append(join)
        for number, wave in sorted(waves.items()):
            links = {
                (join.prefix, name): x for join in wave for name, x in join.inputs.items() if _IDENTITY.fullmatch(name)
            }
            identity = {prefix + name: x for (prefix, name), x in links.items()}
            source, texts = self._layered(self.plan, source, identity, f"__tf_past_wave{number}", added)
            source = self.clauses.select(["*", *aliased(texts)], source) + " r"
            for join in wave:
                on = all_of(f"r.{prefix}{name} = {prefix}.{name}" for prefix, name in links if prefix == join.prefix)
                source += f" LEFT JOIN {self.answers[join.prefix]} {join.prefix} ON {on}"
            answers = {join.prefix + name: f"{join.prefix}.{name}" for join in wave for name in join.slots}
            source = self.clauses.select(["r.*", *aliased(answers)], source)
            added += [*texts, *answers]
        return source

    def _stored(self, question: Question, source: Source) -> str:
        if isinstance(source.table, DatabaseTable):
            plan, table = source.table.open()
            rows = source.read(plan)
            inputs = _inputs(plan, rows, [] if rows.time is None else [rows.time])
            table = table if plan.joins is None else plan.joins.around(table)[0]
            table, texts = self._layered(plan, table, inputs, "__tf_past_table", [])
            return self.clauses.select(aliased(texts), table, shared=True)
        types = {f"key{at}": type for at, type in enumerate(question.key_types)} | {"clock0": INTEGER}
        values = [each.value for each in question.measures] + [each.value for each in question.freshness]
        types |= {f"value{value}": question.value_types[value] for value in values}
        kept = rows_of(source).rename({TIME: "clock0"}, strict=False)
        kept = kept.select(name for name in types if name in kept.columns)
        kept = kept.with_columns(pl.when(pl.col(n).is_finite()).then(n) for n in kept.columns if types[n] == FLOAT)
        table = self.upload(kept) if self.upload else self._written(kept, source.table.name)
        casts = {name: f"CAST({name} AS {self.plan.dialect.type_name(types[name])})" for name in kept.columns}
        return self.clauses.select(aliased(casts), table)

    def _written(self, rows: pl.DataFrame, name: str) -> str:
        if (cells := rows.height * rows.width) > MOST_WRITTEN_CELLS:
            raise TreefeatError(
                f"the statement would hold {cells:,} cells of the table {quote(name)}, above the limit of "
                f"{MOST_WRITTEN_CELLS:,}. Store it in the database, and pass tables={{{quote(name)}: its name there}}."
            )
        dialect = self.plan.dialect
        spell: dict[type, Callable[[Any], str]] = {str: dialect.text, float: dialect.double, int: str}
        tuples = [", ".join("NULL" if x is None else spell[type(x)](x) for x in row) for row in rows.iter_rows()]
        listed = "),\n(".join(tuples or [", ".join(["NULL"] * rows.width)])
        return self.clauses.add(f"VALUES ({listed})", columns=rows.columns)
