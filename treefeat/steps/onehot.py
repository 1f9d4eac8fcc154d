"""One flag per level."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from treefeat.core.data import Data
from treefeat.core.limits import check_columns
from treefeat.core.names import distinct_safe
from treefeat.core.settings import Count, Size
from treefeat.core.statistics import Levels
from treefeat.core.step import ColumnStep
from treefeat.errors import listing, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import INDICATOR, ColumnType, integers_to
from treefeat.frames.values import label


class Onehot(ColumnStep):
    verb = "onehot"

    min_frequency: Size | None
    max_categories: Count | None
    drop_first: bool
    max_columns: Count
    max_cells: Count

    def fit(self, data: Data) -> dict[str, Any]:
        pools = self.min_frequency or self.max_categories
        found = data.levels(data.columns, None if pools else self._check_levels)
        learned = {name: self._choose_levels(data, name, levels) for name, levels in found.items()}
        self._check_levels(listing(learned), sum(len(each["levels"]) for each in learned.values()))
        return learned

    def _check_levels(self, name: str, count: int) -> None:
        way_out = f"Pool the rare levels of {quote(name)} with min_frequency= or max_categories=, use count_encode"
        check_columns(count, self.max_columns, way_out)

    def _choose_levels(self, data: Data, name: str, levels: Levels) -> dict[str, Any]:
        values, counts, missing = levels
        data.note_spellings(name, values)
        least = self.min_frequency or 0
        least *= (sum(counts) + missing) * (1 - 1e-12) if isinstance(least, float) else 1
        kept = [position for position, count in enumerate(counts) if count >= least]
        if self.max_categories and len(kept) + (len(kept) < len(values)) > self.max_categories:
            kept = sorted(sorted(kept, key=lambda position: -counts[position])[: self.max_categories - 1])
        extras = ["other"] * (len(kept) < len(values)) + ["missing"] * bool(missing)
        taken = extras + ["missing"] * (f"{name}_missing" in data.frame)  # as fill_na leaves it
        labels = distinct_safe((label(values[position], data.types[name]) for position in kept), taken)
        return {"levels": [values[position] for position in kept], "labels": labels, "extras": extras}

    def column_features(self, learned: Any, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        plan, count = column.plan, len(learned["levels"])
        code = plan.let(plan.cast(column.code(learned["levels"]), integers_to(count)).fill_null(count))
        flags = [(name, code == position) for position, name in enumerate(learned["labels"])]
        extras = {"other": (code == count) & ~column.missing, "missing": column.missing}
        for name, flag in [*flags[self.drop_first :], *((name, extras[name]) for name in learned["extras"])]:
            yield name, plan.cast(flag, INDICATOR), INDICATOR

    def describe_column(self, learned: Any, type: ColumnType) -> str:
        return f"levels: {listing([*learned['labels'], *learned['extras']])}"
