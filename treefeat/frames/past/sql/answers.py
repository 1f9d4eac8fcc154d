"""A question as common table expressions.

The rows that ask join the rows that are asked about, each at the latest time that it may see, so that a window is a
frame that ends at the current row. A window that no frame can express, such as a month, is a join and a group.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from treefeat.frames.past.question import Edge, Measure, Question, Window
from treefeat.frames.past.sql import aggregates
from treefeat.frames.sql.dialects import Dialect
from treefeat.frames.types import FLOAT, INTEGER, ColumnType

NEVER = 2**62  # how stale a past with no value is
_HALF_LIVES = 256  # in a block of time. Weights within one stay in range, and those two blocks back are nothing.
_SO_FAR = "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"


class Clauses:
    """The parts of a WITH."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.parts = dialect, list[str]()

    def add(self, query: str, *, shared: bool = False, columns: Sequence[str] = ()) -> str:
        """Unless told not to, PostgreSQL and SQLite write each column out wherever it is used."""
        name = f"__tf_past_rows{len(self.parts)}"
        kept = self.dialect.key in ("postgres", "sqlite") or (shared and self.dialect.key == "duckdb")
        listed = f" ({', '.join(columns)})" if columns else ""
        self.parts.append(f"{name}{listed} AS {'MATERIALIZED ' if kept else ''}({query})")
        return name

    def select(self, columns: Iterable[str], source: str, *, shared: bool = False) -> str:
        return self.add(f"SELECT {', '.join(columns)} FROM {source}", shared=shared)

    def statement(self, source: str) -> str:
        return "WITH " + ",\n".join(self.parts) + f"\nSELECT * FROM {source}"


def matching(names: Iterable[str], ours: str, theirs: str) -> list[str]:
    return [f"{ours}.{name} = {theirs}.{name}" for name in names]


def all_of(conditions: Iterable[str]) -> str:
    return " AND ".join(conditions) or "1 = 1"


def _clause(words: str, names: Sequence[str]) -> str:
    return f" {words} {', '.join(names)}" if names else ""


def _moment(edge: Edge, rows: str = "") -> str:
    return f"({rows}clock{edge.clock} - {edge.back})"


def _preceding(count: int) -> str:
    return f"{count} PRECEDING" if count else "CURRENT ROW"


