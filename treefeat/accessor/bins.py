"""The reports on bins and on drift, and the figures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from treefeat.chain.history import open_frame
from treefeat.core.docstrings import documented
from treefeat.core.settings import column_names
from treefeat.core.step import FittedStep
from treefeat.errors import blame
from treefeat.frames import report
from treefeat.methods.base import Columns
from treefeat.recipe.bin_reports import BinTables
from treefeat.recipe.bin_table import Before
from treefeat.reports import check_range
from treefeat.reports.plots import Plots


@documented
class BinReports(BinTables):
    _native: Any

    def _bins(self) -> tuple[str, Sequence[FittedStep], Before]:
        frame, history = open_frame(self._native)
        return frame.library, history.steps, history.before

    def check_range(
        self, new: Any, *, exclude: Columns = (), max_rows: int = check_range.MAX_ROWS, seed: int = 0
    ) -> Any:
        """A row per column that the `new` frame shares with this one. A tree cannot extrapolate.

        `outside` is the share of new rows beyond this frame's range, or with a level that it lacks. `psi` is the
        population stability index, and `verdict` is "outside", "shifted" or "ok". The columns that this frame's chain
        read and then dropped are checked too.

        Parameters
        ----------
        new : frame
            The rows to check, of any supported library. If they have not been through the chain, they go through it.
        exclude : name, list of names or polars selector
            Columns not to check, such as an id.
        max_rows : int
            The most rows to read of each frame. The range and the levels always come from all of this one's.
        """
        with blame("check_range"):
            (frame, history), excluded = open_frame(self._native), column_names("exclude", exclude)
            table = check_range.check_range(frame, history, *open_frame(new), excluded, max_rows, seed)
            return report(frame.library, table)

    @property
    def plot(self) -> Plots:
        """Figures: `target`, `bins`, `evaluation`, `roc`, `calibration` and `importance`."""
        return Plots(self._native)
