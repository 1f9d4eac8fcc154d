"""The feature sets that `evaluate` compares, and the leaks that it refuses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from treefeat.chain.history import History, open_frame
from treefeat.core.data import Context
from treefeat.core.names import is_marked
from treefeat.core.step import FittedStep, FrameStep, flatten
from treefeat.driver.fitting import fit_steps
from treefeat.driver.lineage import check_target
from treefeat.driver.replay import Replay
from treefeat.errors import TreefeatError, no_column, quote
from treefeat.evaluation.experiment import Experiment
from treefeat.frames.frame import EagerFrame
from treefeat.recipe.recipe import Recipe

Steps = tuple[FittedStep, ...]


def feature_sets(
    experiment: Experiment, history: History, compare: Mapping[str, Any] | None = None, by_step: bool = False
) -> dict[str, Steps]:
    """By name, the steps that make each set from the source. They serve as the pattern for each fold."""
    sets: dict[str, Steps] = {"raw": ()}
    if by_step:
        sets |= {f"{n}: {each.step.verb}": history.steps[:n] for n, each in enumerate(history.steps[:-1], 1)}
    if history.steps:
        sets["engineered"] = history.steps
    if not isinstance(compare, Mapping | None):
        raise TreefeatError("compare= takes a dict from names to recipes, or to frames chained from this source.")
    for name, candidate in (compare or {}).items():
        if name in sets:
            raise TreefeatError(f"compare= has the key {quote(name)}, which names a set already. Choose another.")
        sets[str(name)] = _steps_of(experiment, history, name, candidate)
    known = {*experiment.source.names, *(name for each in sets.values() for f in flatten(each) for name in f.outputs)}
    for name in sorted(experiment.hidden - known):
        raise no_column(name, experiment.source.names)
    for steps in sets.values():
        check_leaks(experiment, steps)
    return sets


def _steps_of(experiment: Experiment, history: History, name: str, candidate: Any) -> Steps:
    if isinstance(candidate, Recipe):
        context = Context(experiment.hidden, quiet=True)
        return fit_steps(candidate.steps, experiment.source, context=context)[0]
    _, other = open_frame(candidate)
    if not (other.source.same(history.source) or other.source.collect().same(experiment.source)):
        raise TreefeatError(
            f"compare[{quote(name)}] was not chained from this frame's source, so it cannot share its folds. "
            "Start both chains from one frame, or pass a Recipe."
        )
    return other.steps


def check_leaks(experiment: Experiment, steps: Sequence[FittedStep]) -> None:
    """Refuse features that know the target in a way that refitting in each fold would not undo."""
    target, source = experiment.target.name, experiment.source
    flat = flatten(steps)
    named = {name for each in flat for name in each.step.named()}
    for name in source.names:
        if is_marked(name, target) and (name not in experiment.hidden or name in named):
            raise TreefeatError(
                f"column {quote(name)} was learned from {quote(target)} before this chain began, so it cannot be "
                "refitted in each fold and its score would be too good. A native call (filter, assign, collect) "
                "or a change in place ends a chain. Filter and sort before the chain, and use "
                f".tf.pipe(function) and .tf.collect() within it. If the name is a coincidence, rename the column."
            )
    visible = set(source.names)
    for fitted in flat:
        visible = (visible | set(fitted.outputs)) - set(fitted.removed)
    check_target(steps, target, sorted(visible - experiment.hidden))
    if any(isinstance(each.step, FrameStep) for each in flat):
        _check_functions(flat, source, target, experiment.hidden)


def _check_functions(steps: Sequence[FittedStep], source: EagerFrame, target: str, hidden: set[str]) -> None:
    """A function cannot be read, so try it: shuffling the target must change no feature."""
    frame = source
    for fitted in steps:
        before, frame = frame, Replay([fitted])(frame).collect()
        piped = isinstance(fitted.step, FrameStep) and target in before and target in frame
        if piped and not before.series(target).equals(frame.series(target)):
            raise TreefeatError(
                f"a piped function changes the target {quote(target)}, so the feature sets would not be scored "
                "on the same thing. Change the target before the chain."
            )
    order = np.random.default_rng(0).permutation(source.height)
    shuffled = Replay(steps)(source.with_column(target, source.rows(order).series(target))).collect()
    for name in frame.names:
        if (
            name not in hidden
            and frame.type(name).kind != "other"
            and not (name in shuffled and frame.series(name).equals(shuffled.series(name)))
        ):
            raise TreefeatError(
                f"column {quote(name)} changes when the target {quote(target)} is shuffled: a piped function "
                "computes it from the target, or at random. If it holds only what is known at prediction time, "
                "such as an earlier period's value, make it before the chain."
            )
