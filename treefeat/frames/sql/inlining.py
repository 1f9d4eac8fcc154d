"""Fewer projections for Spark, which copies every row once for each of them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from treefeat.frames.sql.expression import Sql

_MOST_REPEATED = 2_000  # characters: computing this much again is cheaper than another projection
_MOST_DEPTH = 12  # Spark's parser slows sharply with nesting
_SLOT = re.compile(r"'[^']*'|\b__tf\d+\b")  # text is matched so as to be skipped; Spark's holds no quote
_ONCE_ONLY = (" OVER (", "monotonically_increasing_id")


def inlined(stages: Sequence[Mapping[str, Sql]], wanted: Collection[str]) -> list[dict[str, str]]:
    """The SQL of the `wanted` slots, layer by layer, with each short slot written where it is used."""
    slots = {slot: expr for stage in stages for slot, expr in stage.items()}
    uses = Counter(found for expr in slots.values() for found in _SLOT.findall(expr.text))
    written: dict[str, str] = {}
    nesting: dict[str, int] = defaultdict(int)  # of a slot that is written out
    ready: dict[str, int] = defaultdict(int)  # the first layer that can read a slot, or hold its text
    layers: dict[int, dict[str, str]] = defaultdict(dict)
    last: dict[str, str] = {}
    for slot, expr in slots.items():
        text = _SLOT.sub(lambda match: written.get(match[0], match[0]), expr.text)
        depth = expr.depth + max((nesting[root] for root in expr.roots), default=0)
        layer = max((ready[root] for root in expr.roots), default=0)
        repeats = max(uses[slot] + (slot in wanted) - 1, 1)
        large = len(text) * repeats > _MOST_REPEATED or depth > _MOST_DEPTH
        if (large and uses[slot]) or any(map(text.__contains__, _ONCE_ONLY)):
            layers[layer][slot], ready[slot] = text, layer + 1
            continue
        written[slot], nesting[slot], ready[slot] = text, depth, layer
        if slot in wanted:
            last[slot] = text
    return [layer for layer in (*map(layers.get, sorted(layers)), last) if layer]
