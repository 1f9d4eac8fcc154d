"""The methods for cycles and changes in time."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Iterable
from typing import Any, Literal

from treefeat.core.limits import MAX_COLUMNS, MAX_FLAG_CELLS, MAX_NUMBER_CELLS
from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.breakpoint import Breakpoint
from treefeat.steps.periodic.step import Periodic

Period = float | str | dt.timedelta


class TimeMethods(Chainable[Result]):
    def periodic(
        self,
        columns: Columns,
        period: Period | Iterable[Period] | None = None,
        *,
        parts: str | Iterable[str] | None = None,
        output: Literal["value", "sincos"] = "value",
        target: Hashable = None,
        format: str | None = None,
        country: str | None = None,
        subdivision: str | None = None,
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        seed: int = 0,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_NUMBER_CELLS,
    ) -> Result:
        """Fold a cycle: a number by its `period`, a date into calendar `parts`.

        >>> pl.DataFrame({"x": [3, 28, -3]}).tf.periodic("x", 25)["x_mod_25"].to_list()
        [3.0, 3.0, 22.0]

        Parameters
        ----------
        period : number, duration, "auto" or a list of those, optional
            The length of the cycle: a number for numbers, and a duration such as "14d" for times. "auto" finds it
            from the `target`.
        parts : str or list of str, optional
            The calendar parts to make. Without a `period`, dates give weekday, is_weekend, day, month and
            day_of_year, and datetimes also hour and minute_of_day. On request there are minute, week, quarter,
            year, is_month_end and is_holiday.
        output : "value" or "sincos"
            The position in each cycle, or its sine and cosine, which put the cycle's end next to its start.
        country : str, optional
            An ISO code such as "US". It adds is_holiday, which is missing in years whose holidays are not known.
        subdivision : str, optional
            The code of a state or province, whose own holidays then count too.
        """
        return self._add(Periodic, locals())

    def breakpoint(
        self,
        column: Hashable,
        at: Any,
        *,
        name: str | None = None,
        target: Hashable = None,
        format: str | None = None,
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        seed: int = 0,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_FLAG_CELLS,
    ) -> Result:
        """Flag the rows at or after a number or a date, or each of several.

        >>> pl.DataFrame({"x": [1, 5, 9]}).tf.breakpoint("x", at=5)["x_after_5"].to_list()
        [0, 1, 1]

        Parameters
        ----------
        column : name
            The numbers or dates along which something changes.
        at : number, date, ISO text, a list of those, or "auto"
            Where it changes. "auto" finds where the level of the `target` shifts, and numbers the segments.
        name : str, optional
            The new column's name, or what the names of several begin with.
        """
        return self._add(Breakpoint, locals())
