"""What `leaves` and `predict` share: the user's choice of a model, and the columns that it is fitted on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from treefeat.core.data import Data, Offer
from treefeat.core.roles import Roles
from treefeat.core.settings import Count, Estimator, Name
from treefeat.core.step import L, Step
from treefeat.errors import TreefeatError, quote
from treefeat.modelling import estimators
from treefeat.modelling.compiled import catalog
from treefeat.modelling.compiled.constraints import goes_by_position

_LOGISTIC_ITERATIONS = 1_000  # scikit-learn's 100 are often too few for many flags


class ModelStep(Step[L]):
    supervised = True
    in_name_order = True
    families: ClassVar[Sequence[catalog.Family]]

    model: Estimator
    name: str
    exposure: Name | None
    max_leaves: Count
    max_cells: Count

    def check(self) -> None:
        catalog.check_model(self.model, self.families)

    def saved(self, settings: dict[str, Any]) -> dict[str, Any]:
        plain = isinstance(self.model, str | Mapping)
        return settings if plain else settings | {"model": catalog.as_data(self.model)}

    def given(self, roles: Roles) -> Self:
        """A regressor says that the target is a quantity, even if it is a small count."""
        step = super().given(roles)
        unsaid = step.task is None and step.positive is None
        return replace(step, task="regression") if unsaid and catalog.is_regressor(self.model) else step

    def choose(self, offer: Offer) -> list[str]:
        names = super().choose(offer)
        if self.columns is None and goes_by_position(catalog.unfitted(self.model, False).get_params(deep=False)):
            return sorted(names, key=offer.frame.positions.__getitem__)
        return names

    def consults(self, offer: Offer, columns: Sequence[str]) -> Sequence[str]:
        roles = (offer.roles.time, offer.roles.groups) if self.sets_rows_aside() else ()
        return [name for name in roles if isinstance(name, str) and name in offer.frame]

    def sets_rows_aside(self) -> bool:
        return estimators.stops_early(catalog.unfitted(self.model, False))

    def reading(self, data: Data) -> Data:
        return super().reading(data).inferred()

    def estimator(self, data: Data) -> Any:
        """A new one, seeded unless it has a seed of its own."""
        if not data.columns:
            raise TreefeatError(f"the frame has no column to predict {quote(self.target)} from. Add one.")
        classifies = bool(data.target.classes)
        model = catalog.unfitted(self.model, classifies)
        if catalog.is_regressor(model) == classifies:
            raise TreefeatError(
                f"{type(model).__name__} does not suit the target {quote(self.target)}, which holds "
                f"{'classes' if classifies else 'a quantity'}. Pass another model, or "
                f"task={quote('regression' if classifies else 'classification')}."
            )
        if self.model == "forest":
            model.set_params(n_jobs=-1)
        if self.model == "linear" and classifies:
            model.set_params(max_iter=_LOGISTIC_ITERATIONS)
        estimators.settle(model, self.seed, threads=None)
        return model
