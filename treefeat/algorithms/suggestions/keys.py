"""Which columns tell series and entities apart, and a sample that keeps their histories whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from treefeat.algorithms.arrays import Floats, Indices
from treefeat.algorithms.codes import joined_codes

_MOST_KEYS = 4
_LEAST_FILLED = 0.2  # of a panel's grid of series by moments. A log of events fills next to none of it.
_NEARLY = 0.95
_FEWEST_ENTITIES = 5  # that a sample must hold, to stand for the others


def count_distinct(*columns: Floats) -> int:
    """Of the combinations of these columns' values. Missing is a value."""
    return len(np.unique(reduce(joined_codes, columns))) if columns else 1


def series_key(columns: Mapping[str, Floats], times: Floats) -> list[str] | None:
    """The columns under which each moment has one row and most series have most moments; None if there are none.

    Of columns that do equally well, the earlier is taken.
    """
    moments = np.unique(times, return_inverse=True)[1].astype(float)
    length = count_distinct(moments)

    def cells(names: Sequence[str]) -> int:
        codes = [columns[name] for name in names]
        filled = count_distinct(moments, *codes)
        return filled if filled >= _LEAST_FILLED * length * count_distinct(*codes) else 0

    key, filled = list[str](), length
    while filled < len(times) and len(key) < _MOST_KEYS:
        found = {name: cells([*key, name]) for name in columns if name not in key}
        if max(found.values(), default=0) * _NEARLY <= filled:
            break
        key.append(max(found, key=found.__getitem__))
        filled = found[key[-1]]
    for name in list(key):
        if cells(rest := [each for each in key if each != name]) >= filled:
            key = rest
    return key if filled >= _NEARLY * len(times) and (key or _is_even(times)) else None


def _is_even(times: Floats) -> bool:
    """Whether most steps are alike, as months are. Events that each have a moment of their own are no series."""
    steps = np.diff(np.unique(times))
    return bool(len(steps)) and np.isclose(steps, np.median(steps), rtol=1 / 8, atol=0).mean() > 0.5


def says_more(a: Floats, b: Floats) -> bool:
    """Whether the second column splits the levels of the first."""
    return count_distinct(a) < _NEARLY * count_distinct(a, b)


def without_synonyms(columns: Mapping[str, Floats]) -> list[str]:
    """The first of each set of columns that name the same things, as a film's id and its title do."""
    kept: list[str] = []
    for name, x in columns.items():
        if all(says_more(x, columns[other]) or says_more(columns[other], x) for other in kept):
            kept.append(name)
    return kept


def whole_histories(key: Sequence[Floats], times: Floats, rows: int, rng: np.random.Generator) -> Indices:
    """About so many rows: all those of some entities. Where even a few have too many, their latest moments."""
    chosen = np.arange(len(times))
    if key:
        codes = np.unique(reduce(joined_codes, key), return_inverse=True)[1]
        places = rng.permutation(codes.max() + 1)[codes]
        count = np.searchsorted(np.cumsum(np.bincount(places)), rows, "right")
        chosen = chosen[places < max(int(count), _FEWEST_ENTITIES)]
    return chosen[latest(times[chosen], rows)]


def latest(times: Floats, rows: int) -> Indices:
    """About so many rows: all those of the latest moments."""
    return np.flatnonzero(times >= np.sort(times)[-min(rows, len(times))])


def spacing(times: Floats, key: Sequence[Floats] = ()) -> float:
    """The median step from one moment of an entity to its next; infinite if none has two."""
    codes = np.nan_to_num(reduce(joined_codes, key), nan=-1) if key else np.zeros(len(times))
    order = np.lexsort((times, codes))
    steps = np.diff(times[order])[np.diff(codes[order]) == 0]
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else np.inf
