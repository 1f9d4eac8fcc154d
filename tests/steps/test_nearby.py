import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsRegressor

from tests.frames import columns, names
from treefeat import Recipe, TreefeatError

SCALES = [f"a_b_nearby_{scale}_from_y" for scale in range(1, 5)]


def hills(seed, rows=3000):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(0, 1, (2, rows))
    return pl.DataFrame({"a": a, "b": b, "y": np.sin(20 * a) * np.cos(20 * b) + rng.normal(size=rows) * 0.2})


def test_it_does_as_well_as_nearest_neighbours(make):
    train, test = hills(0), hills(1)
    peer = (
        KNeighborsRegressor(10).fit(train["a", "b"].to_numpy(), train["y"]).score(test["a", "b"].to_numpy(), test["y"])
    )
    features = make(train).tf.nearby(["a", "b"], target="y")
    ours = r2_score(test["y"], features.tf.recipe().transform(test)[SCALES[0]])
    assert ours > peer - 0.03 > 0.7
    assert r2_score(train["y"], columns(features)[SCALES[0]]) == pytest.approx(ours, abs=0.04)


def test_units_and_one_stray_place_do_not_matter():
    stray = pl.DataFrame({"a": [1e300], "b": [-np.inf], "y": [0.0]})
    train = pl.concat([hills(0).with_columns(a=pl.col("a") * 1e6 + 5e9), stray])
    assert r2_score(train["y"], train.tf.nearby(["a", "b"], target="y")[SCALES[0]]) > 0.7


@pytest.mark.parametrize("shape", ["distinct", "copied", "repeated", "common", "groups"])
def test_noise_is_at_chance_on_the_training_rows(make, shape):
    rng, rows = np.random.default_rng(0), 9000
    unit = rng.permutation(rows) // {"distinct": 1, "common": 60}.get(shape, 3)
    a, b = rng.uniform(0, 1, (2, rows))[:, unit] + (shape == "groups") * rng.normal(size=(2, rows)) * 1e-4
    y = rng.integers(0, 2, rows)
    frame = make({"a": a, "b": b, "g": unit, "y": y if shape in ("repeated", "common") else y[unit]})
    result = columns((frame.tf.roles(groups="g") if shape == "groups" else frame).tf.nearby(["a", "b"], target="y"))
    assert [roc_auc_score(result["y"], result[name]) for name in SCALES] == pytest.approx([0.5] * 4, abs=0.03)


def test_far_places_get_the_mean_and_missing_ones_nothing(make):
    train = make({"a": [0, 1] * 50, "b": [0, 1] * 50, "y": [2.0, 6.0] * 50, "w": [3, 1] * 50})
    features = train.tf.nearby(["a", "b"], target="y", weight="w")
    assert columns(features)[SCALES[0]] == pytest.approx([2, 6] * 50, abs=0.01)
    new = make({"a": [1.0, 3.0, None], "b": [1.0, -2.0, 0.0]}).tf.apply(features.tf.recipe())
    assert columns(new)[SCALES[0]] == [pytest.approx(6, abs=0.01), pytest.approx(3), None]


def test_three_columns_and_three_classes(make):
    a, b, c = np.random.default_rng(0).uniform(0, 3, (3, 1500))
    features = make({"a": a, "b": b, "c": c, "y": c.astype(int)}).tf.nearby(["a", "b", "c"], target="y", drop=True)
    assert len(names(features)) == 1 + 4 * 3
    row = features.tf.recipe().transform({"a": 1.0, "b": 1.0, "c": 2.7})
    assert [row[f"a_b_c_nearby_1_{label}_from_y"] for label in range(3)] == pytest.approx([0, 0, 1], abs=0.05)


@pytest.mark.parametrize(("subject", "message"), [("a", "two or three columns"), (["a", "k"], 'column "k" holds text')])
def test_errors(make, subject, message):
    with pytest.raises(TreefeatError, match=f"^nearby: .*{message}"):
        Recipe().nearby(subject, target="y").fit(make({"a": [1, 2], "k": ["p", "q"], "y": [1.0, 2.0]}))
