"""Steps in order: fit, replay, save, and act as a scikit-learn transformer."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from treefeat.chain.history import open_frame, remember
from treefeat.core.docstrings import documented
from treefeat.core.registry import as_code
from treefeat.core.sequence import Fitted, flatten
from treefeat.core.settings import Positive, checked, column_names
from treefeat.core.step import PAST, FittedStep, FrameStep, Search, Step, TableStep
from treefeat.driver.columns import needed_columns
from treefeat.driver.database import in_database
from treefeat.driver.replay import Replay
from treefeat.driver.row import row_replay
from treefeat.driver.sql import as_sql
from treefeat.driver.tables import check_table_names, prepare, prepare_before_forks, table_steps, with_tables
from treefeat.errors import TreefeatError, blame, listing, quote
from treefeat.frames import report, wrap
from treefeat.frames.arrays import as_frame, in_library
from treefeat.frames.passing import with_dtypes
from treefeat.frames.sql.dialects import DialectName
from treefeat.methods import Methods
from treefeat.methods.base import Columns
from treefeat.recipe import storage
from treefeat.recipe.bin_reports import BinTables
from treefeat.recipe.description import description, recipe_html
from treefeat.recipe.estimator import Transformer, UntilFitted, must_be_fitted
from treefeat.recipe.supervision import fit_beside

F = TypeVar("F")


class _Replays:
    """What runs fitted steps, each built when it is first needed."""

    def __init__(self, fitted: Fitted | None) -> None:
        self._fitted = fitted
        if fitted:
            prepare_before_forks(fitted)

    @cached_property
    def frame(self) -> Replay:
        fitted = must_be_fitted(self._fitted)
        return Replay(fitted.steps, fitted.columns_out)

    @cached_property
    def row(self) -> Callable[[Mapping[Any, Any]], dict[Any, Any]]:
        fitted = must_be_fitted(self._fitted)
        return row_replay(fitted.steps, fitted.columns_out)

    def __reduce__(self) -> tuple[type, tuple[Fitted | None]]:
        return _Replays, (self._fitted,)


@documented
class Recipe(Methods["Recipe"], Transformer, BinTables):
    """A list of steps. Each chainable method returns a new, unfitted recipe with one more.

    >>> recipe = Recipe().onehot("k").fit(pl.DataFrame({"k": ["a", "b"]}))
    >>> recipe.transform({"k": "b"})
    {'k': 'b', 'k_a': 0, 'k_b': 1}

    It is also a scikit-learn transformer.

    Parameters
    ----------
    steps : sequence of treefeat.Step
        The steps to begin with, such as another recipe's `steps`.
    """

    _replays = _Replays(None)

    if not TYPE_CHECKING:
        predict = UntilFitted(Methods.predict)

    def _then(self, step: Step) -> Recipe:
        return Recipe((*self.steps, step)).set_output(transform=self._container)

    @classmethod
    def from_fitted(cls, fitted: Fitted) -> Recipe:
        recipe = cls(tuple(each.template for each in fitted.steps))
        recipe._set_fitted(fitted)
        return recipe

    def _set_fitted(self, fitted: Fitted | None) -> None:
        super()._set_fitted(fitted)
        self._replays = _Replays(fitted)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit each step in turn.

        Parameters
        ----------
        X : frame or array
            The training rows. An array's columns go by the names "0", "1" and so on.
        y : array or series, optional
            The target, where the frame does not hold it. With `y`, the result is meant for a model, so it leaves
            out the columns that `roles` names, other than `time`.
        sample_weight : array or series, optional
            Row weights, for the steps that learn from the target and name no weights of their own.
        """
        self._fit(X, y, sample_weight, names_only=True)
        return self

    def fit_transform(self, X: F, y: Any = None, sample_weight: Any = None) -> F:
        """Fit, and return the training features. Unlike `transform`, it encodes targets out of fold.

        Parameters
        ----------
        X : frame or array
            The training rows. An array's columns go by the names "0", "1" and so on.
        y : array or series, optional
            The target, where the frame does not hold it. With `y`, the result is meant for a model, so it leaves
            out the columns that `roles` names, other than `time`.
        sample_weight : array or series, optional
            Row weights, for the steps that learn from the target and name no weights of their own.
        """
        return self._fit(X, y, sample_weight, names_only=False)

    def _fit(self, X: F, y: Any, sample_weight: Any, *, names_only: bool) -> F:
        with blame("fit"):
            source, history = open_frame(as_frame(X))
            fitted, frame = fit_beside(
                checked("steps", self.steps, tuple[Step, ...]),
                source,
                history.known,
                y,
                sample_weight,
                names_only=names_only,
            )
        self._set_fitted(Fitted.between(source, fitted, frame))
        return remember(in_library(frame, self._wanted_library()), history, *fitted)

    def transform(self, X: F) -> F:
        """The features of new rows.

        Parameters
        ----------
        X : frame, array or dict
            A frame of any supported kind, an array with the columns of training, or a dict as one row.
        """
        if type(X) is dict and self._fitted:  # `blame` alone takes about as long as a row
            return self._replays.row(X)  # type: ignore[return-value, arg-type]
        with blame("apply"):
            if isinstance(X, Mapping):
                return self._replays.row(X)  # type: ignore[return-value]
            frame, history = open_frame(as_frame(X, self.fitted.columns_in))
            result = with_dtypes(self._replays.frame(frame), self.fitted.passing)
            return remember(in_library(result, self._wanted_library()), history, *self.fitted.steps)

    def with_tables(self, *, complete: bool | str | Sequence[str] = False, **tables: Any) -> Recipe:
        """A recipe like this one that reads fresher tables. Nothing is learned again.

        >>> recipe = Recipe().lag("units", time="day").fit(pl.DataFrame({"day": [1, 2], "units": [10, 20]}))
        >>> fresh = recipe.with_tables(past=pl.DataFrame({"day": [2, 3], "units": [20, 30]}))
        >>> fresh.transform({"day": 4})
        {'day': 4, 'units_lag_1': 30.0}

        Parameters
        ----------
        complete : bool, name or list of names
            The tables that lack nothing, however early they end, so that they are never stale. True is all of them.
        **tables : frame
            Each replaces the table of its name. `past` holds source rows, and goes through the earlier steps.
        """
        with blame("with_tables"):
            return self._with_tables(tables, checked("complete", complete, bool | str | tuple[str, ...]))

    def _with_tables(self, tables: Mapping[str, Any], complete: bool | str | Sequence[str]) -> Recipe:
        steps = [each.step for each in flatten(self._fitted.steps)] if self._fitted else self.steps
        read = {step.held().name for step in table_steps(steps)}
        vouched = (read if complete else ()) if isinstance(complete, bool) else column_names("complete", complete)
        read |= {name for step in self.steps if isinstance(step, Search) for name in step.offered_tables()}
        check_table_names([*tables, *vouched] if self._fitted else vouched, read)
        frames = {name: wrap(table) for name, table in tables.items()}
        if self._fitted:
            fitted = replace(self._fitted, steps=with_tables(self._fitted.steps, frames, vouched))
            prepare(fitted.steps)
            recipe = Recipe.from_fitted(fitted)
        else:
            given = [step.given_tables(frames) for step in self.steps]
            recipe = Recipe(
                [s.vouched_for() if isinstance(s, TableStep) and s.held().name in vouched else s for s in given]
            )
        return recipe.set_output(transform=self._container)

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: DialectName = "duckdb",
        *,
        keep: Columns = (),
        exclude: Columns = (),
        tables: Mapping[str, str | Sequence[str]] | None = None,
    ) -> str:
        """One SELECT that adds the features to the columns of a table or a view.

        Parameters
        ----------
        table : name or its parts
            Its name, taken literally, or the parts of one, such as `("main", "sales")`. It needs no target.
        dialect : "duckdb", "postgres", "sqlite" or "spark"
            A step that the dialect cannot compute exactly is refused.
        keep : name or list of names
            Columns of the table to pass through besides those of training, such as a key or the target.
            DuckDB passes all of them through anyway.
        exclude : name or list of names
            Training columns that the table lacks. `fill_na()` then skips them.
        tables : dict, optional
            For each table that the recipe reads, such as "past", its name in the database. The rows of any other
            are written into the statement.
        """
        with blame("to_sql"):
            absent, kept = column_names("exclude", exclude), column_names("keep", keep)
            steps = self.fitted.steps if tables is None else in_database(self.fitted.steps, tables, dialect)
            return as_sql(steps, self.fitted.columns_in, table, absent, dialect, kept)

    @property
    def needs(self) -> list[str]:
        """The columns that `transform` cannot do without, beyond any that a piped function reads."""
        return [name for name, step in needed_columns(self.fitted.steps).items() if step]

    def _bins(self) -> tuple[str, Sequence[FittedStep], None]:
        return self.fitted.library, self.fitted.steps, None

    def describe(self) -> Any:
        """A table of what each step learned: `step`, `method`, `column`, `learned` and `outputs`."""
        with blame("describe"):
            return report(self.fitted.library, description(self.fitted.steps))

    def search_report(self) -> Any:
        """A table of what the recipe's last search tried, what it kept or dropped, and why."""
        with blame("search_report"):
            for each in reversed(self.fitted.steps):
                if isinstance(each.step, Search):
                    return report(self.fitted.library, each.step.report(each.learned))
            raise TreefeatError("no step of this recipe is a search. For what its steps learned, call describe().")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the recipe as JSON, which `treefeat.load` reads.

        Parameters
        ----------
        path : str or path
            The file to write. One that exists is replaced in one go, and keeps its permissions.
        """
        with blame("save"):
            storage.save(self.steps, self._fitted, path)

    def __repr__(self) -> str:
        steps = [each.step for each in flatten(self._fitted.steps)] if self._fitted else self.steps
        code = "(treefeat.Recipe()" + "".join(f"\n    .{as_code(step)}" for step in steps) + ")"
        if not self._fitted:
            return code
        is_piped = any(isinstance(step, FrameStep) and not step.renames() for step in steps)
        piped = ", and what the piped functions read" if is_piped else ""
        return f"{code}\n# needs: {listing(map(quote, self.needs), 100) or 'no columns'}{piped}"

    def _repr_html_(self) -> str:
        return recipe_html(repr(self), description(self._fitted.steps) if self._fitted else None)


def load(
    path: str | os.PathLike[str],
    functions: Mapping[str, Callable[..., Any]] | None = None,
    *,
    steps: Mapping[str, type[Step]] | None = None,
    tables: Mapping[str, Any] | None = None,
    max_bytes: int = storage.MAX_BYTES,
) -> Recipe:
    """Read a saved recipe. It runs no code from the file.

    Parameters
    ----------
    path : str or path
        A file that `Recipe.save` wrote.
    functions : dict, optional
        Your own functions that the recipe calls, by the names that they were saved under.
    steps : dict, optional
        The classes of your own steps in the recipe, by name.
    tables : dict, optional
        The frames that the recipe reads, by name, since the file holds no rows. "past" is the source's own history.
    max_bytes : int
        The size of the largest file to read.
    """
    with blame("load"):
        code = storage.UserCode(
            checked("functions", functions, Mapping[str, object] | None) or {},
            checked("steps", steps, Mapping[str, type] | None) or {},
        )
        unfitted, fitted = storage.load(path, code, checked("max_bytes", max_bytes, Positive))
        recipe = Recipe.from_fitted(fitted) if fitted else Recipe(unfitted)
        if not isinstance(tables, Mapping | None):
            raise TreefeatError(f"tables= takes a dict from names to frames, but got {type(tables).__name__}.")
        read = table_steps([each.step for each in flatten(fitted.steps)] if fitted else unfitted)
        needed = {step.held().name for step in read} - (set() if fitted else {PAST})
        if lacking := sorted(needed - set(tables or ())):
            passed = ", ".join(f"{quote(name)}: ..." for name in lacking)
            raise TreefeatError(
                f"the file holds no rows, and the recipe reads tables. Pass them in: tables={{{passed}}}."
            )
        return recipe._with_tables(tables, False) if tables else recipe
