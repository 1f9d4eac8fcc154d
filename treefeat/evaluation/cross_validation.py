"""Fits every feature set on every fold, several at a time where that is safe."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from typing import Any, TypeVar

from treefeat.core.progress import progress
from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep
from treefeat.driver.lineage import check_target
from treefeat.errors import TreefeatError
from treefeat.evaluation.experiment import Experiment, final_model, name_at
from treefeat.evaluation.fitted_fold import Draw, FittedFold, OnFeatures, OwnModel
from treefeat.evaluation.fold_frames import FoldFrames, Job
from treefeat.evaluation.rows import ScoredRows
from treefeat.modelling.estimators import shares_cores
from treefeat.modelling.metrics import Metric
from treefeat.modelling.models import Trainer, needs_set_aside

T = TypeVar("T")

_MOST_CELLS_AT_ONCE = 100_000_000  # of the source, over the folds in memory. One so large keeps the cores busy alone.


class CrossValidation:
    def __init__(
        self,
        experiment: Experiment,
        sets: Mapping[str, Sequence[FittedStep]],
        models: Mapping[str, Any],
        metrics: Mapping[str, Metric],
    ) -> None:
        self.experiment, self.sets, self.models = experiment, sets, models
        options, target = experiment.options, experiment.target
        made = {name for steps in sets.values() for fitted in flatten(steps) for name in fitted.outputs}
        poisson = None in models.values() and any(metric.poisson for metric in metrics.values())
        self.trainer = Trainer(target, options.seed, poisson, made | set(experiment.source.names))
        for model in models.values():
            self.trainer.check(model)
        if options.offset is not None:
            steps = experiment.history.steps
            check_target(steps, name_at(steps, len(steps), target.name), [options.offset])
        self.rows = ScoredRows(experiment, sets.values())
        if poisson and options.offset is not None:
            raise TreefeatError("offset= is added to a prediction, which suits no model of counts. Pass exposure=.")
        if poisson and (least := self.rows.y.min()) < 0:
            raise TreefeatError(f'a Poisson score needs a target of 0 or more, but found {least:g}. Try "rmse".')

    def each(self, work: Callable[[FittedFold], T], label: str) -> dict[str, list[T]]:
        """For each feature set, the result of `work` on each fold. It may be called from several threads."""
        jobs = {name: self._jobs(steps) for name, steps in self.sets.items()}
        keyed: dict[Hashable, Job] = {(name, job.draw): job for name in jobs for job in jobs[name]}
        tasks = list(product(jobs, [FoldFrames(self.rows, fold, keyed) for fold in self.rows.folds]))
        cores = _cores()
        workers = self._workers(cores)
        trainer = self.trainer if workers == 1 else replace(self.trainer, threads=cores // workers)

        def run(task: tuple[str, FoldFrames]) -> T:
            name, frames = task
            return work(FittedFold([self._fit(frames, (name, job.draw), trainer) for job in jobs[name]]))

        results = map(run, tasks) if workers == 1 else _in_threads(run, tasks, workers, cores // workers)
        found = defaultdict(list)
        for result, (name, _) in zip(progress(results, label, len(tasks)), tasks, strict=True):
            found[name].append(result)
        return dict(found)

    def _jobs(self, steps: Sequence[FittedStep]) -> list[Job]:
        options, last = self.experiment.options, final_model(steps, self.experiment.target.name)
        aside = options.calibrate or (last is None and any(map(needs_set_aside, self.models.values())))
        random = options.draws > 1 and any(each.step.redrawn(0) is not each.step for each in steps)
        steps = steps if last is None else steps[: last + 1]
        return [Job(steps, aside, draw) for draw in range(options.draws)] if random else [Job(steps, aside)]

    def _fit(self, frames: FoldFrames, key: Hashable, trainer: Trainer) -> Draw:
        job, refitted = frames.jobs[key], frames.refit(key)
        if final_model(job.steps, self.experiment.target.name) is None:
            return OnFeatures(frames, refitted, job.aside, self.models, trainer)
        return OwnModel(frames, refitted, job.aside, frames.offsets(job.aside))

    def _workers(self, cores: int) -> int:
        """One, where code of the user's own would have to be safe in threads, or a database's connection."""
        source = self.experiment.source
        steps = [fitted.step for each in self.sets.values() for fitted in flatten(each)]
        ours = all(type(step).__module__.startswith("treefeat.") for step in steps)
        in_memory = self.experiment.history.source.library in (source.library, "lazy polars")
        if not (ours and in_memory and all(map(shares_cores, self.models.values()))):
            return 1
        return max(min(cores, len(self.rows.folds), _MOST_CELLS_AT_ONCE // (source.height * len(source.names))), 1)


def _cores() -> int:
    """Those that this process may use. Whoever limits OpenMP runs other work beside it."""
    from joblib import cpu_count

    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(cpu_count(), int(limit)), 1) if limit.isdigit() else int(cpu_count())


def _in_threads(run: Callable[[Any], T], tasks: Sequence[Any], workers: int, threads: int) -> Iterator[T]:
    """In order. Model libraries release the interpreter's lock, and each worker gets its share of their `threads`."""
    import xgboost  # noqa: F401  # its OpenMP can be limited only once it is loaded
    from sklearn import get_config, set_config
    from threadpoolctl import ThreadpoolController

    controller, config = ThreadpoolController(), get_config()

    def start() -> None:  # both settings belong to the thread
        controller.select(user_api="openmp").limit(limits=threads)
        set_config(**config)

    # Libraries change the warning filters for a moment, and threads can restore them in the wrong order.
    with warnings.catch_warnings(), controller.limit(limits=threads):
        pool = ThreadPoolExecutor(workers, initializer=start)
        try:
            yield from pool.map(run, tasks)
        finally:
            pool.shutdown(cancel_futures=True)
