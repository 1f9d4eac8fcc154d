"""The feature sets that `evaluate` compares."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from treefeat.chain.events import Ready
from treefeat.chain.history import History, open_frame
from treefeat.core.data import Context
from treefeat.core.sequence import flatten
from treefeat.core.step import FittedStep, FrameStep
from treefeat.driver.fitting import fit_steps
from treefeat.errors import TreefeatError, no_column, quote
from treefeat.evaluation.experiment import Experiment
from treefeat.evaluation.leaks import check_leaks
from treefeat.recipe.recipe import Recipe

Steps = tuple[FittedStep, ...]


def feature_sets(
    experiment: Experiment, history: History, compare: Mapping[str, Any] | None = None, by_step: bool = False
) -> dict[str, Steps]:
    """By name, the steps that make each set from the source. They serve as the pattern for each fold."""
    sets: dict[str, Steps] = {"raw": ()}
    if by_step:
        numbered = [(n, each) for n, each in enumerate(history.steps, 1) if _changes_features(each)]
        sets |= {f"{n}: {each.step.verb}": history.steps[:n] for n, each in numbered[:-1]}
    if history.steps:
        sets["engineered"] = history.steps
    if not isinstance(compare, Mapping | None):
        raise TreefeatError("compare= takes a dict from names to recipes, or to frames chained from this source.")
    others = []
    for name, candidate in (compare or {}).items():
        if name in sets:
            raise TreefeatError(f"compare= has the key {quote(name)}, which names a set already. Choose another.")
        others.append(_history_of(experiment, history, name, candidate))
        sets[str(name)] = others[-1].steps
    known = {*experiment.source.names, *(name for each in sets.values() for f in flatten(each) for name in f.outputs)}
    for name in sorted(experiment.hidden - known):
        raise no_column(name, experiment.source.names)
    check_leaks(history, experiment.target.name, experiment.hidden, experiment.roles.gap, every_step=by_step)
    for other in others:
        check_leaks(other, experiment.target.name, experiment.hidden, experiment.roles.gap)
    return sets


def _changes_features(fitted: FittedStep) -> bool:
    """A step that only names roles, or orders the columns, would have the same models fitted a second time."""
    return bool(fitted.outputs or fitted.removed or fitted.target) or isinstance(fitted.step, FrameStep)


def _history_of(experiment: Experiment, history: History, name: str, candidate: Any) -> History:
    if isinstance(candidate, Recipe):
        context = Context(experiment.hidden, quiet=True)
        return History(experiment.source).then(fit_steps(candidate.steps, experiment.source, context=context)[0])
    _, other = open_frame(candidate)
    if other.remaining().same(experiment.source):
        return other
    ready = any(isinstance(event, Ready) for event in other.settled)
    if not ready and (other.source.same(history.source) or other.trail.source.same(history.trail.source)):
        return other  # its steps run on this frame's rows
    raise TreefeatError(
        f"compare[{quote(name)}] was not chained from this frame's source, or has other ready columns, so it cannot "
        "share its folds. Start both chains from one frame, or pass a Recipe."
    )
