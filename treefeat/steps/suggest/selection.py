"""The features so far, the evidence that a change to them needs, and the account of each decision."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from treefeat.algorithms.suggestions.screening import Screen
from treefeat.algorithms.suggestions.trials import Candidate, Features, Gain, Trials
from treefeat.frames.types import NUMBERS, TEXTS
from treefeat.steps.suggest.rows import MOST_CLASSES
from treefeat.steps.suggest.workshop import Workshop

MANY_LEVELS = 10  # from here on, trees can memorize the rows by their level
NEEDLESS = 0.001  # a share of the loss that is not worth a column

_LEAST_GAIN = 0.003
_HINT, _CLEAR, _PROOF = 1.0, 2.0, 3.0  # standard errors


class Trial(TypedDict):
    stage: str
    candidates: int  # the columns that were looked at
    add: list[str]
    drop: list[str]
    gain: float | None
    error: float | None
    kept: bool
    reason: str


class Selection:
    def __init__(
        self, workshop: Workshop, names: Sequence[str], keep: Collection[str], top: int, learning: Mapping[str, Any]
    ) -> None:
        """`learning` holds the settings of a step that learns from the target."""
        self.workshop, self.top, self.learning = workshop, top, learning
        self.rows, self.columns, self.names = workshop.rows, workshop.rows.columns, list(names)
        self.trials = Trials(self.rows.problem, workshop.values)
        self.raw: Features = tuple((name,) for name in names if name in self.columns.types)
        self.features = self.raw
        self.stage, self.account = "", list[Trial]()
        self._kept = {(name,) for name in keep}

    # What the stages ask

    def learn(self, verb: str, **settings: Any) -> list[Candidate]:
        """What a step makes from the target."""
        if self.workshop.target.n_classes > MOST_CLASSES and verb != "breakpoint":
            return []
        learning = {key: value for key, value in self.learning.items() if value is not None}
        return self.workshop.make(verb, **settings, **learning)

    @property
    def usage(self) -> dict[Candidate, float]:
        return self.trials.usage(self.features)

    def by_usage(self, names: Sequence[str]) -> list[str]:
        """Columns of the source, those first that the trees use most: now, or before anything changed."""
        now, first = self.usage, self.trials.usage(self.raw)
        return sorted(names, key=lambda name: -max(now.get((name,), 0), first.get((name,), 0)))

    def numbers(self) -> dict[str, float]:
        """The features that are single measurements, with their usage."""
        return {
            name: share
            for (name, *others), share in self.usage.items()
            if not others and self.workshop.type(name).kind in NUMBERS and self.distinct(name) > 2
        }

    def categories(self) -> list[str]:
        """The source's columns whose levels recur, by usage."""
        return self.by_usage([name for name in self.columns.of_kind(TEXTS, self.names) if self.columns.recur(name)])

    def has_many_levels(self, candidate: Candidate) -> bool:
        return self.workshop.type(candidate[0]).kind in TEXTS and self.distinct(candidate[0]) >= MANY_LEVELS

    def screen(self, *, early: bool = False) -> Screen:
        return Screen(self.trials, self.trials.residuals(self.features, early=early))

    def distinct(self, name: str) -> int:
        if name in self.columns.types:
            return self.columns.distinct(name)
        x = self.workshop.values(name, 0).x
        return len(np.unique(x[~np.isnan(x)]))

    # Changes

    def shortlist(self, pool: Sequence[Candidate], most: int) -> list[Candidate]:
        """At most so many columns of the pool: those that a model of them and the features uses most."""
        pool, most = self._novel(pool), min(most, self.top)
        if _width(pool) <= most:
            return pool
        rivals = [each for each in self.features if not self.has_many_levels(each)]
        ranking = self.trials.ranking((*rivals, *pool))
        return _first([each for each, share in ranking.items() if share and each in pool], most)

    def offer(self, pool: Sequence[Candidate], most: int) -> bool:
        return self.attempt(self.shortlist(pool, most), looked_at=_width(pool))

    def attempt(
        self, add: Sequence[Candidate] = (), drop: Collection[Candidate] = (), z: float = 1.25, looked_at: int = 0
    ) -> bool:
        """Make a change if it gains `z` standard errors, and more where a mistake would be costly.

        Along time even a real gain differs from stretch to stretch, so its error grows with it, and less is asked.
        """
        return self._judge(self._changed(add, drop), z, _CLEAR if self.rows.problem.forward else _PROOF, looked_at)

    def expect(self, add: Sequence[Candidate] = (), drop: Collection[Candidate] = ()) -> bool:
        """Make a change that there is a reason to expect a gain from, unless the gain is very doubtful."""
        return self._judge(self._changed(add, drop), _HINT / 2, _HINT / 2, 0)

    def inform(self, add: Sequence[Candidate], looked_at: int = 0) -> bool:
        """Add what no column says yet: a past, or another table. That seldom hurts, so it needs less evidence.

        Trees that memorize ids have no use for it, so it is also tried in their place. Every fold has a say in that,
        since ids fail where new ones turn up, which may be in just one.
        """
        if not add:
            return False
        ids = [each for each in (*self.features, *add) if self.has_many_levels(each)]
        options = [self._changed(add, ()), self._changed([each for each in add if each not in ids], ids)]
        best = min(filter(None, options), key=self.trials.loss)
        return self._judge(best, _HINT, _HINT, looked_at)

    def _judge(self, new: Features, z: float, most: float, looked_at: int) -> bool:
        if not new or new == self.features:
            return False
        gain = self.trials.compare(self.features, new)
        needed = min(z + 50 * gain.error, most)
        if gain.share <= _LEAST_GAIN:
            reason = "the loss rose" if gain.share < 0 else f"the loss fell by less than {_LEAST_GAIN:.1%}"
            return self._decide(new, gain, False, reason, looked_at)
        reason = f"the loss fell by {gain.z:.1f} standard errors, and {needed:.1f} were needed"
        return self._decide(new, gain, gain.z > needed, reason, looked_at)

    def simplify(self, drop: Collection[Candidate], tolerance: float = 0.0) -> bool:
        """Remove features without proof of a gain, if the loss rises by no more than this share."""
        new = self._changed((), drop)
        if not new or new == self.features:
            return False
        gain = self.trials.compare(self.features, new)
        kept = gain.share >= -tolerance
        return self._decide(new, gain, kept, "they are not needed" if kept else "the loss rose")

    def distrust(self, drop: Collection[Candidate], *, may_trend: bool, has_past: bool) -> bool:
        """Remove a clock unless it helps, or the target has a trend that the model would miss without it.

        The target's own past carries a trend forward. Beside it, a clock only bets that the latest rise or fall will
        go on for ever, so it must help clearly.
        """
        new = self._changed((), drop)
        if not new or new == self.features:
            return False
        if may_trend and not has_past and self.trials.lags_behind(new):
            return self.expect(drop=drop)
        gain = self.trials.compare(self.features, new)
        kept = gain.z > -(_CLEAR if has_past else _HINT)
        return self._decide(new, gain, kept, "it brings no clear gain" if kept else "the loss rose")

    def reconsider(self, dropped: Sequence[Candidate]) -> None:
        """Bring dropped columns back, unless the features as they are now still do clearly better without them."""
        if dropped:
            gain = self.trials.compare(self.features, new := (*self.features, *dropped))
            harmful = gain.z < -_HINT and gain.share < -_LEAST_GAIN
            self._decide(new, gain, not harmful, "the loss rose" if harmful else "they no longer do clear harm")

    def conclude(self) -> None:
        """Any change can win by luck when there is nothing to predict, so the model must beat a constant."""
        if self.features != self.raw and (signal := self.trials.signal(self.features)).z <= _PROOF:
            self._decide(self.raw, signal, True, "even with the changes, a model does no better than a constant")

    def note(self, reason: str) -> None:
        """Enter something that led to no trial."""
        self.account.append(
            Trial(stage=self.stage, candidates=0, add=[], drop=[], gain=None, error=None, kept=False, reason=reason)
        )

    def _changed(self, add: Sequence[Candidate], drop: Collection[Candidate]) -> Features:
        """Where `top` leaves no room for what is added, the new features that are used least make way."""
        staying = [each for each in self.features if each not in drop or each in self._kept]
        made = [each for each in staying if each not in self.raw]
        add = _first([each for each in dict.fromkeys(add) if each not in staying], self.top)
        if _width([*made, *add]) > self.top:
            rivals = [each for each in staying if each in made or not self.has_many_levels(each)]
            ranked = [each for each in self.trials.ranking((*rivals, *add)) if each not in self.raw]
            chosen = {*self.raw, *_first(ranked, self.top)}
            if chosen.isdisjoint(add):
                return self.features
            return tuple(each for each in (*staying, *add) if each in chosen)
        return (*staying, *add)

    def _novel(self, pool: Sequence[Candidate]) -> list[Candidate]:
        """Those that vary, and are no copy of a feature or of each other."""

        def content(candidate: Candidate) -> int:
            return hash(b"".join(self.workshop.values(name, 0).x.tobytes() for name in candidate))

        def varies(name: str) -> bool:
            x = self.workshop.values(name, 0).x
            return not (np.isnan(x).all() or (x == x[0]).all())

        first = {content(each): each for each in reversed([*self.features, *pool])}
        novel = set(first.values()) - set(self.features)
        return [each for each in dict.fromkeys(pool) if each in novel and any(map(varies, each))]

    def _decide(self, new: Features, gain: Gain, kept: bool, reason: str, looked_at: int = 0) -> bool:
        add = [name for each in new if each not in self.features for name in each]
        drop = [name for each in self.features if each not in new for name in each]
        repeated = any(
            (each["add"], each["drop"], each["gain"]) == (add, drop, round(gain.share, 4)) for each in self.account
        )
        if repeated and not kept:
            return False
        self.account.append(
            Trial(
                stage=self.stage, candidates=max(looked_at, len(add)), add=add, drop=drop,
                gain=round(gain.share, 4), error=round(gain.error, 4), kept=kept, reason=reason,
            )
        )  # fmt: skip
        if kept:
            self.features = new
        return kept


def _width(candidates: Sequence[Candidate]) -> int:
    return sum(map(len, candidates))


def _first(candidates: Sequence[Candidate], columns: int) -> list[Candidate]:
    """In order, those that fit into so many columns."""
    chosen: list[Candidate] = []
    for each in candidates:
        if _width(chosen) + len(each) <= columns:
            chosen.append(each)
    return chosen
