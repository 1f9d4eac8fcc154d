"""Has the steps make the candidates, so that what is judged is what is delivered."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from treefeat.algorithms.suggestions.trials import Candidate, Values
from treefeat.core.data import Context, Data, Offer
from treefeat.core.roles import Roles
from treefeat.core.step import Step, TableStep
from treefeat.driver.fitting import fit_step
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError
from treefeat.frames.frame import Frame
from treefeat.frames.past.table import Table
from treefeat.frames.polars_frames import PolarsFrame
from treefeat.frames.types import TEXTS, ColumnType
from treefeat.modelling.encoding import learn_encoding, model_matrix
from treefeat.steps.suggest.calls import Call, merged
from treefeat.steps.suggest.rows import Rows

_APART = ("text", "rolling", "join")  # their columns have the same names whichever rows they are fitted on


class Origin(NamedTuple):
    unit: Call  # the smallest call that makes the column
    siblings: Candidate  # all the columns of that call
    batch: Step  # the step that made it, along with others
    sources: tuple[str, ...]
    type: ColumnType


class Workshop:
    """A step that learns is fitted on each fold's training rows, and replayed on its test rows.

    The others run once. Those that read earlier rows keep to their gap, so test rows see their true past.
    """

    def __init__(self, rows: Rows, data: Data, groups: str | None) -> None:
        self.rows, self.folds, self.target = rows, rows.problem.folds, data.target
        self.origins: dict[str, Origin] = {}
        self.tables: dict[str, Table] = {}
        self.refusals: list[str] = []
        self._context = Context(quiet=True, target=data.target, roles=Roles(groups=groups))
        self._weighed_by = data.weighed_by
        self._taken = {name.lower() for name in data.frame.names}
        self._fixed: dict[str, pl.Series] = {name: rows.frame.series(name) for name in rows.frame.names}
        self._learned: dict[tuple[str, int], pl.Series] = {}
        self._encoded: dict[tuple[str, int | None], Values] = {}
        self._positions = [np.concatenate(fold) for fold in self.folds]

    def make(self, verb: str, **settings: Any) -> list[Candidate]:
        """What a call makes. One that its step refuses makes nothing, and leaves its reason in `refusals`."""
        call = Call(verb, settings)
        if not (units := call.units()):
            return []
        try:
            step = call.step(self.tables)
            once = _learns_nothing(call, step) and all(name in self._fixed for name in step.named())
            made = self._run(step, None if once else 0)
        except TreefeatError as error:
            self.refusals.append(str(error))
            return []
        names, size, found = made.names, len(made.names) // len(units), list[Candidate]()
        for number, unit in enumerate(units if size else ()):
            own = tuple(names[number * size : (number + 1) * size])
            if not (own[0] in self.origins and self.origins[own[0]].unit.key == unit.key):
                if any(name.lower() in self._taken for name in own):
                    continue
                self._taken.update(map(str.lower, own))
                sources = step.named() if len(units) == 1 else unit.step(self.tables).named()
                self.origins |= {name: Origin(unit, own, step, sources, made.type(name)) for name in own}
                if once:
                    self._fixed |= {name: made.series(name) for name in own}
                else:
                    self._learned |= {(name, 0): made.series(name) for name in own}
            found += [(name,) for name in own] if verb in _APART else [own]
        return found

    def cross(self, op: str, *candidates: Candidate) -> list[Candidate]:
        names = [name for (name,) in candidates]
        return self.make("cross", columns=names, ops=op, degree=len(names))

    def forget(self, candidates: Iterable[Candidate]) -> None:
        """Free the names of candidates that no trial has used."""
        names = {name for each in candidates for name in each}
        self._taken -= set(map(str.lower, names))
        self.origins = {name: each for name, each in self.origins.items() if name not in names}
        self._learned = {key: each for key, each in self._learned.items() if key[0] not in names}
        self._encoded = {key: each for key, each in self._encoded.items() if key[0] not in names}

    def type(self, name: str) -> ColumnType:
        return self.origins[name].type if name in self.origins else self.rows.columns.types[name]

    def verb(self, candidate: Candidate) -> str | None:
        """None for a column of the source."""
        return self.origins[candidate[0]].unit.verb if candidate[0] in self.origins else None

    def values(self, name: str, fold: int) -> Values:
        """As a model takes them. A level that fewer than two training rows have counts as missing."""
        if (name, fold) in self._encoded:
            return self._encoded[name, fold]
        if name in self._fixed:
            if (name, None) not in self._encoded:
                self._encoded[name, None] = self._encode(name, self._fixed[name])
            x, categorical = self._encoded[name, None]
            x = x[self._positions[fold]]
        else:
            x, categorical = self._encode(name, self._series(name, fold))
        if categorical:
            codes = np.nan_to_num(x, nan=-1).astype(np.intp) + 1
            counts = np.bincount(codes[: len(self.folds[fold].train)], minlength=codes.max() + 1)
            x = np.where(counts[codes] > 1, x, np.float32("nan"))
        return self._encoded.setdefault((name, fold), Values(x, categorical and not np.isnan(x).all()))

    def sources(self, names: Iterable[str]) -> set[str]:
        """All the columns that these are made from, directly or not."""
        direct = {source for name in names if name in self.origins for source in self.origins[name].sources}
        return direct | self.sources(direct) if direct else direct

    def chain(self, wanted: Iterable[str]) -> tuple[list[Call], list[str]]:
        """The calls that make these columns, and the other columns that they make on the way."""
        depths: dict[str, int] = {}

        def depth(name: str) -> int:
            if name in self.origins and name not in depths:
                origin = self.origins[name]
                depths.update(dict.fromkeys(origin.siblings, 1 + max(map(depth, origin.sources), default=0)))
            return depths.get(name, 0)

        wanted, calls = set(wanted), list[Call]()
        for level in range(1, max(map(depth, wanted), default=0) + 1):
            units = {each.unit.key: each.unit for name, each in self.origins.items() if depths.get(name) == level}
            calls += merged(list(units.values()))
        return calls, [name for name in self.origins if name in depths and name not in wanted]

    def _series(self, name: str, fold: int | None) -> pl.Series:
        if name in self._fixed:
            return self._fixed[name] if fold is None else self._fixed[name].gather(self._positions[fold])
        assert fold is not None
        if (name, fold) not in self._learned:
            batch = self.origins[name].batch
            try:
                made: Mapping[str, pl.Series] = self._run(batch, fold).native.to_dict()
            except TreefeatError:
                made = {}
            # A fold may not make every column, as for a tag that it lacks.
            none = pl.repeat(None, len(self._positions[fold]), dtype=pl.Float64, eager=True)
            self._learned |= {(n, fold): made.get(n, none) for n, each in self.origins.items() if each.batch is batch}
        return self._learned[name, fold]

    def _run(self, step: Step, fold: int | None) -> PolarsFrame:
        """The step's new columns: for all rows, or for a fold's."""
        read = list(step.named())
        roles = [step.target, *self._weighed_by, self._context.roles.groups] if step.target is not None else []
        frame = PolarsFrame(pl.DataFrame({n: self._series(n, fold) for n in [*read, *roles] if n is not None}))
        cut = frame.height if fold is None else len(self.folds[fold].train)
        fitted, train = fit_step(step, PolarsFrame(frame.native[:cut]), context=self._context)
        parts = [train]
        if fold is not None:
            parts.append(Replay([fitted])(PolarsFrame(frame.native[cut:]).select(read)))
        return PolarsFrame(pl.concat([_only(part, list(fitted.outputs)) for part in parts], how="vertical_relaxed"))

    def _encode(self, name: str, series: pl.Series) -> Values:
        if name in self.origins and series.dtype.is_numeric():  # a score must stay on the scale of the judged target
            x = series.cast(pl.Float64).to_numpy()
            if self.origins[name].unit.verb == "additive":
                x = (x - self.rows.center) / self.rows.unit
            if not (np.abs(x) > 2**24).any():
                return Values(x.astype(np.float32), False)
        data = Data(Offer(PolarsFrame(series.alias(name).to_frame())), "suggest", [name]).with_dates([name])
        sample = data.sample(len(series))
        x = model_matrix(sample, learn_encoding(sample, [name]))[:, 0]
        return Values(x, data.types[name].kind in TEXTS)


def _only(frame: Frame, names: Sequence[str]) -> pl.DataFrame:
    return frame.select(names).native


def _learns_nothing(call: Call, step: Step) -> bool:
    arithmetic = call.verb == "cross" and call.settings["ops"] != "cat"
    return arithmetic or call.verb == "periodic" or isinstance(step, TableStep)
