from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
import pytest

from treefeat.algorithms.arrays import Floats
from treefeat.algorithms.crosses import Cross, Operation, best_crosses

OPS = {
    "mul": Operation(np.multiply, True),
    "add": Operation(np.add, True),
    "sub": Operation(np.subtract, False),
    "div": Operation(np.divide, False),
    "cat": Operation(None, True),
    "gap": Operation(lambda a, b: np.abs(a - b), True),
}


def search(x: Floats, y: Any, op: str, weights: Floats | None = None, **settings: Any) -> list[Cross]:
    defaults: dict[str, Any] = {
        "categorical": [op == "cat"] * x.shape[1],
        "n_classes": 0,
        "degree": 2,
        "top": 3,
        "seed": 0,
    }
    return best_crosses(np.asfortranarray(x), y, weights, ops={op: OPS[op]}, **defaults | settings)[op]


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("main_effects", [0, 1])
def test_a_planted_ratio_ranks_first(n_classes: int, main_effects: int) -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(0.5, 3, (50_000, 30))
    y: Any = x[:, 17] / x[:, 4] + main_effects * (x[:, 0] - x[:, 1] + x[:, 2]) + rng.normal(0, 0.5, len(x))
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    assert set(search(x, y, "div", n_classes=n_classes)[0]) == {4, 17}


@pytest.mark.parametrize(
    ("op", "signal"), [("mul", np.multiply), ("add", np.add), ("sub", np.subtract), ("gap", lambda a, b: np.abs(a - b))]
)
def test_each_operation_finds_its_pair(op: str, signal: Callable[[Floats, Floats], Floats]) -> None:
    rng = np.random.default_rng(1)
    x = rng.normal(size=(3000, 12))
    assert search(x, signal(x[:, 3], x[:, 8]) + rng.normal(size=3000), op)[0] == (3, 8)


def test_order_is_chosen_where_it_matters() -> None:
    rng = np.random.default_rng(2)
    x = rng.normal(size=(3000, 5))
    x[:, 3] *= rng.random(3000) < 0.5  # as a divisor it would be lost on half of the rows
    x[:, 1] *= rng.random(3000) < 0.7
    ratio = np.divide(x[:, 3], x[:, 1], out=np.full(3000, 9.0), where=x[:, 1] != 0)
    assert search(x, ratio.clip(-2, 9), "div")[0] == (3, 1)


def test_xor_beats_main_effects_and_many_levels() -> None:
    rng = np.random.default_rng(3)
    x = rng.integers(0, [2, 2, 5, 5, 300, 1000, 2, 2], (5000, 8)).astype(float)
    y = (x[:, 1] != x[:, 6]) + 0.3 * x[:, 2] + 0.3 * x[:, 3] + rng.normal(size=5000)
    assert search(x, y, "cat")[0] == (1, 6)


@pytest.mark.parametrize(("op", "expected"), [("add", {1, 4, 6, 7}), ("mul", {0, 2, 5}), ("div", {0, 2, 5})])
def test_higher_degrees_grow_from_pairs(op: str, expected: set[int]) -> None:
    rng = np.random.default_rng(4)
    x = rng.lognormal(0, 0.4, (4000, 10))
    y = OPS[op].function.reduce(x[:, sorted(expected)], axis=1)  # type: ignore[union-attr]
    assert set(search(x, y + rng.normal(0, 0.1, 4000), op, degree=len(expected))[0]) == expected


def test_no_mirror_images_and_every_pair_when_top_is_large() -> None:
    rng = np.random.default_rng(5)
    found = search(rng.normal(size=(300, 5)), rng.normal(size=300), "div", top=99)
    assert sorted(tuple(sorted(cross)) for cross in found) == list(combinations(range(5), 2))


def test_weights_decide_which_rows_count() -> None:
    rng = np.random.default_rng(6)
    x = rng.normal(size=(4000, 6))
    first = np.arange(4000) < 2000
    y = np.where(first, x[:, 0] * x[:, 1], x[:, 2] * x[:, 3])
    assert search(x, y, "mul", np.where(first, 1, 0.01))[0] == (0, 1)
    assert search(x, y, "mul", np.where(first, 0.0, 5))[0] == (2, 3)


def test_a_rare_class_survives_sampling() -> None:
    rng = np.random.default_rng(7)
    x = rng.normal(size=(400_000, 6))
    y = (x[:, 2] * x[:, 5] > 8).astype(int)
    assert search(x, y, "mul", n_classes=2)[0] == (2, 5)


@pytest.mark.parametrize("op", ["mul", "div", "cat"])
def test_missing_infinite_and_constant_columns(op: str) -> None:
    rng = np.random.default_rng(8)
    x = rng.integers(-3, 4, (2000, 6)).astype(float)
    y = np.sign(x[:, 4] * x[:, 5])
    x[:, 0], x[:, 1], x[::7, 2], x[1::7, 2], x[::5, 3], x[::9, 4] = np.nan, 0, np.inf, -np.inf, 1e300, np.nan
    assert set(search(x, y, op)[0]) == {4, 5}


@pytest.mark.parametrize(("rows", "columns", "count"), [(0, 3, 0), (1, 3, 3), (50, 3, 3), (50, 1, 0)])
def test_tiny_inputs_and_a_constant_target(rows: int, columns: int, count: int) -> None:
    x = np.random.default_rng(9).normal(size=(rows, columns))
    assert len(search(x, np.ones(rows), "mul")) == count
