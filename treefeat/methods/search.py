"""The methods for searching the other steps."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Mapping
from typing import Any

from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.suggest.step import Suggest


class SearchMethods(Chainable[Result]):
    def suggest(
        self,
        target: Hashable = None,
        *,
        top: int = 20,
        time: Hashable = None,
        gap: float | str | dt.timedelta | None = None,
        tables: Mapping[str, Mapping[str, Any]] | None = None,
        groups: Hashable = None,
        keep: Columns = (),
        exclude: Columns = (),
        time_budget: float | None = None,
        country: str | None = None,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        seed: int = 0,
    ) -> Result:
        """Search the other steps, and take those that help on held-out rows. There may be none.

        >>> frame = pl.DataFrame({"x": range(600), "y": [9.5 * (x % 25 < 10) for x in range(600)]})
        >>> print(frame.tf.suggest("y", keep="x").tf.recipe())
        (treefeat.Recipe()
            .periodic("x", period=25.0))
        # needs: "x"

        The result is an ordinary chain. Its recipe's `search_report()` says what was tried, and why it was kept or not.

        Parameters
        ----------
        top : int
            The most columns to add.
        time : name or False, optional
            Rows are held out forward along this column, and False shuffles them. The default is the time of `roles`,
            or else the column that looks like the rows' time, as in `evaluate`.
        gap : duration or number, optional
            How old a value of the target is before it is known: the forecast's horizon, or the delay of a label. The
            rows' own past is tried only with a gap, which may be "0s". The default is the gap of `roles`.
        tables : dict, optional
            Other tables to take features from. For each name, a dict of these arguments of `join`: "table", "on" and,
            where needed, "time", "columns", "gap" and "complete".
        groups : name, optional
            A column whose rows belong together, so that no fold splits them. It is not a feature itself.
        keep : name, list of names or polars selector
            Columns that must not be dropped. Any other feature is dropped if held-out rows show that it hurts.
        exclude : name, list of names or polars selector
            Columns that are neither features nor dropped. One may still be the key of a table.
        time_budget : float, optional
            The seconds after which no further stage of the search starts.
        country : str, optional
            An ISO code such as "US". That country's holidays are tried too.
        """
        return self._add(Suggest, locals())
