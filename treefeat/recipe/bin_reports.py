"""The methods that report on fitted bins, written once for the accessor and for `Recipe`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from treefeat.core.docstrings import documented
from treefeat.core.settings import Name, checked, column_name
from treefeat.core.step import FittedStep
from treefeat.errors import blame
from treefeat.frames import report, wrap
from treefeat.recipe import bin_table, monitoring
from treefeat.recipe.bin_table import Before
from treefeat.recipe.monitoring import Period


@documented
class BinTables(ABC):
    @abstractmethod
    def _bins(self) -> tuple[str, Sequence[FittedStep], Before]:
        """The library to answer in, the fitted steps and, if that is at hand, what each was given."""

    def bin_table(self, column: Hashable | Iterable[Hashable] = None) -> Any:
        """A row per bin: its label and ends, its training rows, and the target among them.

        >>> frame = pl.DataFrame({"x": [1, 2, 8, 9], "y": [0, 1, 1, 1]})
        >>> frame.tf.discretize("x", [5], target="y").tf.bin_table("x")["label", "count", "positives"].rows()
        [('(-inf, 5)', 2, 1), ('[5, inf)', 2, 2)]

        Parameters
        ----------
        column : name or list of names, optional
            The columns to show, as they were named to `discretize`. The default is all of them.
        """
        with blame("bin_table"):
            library, steps, before = self._bins()
            chosen: str | tuple[str, ...] | None = None
            if isinstance(column, Iterable) and not isinstance(column, str):
                chosen = checked("column", column, tuple[Name, ...])
            elif column is not None:
                chosen = column_name("column", column)
            return report(library, bin_table.bin_table(steps, before, chosen))

    def bin_summary(self) -> Any:
        """A row per column that was discretized against two classes, strongest first, with its IV, Gini and KS."""
        with blame("bin_summary"):
            library, steps, _ = self._bins()
            return report(library, bin_table.bin_summary(steps))

    def points_table(self) -> Any:
        """The scorecard: a row per bin of each of its columns. The points of a row's bins add up to its score."""
        with blame("points_table"):
            library, steps, _ = self._bins()
            return report(library, bin_table.points_table(steps))

    def monitor(self, new: Any, *, by: Hashable = None, period: Period = None, summary: bool = False) -> Any:
        """How new rows fill each bin, and each band of a scorecard's score, beside the training rows.

        Parameters
        ----------
        new : frame
            Rows as they were before the chain, of any supported library. If they hold the target, its mean is shown.
        by : name, optional
            A column of `new` that splits it into periods or segments.
        period : "day", "week", "month", "quarter" or "year", optional
            How long a period is, where `by` holds dates. The default is a month.
        summary : bool
            Whether to give a row per column, with its population stability index, rather than a row per bin.
        """
        with blame("monitor"):
            library, steps, before = self._bins()
            name, period = checked("by", by, Name | None), checked("period", period, Period)
            summary = checked("summary", summary, bool)
            return report(library, monitoring.monitor(steps, before, wrap(new), name, period, summary))
