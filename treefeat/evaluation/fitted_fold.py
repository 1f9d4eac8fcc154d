"""One feature set's models, fitted on one fold."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices, Matrix
from treefeat.core.data import Context, Data, Offer
from treefeat.core.sequence import roles_after
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, quote
from treefeat.evaluation.fold_frames import FoldFrames, Parts, Refitted
from treefeat.evaluation.source import with_dates
from treefeat.frames.frame import EagerFrame
from treefeat.frames.types import NUMBERS
from treefeat.modelling.encoding import Encoding, encoding_without_ids, learn_encoding, model_matrix
from treefeat.modelling.inputs import has_sentinel
from treefeat.modelling.models import Examples, Trainer, calibration


class Draw(Protocol):
    """Models that were fitted on one random imputation, or on the only version of the features."""

    names: list[str]
    test: Examples

    def predict(self, model: str, shuffled: Collection[str], order: Indices | None, decided: bool) -> Floats: ...


class FittedFold:
    def __init__(self, draws: Sequence[Draw]) -> None:
        self._draws, self.models, self.test = draws, draws[0].names, draws[0].test

    def predict(
        self, model: str, shuffled: Collection[str] = (), order: Indices | None = None, *, decided: bool = False
    ) -> Floats:
        """For the test rows, on the target's own scale. Any `shuffled` features are first put in `order`.

        With `decided`, the class that the model predicts comes first, even if it is not the likeliest.
        """
        return np.mean([draw.predict(model, shuffled, order, decided) for draw in self._draws], axis=0)


def _examples(frames: FoldFrames, x: Matrix, part: Indices, offsets: Floats | None = None) -> Examples:
    rows = frames.rows
    y = rows.y[part] if offsets is None else rows.y[part] - offsets[part]
    return Examples(x, y, None if rows.weights is None else rows.weights[part])


class OnFeatures:
    """The models of the comparison, fitted on the columns that the steps give."""

    def __init__(
        self, frames: FoldFrames, refitted: Refitted, aside: bool, models: Mapping[str, Any], trainer: Trainer
    ) -> None:
        options, parts, offsets = frames.rows.experiment.options, frames.parts(aside), frames.offsets(aside)
        self._encoding, matrices = _matrices(frames, refitted, parts, models.values())
        if options.offset is not None:
            known = [np.isfinite(offsets[part]) for part in parts]
            matrices = [x[rows] for x, rows in zip(matrices, known, strict=True)]
            parts = Parts(*(part[rows] for part, rows in zip(parts, known, strict=True)))
        taken = None if options.offset is None else offsets
        train, held = (_examples(frames, matrices[at], parts[at], taken) for at in (0, 1))
        self.names, self.test = list(models), _examples(frames, matrices[2], parts.test)
        self._offset = 0.0 if taken is None else taken[parts.test]
        self._models = {name: trainer.fit(each, self._encoding, train, held) for name, each in models.items()}
        to_calibrate = self._models if options.calibrate else {}
        self._calibrations = {name: calibration(each.predict(held.x), held) for name, each in to_calibrate.items()}

    def predict(self, model: str, shuffled: Collection[str], order: Indices | None, decided: bool) -> Floats:
        x, trained = self.test.x, self._models[model]
        if positions := [position for position, name in enumerate(self._encoding) if name in shuffled]:
            x = x.copy()
            x[:, positions] = x[:, positions][order]
        if decided and trained.decide:
            return trained.decide(x)
        predicted = trained.predict(x)
        return self._calibrations[model](predicted) if self._calibrations else predicted + self._offset


def _matrices(
    frames: FoldFrames, refitted: Refitted, parts: Parts, models: Collection[Any]
) -> tuple[Encoding, list[Matrix]]:
    """The parts as a model takes them. The encoding has seen only the training rows, as the steps have."""
    experiment = frames.rows.experiment
    context = Context(experiment.hidden | roles_after(refitted.steps).hidden, quiet=True)
    data = Data(Offer(refitted.frame.collect(), context=context), "evaluate")
    fitting = with_dates(data, [*experiment.history.steps, *refitted.steps]).sample(len(parts.train))
    learn = encoding_without_ids if all(model is None for model in models) else learn_encoding
    encoding = learn(fitting, data.columns)
    if not encoding:  # the model can only learn the mean
        return {"none": {"offset": 0.0}}, [np.zeros((len(part), 1), np.float32) for part in parts]
    if any(map(has_sentinel, models)):
        encoding = {name: how if "levels" in how else {"offset": 0.0} for name, how in encoding.items()}
    rest = Replay(refitted.steps)(frames.source(parts.aside, parts.test)).collect()
    replayed = Data(Offer(rest), "evaluate", list(encoding)).with_types(fitting.data.types).sample(rest.height)
    return encoding, [model_matrix(fitting, encoding), *np.split(model_matrix(replayed, encoding), [len(parts.aside)])]


class OwnModel:
    """The model that ends a chain, as its last step."""

    def __init__(self, frames: FoldFrames, refitted: Refitted, aside: bool, offsets: Floats) -> None:
        *earlier, self._model = refitted.steps
        self._target, self._replay = frames.rows.experiment.target, Replay([self._model])
        if (frames.rows.experiment.roles.exposure is None) != (getattr(self._model.step, "exposure", None) is None):
            raise TreefeatError(
                f"{self._model.step.verb} and evaluate must both have an exposure or both have none, since it sets the "
                "scale of a prediction. Name the exposure with roles at the start of the chain."
            )
        before, parts = Replay(earlier), frames.parts(aside)
        tested = parts.test[np.isfinite(offsets[parts.test])]  # the same rows as the other sets
        self._frame = before(frames.source(tested)).collect()
        self.names = [self._model.step.verb]
        self.test = _examples(frames, np.zeros((len(tested), 0), np.float32), tested)
        self._calibration = None
        if aside:
            held = _examples(frames, self.test.x[:0], parts.aside)
            self._calibration = calibration(self._predicted(before(frames.source(parts.aside)).collect()), held)

    def predict(self, model: str, shuffled: Collection[str], order: Indices | None, decided: bool) -> Floats:
        frame = self._frame
        for name in shuffled:
            if name in frame and order is not None:
                frame = frame.with_column(name, frame.series(name).gather(order))
        predicted = self._predicted(frame)
        return self._calibration(predicted) if self._calibration else predicted

    def _predicted(self, frame: EagerFrame) -> Floats:
        fitted, target = self._model, self._target
        names = [name for name, output in fitted.outputs.items() if output.type.kind in NUMBERS]
        sample = Data(Offer(self._replay(frame)), "evaluate", names).sample(frame.height)
        columns = list(fitted.step.predictions(fitted.learned, list(map(sample.numbers, names))))
        classes = fitted.target.classes if fitted.target else ()
        if set(classes) != set(target.classes):
            raise TreefeatError(
                f"{fitted.step.verb} took {quote(target.name)} for {'classes' if classes else 'a quantity'}, and "
                "cannot be scored as anything else. Leave task= out, or pass the same to both."
            )
        if lacking := int(np.isnan(columns).any(axis=0).sum()):
            raise TreefeatError(
                f"{fitted.step.verb} gives no prediction for {lacking:,} held-out rows. If they lack its offset, fill "
                "that column's gaps, or pass it as offset= here too, which leaves those rows out."
            )
        if not classes:
            return columns[0]
        columns = [1 - columns[0], columns[0]] if len(classes) == 2 else columns
        return np.column_stack([columns[classes.index(each)] for each in target.classes])
