"""The methods for a row's past, and other tables."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from treefeat.core.limits import MAX_COLUMNS, MAX_NUMBER_CELLS
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.join import Join
from treefeat.steps.lag import Lag
from treefeat.steps.rolling import Rolling
from treefeat.steps.shared.past.settings import Stat

Length = int | float | str | dt.timedelta
Gap = Length | Mapping[Hashable, Length] | None
Matched = Columns | Mapping[Hashable, Hashable]


class PastMethods(Chainable[Result]):
    def lag(
        self,
        columns: Columns,
        lags: Length | Iterable[Length] = 1,
        *,
        time: Hashable = None,
        by: Columns = (),
        gap: Gap = None,
        name: str | None = None,
        complete: bool = False,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_NUMBER_CELLS,
    ) -> Result:
        """Add each column's value at an earlier moment.

        >>> sales = pl.DataFrame({"day": [1, 2, 4], "units": [10, 20, 40]})
        >>> sales.tf.lag("units", time="day")["units_lag_1"].to_list()
        [None, 10.0, 20.0]

        The rows may be in any order. Rows that share a key and a moment never see each other, and count once, by
        their mean. A recipe keeps the training rows that it reads, so new rows find their past there.

        Parameters
        ----------
        lags : int, duration or a list of them
            A duration such as "7d" or "12mo" gives the value exactly that much earlier, or a missing value. An
            integer n gives the value at the n-th latest moment that the row may see. Along a numeric time, a float
            such as 7.0 is a duration.
        time : name, optional
            The column of dates, datetimes or numbers that orders the rows. The default is the one that `roles` named.
        by : name or list of names
            The columns that tell one series from another.
        gap : duration, number or dict by column, optional
            How old a value must be before a row may see it: the forecast's horizon, or the delay of a label. For the
            target, the default is the gap of `roles`.
        name : str, optional
            A word to begin the names of the new columns.
        complete : bool
            Whether the known past lacks nothing, however early it ends. By default, a stale past is an error.
        """
        return self._add(Lag, locals())

    def rolling(
        self,
        columns: Columns,
        windows: Length | Iterable[Length],
        *,
        time: Matched = None,
        by: Matched = (),
        stats: Stat | Iterable[Stat] = "mean",
        gap: Gap = None,
        table: Any = None,
        name: str | None = None,
        per: Hashable = None,
        smoothing: float = 0.0,
        complete: bool = False,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_NUMBER_CELLS,
    ) -> Result:
        """Add statistics of the rows in a window before each row.

        >>> sales = pl.DataFrame({"day": [1, 2, 3, 4], "units": [10, 20, 60, 0]})
        >>> sales.tf.rolling("units", 2, time="day")["units_mean_2"].to_list()
        [None, 10.0, 15.0, 40.0]

        A window ends `gap` before the row's time, and never holds a row of the same moment. Missing and infinite
        values are left out.

        Parameters
        ----------
        columns : name, list of names, polars selector or None
            The columns to summarize. None counts and times the rows themselves.
        windows : int, duration, "all" or a list of them
            A duration such as "28d", a number of latest moments, or all of the past. Along a numeric time, a float
            such as 7.0 is a duration.
        time : name or pair, optional
            The column of dates, datetimes or numbers that orders the rows; or its names in the frame and in `table`.
            The default is the one that `roles` named.
        by : name, list of names or dict
            The columns that tell one series from another. A dict gives their names in `table`.
        stats : str or list of str
            Any of "count", "sum", "mean", "std", "min", "max", "median", "n_unique", "ewm" (a mean of all the past,
            with the window as its half-life), and "since_last" and "since_first" (in days, or the time's own units).
        gap : duration, number or dict by column, optional
            How old a value must be before a row may see it: the forecast's horizon, or the delay of a label. For the
            target, the default is the gap of `roles`.
        table : frame, optional
            Another table to take the rows from, in place of the frame's own past.
        name : str, optional
            A word to begin the names of the new columns. A `table` needs one, and a saved recipe asks for it by that.
        per : name, optional
            A column of a few levels. Each statistic is taken over the rows of each level.
        smoothing : float
            Draws each "mean" towards the mean of all rows that the row may see, as so many further rows would.
        complete : bool
            Whether the known past lacks nothing, however early it ends. By default, a stale past is an error.
        """
        return self._add(Rolling, locals())

    def join(
        self,
        table: Any,
        columns: Columns = None,
        *,
        on: Matched,
        name: str,
        time: Matched = None,
        gap: Gap = None,
        stats: Stat | Iterable[Stat] | None = None,
        per: Hashable = None,
        complete: bool = False,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_NUMBER_CELLS,
    ) -> Result:
        """Add columns of another table, or statistics of its rows. No row is added, dropped or moved.

        >>> stores = pl.DataFrame({"store": ["a", "b"], "area": [120, 300]})
        >>> pl.DataFrame({"store": ["b", "c"]}).tf.join(stores, on="store", name="stores")["stores_area"].to_list()
        [300, None]

        Parameters
        ----------
        table : frame
            The other table, as any kind of frame. Without `time` or `stats`, it must have one row for each key.
        columns : name, list of names or polars selector, optional
            The table's columns to take. The default is all but the keys and the time; with `stats`, those of numbers.
        on : name, list of names, pair or dict
            The key. A pair or a dict gives its names in the frame and in the table. With `time`, it may be `[]`.
        name : str
            A word to begin the names of the new columns. A saved recipe asks for the table by it.
        time : name, pair or False, optional
            The time in both tables, or its name in each. A row then sees only earlier rows of the table, and without
            `stats` takes the latest. The default is the time of `roles`, if the table has that column too.
        gap : duration, number or dict by column, optional
            How old a row of the table must be before it is seen.
        stats : str or list of str, optional
            Statistics of the key's rows, as in `rolling`. Without `columns`, "count", "since_last" and "since_first"
            are of the rows themselves.
        per : name, optional
            A column of the table with a few levels. Each statistic is taken over the rows of each level.
        complete : bool
            Whether the table lacks nothing, however early it ends. By default, a stale table is an error.
        """
        return self._add(Join, locals())
