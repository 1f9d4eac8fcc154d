"""Text as categories with the training levels."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, TypedDict

from treefeat.core.data import Data, Offer
from treefeat.core.limits import check_levels
from treefeat.core.names import distinct
from treefeat.core.settings import Count, Size
from treefeat.core.statistics import Levels
from treefeat.core.step import Description, Feature, FittedStep, Read, Step
from treefeat.errors import listing
from treefeat.frames.types import DATES, TEXTS, ColumnType
from treefeat.frames.values import label
from treefeat.steps.shared.pooling import common_levels


class Category(TypedDict):
    levels: list[Any]
    labels: list[str]  # with one more at the end, if the rare levels were pooled


class Categorize(Step[dict[str, Category]]):
    verb = "categorize"
    if_lacking = "If that is the target, keep it from categorize with exclude= or roles(target=...)."

    min_frequency: Size | None
    max_categories: Count | None
    max_levels: Count

    def choose(self, offer: Offer) -> list[str]:
        if self.columns is not None:
            return super().choose(offer)
        return [name for name in offer.others(TEXTS | {"empty", "boolean"}) if name not in offer.context.targets]

    def reading(self, data: Data) -> Data:
        return data.inferred() if self.columns is None else super().reading(data)

    def fit(self, data: Data) -> dict[str, Category]:
        # As levels, the dates of new rows would all be new, and so missing.
        names = [name for name in data.columns if self.columns or data.types[name].kind not in DATES]
        way_out = "Pool the rare ones with min_frequency= or max_categories=, leave it out"
        check = partial(check_levels, limit=self.max_levels, way_out=way_out)
        found = data.levels(names, None if self.min_frequency or self.max_categories else check)
        if self.columns is None:  # booleans need no help, unless gaps make pandas hold them as objects
            found = {name: each for name, each in found.items() if data.types[name].kind != "boolean" or each.missing}
        learned = {name: self._category(data, name, levels) for name, levels in found.items()}
        for name, category in learned.items():
            check(name, len(category["levels"]))
        return learned

    def _category(self, data: Data, name: str, levels: Levels) -> Category:
        values, counts, missing = levels
        type = data.types[name]
        data.note_spellings(name, values)
        kept = [
            values[at] for at in common_levels(counts, sum(counts) + missing, self.min_frequency, self.max_categories)
        ]
        if type.ordered and type.levels:
            kept.sort(key={level: place for place, level in enumerate(type.levels)}.__getitem__)
        labels = [label(value, type) for value in kept]
        if len(set(labels)) < len(labels):  # the hour that comes twice when clocks go back
            labels = distinct(labels)
        if len(kept) < len(values):
            labels += distinct(["other"], labels)
        return {"levels": kept, "labels": labels}

    def features(self, learned: dict[str, Category], read: Read) -> Iterator[Feature]:
        for name, category in learned.items():
            column, levels = read(name), category["levels"]
            code = column.code_or_next(levels) if len(category["labels"]) > len(levels) else column.code(levels)
            type = ColumnType("category", levels=tuple(category["labels"]) or ("missing",))  # XGBoost needs one
            yield Feature(name, column.plan.category(code, type), type, (name,), verbatim=True)

    def describe(self, fitted: FittedStep[dict[str, Category]]) -> Iterator[Description]:
        return (([name], f"levels: {listing(each['labels'])}") for name, each in fitted.learned.items())
