"""The sizes beyond which a step is refused, since it would more likely fill the memory than be meant."""

from __future__ import annotations

from treefeat.core.step import Step
from treefeat.errors import check_limit, quote

MAX_COLUMNS = 5_000  # new ones, from one step
MAX_LEVELS = 500_000  # in one lookup
MAX_FLAG_CELLS = 1_000_000_000  # rows by new columns of a byte each
MAX_NUMBER_CELLS = 200_000_000  # the same, of eight bytes each

FEW_COLUMNS = 50  # so few take about as much memory as the frame that is there already


def check_columns(count: int, limit: int, way_out: str) -> None:
    check_limit(count, "new columns would be made", "max_columns", limit, way_out)


def check_levels(name: str, count: int, limit: int, way_out: str = "Leave it out") -> None:
    check_limit(count, f"levels are in column {quote(name)}", "max_levels", limit, way_out)


def check_cells(step: Step, rows: int, columns: int) -> None:
    """For a step that has the setting `max_cells`, before its columns are made in memory."""
    if columns > FEW_COLUMNS and (limit := getattr(step, "max_cells", None)):
        found = f"cells would be made ({rows:,} rows by {columns:,} columns)"
        check_limit(rows * columns, found, "max_cells", limit, "Make fewer columns, stream a LazyFrame to a file")
