"""A chain's source cut into folds, and models fitted on features that were made within one fold."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from treefeat.algorithms.arrays import Floats, Fold, Indices, Matrix
from treefeat.chain.history import History
from treefeat.core.data import Context, Data, Offer, Sample
from treefeat.core.roles import Roles
from treefeat.core.settings import Task, column_name
from treefeat.core.step import FittedStep, flatten, report_roles
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, check_count, quote
from treefeat.evaluation.refitting import refit
from treefeat.frames.types import NUMBERS
from treefeat.modelling.clock import find_clock
from treefeat.modelling.encoding import Encoding, learn_encoding, model_matrix
from treefeat.modelling.folds import Named, make_folds, set_aside
from treefeat.modelling.models import Examples, Predict, calibrated, fit_model, needs_set_aside


class Features(NamedTuple):
    """One fold's rows as a model takes them. The steps and the encoding have seen only `train`."""

    encoding: Encoding
    train: Examples
    aside: Examples
    test: Examples


class Experiment:
    def __init__(
        self,
        history: History,
        target: Hashable,
        *,
        cv: Any = 5,
        time: Any = None,
        groups: Hashable = None,
        exclude: Any = (),
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        offset: Hashable = None,
        calibrate: bool = False,
        draws: int = 1,
        seed: int = 0,
    ) -> None:
        check_count("draws", draws)
        self.seed, self.calibrate, self.draws = seed, calibrate, draws
        said: dict[str, Any] = {"target": target, "time": time, "groups": groups, "weight": weight, "exclude": exclude}
        told = report_roles(history.steps, Roles(**said, task=task, positive=positive))
        assert told.target is not None
        name, time, self.hidden = told.target, told.time, told.hidden
        given = {"time": time or None, "groups": told.groups, "offset": offset, "weight": told.weight}
        roles = {role: column_name(role, value) for role, value in given.items() if value is not None}
        self.source = history.remaining()
        if name not in self.source and any(name in each.outputs for each in flatten(history.steps)):
            raise TreefeatError(f"the chain made the target {quote(name)}. Make it before the chain starts.")
        if name in roles.values():
            raise TreefeatError(
                f"the target {quote(name)} cannot also be the {min(r for r in roles if roles[r] == name)} column."
            )
        offer = Offer(self.source, replace(told, exclude=(), groups=None))
        data = Data(offer, "evaluate", also=list(roles.values()), seed=seed)
        data.refuse_misread(name for name in data.columns if name not in self.hidden)
        sample = data.with_dates(data.types.keys() - {name}).sample(self.source.height)
        self.target = sample.data.target
        if calibrate and not self.target.classes:
            raise TreefeatError(f"calibrate=True is for classes, but {quote(name)} is a quantity. Leave it out.")
        offsets = self._offsets(sample, roles.get("offset"))
        kept = np.flatnonzero(np.isfinite(offsets))
        self.positions = np.arange(self.source.height)[sample.kept][kept]  # of the scored rows, in the source
        self.y, self.offsets = sample.labels[kept], offsets[kept]
        self.weights = None if sample.weights is None else sample.weights[kept]
        grouped = _groups(sample, roles.get("groups"))
        implied = time is None and not grouped and isinstance(cv, int)
        clock = find_clock(sample, roles.get("time")) if implied or "time" in roles else None
        timed = None if clock is None else (clock, sample.numbers(clock))
        timed, grouped = (each and (each[0], each[1][kept]) for each in (timed, grouped))
        self.groups = grouped[1] if grouped else None
        self.folds, self.split = make_folds(self.y, self.target, cv, timed, grouped, seed)

    def _offsets(self, sample: Sample, name: str | None) -> Floats:
        if name is None:
            return np.zeros(len(sample.y))
        if self.target.classes:
            raise TreefeatError(
                f'offset= is for a quantity. If {quote(self.target.name)} is one, pass task="regression".'
            )
        sample.data.expect(name, NUMBERS)
        return sample.numbers(name)

    def features(self, steps: Sequence[FittedStep], fold: Fold, aside: bool, draw: int | None) -> Features:
        """Refit the steps on the fold's training rows, less any set aside, and replay them on the others."""
        parts = set_aside(fold.train, self.groups, self.seed) if aside else (fold.train, fold.train[:0])
        refitted, train = refit(steps, self.source.rows(self.positions[parts[0]]), self.hidden, draw)
        others = np.concatenate([parts[1], fold.test])
        rest = Replay(refitted)(self.source.rows(self.positions[others]))
        context = Context(self.hidden, quiet=True)
        fitting = Data(Offer(train.collect(), context=context), "evaluate").inferred().sample(len(parts[0]))
        encoding = learn_encoding(fitting, fitting.data.columns)
        replayed = (
            Data(Offer(rest.collect()), "evaluate", list(encoding)).with_types(fitting.data.types).sample(len(others))
        )
        x, x_rest = model_matrix(fitting, encoding), model_matrix(replayed, encoding)
        if not encoding:  # the model can only learn the mean
            encoding, x, x_rest = ({"none": {"offset": 0.0}}, *(np.zeros((len(m), 1), np.float32) for m in (x, x_rest)))
        x_aside, x_test = np.split(x_rest, [len(parts[1])])
        return Features(encoding, *map(self._examples, (x, x_aside, x_test), (*parts, fold.test)))

    def _examples(self, x: Any, rows: Indices) -> Examples:
        y = self.y[rows] if self.target.classes else self.y[rows] - self.offsets[rows]
        return Examples(x, y, None if self.weights is None else self.weights[rows])


class FittedFold:
    """The steps and each model, fitted on one fold's training rows: once for each random imputation."""

    def __init__(
        self, experiment: Experiment, steps: Sequence[FittedStep], fold: Fold, models: Mapping[str, Any]
    ) -> None:
        n_classes = experiment.target.n_classes
        self._offset = 0.0 if n_classes else experiment.offsets[fold.test]
        self._draws: list[tuple[Encoding, Matrix, dict[str, Predict]]] = []
        aside = experiment.calibrate or any(map(needs_set_aside, models.values()))
        random = experiment.draws > 1 and any(each.step.redrawn(0) is not each.step for each in steps)
        for draw in range(experiment.draws) if random else [None]:
            encoding, train, held, test = experiment.features(steps, fold, aside, draw)
            fitted = {
                name: fit_model(each, encoding, train, held, n_classes, experiment.seed)
                for name, each in models.items()
            }
            if experiment.calibrate:
                fitted = {name: calibrated(predict, held) for name, predict in fitted.items()}
            self._draws.append((encoding, test.x, fitted))
        self.test = test._replace(y=experiment.y[fold.test])

    def predict(self, model: str, shuffled: Collection[str] = (), order: Indices | None = None) -> Floats:
        """For the test rows, on the target's own scale. Any `shuffled` features are first put in `order`."""
        predicted = []
        for encoding, x, models in self._draws:
            if positions := [position for position, name in enumerate(encoding) if name in shuffled]:
                x = x.copy()
                x[:, positions] = x[:, positions][order]
            predicted.append(models[model](x))
        return np.mean(predicted, axis=0) + self._offset


def _groups(sample: Sample, name: str | None) -> Named | None:
    """Rows with no group are kept together, since they may belong together."""
    if name is None:
        return None
    data = sample.data
    return name, sample.arrays([data.column(name).code(data.levels([name])[name].values).fill_null(-1)])[0]
