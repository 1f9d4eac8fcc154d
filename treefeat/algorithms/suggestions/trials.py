"""Scores sets of features on held-out rows, with a quick boosted model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import LARGEST, Floats, Fold, Indices
from treefeat.algorithms.boosting import MOST_LEVELS, data_matrix, objective, total_gains
from treefeat.algorithms.suggestions.candidates import Candidate, Problem

Features = tuple[Candidate, ...]

FOLDS = 4
_HELD_OUT_ROWS = 7_000  # small frames are reshuffled until about this many have been scored
_MOST_HELD_OUT_ROWS = 15_000
_TIME_BLOCKS = 50
_MOST_ROUNDS = 100


class Split(NamedTuple):
    folds: list[Fold]
    units: Indices  # rows of one unit are not independent evidence
    forward: bool


def forward_split(folds: list[Fold], time: Floats) -> Split:
    return Split(folds, np.searchsorted(np.sort(time), time) * _TIME_BLOCKS // len(time), forward=True)


def shuffled_split(problem: Problem, groups: Indices | None, seed: int) -> Split:
    """By group, else stratified. Folds that could not be scored are left out."""
    n, p = problem.x.shape
    rng = np.random.default_rng(seed)
    units = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
    masks = []
    for _ in range(np.clip(round(_HELD_OUT_ROWS / n / max(1, p / 30)), 1, 4)):
        fold = _stratified(problem.y, rng) if groups is None else rng.permutation(units.max() + 1)[units] % FOLDS
        masks += [(fold != k, fold == k) for k in range(FOLDS)]
    if n > _MOST_HELD_OUT_ROWS:
        masks = masks[: max(2, FOLDS * _MOST_HELD_OUT_ROWS // n)]
    folds = [Fold(np.flatnonzero(train), np.flatnonzero(test)) for train, test in masks if train.any() and test.any()]
    return Split(folds, units, forward=False)


def _stratified(y: Floats, rng: np.random.Generator) -> Indices:
    """Rows with neighbouring targets go to different folds."""
    order = np.lexsort((rng.random(len(y)), y))
    dealt = rng.permuted(np.tile(np.arange(FOLDS), (len(y) // FOLDS + 1, 1)), axis=1).ravel()
    return dealt[np.argsort(order)]


class Gain(NamedTuple):
    """The share by which RMSE or log loss fell, and its standard error."""

    share: float
    error: float

    @property
    def z(self) -> float:
        return self.share / self.error if self.error else 0.0


@dataclass(frozen=True)
class _Fit:
    """One model on one fold's test rows."""

    loss: Floats
    constant_loss: Floats
    residuals: Floats
    early_residuals: Floats
    worth: Floats  # per feature: the rise in loss without its contributions
    usage: Floats  # per feature: its gain in training


class Trials:
    def __init__(self, problem: Problem, split: Split) -> None:
        self.problem, self.split = problem, split
        self.first_pass = split.folds[:FOLDS]  # no row is tested twice in these
        self.rows = np.concatenate([fold.test for fold in self.first_pass])
        self._fits: dict[tuple[Features, int], _Fit] = {}
        self._learned: dict[tuple[Candidate, int], Sequence[Floats]] = {}

    def compare(self, old: Features, new: Features) -> Gain:
        """Fold by fold, until the answer is plain."""
        before, after = [], []
        for fold in range(len(self.split.folds)):
            before.append(self._fit(old, fold).loss)
            after.append(self._fit(new, fold).loss)
            gain = self._gain(before, after)
            hopeless, certain = gain.z < min(0.5 * fold - 1.5, 0.5), fold >= FOLDS - 1 and gain.z > 3
            if (hopeless or certain) and not self.split.forward:
                break
        return gain

    def signal(self, features: Features) -> Gain:
        """The gain over predicting a constant."""
        fits = self._first_fits(features)
        return self._gain([fit.constant_loss for fit in fits], [fit.loss for fit in fits])

    def worth(self, features: Features) -> dict[Candidate, float]:
        """The share by which each feature's contributions lower the held-out loss."""
        fits = self._first_fits(features)
        total = sum(fit.loss.sum() for fit in fits) or 1
        return dict(zip(features, np.sum([fit.worth for fit in fits], axis=0) / total, strict=True))

    def usage(self, features: Features) -> dict[Candidate, float]:
        """Each feature's share of the gain in training."""
        gains = np.sum([fit.usage for fit in self._first_fits(features)], axis=0)
        return dict(zip(features, gains / (gains.sum() or 1), strict=True))

    def residuals(self, features: Features, *, early: bool = False) -> Floats:
        """For `rows`, centred in each fold. Early ones still show what trees are slow to learn."""
        parts = [fit.early_residuals if early else fit.residuals for fit in self._first_fits(features)]
        return np.concatenate([part - part.mean(axis=0) for part in parts])

    def error_ratio(self, score: Candidate, features: Features) -> float:
        """The squared error of a score taken as the prediction, over that of the model."""
        alone = model = 0.0
        for fold, (_, test) in enumerate(self.first_pass):
            errors = self.problem.outputs[test] - np.column_stack(self._values(score, fold))[test]
            alone += (self.problem.weights[test] @ errors**2).sum()
            model += (self.problem.weights[test] @ self._fit(features, fold).residuals ** 2).sum()
        return alone / model if model else np.inf

    def _gain(self, before: list[Floats], after: list[Floats]) -> Gain:
        rows = np.concatenate([fold.test for fold in self.split.folds[: len(before)]])
        old, units = np.concatenate(before), self.split.units[rows]
        saved, mass = np.bincount(units, old - np.concatenate(after)), np.bincount(units, self.problem.weights[rows])
        count = np.count_nonzero(mass)
        if count < 2 or not old.sum():
            return Gain(0.0, 0.0)
        spread = np.sqrt(((saved - mass * saved.sum() / mass.sum()) ** 2).sum() * count / (count - 1))
        scale = old.sum() * (1 if self.problem.n_classes else 2)
        return Gain(saved.sum() / scale, spread / scale)

    def _first_fits(self, features: Features) -> list[_Fit]:
        return [self._fit(features, fold) for fold in range(len(self.first_pass))]

    def _values(self, candidate: Candidate, fold: int) -> Sequence[Floats]:
        if (candidate, fold) not in self._learned:
            self._learned[candidate, fold] = self.problem.values(candidate, self.split.folds[fold].train)
        return self._learned[candidate, fold]

    def _fit(self, features: Features, fold: int) -> _Fit:
        if (features, fold) not in self._fits:
            blocks = [self._values(feature, fold) for feature in features]
            owners = np.repeat(np.arange(len(features)), [len(block) for block in blocks])
            x = np.array([values for block in blocks for values in block]).T.clip(-LARGEST, LARGEST)
            types = ["c" if self.problem.is_category(features[owner]) else "q" for owner in owners]
            x[(x >= MOST_LEVELS) & (np.array(types) == "c")] = np.nan
            self._fits[features, fold] = _boost(
                self.problem, x.astype(np.float32), types, owners, self.split.folds[fold]
            )
        return self._fits[features, fold]


