"""What a user may say about bins, for all columns or by column: edges, groups of levels and special codes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from treefeat.core.data import Data
from treefeat.core.limits import check_levels
from treefeat.core.settings import Count, Rule, Whole, checked, plain
from treefeat.errors import TreefeatError, listing, quote
from treefeat.frames.types import TIMES, ColumnType
from treefeat.frames.values import DAY, label, to_plan_value
from treefeat.steps.discretize.binning import Binning, bin_count, ordinary_count

T = TypeVar("T")

BINS = 10


def _inner_edges(setting: str, edges: Any) -> tuple[Any, ...]:
    """The outer bins are unbounded already."""
    return tuple(edge for edge in checked(setting, edges, tuple) if edge not in (-math.inf, math.inf))


Bins = Count | Annotated[tuple[Any, ...], Rule("a list of edges or of groups of levels", _inner_edges)]
Codes = Annotated[Any, Rule("a list of codes", plain)]
Shape = Literal[False, True, "auto", "ascending", "descending", "peak", "valley", "best"] | None
Missing = Literal["separate", "neutral", "nearest"] | Whole


def for_column(setting: T | Mapping[str, T], name: str, default: T) -> T:
    return setting.get(name, default) if isinstance(setting, Mapping) else setting


def are_groups(bins: object) -> bool:
    return isinstance(bins, tuple) and any(isinstance(each, tuple) for each in bins)


class Said(NamedTuple):
    """What the settings say of one column."""

    name: str
    bins: Bins
    special: Any
    missing: Missing

    def binning(self, data: Data, max_levels: int) -> Binning:
        """The special bins, and the ordinary ones unless they are to be searched for."""
        name, bins, type = self.name, self.bins, data.types[self.name]
        special, _ = _groups("special", self.special, name, type)
        binning: Binning = {"special": list(special)}
        if len(set(special.values())) < len(special):
            binning["special_groups"] = list(special.values())
        if are_groups(bins):
            groups, _ = _groups("bins", bins, name, type)
            if both := groups.keys() & special.keys():
                raise TreefeatError(f"{quote(min(both))} of {quote(name)} is in bins= and in special=. List it once.")
            found = data.levels([name], lambda name, count: check_levels(name, count, max_levels))[name].values
            if absent := groups.keys() - set(found):
                data.note(
                    f"bins= lists {listing(quote(label(each, type)) for each in sorted(absent))}, which no row of "
                    f"{quote(name)} holds. Its levels: {listing(label(each, type) for each in found)}."
                )
            placed = {*groups, *special, math.inf, -math.inf}
            rest = [level for level in found if level not in placed]
            groups |= dict.fromkeys(rest, max(groups.values(), default=-1) + 1)
            binning |= {"levels": list(groups), "groups": list(groups.values()), "other": True}
        elif isinstance(bins, tuple):
            binning["edges"] = at_precision(_edges(bins, name, type), type)
        return binning

    def place_missing(self, data: Data, binning: Binning) -> None:
        """Join missing values to the bin that is named by its number, or to the group that lists None."""
        name, bins, special, missing = self
        count = bin_count(binning)
        places = {missing} if isinstance(missing, int) else set()
        for setting, groups, first in ("bins", bins, 0), ("special", special, ordinary_count(binning)):
            if are_groups(groups) and (group := _groups(setting, groups, name, data.types[name])[1]) is not None:
                places.add(first + group)
        if len(places) + (missing in ("neutral", "nearest")) > 1:
            raise TreefeatError(
                f"missing= and a None in a group put the gaps of {quote(name)} in two places. Keep one."
            )
        if places and max(places) >= count and not data.context.quiet:  # a fold may find fewer bins
            raise TreefeatError(f"missing={missing} is not a bin of {quote(name)}, whose bins are 0 to {count - 1}.")
        if places and count:
            binning["missing"] = min(*places, count - 1)


def at_precision(edges: list[float], type: ColumnType) -> list[float]:
    """Put the edges of times on whole days or microseconds, so that each label holds the values in its bin."""
    tick = DAY if type.kind == "date" else 1
    return sorted({math.ceil(edge / tick) * tick for edge in edges}) if type.kind in TIMES else edges


def _edges(bins: Sequence[Any], name: str, type: ColumnType) -> list[float]:
    edges = [to_plan_value(edge, name, type) for edge in bins]
    if any(left >= right for left, right in pairwise(edges)):
        raise TreefeatError(f"the edges {listing(bins)} of {quote(name)} do not rise. Sort them and remove repeats.")
    return edges


def _groups(setting: str, given: Any, name: str, type: ColumnType) -> tuple[dict[Any, int], int | None]:
    """Each value's group, and the group that lists None or NaN, for missing values. A bare value is a group of one."""
    items = given if isinstance(given, tuple) else (given,)
    listed = [each if isinstance(each, tuple) else (each,) for each in dict.fromkeys(items)]
    if any(isinstance(value, tuple) for group in listed for value in group):
        raise TreefeatError(f"{setting}= holds a list within a group. Pass a list of groups, each a list of values.")

    def held(value: Any) -> Any:
        return None if value is None or value != value else to_plan_value(value, name, type)

    groups = [list(dict.fromkeys(map(held, group))) for group in listed]
    if repeated := [value for value, count in Counter(v for group in groups for v in group).items() if count > 1]:
        raise TreefeatError(f"{setting}= puts {quote(repeated[0])} of {quote(name)} in two groups. List it once.")
    groups = [group for group in groups if group not in ([], [None])]  # missing values are alone already
    numbers = {value: number for number, group in enumerate(groups) for value in group}
    return numbers, numbers.pop(None, None)
