"""Each level's mean target, drawn towards the overall mean."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, TypedDict

import numpy as np

from treefeat.algorithms.arrays import Floats
from treefeat.core.data import Data, Offer, TargetSums
from treefeat.core.limits import check_cells, check_levels
from treefeat.core.settings import Amount, Count, Name, rule
from treefeat.core.step import ColumnStep, Feature, Read
from treefeat.errors import TreefeatError, quote
from treefeat.frames.column import Column
from treefeat.frames.frame import EagerFrame
from treefeat.frames.plan import Expr
from treefeat.frames.types import FLOAT, ColumnType
from treefeat.steps.shared.out_of_fold import OutOfFold, groups_of, outcomes

_SMOOTHING_ROWS = (1.0, 1000.0)  # the least and the most that "auto" chooses
_BATCH = 16  # columns summed together: enough for every core, and few enough to refuse one of ids in good time
_CELLS_PER_MEAN = 40  # summed, listed and saved, a mean takes the memory of so many numbers in a frame

Folds = Annotated[int, rule("a whole number from 2 to 1,000,000,000", lambda n: type(n) is int and 2 <= n <= 10**9)]
Encoding = TypedDict(
    "Encoding", {"suffix": str, "class": int | None, "prior": float, "smoothing": float, "means": list[float]}
)


class Means(TypedDict):
    levels: list[Any]
    encodings: list[Encoding]  # one, or one for each class beyond two


class TargetEncode(ColumnStep[Means]):
    verb = "target_encode"
    supervised = True

    smoothing: Amount | Literal["auto"]
    folds: Folds
    exposure: Name | None
    max_levels: Count
    max_cells: Count

    def consults(self, offer: Offer, columns: Sequence[str]) -> list[str]:
        return groups_of(offer)

    def fit(self, data: Data) -> dict[str, Means]:
        if (classes := data.target.n_classes) > 2:
            for name in data.columns:
                data.levels([name], lambda name, count: self._check_means(name, count, classes))
            check_cells(
                self, data.frame.height if isinstance(data.frame, EagerFrame) else 0, classes * len(data.columns)
            )
        learned: dict[str, Means] = {}
        for start in range(0, len(data.columns), _BATCH):
            names = data.columns[start : start + _BATCH]
            found = data.target_sums_by([data.column(name).values for name in names], squares=True)
            learned |= {name: self._means(data, name, each) for name, each in zip(names, found, strict=True)}
        return learned

    def _check_means(self, name: str, levels: int, classes: int) -> None:
        if levels * classes * _CELLS_PER_MEAN > self.max_cells:
            raise TreefeatError(
                f"the {levels:,} levels of {quote(name)} by {classes:,} classes make {levels * classes:,} means, and "
                f"the limit of {self.max_cells:,} cells allows {self.max_cells // _CELLS_PER_MEAN:,}. Pool the rare "
                "levels or classes, use count_encode, or raise max_cells=."
            )

    def _means(self, data: Data, name: str, found: TargetSums) -> Means:
        keys, _, sums = found
        check_levels(name, len(keys), self.max_levels)
        data.note_spellings(name, keys)
        weights = sums.sum(axis=1) if data.target.classes else sums[:, 0]
        if not weights.sum():
            raise TreefeatError(f"no row has both a value of {quote(self.target)} and some weight.")
        levels = [key for key in keys if key is not None]
        encodings: list[Encoding] = []
        for suffix, code in outcomes(data.target, "target").items():
            totals, squares = sums[:, 1:].T if code is None else (sums[:, code], sums[:, code])  # 0 and 1 are squares
            prior, center = totals.sum() / weights.sum(), data.center if code is None else 0.0
            rows = _smoothing(weights, totals, squares) if self.smoothing == "auto" else self.smoothing
            smoothing = max(float(rows), 1e-12)
            means = center + (totals + smoothing * prior) / (weights + smoothing)
            encodings.append({
                "suffix": suffix,
                "class": code,
                "prior": center + prior,
                "smoothing": smoothing,
                "means": means[: len(levels)].tolist(),
            })  # fmt: skip
        return {"levels": levels, "encodings": encodings}

    def column_features(self, learned: Means, column: Column) -> Iterator[tuple[str, Expr, ColumnType]]:
        code = column.plan.let(column.code_or_next(learned["levels"]))
        for each in learned["encodings"]:
            yield each["suffix"], column.plan.take(code, [*each["means"], each["prior"]], FLOAT), FLOAT

    def training_features(self, learned: dict[str, Means], read: Read, data: Data) -> Iterator[Feature]:
        others = OutOfFold(data, read, self.folds)
        for name, about in learned.items():
            column = read(name)
            excesses = [others.excess(each["class"], each["prior"]) for each in about["encodings"]]
            weight, *excesses = others.sums([others.weight, *excesses], column.code(about["levels"]))
            for each, excess in zip(about["encodings"], excesses, strict=True):
                encoded = column.plan.when(
                    ~column.missing, others.lift(excess, weight, each["smoothing"]) + each["prior"]
                )
                yield Feature(f"{name}_{each['suffix']}", encoded, FLOAT, (name,))

    def describe_column(self, learned: Means, type: ColumnType) -> str:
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
