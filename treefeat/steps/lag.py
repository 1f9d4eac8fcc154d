"""A column's value at an earlier moment of the same series."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from treefeat.errors import TreefeatError
from treefeat.frames.types import NUMBERS
from treefeat.steps.shared.past.clock import check_lag
from treefeat.steps.shared.past.learning import Learned, Wanted
from treefeat.steps.shared.past.reading import Value
from treefeat.steps.shared.past.settings import Length, Lengths
from treefeat.steps.shared.past.step import PastStep


class Lag(PastStep[Learned]):
    verb = "lag"

    lags: Lengths

    @property
    def lengths(self) -> Mapping[str, Sequence[Length]]:
        return {"lags": self.lags}

    def check(self) -> None:
        super().check()
        if self.columns is None:
            raise TreefeatError("columns= must name the columns whose earlier values you want.")
        for gap in self.gaps.values():
            for lag in self.lags:
                check_lag(lag, gap)

    def wanted(self, learned: Learned) -> Iterator[Wanted]:
        for name in self.columns or ():
            value = Value(name, exact=learned["columns"][name]["kind"] not in (*NUMBERS, "empty"))
            for lag in self.lags:
                yield Wanted(self.feature_name(name, "lag", lag, keyed=True), value, "lag", lag)
