"""Classes of characters, as the inside of a pattern's brackets, in a spelling that every engine reads alike.

Saved recipes depend on them, so they are fixed ranges or come from Unicode 3.2, which every Python carries.
"""

from __future__ import annotations

import string
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import groupby

_BASIC_PLANE = range(0x10000)

SPACES = "\\x09-\\x0d\\x1c-\\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"  # those of `str.split`
# Accents written apart from their letter, soft hyphens, joiners, and the selectors of an emoji's style.
MARKS = "\xad\u0300-\u036f\u200b-\u200f\ufe0e\ufe0f\ufeff"

# The scripts that put spaces between words. Left out: Thai, Lao, Tibetan, Burmese, Khmer, Chinese and Japanese.
_SPACED = (
    (0x30, 0x39), (0x41, 0x5A), (0x61, 0x7A), (0xC0, 0xD6), (0xD8, 0xF6), (0xF8, 0xDFF), (0x10A0, 0x167F),
    (0x1E00, 0x1FFF), (0xAC00, 0xD7A3),
)  # fmt: skip
_WITH_VARIANTS = (*range(0x2000), *range(0xFF01, 0xFF5F))  # the alphabets, and full-width ASCII
_PLAIN_FORMS = {"\u03c2": "\u03c3", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}  # final sigma, quotes


def _listed(points: Iterable[int]) -> str:
    """Rising code points as ranges. ASCII is escaped, since some of it has a meaning in brackets."""
    runs = [[point for _, point in run] for _, run in groupby(enumerate(points), lambda each: each[1] - each[0])]
    ends = (dict.fromkeys((run[0], run[-1])) for run in runs)
    return "".join("-".join(f"\\x{point:02x}" if point < 0x80 else chr(point) for point in each) for each in ends)


def _category(point: int) -> str:
    return unicodedata.ucd_3_2_0.category(chr(point))


@cache
def capitals() -> str:
    return _listed(point for point in _BASIC_PLANE if _category(point) == "Lu")


@cache
def digits() -> str:
    return _listed(point for point in _BASIC_PLANE if _category(point) == "Nd")


@cache
def punctuation() -> str:
    return _listed(point for point in _BASIC_PLANE if _category(point)[0] == "P" or chr(point) in string.punctuation)


@cache
def letters() -> str:
    """What words are made of, digits included."""
    return _listed(point for low, high in _SPACED for point in range(low, high + 1) if _category(point)[0] != "P")


@cache
def plain_forms() -> dict[str, str]:
    """Each character's lower case without accents, where that is another one.

    This follows Python's own version of Unicode, so a step saves the part that it uses.
    """
    forms = dict(_PLAIN_FORMS)
    for char in map(chr, _WITH_VARIANTS):
        plain = "".join(
            part for part in unicodedata.normalize("NFKD", char).lower() if not "\u0300" <= part <= "\u036f"
        )
        if len(plain) == 1 and plain != char and not plain.isspace():
            forms[char] = _PLAIN_FORMS.get(plain, plain)
    return forms
