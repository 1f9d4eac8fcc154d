"""scikit-learn's protocol for a transformer, without importing scikit-learn before it is used."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from treefeat.core.registry import settings_of
from treefeat.core.sequence import Fitted
from treefeat.core.settings import checked
from treefeat.core.step import Step
from treefeat.errors import TreefeatError, blame, listing, quote

Container = Literal["default", "pandas", "polars"]


def must_be_fitted(fitted: Fitted | None) -> Fitted:
    if fitted is None:
        raise TreefeatError("the recipe is not fitted. Call fit, or take it from a chain with .tf.recipe().")
    return fitted


class UntilFitted:
    """A chainable method that a fitted recipe lacks: scikit-learn takes whatever has `predict` for a model."""

    def __init__(self, method: Any) -> None:
        self._method = method

    def __get__(self, recipe: Transformer | None, owner: type) -> Any:
        if recipe is not None and recipe.__sklearn_is_fitted__():
            name = self._method.__name__
            raise AttributeError(
                f"a fitted recipe has no {name}. Its model's predictions are a column of transform(rows). To add a "
                f"step, call Recipe(recipe.steps).{name}(...)."
            )
        return self._method.__get__(recipe, owner)


class Transformer:
    _fitted: Fitted | None = None
    _container: Container | None = None
    _weights_request: bool | str | None = None

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.steps = steps

    @property
    def fitted(self) -> Fitted:
        return must_be_fitted(self._fitted)

    def _set_fitted(self, fitted: Fitted | None) -> None:
        self._fitted = fitted

    def _named_steps(self) -> dict[str, Step]:
        """Steps by verb, as `make_pipeline` names them: "leaves", or "onehot-1" and "onehot-2"."""
        totals, seen = Counter(step.verb for step in self.steps), Counter[str]()
        named = {}
        for step in self.steps:
            seen[step.verb] += 1
            named[f"{step.verb}-{seen[step.verb]}" if totals[step.verb] > 1 else step.verb] = step
        return named

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The recipe's parameters, as scikit-learn asks for them.

        Parameters
        ----------
        deep : bool
            Whether to add to `steps` each step's settings, under names such as "leaves__max_depth".
        """
        params: dict[str, Any] = {"steps": self.steps}
        for name, step in self._named_steps().items() if deep and isinstance(self.steps, Sequence) else ():
            params |= {f"{name}__{setting}": value for setting, value in settings_of(step).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change settings. The recipe must then be fitted again.

        Parameters
        ----------
        **params
            New values, by the names that `get_params` gives.
        """
        changed = Transformer(params.pop("steps", self.steps))
        named = changed._named_steps() if params else {}
        if params and (strays := params.keys() - changed.get_params()):
            raise TreefeatError(
                f"set_params: the recipe has no parameter {quote(min(strays))}. Name a step and one of its "
                f'settings, such as "leaves__max_depth". Its steps: {listing(named)}.'
            )
        for name, step in named.items():
            prefix = f"{name}__"
            if new := {key.removeprefix(prefix): v for key, v in params.items() if key.startswith(prefix)}:
                with blame(step.verb):
                    named[name] = replace(step, **new)
        self.steps = tuple(named.values()) if params else changed.steps
        self._set_fitted(None)
        return self

    def set_output(self, *, transform: Container | None = None) -> Self:
        """Choose the kind of frame that `transform` and `fit_transform` return for a frame in memory or an array.

        Parameters
        ----------
        transform : "default", "pandas" or "polars", optional
            "default" is the kind that was given, and pandas for an array. None changes nothing.
        """
        with blame("set_output"):
            self._container = checked("transform", transform, Container | None) or self._container
        return self

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing is to pass weights to `fit`.

        Parameters
        ----------
        sample_weight : bool, str or None
            Whether to take them, or the name under which they are passed. With None, passing them is an error.
        """
        self._weights_request = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        """What `set_fit_request` has said, as scikit-learn asks for it."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.fit.add_request(param="sample_weight", alias=self._weights_request)
        return request

    def _wanted_library(self) -> str:
        sklearn = sys.modules.get("sklearn")  # whoever has configured it has imported it
        return self._container or (sklearn.get_config()["transform_output"] if sklearn else "default")

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the columns that come out.

        Parameters
        ----------
        input_features : list of names, optional
            Names for the columns of the training array, as earlier steps of a Pipeline know them. The recipe's
            own names do not depend on them.
        """
        with blame("get_feature_names_out"):
            return np.array(self.fitted.columns_out, dtype=object)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if self._fitted is None:
            raise AttributeError("feature_names_in_")
        return np.array(self._fitted.columns_in, dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    def __sklearn_clone__(self) -> Self:
        clone = type(self)(self.steps).set_fit_request(sample_weight=self._weights_request)
        return clone.set_output(transform=self._container) if self._container else clone

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        inputs = InputTags(allow_nan=True, categorical=True, string=True)
        return Tags(None, TargetTags(required=False), TransformerTags([]), input_tags=inputs)
