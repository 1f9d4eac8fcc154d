"""`text` and `nearby` where a few rows share each text and place, and the target is a quantity."""

import numpy as np
import pytest

from tests.frames import columns

ROWS, UNITS = 3000, 750
FEATURES = ["x_score_from_y", "a_b_nearby_1_from_y"]


def fitted(make, unit, y):
    a, b = np.random.default_rng(1).uniform(size=(2, UNITS))[:, unit]
    frame = make({"x": np.char.mod("w%d street", unit), "a": a, "b": b, "y": y})
    return frame, frame.tf.text("x", target="y").tf.nearby(["a", "b"], target="y")


def correlations(frame, y):
    found = columns(frame)
    return [np.corrcoef(found[name], y)[0, 1] for name in FEATURES]


def test_records_of_their_own_inform_each_other_as_they_do_new_rows(make):
    rng = np.random.default_rng(0)
    unit = rng.integers(UNITS, size=ROWS)
    y, later_y = rng.normal(size=UNITS)[unit] + rng.normal(size=(2, ROWS))
    frame, features = fitted(make, unit, y)
    served = correlations(frame.tf.apply(features.tf.recipe()), later_y)
    assert min(served) > 0.4
    assert correlations(features, y) == pytest.approx(served, abs=0.08)


@pytest.mark.parametrize("shape", ["fine", "capped", "mostly zero", "stars"])
def test_copies_among_other_records_leave_noise_at_chance(make, shape):
    rng = np.random.default_rng(0)
    unit, y = rng.integers(UNITS, size=ROWS), rng.normal(size=ROWS)
    y = {"fine": y, "capped": y.clip(max=1.7), "mostly zero": y.clip(min=0.5), "stars": y.round()}[shape]
    drawn = rng.integers(ROWS, size=ROWS)
    _, features = fitted(make, unit[drawn], y[drawn])
    assert correlations(features, y[drawn]) == pytest.approx([0, 0], abs=0.08)
