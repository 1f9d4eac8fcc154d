"""What is to be predicted from a chain's source, as the caller and the chain have said it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import fields, replace
from typing import Annotated, Any, Literal

import numpy as np

from treefeat.chain.history import History
from treefeat.core.data import Data, Offer
from treefeat.core.roles import Label, Roles
from treefeat.core.sequence import flatten, report_roles
from treefeat.core.settings import Count, Name, NameSet, Rule, Seed, Settings, Several, Task, checked, rule
from treefeat.core.step import FittedStep
from treefeat.driver.lineage import names_through
from treefeat.errors import TreefeatError, quote
from treefeat.evaluation.source import stages
from treefeat.frames.selectors import has_selection, resolve
from treefeat.frames.types import NUMBERS
from treefeat.modelling.metrics import all_for_quantity
from treefeat.modelling.models import is_for_quantity, named_models


def _folds(setting: str, value: Any) -> Any:
    if isinstance(value, int | np.integer):
        return checked(setting, value, Several)
    if isinstance(value, str | bytes) or not (hasattr(value, "split") or isinstance(value, Iterable)):
        raise TreefeatError(
            f"{setting}={quote(value)} is not a number of folds, a scikit-learn splitter, or pairs of row numbers."
        )
    return value


def _is_gap(value: Any) -> bool:
    return isinstance(value, str) or (type(value) in (int, float) and 0 <= value < 2**63)


class Options(Settings):
    cv: Annotated[Any, Rule("folds", _folds)] = 5
    time: Name | Literal[False] | None = None
    groups: Name | None = None
    gap: Annotated[float | str, rule('a duration such as "14d", or a number of at least 0', _is_gap)] | None = None
    exclude: NameSet = ()
    task: Task = None
    positive: Label = None
    weight: Name | None = None
    exposure: Name | None = None
    offset: Name | None = None
    calibrate: bool = False
    draws: Count = 1
    seed: Seed = 0


class Experiment:
    """The `model` and the `scoring` serve here only to tell a count from classes."""

    def __init__(self, history: History, target: Hashable, options: Options, model: Any = None, scoring: Any = None):
        self.history, self.options = history, options
        self.source = history.remaining()
        said: dict[str, Any] = {role.name: getattr(options, role.name, target) for role in fields(Roles)}
        roles = report_roles(history.steps, Roles(**said))
        if has_selection(roles.exclude):
            frames = [self.source, *(frame for _, frame in stages(self.source, history.steps))]
            picked = (name for frame in frames for name in resolve(roles.exclude, frame, roles.hidden))
            roles = replace(roles, exclude=tuple(picked))
        roles = history.in_source(roles)
        name, self.offset = roles.target, history.source_name(options.offset)
        assert name is not None
        if name not in self.source and any(name in each.outputs for each in flatten(history.steps)):
            raise TreefeatError(f"the chain made the target {quote(name)}. Make it before the chain starts.")
        if name == self.offset:
            raise TreefeatError(f"the target {quote(name)} cannot also be the offset column.")
        if roles.task is None and roles.positive is None and name in self.source:
            roles = replace(roles, task=self._implied_task(name, roles, model, scoring))
        self.roles, self.hidden = roles, roles.hidden
        about = Roles(target=name, task=roles.task, positive=roles.positive)
        self.target = Data(Offer(self.source, about), "evaluate", []).target
        if options.calibrate and not self.target.classes:
            raise TreefeatError(f"calibrate=True is for classes, but {quote(name)} is a quantity. Leave it out.")

    def _implied_task(self, name: str, roles: Roles, model: Any, scoring: Any) -> Task:
        """A few whole numbers are classes, unless what is asked of them makes sense only for a quantity."""
        steps = self.history.steps
        if (last := final_model(steps, name)) is not None and (learned := steps[last].target):
            return "classification" if learned.classes else "regression"
        models = [each for each in named_models(model).values() if each is not None]
        asked = all(map(is_for_quantity, models)) if models else all_for_quantity(scoring)
        counted = asked or roles.exposure is not None
        return "regression" if counted and self.source.type(name).kind in NUMBERS else None


def name_at(steps: Sequence[FittedStep], position: int, name: str) -> str:
    """What a column of the source is called when it reaches a step."""
    return names_through(steps[:position], name)[-1]


def final_model(steps: Sequence[FittedStep], target: str) -> int | None:
    """The position of the step that predicts the target, if no later one adds a column."""
    for position, fitted in reversed(list(enumerate(steps))):
        if any(part.outputs for part in flatten([fitted])):
            return position if fitted.step.predicts and fitted.step.target == name_at(steps, position, target) else None
    return None
