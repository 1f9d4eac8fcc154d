"""What a text is taken apart into: words, pairs of neighbouring words, and pieces of words.

A word is a run of letters and digits, or any other single character but a space. So punctuation and emoji are words,
and in scripts without spaces the pairs are of characters.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypedDict

from treefeat.frames.plan import Expr, Plan
from treefeat.frames.text import text_operations
from treefeat.frames.text.characters import MARKS, SPACES, letters, plain_forms

LONGEST_TEXT = 10_000  # characters that are read for words
PIECE = 4  # characters, counting a space at either end of the word

_PAIR = "[^ ]+ [^ ]+"


class Spelling(TypedDict):
    """Characters, and the lower-case ones without accents that they are read as."""

    written: str
    read: str


class Vocabulary(TypedDict):
    terms: list[str]  # words and pairs
    pieces: list[str]  # they stand in for a word that is not among the terms


class Bag(NamedTuple):
    """The terms and pieces of each row's text."""

    total: Callable[[Sequence[int]], Expr]  # their sum, given a number for each in the vocabulary
    size: Expr


def spelling_for(characters: Iterable[str]) -> Spelling:
    """For all the ways to write ASCII and these characters."""
    forms = plain_forms()
    used = {forms.get(char, char) for char in characters}
    forms = {char: plain for char, plain in forms.items() if plain.isascii() or plain in used}
    return {"written": "".join(forms), "read": "".join(forms.values())}


def words_of(plan: Plan, text: Expr, spelling: Spelling) -> Expr:
    operations = text_operations(plan)
    bare = operations.remove(text.str.slice(0, LONGEST_TEXT), f"[{MARKS}]")
    plain = operations.translate(bare, spelling["written"], spelling["read"])
    return plan.let(operations.find(plain, f"[{letters()}]+|[^\\x00-\\x08{SPACES}]"))


def terms_of(plan: Plan, words: Expr) -> Expr:
    """Matches cannot overlap, so every other pair is found from the second word on."""
    operations = text_operations(plan)
    line = plan.let(operations.join(words, " "))
    pairs = [operations.find(each, _PAIR) for each in (line, operations.remove(line, "^[^ ]+"))]
    return plan.let(operations.chain([words, *pairs]))


def pieces_of(plan: Plan, words: Expr) -> Expr:
    """With some that span two words, which no vocabulary holds."""
    operations = text_operations(plan)
    line = plan.let(operations.pad(operations.join(words, " ")))
    return operations.chain([operations.find(line.str.slice(at, 3 * LONGEST_TEXT), "." * PIECE) for at in range(PIECE)])


def encoded(plan: Plan, words: Expr, terms: Expr, vocabulary: Vocabulary) -> tuple[Expr, Expr]:
    """The numbers of a text's terms and, after those, of its unknown words' pieces; and how many terms it has."""
    operations = text_operations(plan)
    codes = [operations.codes(terms, vocabulary["terms"])]
    if vocabulary["pieces"]:
        unknown = operations.unknown(words, [term for term in vocabulary["terms"] if is_word(term)])
        codes.append(operations.codes(pieces_of(plan, unknown), vocabulary["pieces"], len(vocabulary["terms"])))
    return plan.let(operations.chain(codes)), plan.let(operations.size(terms))


def is_word(term: str) -> bool:
    return " " not in term
