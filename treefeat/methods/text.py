"""The methods for free text and places."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from treefeat.core.limits import MAX_COLUMNS, MAX_FLAG_CELLS
from treefeat.core.settings import Task
from treefeat.methods.base import Chainable, Columns, Result
from treefeat.steps.nearby import Nearby
from treefeat.steps.text.step import Text


class TextMethods(Chainable[Result]):
    def text(
        self,
        columns: Columns,
        *,
        target: Hashable = None,
        top: int = 0,
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        seed: int = 0,
        max_terms: int = 50_000,
        max_columns: int = MAX_COLUMNS,
        max_cells: int = MAX_FLAG_CELLS,
    ) -> Result:
        """Numbers from free text: five counts and, with a target, a score of what the text says.

        >>> pl.DataFrame({"x": ["Only 2 left!"]}).tf.text("x", drop=True).row(0, named=True)
        {'x_length': 12, 'x_words': 3, 'x_capitals': 1, 'x_digits': 1, 'x_punctuation': 1}

        Parameters
        ----------
        target : name, optional
            The column to predict. With it, `x_score` is a linear model's prediction from the text's words, word
            pairs and pieces of words. Training rows are scored by models that did not see them. The recipe then
            holds words from the training text. The counts need no target, so `roles` does not fill this in.
        top : int
            How many words get a flag, `x_has_<word>`: those that tell most about the target, or without one the
            commonest.
        max_terms : int
            The most words and word pairs that are kept for each column. The commonest stay.
        """
        return self._add(Text, locals())

    def nearby(
        self,
        columns: Columns,
        *,
        target: Hashable = None,
        drop: bool = False,
        task: Task = None,
        positive: Any = None,
        weight: Hashable = None,
        exposure: Hashable = None,
        seed: int = 0,
    ) -> Result:
        """The target's mean around each row, at four scales from the closest neighbours to the region.

        >>> train = pl.DataFrame({"lat": [59.9, 59.8, 41.9], "lon": [10.7, 10.8, 12.5], "y": [9.0, 8.0, 2.0]})
        >>> train.tf.nearby(["lat", "lon"], target="y").columns[3:5]
        ['lat_lon_nearby_1_from_y', 'lat_lon_nearby_2_from_y']

        Training rows get the means of the other folds, so that none sees its own target.

        Parameters
        ----------
        columns : list of names or polars selector
            Two or three columns of numbers that together give a place, such as latitude and longitude.
        """
        return self._add(Nearby, locals())
