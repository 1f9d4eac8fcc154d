"""For steps that average the target: on the training frame, a row's own target must not reach its value."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import mul

import numpy as np

from treefeat.core.data import Data, Offer
from treefeat.core.step import Read
from treefeat.core.target import MOST_CLASSES, Target
from treefeat.errors import TreefeatError, quote
from treefeat.frames.plan import Expr
from treefeat.frames.types import CODE, FLOAT, INTEGER, USABLE

# A few rows with the same text or place may be copies of one record, target and all. Many are a level, which new rows
# will have too, so they may learn from each other.
_MOST_COPIES = 30
_MOST_COPIES_SHARE = 0.1
_ROUNDING = 1e-9  # what is left of a weight when the same rows are added and taken away again


def outcomes(target: Target, word: str, most: int = MOST_CLASSES) -> dict[str, int | None]:
    """What is averaged, by the end of its column's name: the quantity (None), or whether a row is of a class."""
    if target.n_classes > most:
        raise TreefeatError(
            f"the target {quote(target.name)} has {target.n_classes:,} classes, above the limit of {most:,} for this "
            'step. Pool the rare classes, or pass task="regression" for a quantity.'
        )
    if target.n_classes > 2:
        return {f"{word}_{label}": code for code, label in enumerate(target.labels)}
    return {word: 1 if target.classes else None}


def most_copies(rows: float) -> float:
    """Among so many rows, the most with one value that are taken for copies."""
    return max(min(_MOST_COPIES, _MOST_COPIES_SHARE * rows), 1)


def groups_of(offer: Offer) -> list[str]:
    """The column of groups, for a step to consult."""
    name = offer.roles.groups
    return [name] if name is not None and name in offer.frame and offer.roles.target is not None else []


def group_fold(data: Data, read: Read, folds: int) -> Expr | None:
    """Each row's fold if there are groups to keep whole, with null for a row that is in none."""
    name = data.roles.groups
    if name is None:
        return None
    if name not in data.frame:
        raise TreefeatError(
            f"its folds must keep the groups of {quote(name)} whole, but that column is no longer in the frame. "
            "Drop it after this step."
        )
    data.expect(name, USABLE)
    groups = data.plan.shared(name, "groups", lambda: data.levels([name])[name].values)
    if len(groups) < 2:
        return None
    dealt = np.random.default_rng(data.seed).permutation(len(groups)) % folds
    column = read(name)
    return column.plan.take(column.code(groups), dealt.tolist(), CODE)


class OutOfFold:
    """Sums over the other folds. They are part of the plan, so they agree however a lazy plan orders its rows."""

    def __init__(self, data: Data, read: Read, folds: int) -> None:
        target = read(data.target.name)
        self.plan = plan = target.plan
        self.folds, self._data = folds, data
        y = data.target.encode(target)
        if data.roles.exposure is not None:
            exposure = read(data.roles.exposure).number
            y = plan.when(exposure > 0, y / exposure)
        self._y = plan.let(y)
        amounts = [read(name).number for name in data.weighed_by]
        weight = reduce(mul, amounts) / data.weight_unit if amounts else plan.lit(1.0, FLOAT)
        self.weight = plan.let(plan.when(self._y.is_not_null(), weight, plan.lit(0.0, FLOAT)))
        by_row, by_group = plan.random_fold(folds, data.seed), group_fold(data, read, folds)
        self._fold = plan.let(by_row if by_group is None else by_group.fill_null(by_row))

    def excess(self, outcome: int | None, expected: float | Expr) -> Expr:
        """How far each row's outcome lies above what was expected, times its weight."""
        value = self._y if outcome is None else self.plan.cast(self._y == outcome, FLOAT)
        return self.plan.let(((value - expected) * self.weight).fill_null(0.0))

    def sums(self, terms: Sequence[Expr], key: Expr) -> list[Expr]:
        """For each row, the sums of these terms over the rows of the other folds that have its key, an integer."""
        plan = self.plan
        # When it streams, polars 1.36 mixes up windows whose keys are not plain columns.
        key = plan.let(key)
        own_fold = plan.let(plan.cast(key, INTEGER) * self.folds + self._fold)
        return [plan.let(plan.sum_over(term, key) - plan.sum_over(term, own_fold)) for term in terms]

    def copied(self, key: Expr) -> Expr:
        """Whether the rows with a row's key are few enough to be copies of it."""
        (rows,) = self._data.summary([self._data.plan.count()])
        ones = self.plan.cast(key.is_not_null(), FLOAT)
        return self.plan.let(self.plan.sum_over(ones, key) <= most_copies(rows))

    def if_any(self, weight: Expr, x: Expr) -> Expr:
        """A sum from `sums`, or 0 where that of the weights is: rounding must leave no trace of the row's target."""
        return self.plan.when(weight > _ROUNDING, x, self.plan.lit(0.0, FLOAT))

    def lift(self, excess: Expr, weight: Expr, smoothing: float) -> Expr:
        """The mean excess, from two sums, as if `smoothing` more rows had none."""
        return self.if_any(weight, excess / (weight + smoothing))
