import numpy as np
import polars as pl
import pytest

from tests.frames import as_kind, columns, score
from treefeat import TreefeatError


def training(rows=3000):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.uniform(-3, 3, rows), "city": rng.choice(["a", "b"], rows)})
    return frame.with_columns(y=pl.col("x").abs() + 4 * (pl.col("city") == "b"))


def predict(recipe, kind="polars", **data):
    return columns(recipe.transform(as_kind(kind, data)))["additive_from_y"]


def test_recovers_a_curve_and_levels(kind):
    recipe = as_kind(kind, training()).tf.additive(target="y").tf.recipe()
    assert predict(recipe, kind, x=[-2.5, 1.5], city=["a", "b"]) == pytest.approx([2.5, 5.5], abs=0.05)


def test_flat_beyond_the_range_and_neutral_for_unseen_levels():
    recipe = training().tf.additive(target="y").tf.recipe()
    found = predict(recipe, x=[50.0, np.inf, 1.5], city=["a", "a", "z"])
    assert found == pytest.approx([3, 3, 1.5 + 2], abs=0.1)


def test_one_piece_is_weighted_least_squares():
    rng = np.random.default_rng(1)
    x, w = rng.integers(0, 10, (2000, 2)).astype(float), rng.uniform(0.1, 3, 2000)
    y = 3 * x[:, 0] - x[:, 1] + x[:, 0] * (w > 2)
    design = np.column_stack([x, np.ones(2000)])
    expected = design @ np.linalg.lstsq(design * np.sqrt(w)[:, None], y * np.sqrt(w), rcond=None)[0]
    result = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "w": w, "y": y}).tf.additive(target="y", weight="w", pieces=1)
    assert result["additive_from_y"].to_numpy() == pytest.approx(expected, abs=0.05)


def test_missing_values_get_an_effect_of_their_own():
    frame = pl.DataFrame({"x": [1.0, 2.0, None] * 100, "y": [1.5, 2.5, -7.0] * 100})
    assert frame.tf.additive(target="y")["additive_from_y"][:3].to_list() == pytest.approx([1.5, 2.5, -7], abs=0.05)


def test_a_column_per_class_and_they_sum_to_one():
    frame = training().with_columns(y=pl.Series(np.array(["low", "mid", "top"])[np.digitize(training()["y"], [2, 5])]))
    scores = frame.tf.additive(target="y").drop(frame.columns)
    assert scores.columns == ["additive_low_from_y", "additive_mid_from_y", "additive_top_from_y"]
    assert scores.sum_horizontal().to_numpy() == pytest.approx(1)


def test_evaluate_stays_at_chance_on_noise():
    rng = np.random.default_rng(2)
    frame = pl.DataFrame(rng.normal(size=(600, 30))).with_columns(y=pl.Series(rng.integers(0, 2, 600)))
    assert score(frame.tf.additive(target="y").tf.evaluate("y")) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"pieces": 0}, "pieces=0"), ({"max_coefficients": 5}, "max_coefficients"), ({"columns": "same"}, "varies")],
)
def test_bad_settings(settings, message):
    with pytest.raises(TreefeatError, match=f"additive: .*{message}"):
        training().with_columns(same=1).tf.additive(target="y", **settings)
