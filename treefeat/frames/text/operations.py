"""What an engine must do with text. Null gives null.

Engines differ in their version of Unicode, and so in what they take for a letter and its lower case. Nothing here
asks them: a pattern lists its characters (see `characters`), and `translate` is given its table.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import singledispatch

from treefeat.frames.plan import Expr, Plan


class TextOperations(ABC):
    # Of a text

    @abstractmethod
    def count(self, text: Expr, pattern: str) -> Expr:
        """The number of matches, as a `CODE`."""

    @abstractmethod
    def find(self, text: Expr, pattern: str) -> Expr:
        """The list of matches. They do not overlap, and the pattern cannot match an empty text."""

    @abstractmethod
    def remove(self, text: Expr, pattern: str) -> Expr:
        """The text without any of the matches."""

    @abstractmethod
    def replace(self, text: Expr, old: str, new: str) -> Expr:
        """Both are taken literally."""

    @abstractmethod
    def translate(self, text: Expr, old: str, new: str) -> Expr:
        """Each character of `old` becomes the one at the same place in `new`."""

    @abstractmethod
    def pad(self, text: Expr) -> Expr:
        """With a space at either end."""

    # Of a list

    @abstractmethod
    def join(self, items: Expr, separator: str) -> Expr:
        """Texts or integers as one text, without the nulls among them."""

    @abstractmethod
    def chain(self, lists: Sequence[Expr]) -> Expr:
        """One list after another."""

    @abstractmethod
    def size(self, items: Expr) -> Expr:
        """As a `CODE`."""

    @abstractmethod
    def unknown(self, texts: Expr, levels: Sequence[str]) -> Expr:
        """The texts that are not among the levels, in order. There is at least one level."""

    @abstractmethod
    def codes(self, texts: Expr, levels: Sequence[str], first: int = 0) -> Expr:
        """The numbers of the levels that occur, once each and in any order. There is at least one level."""

    @abstractmethod
    def has(self, codes: Expr, code: int) -> Expr: ...

    @abstractmethod
    def total(self, codes: Expr, values: Sequence[int]) -> Expr:
        """The sum of `values[code]`, as an `INTEGER`. Whole numbers add up alike in any order."""


@singledispatch
def text_operations(plan: Plan) -> TextOperations:
    raise NotImplementedError(type(plan))
