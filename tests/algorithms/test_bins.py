from __future__ import annotations

from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from scipy.stats import chi2_contingency, entropy, ks_2samp
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treefeat.algorithms.bin_histogram import sort_rows
from treefeat.algorithms.bin_search import chi_square
from treefeat.algorithms.bins import Limits, group_levels, supervised_edges
from treefeat.algorithms.evidence import Classes, separation, weight_of_evidence

Array = NDArray[Any]

METHODS = ["tree", "chimerge", "optimal"]
CASES = [(method, n) for method in METHODS for n in (0, 2, 3) if (method, n) != ("chimerge", 0)]
TRENDS = [None, "ascending", "descending", "auto", "peak", "valley"]


def find(
    x: Any, y: Any, method: str, n_classes: int, limits: Limits, weights: Any = None, totals: Any = None
) -> list[float]:
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=int if n_classes else float)
    classes = None if totals is None else Classes(totals, totals)
    edges = supervised_edges(x, y, weights, n_classes=n_classes, method=method, limits=limits, classes=classes)
    return edges.tolist()


def sample(seed: int, n_rows: int, n_values: int, n_classes: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    x = rng.integers(n_values, size=n_rows).astype(float)
    y = np.sin(x / n_values * rng.uniform(2, 9) + rng.uniform(0, 6)) + rng.normal(size=n_rows)
    return x, np.digitize(y, [0.0, 0.8][: n_classes - 1]) if n_classes else y


def split(x: Array, values: Array, edges: Any) -> list[Array]:
    bins = np.digitize(x, edges)
    return [values[bins == i] for i in range(len(edges) + 1)]


def allowed(parts: list[Array], limits: Limits) -> bool:
    steps = np.diff([part.mean() for part in parts])
    up, down = (steps >= -1e-12).all(), (steps <= 1e-12).all()
    peak, valley = (
        any((way[:top] >= -1e-12).all() and (way[top:] <= 1e-12).all() for top in range(len(parts)))
        for way in (steps, -steps)
    )
    shapes = {None: True, "ascending": up, "descending": down, "auto": up or down, "peak": peak, "valley": valley}
    trend = shapes[limits.monotonic]
    return bool(trend) and len(parts) <= limits.max_bins and min(map(len, parts)) >= limits.min_weight


def quality(parts: list[Array], n_classes: int, totals: Any = None) -> float:
    if n_classes == 0:
        return -sum(len(part) * part.var() for part in parts)
    counts = np.array([np.bincount(part, minlength=n_classes) for part in parts])
    if n_classes > 2:
        return -float(counts.sum(axis=1) @ entropy(counts, axis=1))
    bad, good = counts.sum(axis=0) if totals is None else totals
    # A pure bin gets half a row of the class that it lacks, and its own class in the overall proportion.
    odds = [
        (p + 0.5 * good / bad) / 0.5 if not n else 0.5 / (n + 0.5 * bad / good) if not p else p / n for n, p in counts
    ]
    return sum((p / good - n / bad) * np.log(each * bad / good) for (n, p), each in zip(counts, odds, strict=True))


@pytest.mark.parametrize(("n_classes", "monotonic"), [(3, None), *((n, t) for n in (0, 2) for t in TRENDS)])
def test_optimal_equals_brute_force(n_classes: int, monotonic: str | None) -> None:
    for seed in range(12):
        x, y = sample(seed, 40, 7, n_classes)
        limits = Limits(2 + seed % 4, seed % 3 * 4, monotonic)
        totals = np.bincount(y) + np.array([30, 2]) if n_classes == 2 and seed % 2 else None
        options = (split(x, y, cuts) for k in range(5) for cuts in combinations(np.unique(x)[1:], k))
        scored = [(quality(p, n_classes, totals), len(p)) for p in options if allowed(p, limits)]
        best = max(scored)[0]
        parts = split(x, y, find(x, y, "optimal", n_classes, limits, totals=totals))
        assert allowed(parts, limits)
        assert quality(parts, n_classes, totals) == pytest.approx(best)
        assert len(parts) == min(size for score, size in scored if score > best - 1e-9)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_tree_finds_scikit_learns_cuts(n_classes: int, weighted: bool) -> None:
    for seed in range(6):
        x, y = sample(seed, 3000, 900, n_classes)
        weights = np.random.default_rng(seed).uniform(0.1, 3, len(x)) if weighted else None
        share = seed % 2 * 0.05
        model = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
        tree = model(max_leaf_nodes=8, min_weight_fraction_leaf=share).fit(x[:, None], y, weights).tree_
        limits = Limits(8, share * (len(x) if weights is None else weights.sum()))
        assert find(x, y, "tree", n_classes, limits, weights) == sorted(tree.threshold[tree.feature == 0])


@pytest.mark.parametrize("seed", range(5))
def test_optimal_is_close_to_exhaustive_search_among_many_values(seed: int) -> None:
    x, y = sample(seed, 600, 10**9, 0)
    sums = np.append(0, np.cumsum(y[x.argsort()]))
    i, j = np.triu_indices(600 - 30 + 1, 30)
    i, j = i[i >= 30], j[i >= 30]
    explained = sums[i] ** 2 / i + (sums[j] - sums[i]) ** 2 / (j - i) + (sums[-1] - sums[j]) ** 2 / (600 - j)
    parts = split(x, y, find(x, y, "optimal", 0, Limits(3, 30)))
    assert quality(parts, 0) == pytest.approx(explained.max() - y @ y, rel=1e-3)


def test_chi_square_agrees_with_scipy() -> None:
    counts = np.random.default_rng(0).integers(1, 30, (3, 6)).astype(float)
    counts[0, :2] = 0
    pairs = (counts[:, i : i + 2] for i in range(5))
    expected = [chi2_contingency(pair[pair.any(axis=1)], correction=False).statistic for pair in pairs]
    assert chi_square(counts) == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("significance", [0.001, 0.2])
def test_chimerge_merges_the_least_significant_pair_first(n_classes: int, significance: float) -> None:
    x, y = sample(1, 2000, 14, n_classes)
    edges = list(np.arange(13) + 0.5)
    while edges:
        counts = [np.bincount(part, minlength=n_classes) for part in split(x, y, edges)]
        p_values = [chi2_contingency(pair, correction=False).pvalue for pair in pairwise(counts)]
        if max(p_values) < significance:
            break
        del edges[np.argmax(p_values)]
    assert find(x, y, "chimerge", n_classes, Limits(20, significance=significance)) == edges


@pytest.mark.parametrize(("method", "n_classes"), CASES)
@pytest.mark.parametrize("n_values", [10, 300, 10**6])
def test_limits_hold_together_in_any_row_order(method: str, n_classes: int, n_values: int) -> None:
    for seed, monotonic in enumerate(TRENDS if n_classes < 3 else [None]):
        x, y = sample(seed, 3000, n_values, n_classes)
        limits = Limits(4, 200, monotonic)
        edges = find(x, y, method, n_classes, limits)
        assert allowed(split(x, y, edges), limits)
        assert find(x[::-1], y[::-1], method, n_classes, limits) == edges


@pytest.mark.parametrize(("method", "n_classes"), CASES)
def test_weights_equal_repeated_rows(method: str, n_classes: int) -> None:
    x, y = sample(2, 600, 300, n_classes)
    repeats = np.random.default_rng(0).integers(0, 4, len(x))
    expected = find(x.repeat(repeats), y.repeat(repeats), method, n_classes, Limits(6, 40))
    assert expected
    assert find(x, y, method, n_classes, Limits(6, 40), repeats.astype(float)) == expected


@pytest.mark.parametrize(("method", "n_classes"), CASES)
@pytest.mark.parametrize(("n_rows", "step"), [(100, 50), (100, 97), (50_000, 12_347)])
def test_a_step_gives_one_cut(method: str, n_classes: int, n_rows: int, step: int) -> None:
    x = np.arange(n_rows)
    assert find(x, x >= step, method, n_classes, Limits(10)) == [step - 0.5]


@pytest.mark.parametrize(("method", "n_classes"), CASES)
def test_several_steps_are_found_exactly_among_many_values(method: str, n_classes: int) -> None:
    x = np.random.default_rng(0).permutation(50_000)
    y = np.digitize(x, [7_001, 23_456, 41_999]) % 2
    assert find(x, y, method, n_classes, Limits(10)) == [7_000.5, 23_455.5, 41_998.5]


@pytest.mark.parametrize("method", METHODS)
def test_a_heavily_tied_value_can_have_its_own_bin(method: str) -> None:
    x = np.concatenate([np.arange(-3000, 3000), np.zeros(4000)])
    assert find(x, x == 0, method, 2, Limits(10, 500)) == [-0.5, 0.5]


@pytest.mark.parametrize("method", ["tree", "optimal"])
def test_small_weights_reach_an_inclusive_limit(method: str) -> None:
    x = np.arange(30)
    assert find(x, x >= 10, method, 2, Limits(5, 1.0), np.full(30, 0.1)) == [9.5]
    assert find(x, x >= 10, method, 2, Limits(5), np.full(30, 1e-6)) == [9.5]


@pytest.mark.parametrize(("method", "n_classes"), CASES)
def test_nothing_to_cut(method: str, n_classes: int) -> None:
    x = np.arange(40)
    assert find([], [], method, n_classes, Limits(5)) == []
    assert find(np.full(40, 7), x % 2, method, n_classes, Limits(5)) == []
    assert find(x, np.ones(40), method, n_classes, Limits(5)) == []
    assert find(x // 2, x % 2, method, n_classes, Limits(5)) == []
    assert find(x, x >= 20, method, n_classes, Limits(1)) == []
    assert find(x, x >= 20, method, n_classes, Limits(5, 21)) == []
    assert find(x, x >= 20, method, n_classes, Limits(5), np.zeros(40)) == []


@pytest.mark.parametrize(("method", "n_classes"), CASES)
@pytest.mark.parametrize(
    "pair", [(-np.inf, 1), (2, np.inf), (-np.inf, np.inf), (1, 1 + 2**-52), (0, 5e-324), (1e308, 1.7e308)]
)
def test_edges_are_finite_and_separate(method: str, n_classes: int, pair: tuple[float, float]) -> None:
    y = np.arange(40) % 2
    (edge,) = find(np.array(pair)[1 - y], y, method, n_classes, Limits(5))
    assert np.isfinite(edge)
    assert pair[0] < edge <= pair[1]


@pytest.mark.parametrize("method", ["tree", "optimal"])
def test_regression_ignores_offset_and_scale(method: str) -> None:
    x, y = sample(3, 2000, 200, 0)
    expected = find(x, y, method, 0, Limits(6, 50))
    for moved in (1e9 + y, y * 1e200, y * 1e-200):
        assert find(x, moved, method, 0, Limits(6, 50)) == expected
    assert find(2.0**50 + x, y, method, 0, Limits(6, 50)) == [2.0**50 + edge for edge in expected]


@pytest.mark.parametrize("offset", [0, 1e4, -1e6, 1e9])
def test_values_that_differ_only_in_their_last_bits_are_sorted(offset: float) -> None:
    rng = np.random.default_rng(0)
    x, weights = offset + rng.normal(size=70_000), rng.integers(1, 9, 70_000).astype(float)
    rows = sort_rows(x, x, weights, 0)
    assert (rows.runs[0] == np.sort(x)).all()
    assert rows.below(x[:20]).weight.tolist() == [weights[x < value].sum() for value in x[:20]]


@pytest.mark.parametrize("method", METHODS)
def test_levels_group_in_rising_rate(method: str) -> None:
    two = [[10, 90], [90, 10], [50, 50], [20, 180], [0, 0], [89, 11]]
    groups = group_levels(two, n_classes=2, method=method, limits=Limits(3, monotonic="descending"))
    assert groups.tolist() == [2, 0, 1, 2, 1, 0]
    three = [[5, 10, 85], [85, 10, 5], [6, 10, 84], [84, 11, 5]]
    assert group_levels(three, n_classes=3, method=method, limits=Limits(2)).tolist() == [1, 0, 1, 0]
    assert group_levels(np.empty((0, 2)), n_classes=2, method=method, limits=Limits(2)).tolist() == []


def test_level_groups_beat_every_other_assignment() -> None:
    x, y = sample(4, 200, 7, 0)
    levels = x.astype(int)
    sums = np.column_stack([np.bincount(levels), np.bincount(levels, y + 1e9)])
    found = group_levels(sums, n_classes=0, method="optimal", limits=Limits(2))[levels]
    subsets = (np.isin(levels, subset) for k in (1, 2, 3) for subset in combinations(range(7), k))
    best = max(quality([y[inside], y[~inside]], 0) for inside in subsets)
    assert quality([y[found == 0], y[found == 1]], 0) == pytest.approx(best)


@pytest.mark.parametrize(("method", "n_classes"), CASES)
def test_many_levels_in_any_order(method: str, n_classes: int) -> None:
    sums = np.random.default_rng(0).uniform(0.1, 9, (100_000, n_classes or 2))
    weight = sums.sum(axis=1) if n_classes else sums[:, 0]
    limits = Limits(6, 0.05 * weight.sum())
    groups = group_levels(sums, n_classes=n_classes, method=method, limits=limits)
    assert 1 <= groups.max() < 6
    assert np.bincount(groups, weight).min() >= limits.min_weight
    assert (group_levels(sums[::-1], n_classes=n_classes, method=method, limits=limits) == groups[::-1]).all()


def test_weight_of_evidence() -> None:
    woe, iv = weight_of_evidence([[60, 20, 20, 0], [10, 40, 0, 0]])
    assert woe == pytest.approx([np.log(0.2 / 0.6), np.log(0.8 / 0.2), np.log(0.01 / 0.21), 0])
    assert iv == pytest.approx([0.4 * np.log(3), 0.6 * np.log(4), 0.2 * np.log(21), 0])
    assert np.array(weight_of_evidence([[3, 4], [0, 0]])).tolist() == [[0, 0], [0, 0]]


def test_thin_bins_are_drawn_towards_the_overall_rate_and_never_across() -> None:
    negatives, positives = np.array([4, 1, 0, 1, 9794]), np.array([0, 0, 1, 1, 198])
    woe = weight_of_evidence([negatives, positives])[0]
    assert -0.2 < woe[0] < woe[1] < 0
    assert woe[2:4] == pytest.approx([np.log(1.08 / 3.92 * 49), np.log(1.06 / 3.94 * 49)])  # filled up to five rows
    assert weight_of_evidence([positives, negatives])[0] == pytest.approx(-woe)


def test_gini_and_ks_agree_with_scikit_learn_and_scipy() -> None:
    x, y = sample(5, 500, 8, 2)
    rate = (np.bincount(x.astype(int), y) / np.bincount(x.astype(int)))[x.astype(int)]
    expected = 2 * roc_auc_score(y, rate) - 1, ks_2samp(rate[y == 0], rate[y == 1]).statistic
    assert separation([np.bincount(x[y == code].astype(int)) for code in (0, 1)]) == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_guarded_search_seldom_cuts_noise(n_classes: int) -> None:
    cut = 0
    for seed in range(40):
        x, noise = np.random.default_rng(seed).normal(size=(2, 3000))
        y = np.digitize(noise, [0.6, 1.2][: n_classes - 1]) if n_classes else noise
        cut += bool(find(x, y, "optimal", n_classes, Limits(10, 30, guarded=True)))
    assert cut <= 3


def bends(x: Array, y: Array, n_classes: int) -> bool:
    edges = find(x, y, "optimal", n_classes, Limits(10, 0.05 * len(x), "best"))
    return not allowed(split(x, y, edges), Limits(10, 0, "auto"))


@pytest.mark.parametrize(("n_classes", "slope"), [(2, 0.1), (2, 0.6), (0, 0.1)])
def test_best_seldom_bends_on_a_monotone_signal(n_classes: int, slope: float) -> None:
    found = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        x = rng.integers(40, size=2000).astype(float)
        y = slope * x / 12 + rng.logistic(size=2000)
        found += bends(x, (y > 2).astype(int) if n_classes else y, n_classes)
    assert found <= 10


@pytest.mark.parametrize("sign", [1, -1])
def test_best_finds_a_real_bend(sign: int) -> None:
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=3000)
        assert bends(x, (sign * 0.7 * np.abs(x) + rng.logistic(size=3000) > 1).astype(int), 2)
