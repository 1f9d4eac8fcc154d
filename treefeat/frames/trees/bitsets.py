"""Shallow trees in NumPy, on sets of rows that are held as one bit for each row.

Each distinct test is made once, for all trees. The rows that reach a node then pass to its children by AND and XOR,
64 at a time. On 100 trees of depth 6 this is several times as fast as walking them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treefeat.frames.trees.tree import Tree, ValuedTree, depth_of, splits

MOST_DEPTH = 8  # a row's path through a tree fits a byte

# Threads take turns between NumPy calls, so few long calls beat many that stay within the cache.
_BATCH_ROWS = (8_192, 50_000)  # the least and the most
_BATCH_BITS = 400_000_000  # rows times tests
_TESTS_AT_ONCE = 256
_LEAVES_AT_ONCE = 512

Bits = NDArray[np.uint8]
Values = NDArray[np.float64]
Test = tuple[int, Any, bool]  # of a split, with a tuple for its list


class _Block(NamedTuple):
    """Trees, padded to complete ones. Bit d of a path says whether it turns right at depth d."""

    tests: NDArray[np.intp]  # by node, then tree. The node that a path has reached at depth d is 2**d + path.
    values: Values  # by tree, then path


class BitsetTrees:
    def __init__(self, trees: Sequence[ValuedTree]) -> None:
        by_feature: dict[tuple[int, bool], set[Any]] = defaultdict(set)
        tests = {_test(split) for tree, _ in trees for split in splits(tree)}
        for feature, test, _ in tests:
            by_feature[feature, isinstance(test, tuple)].add(test)
        self._makers: list[tuple[int, Callable[[Values], NDArray[Any]]]] = []
        numbers: dict[Test, int] = {}  # from 1, since no row passes test 0
        for (feature, of_levels), distinct in by_feature.items():
            listed, size = list(distinct), 8 if of_levels else _TESTS_AT_ONCE
            for some in (listed[start : start + size] for start in range(0, len(listed), size)):
                self._makers.append((feature, _among(some) if of_levels else partial(np.less_equal, np.c_[some])))
                numbers |= {(feature, test, False): number for number, test in enumerate(some, len(numbers) + 1)}
        self._plain = len(numbers) + 1
        # The tests that missing values pass are those above with the gaps added, feature by feature.
        self._with_gaps: dict[int, list[int]] = defaultdict(list)
        for feature, test, _ in sorted((each for each in tests if each[2]), key=lambda each: each[0]):
            self._with_gaps[feature].append(numbers[feature, test, False])
            numbers[feature, test, True] = len(numbers) + 1
        self._count = len(numbers) + 1
        self.batch_rows = int(np.clip(_BATCH_BITS // self._count, *_BATCH_ROWS))
        self._blocks = list(_blocks(trees, numbers))

    def add_to(self, total: Values, columns: Mapping[int, Values]) -> None:
        passing = self._passing(columns, len(total))
        for block in self._blocks:
            for values, paths in zip(block.values, _paths(block.tests, passing), strict=True):
                total += values.take(paths[: len(total)], mode="clip")

    def _passing(self, columns: Mapping[int, Values], rows: int) -> Bits:
        """For each test, the rows that go right."""
        passing, end = np.empty((self._count, -(-rows // 8)), np.uint8), 1
        passing[0] = 0
        for feature, make in self._makers:
            bits = np.packbits(make(columns[feature]), axis=1)
            passing[end : end + len(bits)] = bits
            end += len(bits)
        for feature, plain in self._with_gaps.items():
            gaps = np.packbits(np.isnan(columns[feature]))
            np.bitwise_or(passing[plain], gaps, out=passing[end : end + len(plain)])
            end += len(plain)
        return passing


def _test(split: list[Any]) -> Test:
    return split[0], tuple(split[1]) if isinstance(split[1], list) else split[1], split[2]


def _among(lists: Sequence[Sequence[int]]) -> Callable[[Values], Bits]:
    """Up to eight tests of levels, by one look-up in a table with a bit for each."""
    beyond = max(max(codes, default=0) for codes in lists) + 1
    table, bits = np.zeros(beyond + 1, np.uint8), (1 << np.arange(len(lists))).astype(np.uint8)
    for codes, bit in zip(lists, bits, strict=True):
        table[list(codes)] |= bit
    return lambda x: table.take(np.fmin(x, beyond).astype(np.intp)) & bits[:, None]  # NaN becomes `beyond`


def _blocks(trees: Sequence[ValuedTree], numbers: Mapping[Test, int]) -> Iterator[_Block]:
    by_depth = defaultdict(list)
    for each in trees:
        by_depth[depth_of(each.tree)].append(each)
    for depth, alike in by_depth.items():
        size = _LEAVES_AT_ONCE // 2 ** max(depth, 4)
        for some in (alike[start : start + size] for start in range(0, len(alike), size)):
            block = _Block(np.zeros((2**depth, len(some)), np.intp), np.zeros((len(some), 2**depth)))
            for at, (tree, values) in enumerate(some):
                nodes: list[tuple[Tree, int, int]] = [(tree, 1, 0)]
                for node, bit, path in nodes:
                    if isinstance(node, list):
                        block.tests[bit + path, at] = numbers[_test(node)]
                        nodes += (node[3], 2 * bit, path), (node[4], 2 * bit, path + bit)
                    else:
                        block.values[at, path] = values[node]
            yield block


def _paths(tests: NDArray[np.intp], passing: Bits) -> Bits:
    """For each tree and row, the path to its leaf."""
    nodes, trees = tests.shape
    reached = np.empty((nodes, trees, passing.shape[1]), np.uint8)  # by the path so far
    reached[0] = 255
    paths = np.zeros((trees, passing.shape[1]), np.uint64)  # eight rows in each, since NumPy shifts bytes slowly
    for depth in range(nodes.bit_length() - 1):
        bit = 2**depth
        left, right = reached[:bit], reached[bit : 2 * bit]
        passing.take(tests[bit : 2 * bit], axis=0, out=right, mode="clip")
        right &= left
        if 2 * bit < nodes:
            left ^= right
        turns = np.unpackbits(np.bitwise_or.reduce(right), axis=1).view(np.uint64)
        turns <<= np.uint64(depth)
        paths |= turns
    return paths.view(np.uint8)
