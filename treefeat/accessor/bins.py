"""The reports on bins and on drift, and the figures."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from treefeat.chain.history import open_frame
from treefeat.core.docstrings import documented
from treefeat.core.settings import column_name, column_names
from treefeat.errors import blame
from treefeat.frames import report, wrap
from treefeat.methods.base import Columns
from treefeat.reports import check_range
from treefeat.reports.bin_table import bin_table
from treefeat.reports.plots import Plots


@documented
class BinReports:
    _native: Any

    def bin_table(self, column: Hashable) -> Any:
        """A row per bin of a column that this chain discretized, by the source column's name."""
        with blame("bin_table"):
            frame, history = open_frame(self._native)
            return report(frame.library, bin_table(history, column_name("column", column)))

    def check_range(
        self, new: Any, *, exclude: Columns = (), max_rows: int = check_range.MAX_ROWS, seed: int = 0
    ) -> Any:
        """A row per column that the `new` frame shares with this one. A tree cannot extrapolate.

        `outside` is the share of new rows beyond this frame's range, or with a level that it lacks. `psi` is the
        population stability index, and `verdict` is "outside", "shifted" or "ok". New rows that have not been
        through this frame's chain go through it first.
        """
        with blame("check_range"):
            frame, history = open_frame(self._native)
            table = check_range.check_range(frame, history, wrap(new), column_names("exclude", exclude), max_rows, seed)
            return report(frame.library, table)

    @property
    def plot(self) -> Plots:
        """Figures: `target`, `bins`, `evaluation`, `roc`, `calibration` and `importance`."""
        return Plots(self._native)
