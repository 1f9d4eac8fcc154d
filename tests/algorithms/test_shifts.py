import numpy as np
import pytest
from scipy.signal import lfilter

from treefeat.algorithms.shifts import find_shifts

DAYS = np.arange(2000.0)


def shifts(x, y, weights=None, **options):
    return find_shifts(np.asarray(x, float), np.asarray(y, float)[:, None], weights, **options).tolist()


def generators(count):
    return map(np.random.default_rng, range(count))


SALES = {
    "uniform from zero": lambda mean, rng: rng.uniform(0, 2 * mean),
    "uniform about the mean": lambda mean, rng: mean + rng.uniform(-25, 25, len(mean)),
    "clipped normal": lambda mean, rng: rng.normal(mean, 12).clip(0, 60),
    "weekly poisson": lambda mean, rng: rng.poisson(mean + 15 * (DAYS % 7 >= 5)),
}


@pytest.mark.parametrize("kind", SALES)
def test_finds_one_small_shift_in_noisy_sales(kind):
    found = [shifts(DAYS, SALES[kind](25 + 5 * (DAYS >= 1000), rng)) for rng in generators(100)]
    assert sum(points == pytest.approx([1000], abs=100) for points in found) >= 90


@pytest.mark.parametrize("kind", SALES)
def test_rarely_sees_a_shift_in_steady_sales(kind):
    assert sum(bool(shifts(DAYS, SALES[kind](np.full(2000, 25), rng))) for rng in generators(100)) <= 5


UNSHIFTED = {
    "autocorrelated": lambda rng: lfilter([1], [1, -0.8], rng.normal(size=2000)),
    "outliers": lambda rng: rng.standard_cauchy(2000),
    "rare events": lambda rng: rng.random(2000) < 0.01,
    "trend": lambda rng: rng.normal(DAYS / 400),
    "seasons": lambda rng: rng.normal(np.sin(2 * np.pi * DAYS / 365)),
}


@pytest.mark.parametrize("kind", UNSHIFTED)
def test_other_structure_is_not_a_shift(kind):
    assert sum(bool(shifts(DAYS, UNSHIFTED[kind](rng))) for rng in generators(40)) <= 2


SHAPES = {
    "several": (1.0 * (DAYS >= 300) + (DAYS >= 800) - 1.5 * (DAYS >= 1500), [300, 800, 1500]),
    "short stretch": (3.0 * ((DAYS >= 700) & (DAYS < 714)), [700, 714]),
    "on a trend": (DAYS / 300 + 3 * (DAYS >= 600), [600]),
}


@pytest.mark.parametrize("kind", SHAPES)
def test_shapes_are_exact_without_noise_and_close_with_it(kind):
    level, points = SHAPES[kind]
    assert shifts(DAYS, level) == points
    assert sum(shifts(DAYS, rng.normal(level)) == pytest.approx(points, abs=20) for rng in generators(20)) >= 18


def test_noise_free_steps_in_epoch_seconds_with_ties():
    x = 1.7e9 + np.repeat(np.arange(100), 3)
    assert shifts(x, (x - 1.7e9) // 25 % 2) == [1.7e9 + 25, 1.7e9 + 50, 1.7e9 + 75]


def test_max_shifts_keeps_the_clearest():
    y = np.random.default_rng(0).normal(1.0 * (DAYS >= 500) + 9 * (DAYS >= 1200))
    assert shifts(DAYS, y, max_shifts=1) == [1200]


def test_class_shares_shift():
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(2000) < np.where(DAYS >= 1400, 0.5, 0.1), 2, rng.integers(0, 2, 2000))
    assert find_shifts(DAYS, np.eye(3)[labels]) == pytest.approx([1400], abs=20)


def test_weights_choose_the_rows_and_neither_their_scale_nor_row_order_matters():
    rng = np.random.default_rng(0)
    x, first = rng.integers(0, 300, 6000), rng.random(6000) < 0.5
    y = rng.normal(x >= np.where(first, 100, 200), 0.3)
    order = rng.permutation(6000)
    for scale in 1e-9, 1, 1e9:
        assert shifts(x, y, scale * first) == [100]
        assert shifts(x[order], y[order], scale * ~first[order]) == [200]


@pytest.mark.parametrize(
    ("x", "y"),
    [([], []), ([1], [2]), (range(4), [0, 0, 1, 1]), (range(99), [0.1] * 99), ([3] * 99, range(99)), (DAYS, DAYS)],
)
def test_nothing_to_find(x, y):
    assert shifts(x, y) == []