def _boost(problem: Problem, x: Any, types: list[str], owners: Indices, fold: Fold) -> _Fit:
    """Boost until the test loss stops falling. Every set of features gains alike from that peek."""
    import xgboost

    n_classes, (train, test) = problem.n_classes, fold
    start = _constant_margin(np.average(problem.outputs[train], axis=0, weights=problem.weights[train]), n_classes)
    fitting, testing = (
        data_matrix(x[rows], types, label=problem.y[rows], weight=problem.weights[rows]) for rows in fold
    )
    settings = {"eta": 0.3, "max_depth": 5, "max_bin": 64}
    settings |= objective(n_classes, problem.y[train], problem.weights[train])
    model = xgboost.Booster(settings, [fitting, testing])
    y, weights = problem.outputs[test], problem.weights[test]

    def loss(margin: Floats) -> Floats:
        return weights * _loss(margin, y, n_classes)

    margins = [np.tile(start, (len(test), 1))]
    totals = [loss(margins[0]).sum()]
    for done in range(_MOST_ROUNDS):
        model.update(fitting, done)
        margins.append(
            model.predict(testing, output_margin=True, validate_features=False).reshape(y.shape).astype(float)
        )
        totals.append(loss(margins[-1]).sum())
        if len(totals) - np.argmin(totals) > 3 + done // 4:
            break
    best = int(np.argmin(totals))
    rounds = max(best, 1)
    parts = model.predict(testing, pred_contribs=True, approx_contribs=True, iteration_range=(0, rounds))
    parts = parts.reshape(*y.shape, -1)
    rises = [loss(margins[rounds] - parts[..., i]).sum() - totals[rounds] for i in range(len(owners))]
    return _Fit(
        loss=loss(margins[best]),
        constant_loss=loss(margins[0]),
        residuals=y - _prediction(margins[best], n_classes),
        early_residuals=y - _prediction(margins[int(np.ceil(0.3 * best))], n_classes),
        worth=np.bincount(owners, rises).astype(float),
        usage=np.bincount(owners, total_gains(model, len(owners))).astype(float),
    )


def _constant_margin(mean: Floats, n_classes: int) -> Floats:
    if not n_classes:
        return mean
    return np.log(mean + 1e-6) - (np.log(1 - mean + 1e-6) if n_classes == 2 else 0)


def _prediction(margin: Floats, n_classes: int) -> Floats:
    return np.exp(margin - _log_total(margin)) if n_classes else margin


def _loss(margin: Floats, y: Floats, n_classes: int) -> Floats:
    return _log_total(margin)[:, 0] - (y * margin).sum(axis=1) if n_classes else ((margin - y) ** 2)[:, 0]


def _log_total(margin: Floats) -> Floats:
    """The log of the summed odds. With two classes, the first has a margin of 0."""
    if margin.shape[1] == 1:
        return np.logaddexp(0, margin)
    return np.log(np.exp(margin).sum(axis=1, keepdims=True))
