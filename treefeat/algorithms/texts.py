"""What the distinct values of a column of text are, and what its name says."""

from __future__ import annotations

import re
from collections.abc import Sequence

ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|key|index|rownames|row_?number)$)|[a-z]I[dD]$|^Unnamed: 0$")

_FEWEST_TEXTS = 20
_FEWEST_WORDS = 2.5  # on average. Most names of people and places have two.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{1,2}|\S+")  # some scripts put no spaces between words
_PROBE_LEVELS = 1_000
_PROBE_CHARACTERS = 500


def _probe(levels: Sequence[str]) -> list[str]:
    return [level[:_PROBE_CHARACTERS] for level in levels[:: len(levels) // _PROBE_LEVELS + 1]]


def are_prose(levels: Sequence[str], words: float = _FEWEST_WORDS) -> bool:
    """Values of so many words on average, and too many to take as levels."""
    cells = _probe(levels)
    return len(levels) >= _FEWEST_TEXTS and sum(len(_WORD.findall(cell)) for cell in cells) >= words * len(cells)


def separator_of(levels: Sequence[str]) -> str | None:
    """The mark between tags, if the values are lists of several lengths, and outnumber their tags."""
    cells = _probe(levels)
    for separator in "|;,":
        lists = [[tag.strip() for tag in cell.split(separator)] for cell in cells]
        tags = {tag for each in lists for tag in each}
        several = sum(len(each) > 1 for each in lists)
        if len(set(map(len, lists))) > 1 and 2 * several >= len(lists) > len(tags):
            return separator
    return None
