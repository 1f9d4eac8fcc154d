import numpy as np
import pytest
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

from treefeat.algorithms.redundancy import redundant_groups
from treefeat.algorithms.splits import level_splits, needed_splits

NOISES = {
    "normal": (0, lambda rng, n: rng.normal(size=n)),
    "heavy tail": (0, lambda rng, n: rng.lognormal(0, 2, n)),
    "mostly zero": (0, lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.03)),
    "rare class": (2, lambda rng, n: (rng.random(n) < 0.03).astype(int)),
    "many classes": (8, lambda rng, n: rng.integers(0, 8, n)),
}


@pytest.mark.parametrize("rows", [60, 600])
@pytest.mark.parametrize("noise", NOISES)
def test_noise_needs_no_splits(rng, noise, rows):
    n_classes, draw = NOISES[noise]
    for weights in (None, rng.lognormal(size=rows)) * 4:
        y = draw(rng, rows)
        assert needed_splits(rng.random(rows), y, weights, n_classes=n_classes)[:2] == (0, 0)
        for levels in 2, 20, rows:
            assert level_splits(rng.integers(0, levels, rows), y, weights, n_classes=n_classes)[:2] == (0, 0)


def test_a_noisy_staircase_matches_a_fitted_tree(rng):
    x, weights = rng.integers(0, 40, 2000).astype(float), rng.uniform(1, 3, 2000)
    y = x // 10 + rng.normal(0, 0.5, 2000)
    tree = DecisionTreeRegressor(max_leaf_nodes=4).fit(x[:, None], y, weights)
    found = needed_splits(x, y, weights)
    assert found.edges.tolist() == [9.5, 19.5, 29.5]
    assert found.signal == pytest.approx(r2_score(y, tree.predict(x[:, None]), sample_weight=weights))


def test_gaps_take_a_split_only_if_their_target_differs():
    x = np.r_[np.arange(100.0), [np.nan] * 40]
    assert needed_splits(x, np.r_[np.zeros(50), np.ones(50), np.full(40, 5.0)])[:2] == (2, 1)
    assert needed_splits(x, np.r_[np.zeros(50), np.ones(50), [0.0, 1.0] * 20]).needed == 1


def test_levels_are_split_into_sets():
    codes = np.arange(600) % 12
    assert level_splits(codes, codes % 3, n_classes=3)[:2] == (2, 1)


def test_groups_do_not_chain(rng):
    a, noise = rng.normal(size=(2, 2000))
    # Neighbours correlate by cos(0.35) = 0.94, and the two ends by cos(0.7) = 0.76.
    x = np.column_stack([a * np.cos(angle) + noise * np.sin(angle) for angle in (0, 0.33, 0.7)])
    assert redundant_groups(x, [False] * 3, 0.9) == [[0, 1], [2]]


def test_columns_that_barely_overlap_are_not_alike():
    a, b = np.arange(100.0), np.arange(100.0)
    a[52:], b[:48] = np.nan, np.nan
    assert redundant_groups(np.column_stack([a, b, np.ones(100)]), [False] * 3, 0.9) == [[0], [1], [2]]
