"""Statistics of the rows in a window before each row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from treefeat.core.settings import Amount
from treefeat.errors import TreefeatError
from treefeat.steps.shared.past.learning import Learned, Wanted
from treefeat.steps.shared.past.settings import ALL, Length, Lengths, Stat, listed
from treefeat.steps.shared.past.statistics import check_of_rows, measured
from treefeat.steps.shared.past.step import PastStep


class Rolling(PastStep[Learned]):
    verb = "rolling"

    windows: Lengths
    stats: Stat | tuple[Stat, ...]
    smoothing: Amount

    @property
    def lengths(self) -> Mapping[str, Sequence[Length]]:
        return {"windows": self.windows}

    @property
    def _stats(self) -> tuple[str, ...]:
        return ("count",) if self.columns is None and self.stats == "mean" else listed(self.stats)

    def check(self) -> None:
        super().check()
        if not self._stats:
            raise TreefeatError("stats= is empty. Pass at least one statistic.")
        if self.columns is None:
            check_of_rows(self._stats)
        if self._stats == ("ewm",) and ALL in self.windows:
            raise TreefeatError('the window of "ewm" is its half-life, which cannot be "all". Pass a length.')
        if self.smoothing and "mean" not in self._stats:
            raise TreefeatError('smoothing= draws a mean towards that of all rows. Add "mean" to stats=.')

    def wanted(self, learned: Learned) -> Iterator[Wanted]:
        columns: Sequence[str | None] = [None] if self.columns is None else self.columns
        for column, window, stat in product(columns, self.windows, self._stats):
            if (window, stat) == (ALL, "ewm"):
                continue
            subject = "rows" if column is None and not self.name else column
            for level, value in measured(learned, column, stat):
                name = self.feature_name(subject, stat, window, level, keyed=True)
                yield Wanted(name, value, stat, window, self.smoothing if stat == "mean" else 0.0)
