"""What fills the gaps in text: a level of their own, in a form that later steps can still read the column in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from treefeat.core.data import Data
from treefeat.core.spellings import WHOLE_PATTERN
from treefeat.frames.types import FLAG, TEXTS

_DAY_FIRST = "[0-9]{1,2}[-/. ]([0-9]{1,2}|[A-Za-z]{3,9})[-/. ][0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}"
_YEAR_FIRST = "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
_DATE_PATTERN = f"^ *({_DAY_FIRST}|{_YEAR_FIRST})([ T].*)?$"

# Of each, the first that the column does not hold.
_WORDS = ("missing", "(missing)", "((missing))")
_CODES = ("-1", "-2", "-3")  # a word among whole numbers would look like a stray cell in a quantity
_BLANKS = ("",)  # what every date format reads as missing


def led_by_digits(data: Data, names: Sequence[str]) -> list[str]:
    """The text that may hold dates or codes. Digits, signs and spaces sort before ":", which is quick to test."""
    texts = {name: data.column(name).text for name in names if data.types[name].kind in TEXTS}
    led = data.summary([data.plan.cast(text < ":", FLAG).min() for text in texts.values()])
    return [name for name, match in zip(texts, led, strict=True) if match]


def own_levels(data: Data, names: Sequence[str], digits: Sequence[str]) -> dict[str, str]:
    """`digits` are the columns that are `led_by_digits`."""
    plain = [name for name in digits if data.types[name].kind == "text"]
    choices: dict[str, Sequence[str]] = dict.fromkeys(names, _WORDS)
    for pattern, levels in ((WHOLE_PATTERN, _CODES), (_DATE_PATTERN, _BLANKS)):
        every = data.summary(
            [data.plan.cast(data.column(name).text.str.contains(pattern), FLAG).min() for name in plain]
        )
        choices |= {name: levels for name, match in zip(plain, every, strict=True) if match}
    return _first_free(data, choices)


def _first_free(data: Data, choices: Mapping[str, Sequence[str]]) -> dict[str, str]:
    first = {name: levels[0] for name, levels in choices.items()}
    asked = {name: level for name, level in first.items() if len(choices[name]) > 1}
    held = data.summary([data.plan.cast(data.column(name).text == x, FLAG).max() for name, x in asked.items()])
    taken = {name: choices[name][1:] for name, match in zip(asked, held, strict=True) if match}
    return first | _first_free(data, taken) if taken else first
