"""Steps in order: fit, replay, save, and act as a scikit-learn transformer."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from treefeat.chain.history import open_frame, remember
from treefeat.core.docstrings import documented
from treefeat.core.registry import as_code, settings_of
from treefeat.core.settings import column_names
from treefeat.core.step import Fitted, FrameStep, Step, flatten
from treefeat.driver.columns import needed_columns
from treefeat.driver.replay import Replay
from treefeat.driver.row import row_replay
from treefeat.driver.sql import as_sql
from treefeat.errors import TreefeatError, blame, listing, quote
from treefeat.frames import as_frame, report
from treefeat.methods import Methods
from treefeat.methods.base import Columns
from treefeat.recipe import storage
from treefeat.recipe.description import description, recipe_html
from treefeat.recipe.supervision import fit_beside

F = TypeVar("F")


@documented
class Recipe(Methods["Recipe"]):
    """A list of steps. Each chainable method returns a new, unfitted recipe with one more.

    >>> recipe = Recipe().onehot("k").fit(pl.DataFrame({"k": ["a", "b"]}))
    >>> recipe.transform({"k": "b"})
    {'k': 'b', 'k_a': 0, 'k_b': 1}
    """

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.steps = steps
        self._fitted: Fitted | None = None

    def _then(self, step: Step) -> Recipe:
        return Recipe((*self.steps, step))

    @classmethod
    def from_fitted(cls, fitted: Fitted) -> Recipe:
        recipe = cls(tuple(each.template for each in fitted.steps))
        recipe._fitted = fitted
        return recipe

    @property
    def fitted(self) -> Fitted:
        if self._fitted is None:
            raise TreefeatError("the recipe is not fitted. Call fit, or take it from a chain with .tf.recipe().")
        return self._fitted

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self.fitted.steps, self.fitted.columns_out)

    @cached_property
    def _row_replay(self) -> Callable[[Mapping[Any, Any]], dict[Any, Any]]:
        return row_replay(self.fitted.steps, self.fitted.columns_out)

    def _set_fitted(self, fitted: Fitted | None) -> None:
        self._fitted = fitted
        for cached in ("_replay", "_row_replay"):
            vars(self).pop(cached, None)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit each step in turn. `y` is the target, where the frame does not hold it."""
        self._fit(X, y, sample_weight, names_only=True)
        return self

    def fit_transform(self, X: F, y: Any = None, sample_weight: Any = None) -> F:
        """Fit, and return the training features. Unlike `transform`, it encodes targets out of fold."""
        return self._fit(X, y, sample_weight, names_only=False)

    def _fit(self, X: F, y: Any, sample_weight: Any, *, names_only: bool) -> F:
        with blame("fit"):
            source, history = open_frame(as_frame(X))
            fitted, frame = fit_beside(self.steps, source, history.steps, y, sample_weight, names_only=names_only)
        self._set_fitted(Fitted(fitted, tuple(source.names), tuple(frame.names), source.library))
        return remember(frame, history, *fitted)

    def transform(self, X: F) -> F:
        """The features of new rows: a frame of any supported kind, or a dict as one row."""
        with blame("apply"):
            if isinstance(X, Mapping):
                return self._row_replay(X)  # type: ignore[return-value]
            frame, history = open_frame(as_frame(X))
            return remember(self._replay(frame), history, *self.fitted.steps)

    def to_sql(self, table: str | Sequence[str], *, exclude: Columns = ()) -> str:
        """One DuckDB SELECT that adds the features to the columns of a table or a view.

        `table` is a name, taken literally, or the parts of one, such as `("main", "sales")`. The table needs
        no target. `exclude` names other training columns that it lacks, which `fill_na()` then skips.
        """
        with blame("to_sql"):
            return as_sql(self.fitted.steps, self.fitted.columns_in, table, column_names("exclude", exclude))

    @property
    def needs(self) -> list[str]:
        """The columns that `transform` cannot do without, beyond any that a piped function reads."""
        return [name for name, step in needed_columns(self.fitted.steps).items() if step]

    def describe(self) -> Any:
        """A table of what each step learned: `step`, `method`, `column`, `learned` and `outputs`."""
        with blame("describe"):
            return report(self.fitted.library, description(self.fitted.steps))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the recipe as JSON, which `treefeat.load` reads."""
        with blame("save"):
            storage.save(self.steps, self._fitted, path)

    def __repr__(self) -> str:
        steps = [each.step for each in flatten(self._fitted.steps)] if self._fitted else self.steps
        code = "(treefeat.Recipe()" + "".join(f"\n    .{as_code(step)}" for step in steps) + ")"
        if not self._fitted:
            return code
        piped = ", and what the piped functions read" * any(isinstance(step, FrameStep) for step in steps)
        return f"{code}\n# needs: {listing(map(quote, self.needs), 100) or 'no columns'}{piped}"

    def _repr_html_(self) -> str:
        return recipe_html(repr(self), description(self._fitted.steps) if self._fitted else None)

    def __getstate__(self) -> dict[str, Any]:
        return {"steps": self.steps, "_fitted": self._fitted}

    # scikit-learn's protocol, without importing it before it is used

    def _named_steps(self) -> dict[str, Step]:
        """Steps by verb, as `make_pipeline` names them: "leaves", or "onehot-1" and "onehot-2"."""
        totals, seen = Counter(step.verb for step in self.steps), Counter[str]()
        named = {}
        for step in self.steps:
            seen[step.verb] += 1
            named[f"{step.verb}-{seen[step.verb]}" if totals[step.verb] > 1 else step.verb] = step
        return named

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`steps`, and each step's settings under names such as "leaves__max_depth"."""
        params: dict[str, Any] = {"steps": self.steps}
        for name, step in self._named_steps().items() if deep else ():
            params |= {f"{name}__{setting}": value for setting, value in settings_of(step).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        changed = Recipe(params.pop("steps", self.steps))
        named = changed._named_steps()
        if strays := params.keys() - changed.get_params():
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

    def set_output(self, *, transform: str | None = None) -> Self:
        """A recipe always returns the kind of frame that it is given."""
        return self

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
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

    def __sklearn_clone__(self) -> Recipe:
        return Recipe(self.steps)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        inputs = InputTags(allow_nan=True, categorical=True, string=True)
        return Tags(None, TargetTags(required=False), TransformerTags([]), input_tags=inputs)


def load(
    path: str | os.PathLike[str],
    functions: Mapping[str, Callable[..., Any]] | None = None,
    *,
    steps: Mapping[str, type[Step]] | None = None,
    max_bytes: int = storage.MAX_BYTES,
) -> Recipe:
    """Read a saved recipe. It runs no code from the file: pass your own `functions` in by name."""
    with blame("load"):
        unfitted, fitted = storage.load(path, storage.UserCode(functions or {}, steps or {}), max_bytes)
    return Recipe.from_fitted(fitted) if fitted else Recipe(unfitted)
