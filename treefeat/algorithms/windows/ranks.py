"""Medians and distinct counts over many ranges of one array, at a cost that does not grow with their lengths.

Both walk down a wavelet matrix (Claude, Navarro and Ordóñez), which sorts the codes by one bit at a time.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from treefeat.algorithms.arrays import Floats, Indices

Turn = Callable[[int, Indices, Indices], NDArray[np.bool_]]


def _descend(codes: Indices, bits: int, lo: Indices, hi: Indices, turn: Turn) -> tuple[Indices, Indices]:
    """Find a code for each range, from its highest bit down. Return it, and how many in the range are below it.

    `turn` says whether a bit is set, from its place, the count below so far, and how many would add to that.
    """
    code, below, zeros = np.zeros_like(lo), np.zeros_like(lo), np.zeros(len(codes) + 1, np.intp)
    for bit in reversed(range(bits)):
        clear = (codes & (1 << bit)) == 0
        np.cumsum(clear, out=zeros[1:])
        before, through = zeros[lo], zeros[hi]
        is_set = turn(bit, below, through - before)
        code += is_set * (1 << bit)
        below += is_set * (through - before)
        lo = before + is_set * (zeros[-1] + lo - 2 * before)
        hi = through + is_set * (zeros[-1] + hi - 2 * through)
        codes = codes[np.argsort(~clear, kind="stable")]
    return code, below


def medians(values: Floats, lo: Indices, hi: Indices) -> Floats:
    """Any number for an empty range."""
    levels, codes = np.unique(values, return_inverse=True)
    lengths = hi - lo
    even = np.flatnonzero(lengths % 2 == 0)
    ranks = np.concatenate([lengths // 2, lengths[even] // 2 - 1])
    lo, hi = np.concatenate([lo, lo[even]]), np.concatenate([hi, hi[even]])
    found, _ = _descend(codes, (len(levels) - 1).bit_length(), lo, hi, lambda _, below, more: ranks >= below + more)
    middle, lower = np.split(levels.take(found, mode="clip"), [len(lengths)])
    middle[even] = middle[even] / 2 + lower / 2
    return middle


def distinct_counts(values: Floats, lo: Indices, hi: Indices) -> Floats:
    """A value is new to a range if it last appeared before the range began."""
    order = np.argsort(values, kind="stable")
    repeats = np.flatnonzero(np.diff(values[order]) == 0)
    after_previous = np.zeros(len(values), np.intp)
    after_previous[order[repeats + 1]] = order[repeats] + 1
    bits = (len(values) + 1).bit_length()
    return _descend(after_previous, bits, lo, hi, lambda bit, *_: ((lo + 1) & (1 << bit)) != 0)[1].astype(float)
