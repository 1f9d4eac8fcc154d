"""Scores sets of features on held-out rows, with a quick boosted model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Fold, Indices
from treefeat.algorithms.boosting import data_matrix, objective, total_gains

Candidate = tuple[str, ...]  # the names of columns that are taken or left together
Features = tuple[Candidate, ...]

FOLDS = 4
_MOST_ROUNDS = 100
_RANKING_ROWS = 8_000
_RANKING_ROUNDS = 40
_RANKING_COLUMNS = 60  # that each tree of a ranking draws


class Values(NamedTuple):
    """A column in one fold: its training rows, then its test rows."""

    x: NDArray[Any]
    categorical: bool


@dataclass(frozen=True)
class Problem:
    """The rows of each fold are in random order."""

    y: Floats
    weights: Floats
    n_classes: int
    folds: list[Fold]
    units: Indices  # rows of one unit are not independent evidence
    forward: bool

    @cached_property
    def outputs(self) -> Floats:
        """The target with a column per class; one column for two classes or a quantity."""
        if self.n_classes <= 2:
            return self.y[:, None]
        return (self.y[:, None] == np.arange(self.n_classes)).astype(float)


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
    def __init__(self, problem: Problem, values: Callable[[str, int], Values]) -> None:
        """`values` gives a column by its name and the number of a fold."""
        self.problem, self._values = problem, values
        self.first_pass = problem.folds[:FOLDS]  # no row is tested twice in these
        self.rows = np.concatenate([fold.test for fold in self.first_pass])
        self._fits: dict[tuple[Features, int], _Fit] = {}

    def compare(self, old: Features, new: Features) -> Gain:
        """Fold by fold, until the answer is plain. Stretches of time differ more than shuffled rows do."""
        before, after = [], []
        for fold in range(len(self.problem.folds)):
            before.append(self._fit(old, fold).loss)
            after.append(self._fit(new, fold).loss)
            gain = self._gain(before, after)
            hopeless = gain.z < (1.5 * fold - 2 if self.problem.forward else min(0.5 * fold - 1.5, 0.5))
            next_is_free = (old, fold + 1) in self._fits and (new, fold + 1) in self._fits
            if (hopeless and not next_is_free) or (fold >= FOLDS - 1 and gain.z > 3):
                break
        return gain

    def loss(self, features: Features) -> float:
        """Over all the held-out rows, where `compare` may stop short."""
        return sum(fit.loss.sum() for fit in self._first_fits(features))

    def signal(self, features: Features) -> Gain:
        """The gain over predicting a constant."""
        fits = self._first_fits(features)
        return self._gain([fit.constant_loss for fit in fits], [fit.loss for fit in fits])

    def worth(self, features: Features) -> dict[Candidate, float]:
        """The share by which each feature's contributions lower the held-out loss."""
        fits = self._first_fits(features)
        total = self.loss(features) or 1
        return dict(zip(features, np.sum([fit.worth for fit in fits], axis=0) / total, strict=True))

    def usage(self, features: Features) -> dict[Candidate, float]:
        """Each feature's share of the gain in training, largest first."""
        return _shares(features, np.sum([fit.usage for fit in self._first_fits(features)], axis=0))

    def ranking(self, features: Features) -> dict[Candidate, float]:
        """`usage`, for more features than a trial could afford, from a few of one fold's training rows."""
        import xgboost

        x, types, owners = self._matrix(features, 0, _RANKING_ROWS)
        rows = self.problem.folds[0].train[:_RANKING_ROWS]
        y, weights = self.problem.y[rows], self.problem.weights[rows]
        settings = _settings(self.problem, rows) | {"colsample_bytree": min(_RANKING_COLUMNS / len(types), 1)}
        settings |= {"max_bin": 64, "min_child_weight": 5, "eta": 0.2}  # so that little of the gain is from noise
        model = xgboost.train(settings, data_matrix(x[: len(rows)], types, label=y, weight=weights), _RANKING_ROUNDS)
        return _shares(features, np.bincount(owners, total_gains(model, len(owners))).astype(float))

    def residuals(self, features: Features, *, early: bool = False) -> Floats:
        """For `rows`, centred in each fold. Early ones still show what trees are slow to learn."""
        parts = [fit.early_residuals if early else fit.residuals for fit in self._first_fits(features)]
        return np.concatenate([part - part.mean(axis=0) for part in parts])

    def lags_behind(self, features: Features) -> bool:
        """Whether the model errs to the same side in every fold, as one does that misses a trend."""
        sides = np.sign([fit.residuals.mean(axis=0) for fit in self._first_fits(features)])
        return bool((sides == sides[0]).all(axis=0).any())

    def held_out(self, name: str) -> Floats:
        """A column's values for `rows`."""
        return np.concatenate([self._tested(name, fold) for fold in range(len(self.first_pass))]).astype(float)

    def error_ratio(self, score: Candidate, features: Features) -> float:
        """In the first fold, the squared error of a score taken as the prediction, over that of the model."""
        test = self.problem.folds[0].test
        errors = self.problem.outputs[test] - np.column_stack([self._tested(name, 0) for name in score])
        alone, model = (
            (self.problem.weights[test] @ each**2).sum() for each in (errors, self._fit(features, 0).residuals)
        )
        return alone / model if model else np.inf

    def _tested(self, name: str, fold: int) -> Floats:
        return self._values(name, fold).x[len(self.problem.folds[fold].train) :]

    def _gain(self, before: list[Floats], after: list[Floats]) -> Gain:
        rows = np.concatenate([fold.test for fold in self.problem.folds[: len(before)]])
        old, units = np.concatenate(before), self.problem.units[rows]
        saved, mass = np.bincount(units, old - np.concatenate(after)), np.bincount(units, self.problem.weights[rows])
        count = np.count_nonzero(mass)
        if count < 2 or not old.sum():
            return Gain(0.0, 0.0)
        spread = np.sqrt(((saved - mass * saved.sum() / mass.sum()) ** 2).sum() * count / (count - 1))
        scale = old.sum() * (1 if self.problem.n_classes else 2)
        return Gain(float(saved.sum() / scale), float(spread / scale))

    def _first_fits(self, features: Features) -> list[_Fit]:
        return [self._fit(features, fold) for fold in range(len(self.first_pass))]

    def _matrix(self, features: Features, fold: int, rows: int | None = None) -> tuple[Any, list[str], Indices]:
        """The columns, their types in XGBoost's terms, and the feature that each belongs to."""
        columns = [self._values(name, fold) for feature in features for name in feature]
        owners = np.repeat(np.arange(len(features)), list(map(len, features)))
        x = np.stack([each.x[:rows] for each in columns], axis=1)
        return x, ["c" if each.categorical else "q" for each in columns], owners

    def _fit(self, features: Features, fold: int) -> _Fit:
        if (features, fold) not in self._fits:
            self._fits[features, fold] = _boost(self.problem, *self._matrix(features, fold), self.problem.folds[fold])
        return self._fits[features, fold]


def _shares(features: Sequence[Candidate], gains: Floats) -> dict[Candidate, float]:
    return {features[at]: gains[at] / (gains.sum() or 1) for at in np.argsort(-gains, kind="stable")}


def _settings(problem: Problem, train: Indices) -> dict[str, Any]:
    """Along time, a quantity is often its own past plus a little, which coarse bins would round away."""
    settings = {"eta": 0.3, "max_depth": 5, "max_bin": 256 if problem.forward and not problem.n_classes else 64}
    return settings | objective(problem.n_classes, problem.y[train], problem.weights[train])


def _boost(problem: Problem, x: Any, types: list[str], owners: Indices, fold: Fold) -> _Fit:
    """Boost until the test loss stops falling. Every set of features gains alike from that peek."""
    import xgboost

    n_classes, (train, test) = problem.n_classes, fold
    start = _constant_margin(np.average(problem.outputs[train], axis=0, weights=problem.weights[train]), n_classes)
    fitting = data_matrix(x[: len(train)], types, label=problem.y[train], weight=problem.weights[train])
    testing = data_matrix(x[len(train) :], types)
    model = xgboost.Booster(_settings(problem, train), [fitting, testing])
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
