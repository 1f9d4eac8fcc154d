"""Text that is not what it seems: one level in two spellings, or a quantity that was read as text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

from treefeat.errors import TreefeatError, quote

# As people write numbers: with a currency, a percent sign or a unit, marks between thousands, a decimal comma, and a
# typeset minus or an accountant's brackets.
_SPACE = "[ \t\r\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
_SIGN, _CURRENCY = "[-+\N{MINUS SIGN}]", "[$€£¥₹₩]"
_DIGITS = rf"([0-9]+[.,]?[0-9]*|[.][0-9]+|[0-9]{{1,3}}(([,.']|{_SPACE})[0-9]{{3}})+([.,][0-9]+)?)([eE][-+]?[0-9]+)?"
_UNIT = rf"{_SPACE}(?:°|[A-Za-zµ])[A-Za-z/²³]{{0,4}}"
_AMOUNT = rf"[(]?{_SIGN}?{_CURRENCY}? ?{_SIGN}?{_DIGITS}({_SPACE}?(%|{_CURRENCY})|{_UNIT})?[)]?"
NUMBER_PATTERN = rf"^{_SPACE}*{_AMOUNT}{_SPACE}*$"
WHOLE_PATTERN = r"^ *[-+]?[0-9]+ *$"

_NO_VALUE = {"", "?", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "unknown"}
_SPACES_AND_STOP = bytes(code for code in range(128) if chr(code).isspace()) + b"."
_FEWEST_NUMBERS = 11  # a tree loses little by taking fewer values as levels
_MOST_STRAYS = 3
_MOST_UNITS = 2  # more words after numbers make addresses or days, such as "5 Jan"
_MOST_STRAYS_AMONG_FRACTIONS = 0.1


def _loose(level: str) -> str:
    return unicodedata.normalize("NFKC", level).strip().removesuffix(".").casefold()


def _surely_distinct(levels: Sequence[str]) -> bool:
    """A rougher test of all the levels at once, in a fifth of the time. That was a quarter of `count_encode`."""
    joined = "\0".join(levels)
    if not joined.isascii() or joined.count("\0") >= len(levels):
        return False
    return len(set(joined.encode().lower().translate(None, _SPACES_AND_STOP).split(b"\0"))) == len(levels)


def find_twins(levels: Iterable[str | None]) -> tuple[str, str] | None:
    """Two levels that differ only in case, spaces, a full stop or Unicode form."""
    texts = list(filter(None, levels))
    if _surely_distinct(texts):
        return None
    seen: dict[str, str] = {}
    for level in texts:
        if (twin := seen.setdefault(_loose(level), level)) != level:
            return twin, level
    return None


def refuse_numbers_as_text(subject: str, levels: Sequence[str], way_out: str, fewest: int = _FEWEST_NUMBERS) -> None:
    """Whole numbers alone are codes. So are numbers among many other levels, as tickets and postcodes are.

    From `fewest` distinct numbers on, a mark of no value among them is enough to refuse them.
    """
    is_number, is_whole = re.compile(NUMBER_PATTERN).match, re.compile(WHOLE_PATTERN).match
    numbers = [level for level in levels if is_number(level)]
    if len({unit.strip() for level in numbers for unit in re.findall(_UNIT, level)}) > _MOST_UNITS:
        return
    strays = [level for level in levels if not is_number(level)]
    spelled = [level for level in numbers if not is_whole(level)]
    if len(numbers) >= _FEWEST_NUMBERS:
        most = _MOST_STRAYS_AMONG_FRACTIONS * len(numbers) if 2 * len(spelled) > len(numbers) else 0
        misread = bool(strays or spelled) and len(strays) <= max(most, _MOST_STRAYS)
    else:
        misread = len(numbers) >= fewest and bool(strays) and all(_loose(level) in _NO_VALUE for level in strays)
    if misread:
        unreadable = [level for level in spelled if not re.fullmatch(r" *[-+]?[0-9]*\.?[0-9]*([eE].*)? *", level)]
        raise TreefeatError(
            f"{subject} holds numbers as text, such as {quote((strays or unreadable or spelled)[0])}. Convert it to "
            f"numbers, with missing values for the cells that are none. {way_out}"
        )
