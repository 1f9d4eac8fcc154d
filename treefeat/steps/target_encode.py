"""Each level's mean target, drawn towards the overall mean."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.core.data import Data
from treefeat.core.limits import check_levels
from treefeat.core.settings import Amount, Count, Several
from treefeat.core.step import ColumnStep, Feature, Read
from treefeat.errors import TreefeatError, quote
from treefeat.frames.column import Column
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT, INTEGER, ColumnType

_SMOOTHING_ROWS = (1.0, 1000.0)  # the least and the most that "auto" chooses


class TargetEncode(ColumnStep):
    verb = "target_encode"
    supervised = True

    smoothing: Amount | Literal["auto"]
    folds: Several
    max_levels: Count
    max_cells: Count

    def fit_column(self, data: Data, name: str) -> dict[str, Any]:
        keys, counts, sums = data.target_sums(data.column(name).values, squares=True)
        check_levels(name, len(keys), self.max_levels)
        data.note_spellings(name, keys)
        target = data.target
        weights = sums.sum(axis=1) if target.classes else sums[:, 0]
        if not weights.sum():
            raise TreefeatError(f"no row has both a value of {quote(self.target)} and some weight.")
        if target.classes:  # an indicator is its own square
            codes = range(target.n_classes) if target.n_classes > 2 else [1]
            moments = {code: (sums[:, code], sums[:, code]) for code in codes}
        else:
            moments = {0: (sums[:, 1], sums[:, 2])}
        levels = [key for key in keys if key is not None]
        row_weight = 1.0 if self.weight is None else weights.sum() / sum(counts)
        encodings = []
        for code, (totals, squares) in moments.items():
            prior = totals.sum() / weights.sum()
            rows = (
                _smoothing(weights / row_weight, totals / row_weight, squares / row_weight)
                if self.smoothing == "auto"
                else self.smoothing
            )
            smoothing = max(float(rows) * row_weight, 1e-12)
            means = (totals + smoothing * prior) / (weights + smoothing)
            center = 0.0 if target.classes else data.center
            encodings.append({
                "suffix": f"target_{target.labels[code]}" if target.n_classes > 2 else "target",
                "class": code if target.classes else None,
                "prior": center + prior,
                "smoothing": smoothing,
                "means": (center + means[: len(levels)]).tolist(),
            })  # fmt: skip
        return {"levels": levels, "encodings": encodings}

    def column_features(self, learned: Any, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        code = column.plan.let(column.code_or_next(learned["levels"]))
        for each in learned["encodings"]:
            yield each["suffix"], column.plan.take(code, [*each["means"], each["prior"]], FLOAT), FLOAT

    def training_features(self, learned: dict[str, Any], read: Read, data: Data) -> Iterator[Feature]:
        """A row's own target must not reach its value, so it is encoded from the other folds.

        The folds and their sums are part of the same plan. They agree however a lazy plan orders its rows.
        """
        target = read(data.target.name)
        plan = target.plan
        y = plan.let(data.target.encode(target))
        weight = plan.lit(1.0, FLOAT) if self.weight is None else read(self.weight).number / data.weight_unit
        weight = plan.let(plan.when(y.is_not_null(), weight, plan.lit(0.0, FLOAT)))
        fold = plan.let(plan.random_fold(self.folds, self.seed))
        for name, about in learned.items():
            column = read(name)
            code = plan.let(column.code(about["levels"]))
            cell = plan.let(plan.cast(code, INTEGER) * self.folds + fold)
            others = plan.let(plan.sum_over(weight, code) - plan.sum_over(weight, cell))
            for each in about["encodings"]:
                value = y if each["class"] is None else plan.cast(y == each["class"], FLOAT)
                excess = plan.let(((value - each["prior"]) * weight).fill_null(0.0))
                total = plan.sum_over(excess, code) - plan.sum_over(excess, cell)
                # Where the other folds lack the level, rounding must not leave a trace of the row's target.
                lift = plan.when(
                    others > each["smoothing"] * 1e-9 + 1e-9, total / (others + each["smoothing"]), plan.lit(0.0, FLOAT)
                )
                encoded = plan.when(~column.missing, lift + each["prior"])
                yield Feature(f"{name}_{each['suffix']}", encoded, FLOAT, (name,))

    def describe_column(self, learned: Any, type: ColumnType) -> str:
        return f"means of {len(learned['levels']):,} levels, smoothing {learned['encodings'][0]['smoothing']:.3g}"


def _smoothing(rows: Floats, totals: Floats, squares: Floats) -> float:
    """The variance within levels over the variance between them: the empirical Bayes weight of the prior."""
    seen = rows > 0
    rows, totals, n, levels = rows[seen], totals[seen], rows.sum(), seen.sum()
    if levels < 2 or n - levels < 1:
        return _SMOOTHING_ROWS[1]
    explained = (totals**2 / rows).sum()
    within = max(squares.sum() - explained, 0.0) / (n - levels)
    between = (explained - totals.sum() ** 2 / n - (levels - 1) * within) / (n - (rows**2).sum() / n)
    return float(np.clip(within / between if between > 0 else np.inf, *_SMOOTHING_ROWS))
