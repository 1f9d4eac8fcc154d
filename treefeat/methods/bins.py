"""The methods for bins and order."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Literal

from treefeat.core.limits import MAX_COLUMNS, MAX_FLAG_CELLS, MAX_LEVELS
from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.discretize.step import Discretize
from treefeat.steps.ordinal import Ordinal
from treefeat.steps.thermometer import Thermometer


class BinMethods(Chainable[Result]):
    def discretize(
        self,
        columns: Columns,
        bins: int | Iterable[Any] = 10,
        *,
        method: Literal["uniform", "quantile", "tree", "chimerge", "optimal"] = "quantile",
        target: Hashable = None,
        min_bin_size: float | None = None,
        monotonic: bool | Literal["auto", "ascending", "descending"] | None = None,
        significance: float = 0.05,
        special: Any = (),
        output: Literal["index", "label", "woe"] = "index",
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
        max_levels: int = MAX_LEVELS,
    ) -> Result:
        """Cut into at most `bins` bins, or at the edges that `bins` lists. Bins are closed on the left.

        >>> pl.DataFrame({"x": [-5, 10, 25]}).tf.discretize("x", [10, 20])["x_bin"].to_list()
        [0, 1, 2]

        "tree", "chimerge" and "optimal" read the `target`, may be `monotonic`, and also group the levels of
        text. `min_bin_size` is a share of the rows or a count. Each `special` code gets a bin of its own.
        Edges are searched for on at most 1,000,000 rows.
        """
        return self._add(Discretize, locals())

    def thermometer(
        self,
        columns: Columns,
        order: Iterable[Any] | None = None,
        *,
        thresholds: Any = None,
        drop_first: bool = False,
        drop: bool = False,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_FLAG_CELLS,
    ) -> Result:
        """One flag per level, or per one of the `thresholds`: is the value at least that?

        >>> frame = pl.DataFrame({"size": ["M"]})
        >>> frame.tf.thermometer("size", order=["S", "M", "L"]).row(0, named=True)
        {'size': 'M', 'size_ge_S': 1, 'size_ge_M': 1, 'size_ge_L': 0}

        Numbers, an Enum and an ordered Categorical need no `order`.
        """
        return self._add(Thermometer, locals())

    def ordinal(
        self, columns: Columns, order: Iterable[Any] | None = None, *, drop: bool = False, max_levels: int = MAX_LEVELS
    ) -> Result:
        """Each value's rank in the `order`, from 1.

        >>> frame = pl.DataFrame({"size": ["L", "S"]})
        >>> frame.tf.ordinal("size", order=["S", "M", "L"])["size_rank"].to_list()
        [3, 1]
        """
        return self._add(Ordinal, locals())
