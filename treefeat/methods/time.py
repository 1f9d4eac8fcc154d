"""The methods for cycles and changes in time."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Iterable
from typing import Any, Literal

from treefeat.core.limits import MAX_COLUMNS, MAX_NUMBER_CELLS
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
        seed: int = 0,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_NUMBER_CELLS,
    ) -> Result:
        """Fold a cycle: a number by its `period`, a date into calendar `parts`.

        >>> pl.DataFrame({"x": [3, 28, -3]}).tf.periodic("x", 25)["x_mod_25"].to_list()
        [3.0, 3.0, 22.0]

        On dates, `period` is a duration such as "14d". `period="auto"` finds it from the `target`.
        Dates give weekday, is_weekend, day, month and day_of_year, and datetimes also hour and
        minute_of_day. On request: minute, week, quarter, year, is_month_end, and is_holiday for a `country`.
        Text is read as ISO dates, or by a strftime `format`.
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
        seed: int = 0,
    ) -> Result:
        """Flag the rows at or after a number or a date, or each of several.

        >>> pl.DataFrame({"x": [1, 5, 9]}).tf.breakpoint("x", at=5)["x_after_5"].to_list()
        [0, 1, 1]

        `at="auto"` finds where the level of the `target` shifts, and numbers the segments.
        """
        return self._add(Breakpoint, locals())
