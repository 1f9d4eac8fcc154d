"""What fills the gaps in text: a level of their own, in a form that later steps can still read the column in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from treefeat.core.data import Data
from treefeat.core.spellings import WHOLE_PATTERN
from treefeat.frames.types import FLAG, TEXT

_DAY_FIRST = "[0-9]{1,2}[-/. ]([0-9]{1,2}|[A-Za-z]{3,9})[-/. ][0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}"
_YEAR_FIRST = "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
_DATE_PATTERN = f"^ *({_DAY_FIRST}|{_YEAR_FIRST})([ T].*)?$"

# Of each, the first that the column does not hold.
_WORDS = ("missing", "(missing)", "((missing))")
_CODES = ("-1", "-2", "-3")  # a word among whole numbers would look like a stray cell in a quantity
_BLANKS = ("",)  # what every date format reads as missing


def own_levels(data: Data, names: Sequence[str]) -> dict[str, str]:
    plain = [name for name in names if data.types[name].kind == "text"]
    choices: dict[str, Sequence[str]] = dict.fromkeys(names, _WORDS)
    choices |= dict.fromkeys(_all_like(data, plain, WHOLE_PATTERN), _CODES)
    choices |= dict.fromkeys(_all_like(data, plain, _DATE_PATTERN), _BLANKS)
    return _first_free(data, choices)


def _all_like(data: Data, names: Sequence[str], pattern: str) -> list[str]:
    """The greatest value rules most columns out, at far less than the cost of matching every row."""
    plan, texts = data.plan, {name: data.column(name).text for name in names}
    greatest = data.summary([plan.cast(text.max(), TEXT).str.contains(pattern) for text in texts.values()])
    likely = [name for name, match in zip(names, greatest, strict=True) if match]
    every = data.summary([plan.cast(texts[name].str.contains(pattern), FLAG).min() for name in likely])
    return [name for name, match in zip(likely, every, strict=True) if match]


def _first_free(data: Data, choices: Mapping[str, Sequence[str]]) -> dict[str, str]:
    pairs = [(name, level) for name, levels in choices.items() for level in levels]
    found = data.summary([data.plan.cast(data.column(name).text == level, FLAG).max() for name, level in pairs])
    held = {pair for pair, match in zip(pairs, found, strict=True) if match}
    return {name: next((x for x in levels if (name, x) not in held), levels[0]) for name, levels in choices.items()}
