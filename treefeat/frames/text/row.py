"""Text in one row of plain Python values."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from treefeat.frames.row.plan import RowPlan
from treefeat.frames.text.operations import TextOperations, text_operations
from treefeat.frames.types import BOOLEAN, CODE, INTEGER, OTHER, TEXT


class RowText(TextOperations):
    def __init__(self, plan: RowPlan) -> None:
        self._call = plan.call

    def count(self, text: Any, pattern: str) -> Any:
        return self.size(self.find(text, pattern))

    def find(self, text: Any, pattern: str) -> Any:
        return self._call(re.compile(pattern).findall, OTHER, text)

    def remove(self, text: Any, pattern: str) -> Any:
        return self._call(partial(re.compile(pattern).sub, ""), TEXT, text)

    def replace(self, text: Any, old: str, new: str) -> Any:
        return self._call(lambda text: text.replace(old, new), TEXT, text)

    def translate(self, text: Any, old: str, new: str) -> Any:
        table = str.maketrans(old, new)
        return self._call(lambda text: text.translate(table), TEXT, text)

    def pad(self, text: Any) -> Any:
        return self._call(" {} ".format, TEXT, text)

    def join(self, items: Any, separator: str) -> Any:
        # None and NaN are the missing items, and NaN alone differs from itself.
        return self._call(
            lambda items: separator.join([str(x) for x in items if x is not None and x == x]), TEXT, items
        )

    def chain(self, lists: Sequence[Any]) -> Any:
        return self._call(lambda *lists: list(itertools.chain(*lists)), OTHER, *lists)

    def size(self, items: Any) -> Any:
        return self._call(len, CODE, items)

    def unknown(self, texts: Any, levels: Sequence[str]) -> Any:
        known = frozenset(levels)
        return self._call(lambda texts: [text for text in texts if text not in known], OTHER, texts)

    def codes(self, texts: Any, levels: Sequence[str], first: int = 0) -> Any:
        numbers = {level: number for number, level in enumerate(levels, first)}
        return self._call(lambda texts: set(map(numbers.get, texts)) - {None}, OTHER, texts)

    def has(self, codes: Any, code: int) -> Any:
        return self._call(lambda codes: code in codes, BOOLEAN, codes)

    def total(self, codes: Any, values: Sequence[int]) -> Any:
        return self._call(lambda codes: sum(map(values.__getitem__, codes)), INTEGER, codes)


text_operations.register(RowPlan, RowText)
