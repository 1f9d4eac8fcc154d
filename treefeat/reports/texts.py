"""What a column of text holds: ids, sentences, tags, or plain levels."""

from __future__ import annotations

from treefeat.algorithms.texts import ID_NAME, are_prose, separator_of
from treefeat.reports.reading import Feature

_ID_SHARE = 0.95
_FEWEST_IDS = 20


def is_prose(feature: Feature) -> bool:
    return not feature.ordered and are_prose(feature.levels)


def tag_separator(feature: Feature) -> str | None:
    return None if feature.ordered else separator_of(feature.levels)


def is_id(feature: Feature) -> bool:
    """Text that seldom repeats and has no parts that do, or such integers under a name that says so."""
    count = int(feature.known.sum())
    if count < _FEWEST_IDS or feature.distinct < _ID_SHARE * count:
        return False
    if feature.ordered:
        return feature.type.kind == "integer" and bool(ID_NAME.search(feature.name))
    return not (is_prose(feature) or tag_separator(feature))
