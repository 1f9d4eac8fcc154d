"""A category holds its levels as text. These are the other forms in which they arrive from CSV, JSON or pandas."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from treefeat.frames.types import OTHER

# No step learns from a column of pandas' intervals, but they can stand for the levels that `pd.cut` made.
INTERVALS = OTHER._replace(format="(left, right]")

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|-?inf", re.I)
_WHOLE_INTERVAL = re.compile(r"([(\[]-?[0-9]+)(, -?[0-9]+)([)\]])")
_MOMENT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2}) ([0-9]{2}:[0-9]{2}:[0-9]{2})")
_EXACT_DIGITS = 15  # floats would merge longer ids


def positions_by_number(levels: Sequence[str]) -> dict[float, int]:
    """For levels such as "007" and "1e-07", which an engine's own spelling of the number may miss."""
    numbers = {position: float(level) for position, level in enumerate(levels) if _is_spelled_number(level)}
    counts = Counter(numbers.values())
    return {number: position for position, number in numbers.items() if counts[number] == 1}


def _is_spelled_number(level: str) -> bool:
    if level.lstrip("+-").isdigit() and len(level.lstrip("+-0")) > _EXACT_DIGITS:
        return False
    return bool(_NUMBER.fullmatch(level)) and not re.fullmatch("0|-?[1-9][0-9]*", level)


def positions_by_other_text(levels: Sequence[str]) -> dict[str, int]:
    """For levels that were dates or intervals. The first tells whether they were."""
    if not _other_texts(levels[0]):
        return {}
    return {text: position for position, level in enumerate(levels) for text in _other_texts(level)}


def _other_texts(level: str) -> list[str]:
    if interval := _WHOLE_INTERVAL.fullmatch(level):  # beside a gap, pandas turns the ends into floats
        return [".0".join(interval.groups())]
    if moment := _MOMENT.fullmatch(level):
        day, time = moment.groups()
        texts = [f"{day}T{time}{fraction}" for fraction in ("", ".000", ".000000", ".000000000")]
        return [*texts, day] if time == "00:00:00" else texts
    return []
