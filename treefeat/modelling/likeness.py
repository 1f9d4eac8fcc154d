"""Which of a frame's columns say the same thing."""

from __future__ import annotations

from collections.abc import Iterable

from treefeat.algorithms.redundancy import redundant_groups
from treefeat.core.data import Data
from treefeat.modelling.encoding import learn_encoding, model_matrix

_ROWS = 10_000  # enough to know a correlation of 0.9 to the second decimal


def like_columns(data: Data, names: Iterable[str], correlation: float) -> list[list[str]]:
    """Groups in which every two columns are at least this alike. The order of the `names` decides nothing."""
    sample, names = data.sample(_ROWS), sorted(names)
    encoding = learn_encoding(sample, names)
    unordered = ["levels" in how for how in encoding.values()]
    found = redundant_groups(model_matrix(sample, encoding), unordered, correlation)
    return [[names[position] for position in group] for group in found]
