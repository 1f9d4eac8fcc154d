"""What a column of text holds: ids, sentences, tags, or plain levels."""

from __future__ import annotations

import re

from treefeat.reports.reading import Feature

_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|key|index|rownames|row_?number)$)|[a-z]I[dD]$|^Unnamed: 0$")
_ID_SHARE = 0.95
_FEWEST_IDS = 20
_FEWEST_WORDS = 2.5  # on average. Most names of people and places have two.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{1,2}|\S+")  # some scripts put no spaces between words
_PROBE_LEVELS = 1_000
_PROBE_CHARACTERS = 500


def _probe(feature: Feature) -> list[str]:
    return [level[:_PROBE_CHARACTERS] for level in feature.levels[:: len(feature.levels) // _PROBE_LEVELS + 1]]


def is_prose(feature: Feature) -> bool:
    """Values of several words, too many to take as levels."""
    if feature.ordered or feature.distinct < _FEWEST_IDS:
        return False
    cells = _probe(feature)
    return sum(len(_WORD.findall(cell)) for cell in cells) >= _FEWEST_WORDS * len(cells)


def tag_separator(feature: Feature) -> str | None:
    """The mark between tags, if the values are lists of several lengths, and outnumber their tags."""
    cells = [] if feature.ordered else _probe(feature)
    for separator in "|;,":
        lists = [[tag.strip() for tag in cell.split(separator)] for cell in cells]
        tags = {tag for each in lists for tag in each}
        several = sum(len(each) > 1 for each in lists)
        if len(set(map(len, lists))) > 1 and 2 * several >= len(lists) > len(tags):
            return separator
    return None


def is_id(feature: Feature) -> bool:
    """Text that seldom repeats and has no parts that do, or such integers under a name that says so."""
    count = int(feature.known.sum())
    if count < _FEWEST_IDS or feature.distinct < _ID_SHARE * count:
        return False
    if feature.ordered:
        return feature.type.kind == "integer" and bool(_ID_NAME.search(feature.name))
    return not (is_prose(feature) or tag_separator(feature))
