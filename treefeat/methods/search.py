"""The methods for searching the other steps."""

from __future__ import annotations

from collections.abc import Hashable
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
        groups: Hashable = None,
        keep: Columns = (),
        exclude: Columns = (),
        time_budget: float | None = None,
        country: str | None = None,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        seed: int = 0,
    ) -> Result:
        """Search the other steps, and take those that help on held-out rows. There may be none.

        >>> frame = pl.DataFrame({"x": range(600), "y": [9.5 * (x % 25 < 10) for x in range(600)]})
        >>> print(frame.tf.suggest("y", keep="x").tf.recipe())
        (treefeat.Recipe()
            .periodic("x", period=25.0))
        # needs: "x"

        It adds at most `top` columns, and drops columns that hurt unless they are in `keep`. It neither reads
        nor drops those in `exclude`. Rows are held out forward along `time` (by default the date that they are
        sorted by; False shuffles), or by `groups`. No new family of steps is tried after `time_budget`
        seconds. With a `country`, its holidays are tried too.
        """
        return self._add(Suggest, locals())
