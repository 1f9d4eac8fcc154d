"""A report's table, as a list of values for each column."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from treefeat.frames.frame import Table


def stacked(tables: Iterable[Table]) -> Table:
    whole: Table = defaultdict(list)
    for table in tables:
        for name, values in table.items():
            whole[name] += values
    return dict(whole)


def rows_of(table: Table, rows: Sequence[int]) -> Table:
    return {name: [values[row] for row in rows] for name, values in table.items()}


def from_records(records: Sequence[dict[str, Any]]) -> Table:
    return {name: [record[name] for record in records] for name in records[0]}
