"""The method that says what the columns are for."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable
from typing import Any, Literal

from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.roles import SayRoles


class RoleMethods(Chainable[Result]):
    def roles(
        self,
        *,
        target: Hashable = None,
        time: Hashable | Literal[False] = None,
        groups: Hashable = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        exclude: Columns = (),
        positive: Any = None,
        task: Task = None,
        gap: float | str | dt.timedelta | None = None,
    ) -> Result:
        """Say once what the columns are for. No value changes.

        >>> frame = pl.DataFrame({"id": [7, 8, 9, 10], "x": [1, 2, 8, 9], "y": [0, 0, 1, 1]})
        >>> frame.tf.roles(target="y", exclude="id").tf.leaves(model="tree").tf.recipe().needs
        ['x']

        Later steps and reports use the roles wherever they are not told otherwise. A step that chooses its own
        columns takes none that has a role, other than `time`. A second call adds to the first.

        Parameters
        ----------
        target : name, optional
            The column to predict. Only a step that needs a target takes it from here.
        time : name or False, optional
            The column that orders the rows in time. False says that they have no such order.
        exclude : name, list of names or polars selector
            Columns that are not features, such as an id.
        gap : duration or number, optional
            How long after a row's time its target is known: the forecast's horizon, or the delay of a label.
        """
        return self._add(SayRoles, locals())
