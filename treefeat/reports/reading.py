"""A frame's rows in memory, for a report."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.splits import Splits, level_splits, needed_splits
from treefeat.algorithms.texts import ID_NAME, are_prose, separator_of
from treefeat.chain.history import History
from treefeat.core.data import Data, Offer, Sample
from treefeat.core.roles import Roles
from treefeat.core.sequence import report_roles
from treefeat.core.settings import Seed, at_least, checked
from treefeat.evaluation.source import as_held
from treefeat.frames.frame import Frame
from treefeat.frames.selectors import resolve
from treefeat.frames.types import TEXTS, ColumnType

MAX_ROWS = 50_000
_ID_SHARE = 0.95
_FEWEST_IDS = 20


def sample_with_target(
    frame: Frame,
    history: History,
    target: Hashable,
    max_rows: int,
    *,
    columns: str | None = None,
    seed: int,
    **said: Any,
) -> Sample:
    """At most about `max_rows` rows that have a target, with ISO text read as dates."""
    max_rows = checked("max_rows", max_rows, Annotated[int, at_least(100)])
    said["target"] = target
    roles = report_roles(history.steps, Roles(**said))
    offer = Offer(frame, replace(roles, exclude=resolve(roles.exclude, frame)))
    data = Data(offer, "profile", None if columns is None else [columns], seed=checked("seed", seed, Seed))
    return as_held(data, history.steps).sample(max_rows)


class Feature:
    """One column of a sample as numbers, with NaN where it is missing. Text is held as the positions of `levels`."""

    def __init__(self, sample: Sample, name: str) -> None:
        self.sample, self.name = sample, name
        self.type: ColumnType = sample.data.types[name]
        self.ordered = self.type.kind not in TEXTS
        unordered = self.type.scale == "unordered"
        self.levels = sample.data.levels([name])[name].values if unordered else list(self.type.levels or ())
        column = sample.data.column(name)
        self.x: Floats = sample.arrays([column.number if self.ordered else column.code(self.levels)])[0].astype(float)
        self.known = ~np.isnan(self.x)
        self.distinct = len(np.unique(self.x[self.known]))
        self.is_prose = not self.ordered and are_prose(self.levels)
        self.tag_separator = None if self.ordered else separator_of(self.levels)

    @property
    def is_id(self) -> bool:
        """Text that seldom repeats and has no parts that do, or such integers under a name that says so."""
        count = int(self.known.sum())
        if count < _FEWEST_IDS or self.distinct < _ID_SHARE * count:
            return False
        if self.ordered:
            return self.type.kind == "integer" and bool(ID_NAME.search(self.name))
        return not (self.is_prose or self.tag_separator)

    @property
    def codes(self) -> Indices:
        """Of text, where missing is the last level."""
        return np.where(self.known, self.x, len(self.levels)).astype(np.intp)

    def splits(self) -> Splits:
        sample, n_classes = self.sample, self.sample.data.target.n_classes
        if self.ordered:
            return needed_splits(self.x, sample.labels, sample.weights, n_classes=n_classes)
        return level_splits(self.codes, sample.labels, sample.weights, n_classes=n_classes)