class Answers:
    """`asking` has the columns key<n>, clock<n> and value<n>. So has `stored`, with the one clock."""

    def __init__(self, question: Question, clauses: Clauses, asking: str, stored: str | None) -> None:
        self.question, self.clauses, self.dialect = question, clauses, clauses.dialect
        self.asking, self.stored = asking, stored
        self.keys = [f"key{at}" for at in range(len(question.key_types))]
        self.clocks = [f"clock{at}" for at in range(len(question.clocks))]
        self.identity = [*self.keys, *self.clocks[:1]]  # the answers depend on nothing else
        self.values = {f"value{each.value}": question.value_types[each.value] for each in question.measures}
        self.probes = clauses.add(
            f"SELECT DISTINCT {', '.join([*self.keys, *self.clocks])} FROM {asking} WHERE {self._whole()}", shared=True
        )
        self.data = self._data()

    def _whole(self) -> str:
        return all_of(f"{name} IS NOT NULL" for name in self.identity)

    def _over(self, order: str = "", frame: str = "", also: Sequence[str] = ()) -> str:
        partition = _clause("PARTITION BY", [*self.keys, *also])
        ordering = f" ORDER BY {order} {frame}" if order else ""
        return f"OVER ({partition}{ordering})"

    def _null(self, type: ColumnType) -> str:
        return f"CAST(NULL AS {self.dialect.type_name(type)})"

    def _data(self) -> str:
        """The rows that are asked about, with their time as `at_time`, and the number of their moment."""
        sources = [self.stored or self.asking]
        if self.stored and self.question.asking.values:
            sources += self._added(self.stored)
        columns = ", ".join([*self.identity, *self.values])
        parts = [f"SELECT {columns} FROM {source} WHERE {self._whole()}" for source in sources]
        rows = self.clauses.add(" UNION ALL ".join(parts))
        timed = ["clock0 AS at_time", f"dense_rank() {self._over('clock0')} AS moment"] if self.clocks else []
        return self.clauses.select([*self.keys, *timed, *self.values], rows, shared=True)

    def _added(self, stored: str) -> list[str]:
        """What the asking rows add to the stored ones: later moments, and values for the moments that lack one."""
        valued = " OR ".join(f"value{at} IS NOT NULL" for at in range(len(self.question.asking.values)))
        ends = self.clauses.select([*self.keys, "max(clock0) AS latest"], stored + _clause("GROUP BY", self.keys))
        later = self.clauses.select(
            ["r.*"],
            f"{self.asking} r LEFT JOIN {ends} e ON {all_of(matching(self.keys, 'r', 'e'))} "
            f"WHERE (e.latest IS NULL OR r.clock0 > e.latest) AND EXISTS (SELECT 1 FROM {self.asking} WHERE {valued})",
        )
        lacking = " OR ".join(f"count({name}) = 0" for name in self.values)
        blanks = self.clauses.select(
            [*self.identity, *(f"count({name}) AS count_{name}" for name in self.values)],
            f"{stored}{_clause('GROUP BY', self.identity)} HAVING {lacking}",
        )
        values = [f"CASE WHEN b.count_{name} = 0 THEN r.{name} END AS {name}" for name in self.values]
        filling = self.clauses.select(
            [*(f"r.{name} AS {name}" for name in self.identity), *values],
            f"{self.asking} r JOIN {blanks} b ON {all_of(matching(self.identity, 'r', 'b'))}",
        )
        return [later, filling]

    def table(self) -> str:
        """A row for each distinct key and time, with the columns answer<n> and stale<n>."""
        framed: dict[Edge, dict[int, Measure]] = defaultdict(dict)
        grouped: dict[Window, dict[int, Measure]] = defaultdict(dict)
        for at, measure in enumerate(self.question.measures):
            until, after, moments, _ = measure.window
            slides = after is not None or moments is not None
            suits = aggregates.suits_a_frame(self.dialect, measure.statistic.name, slides=slides)
            if until is not None and suits and (after is None or after.clock == until.clock):
                framed[until][at] = measure
            else:
                grouped[measure.window][at] = measure
        parts = [(self._framed(*each), each[1]) for each in framed.items()]
        parts += [(self._grouped(*each), each[1]) for each in grouped.items()]
        columns, source = [f"p.{name}" for name in self.identity], f"{self.probes} p"
        for number, (part, measures) in enumerate(parts):
            columns += [f"a{number}.answer{at}" for at in measures]
            source += f" JOIN {part} a{number} ON {all_of(matching(self.identity, 'p', f'a{number}'))}"
        if self.question.freshness:
            source += f" CROSS JOIN {self._ends()} e"
            columns += [self._staleness(at, each.until) for at, each in enumerate(self.question.freshness)]
        return self.clauses.select(columns, source)

    def _stream(self, until: Edge) -> str:
        """The rows that are asked about, and those that ask, which have a time `asked` and no values."""
        data = [*self.keys, "at_time", f"{self._null(INTEGER)} AS asked", "moment AS own_moment", *self.values]
        probes = [*self.keys, _moment(until), "clock0", "0", *map(self._null, self.values.values())]
        both = self.clauses.select(data, f"{self.data} UNION ALL SELECT {', '.join(probes)} FROM {self.probes}")
        return self.clauses.select(["*", f"max(own_moment) {self._over('at_time', _SO_FAR)} AS moment"], both)

    def _aggregate(self, at: int, measure: Measure, over: aggregates.Over) -> str:
        x = f"value{measure.value}"
        return f"{aggregates.aggregate(self.dialect, measure.statistic.name, x, self.values[x], over)} AS answer{at}"

    def _framed(self, until: Edge, measures: dict[int, Measure]) -> str:
        source, columns = self._stream(until), []
        decayed = [self._decayed(at, each) for at, each in measures.items() if each.statistic.name == "ewm"]
        for layer in zip(*decayed, strict=True):
            source = self.clauses.select(["*", *layer], source)
        for at, measure in measures.items():
            _, after, moments, oldest = measure.window
            if measure.statistic.name == "ewm":
                columns.append(f"answer{at}")
                continue
            order, frame = "at_time", _SO_FAR
            if moments is not None:
                first = _preceding(moments - 1)
                order, frame = "moment", f"RANGE BETWEEN {first} AND {first if oldest else 'CURRENT ROW'}"
            elif after is not None:
                frame = f"RANGE BETWEEN {_preceding(max(after.back - until.back - 1, 0))} AND CURRENT ROW"
            columns.append(self._aggregate(at, measure, partial("{1} {0}".format, self._over(order, frame))))
        everyone = self.clauses.select([*self.keys, "asked AS clock0", *columns], source)
        return self.clauses.select(["*"], f"{everyone} WHERE clock0 IS NOT NULL")

    def _decayed(self, at: int, measure: Measure) -> Iterator[str]:
        """Its columns, layer by layer.

        Weights grow from the start of each block of time, and the block before is scaled down to match.
        """
        dialect, x, half_life = self.dialect, f"value{measure.value}", measure.statistic.half_life
        axis = "moment" if measure.statistic.in_moments else "at_time"
        size = min(max(int(_HALF_LIVES * half_life), 1), NEVER)
        age, block, weight = (f"{name}{at}" for name in ("age", "block", "weight"))
        latest = f"max(CASE WHEN {x} IS NOT NULL THEN {axis} END) {self._over('at_time', _SO_FAR)}"
        yield f"{latest} - min({axis}) {self._over()} AS {age}"
        grown = f"pow(2, CAST({age} % {size} AS {dialect.type_name(FLOAT)}) / {dialect.double(half_life)})"
        blocks = dialect.operator("div").format(age, size)
        yield f"{blocks} AS {block}, CASE WHEN {x} IS NOT NULL THEN {grown} END AS {weight}"
        terms = {f"top{at}": f"{aggregates.weighable(dialect, x)} * {weight}", f"bottom{at}": weight}
        yield ", ".join(f"sum({term}) {self._over(also=[block])} AS {total}" for total, term in terms.items())
        before = self._over(block, "RANGE BETWEEN 1 PRECEDING AND 1 PRECEDING")
        top, bottom = (
            f"(sum({term}) {self._over('at_time', _SO_FAR, [block])} "
            f"+ coalesce(max({total}) {before}, 0) * {dialect.double(2.0 ** (-size / half_life))})"
            for total, term in terms.items()
        )
        yield f"{top} / {bottom} AS answer{at}"

    def _grouped(self, window: Window, measures: dict[int, Measure]) -> str:
        until, after, moments, oldest = window
        probes, conditions = self.probes, matching(self.keys, "p", "d")
        if until is not None and moments is not None:
            probes = self.clauses.select(
                [*self.keys, "asked AS clock0", "moment"], f"{self._stream(until)} WHERE asked IS NOT NULL"
            )
            first = f"p.moment - {moments - 1}"
            conditions.append(f"d.moment BETWEEN {first} AND {first if oldest else 'p.moment'}")
        else:
            conditions += [f"d.at_time <= {_moment(until, 'p.')}"] if until else []
            conditions += [f"d.at_time > {_moment(after, 'p.')}"] if after else []
        timed = ["p.clock0 AS asked", "d.at_time"] if self.clocks else []
        columns = [*(f"p.{key}" for key in self.keys), *timed, *(f"d.{value}" for value in self.values)]
        pairs = self.clauses.select(columns, f"{probes} p LEFT JOIN {self.data} d ON {all_of(conditions)}")
        answers = [self._aggregate(at, measure, str) for at, measure in measures.items()]
        asked = ["asked"] if self.clocks else []
        results = [*self.keys, *(f"{name} AS clock0" for name in asked), *answers]
        return self.clauses.select(results, f"{pairs} GROUP BY {', '.join([*self.keys, *asked])}")

    def _ends(self) -> str:
        """When each value was last known in the table, and first and last in the asking rows after that."""
        known = {at: f"value{each.value} IS NOT NULL" for at, each in enumerate(self.question.freshness)}
        ends = self.clauses.select(
            [f"max(CASE WHEN {known[at]} THEN clock0 END) AS end{at}" for at in known], self.stored or ""
        )
        if not self.question.asking.values:
            return ends
        new = {at: f"CASE WHEN {known[at]} AND (end{at} IS NULL OR clock0 > end{at}) THEN clock0 END" for at in known}
        columns = [f"max(end{at}) AS end{at}, min({new[at]}) AS first{at}, max({new[at]}) AS last{at}" for at in known]
        return self.clauses.select(columns, f"{self.asking} CROSS JOIN {ends}")

    def _staleness(self, at: int, edge: Edge) -> str:
        until = _moment(edge, "p.")
        beyond = f"coalesce({until} - e.end{at}, {NEVER})"
        if self.question.asking.values:
            beyond = (
                f"CASE WHEN {until} >= e.first{at} THEN {until} - e.last{at} "
                f"WHEN {until} < e.first{at} THEN {until} - e.end{at} ELSE {beyond} END"
            )
        return f"{beyond} AS stale{at}"
