import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingRegressor

from tests.frames import as_kind, columns, dtypes
from treefeat import Recipe, TreefeatError

MODELS = {
    "XGBoost": lambda: xgboost.XGBRegressor(enable_categorical=True, n_estimators=30),
    "LightGBM": lambda: lightgbm.LGBMRegressor(verbose=-1, min_data_per_group=5),
    "HistGradientBoosting": HistGradientBoostingRegressor,
}


@pytest.mark.parametrize("model", MODELS)
def test_the_boosters_take_the_frame_and_a_new_level(model):
    train = pd.DataFrame({"k": list("abc") * 50, "x": 0.0, "note": None})
    recipe = Recipe().categorize().fit(train)
    fitted = MODELS[model]().fit(recipe.transform(train), [1.0, 5.0, 9.0] * 50)
    predicted = fitted.predict(recipe.transform(pd.DataFrame({"k": ["c", "b", "new"], "x": 0.0, "note": "hi"})))
    assert predicted[:2] == pytest.approx([9, 5], abs=0.1) and np.isfinite(predicted[2])


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_many_levels_are_kept_unless_pooled(kind):
    train = as_kind(kind, {"k": [f"k{at}" for at in range(300)] + ["k299"] * 99})
    assert columns(train.tf.categorize()) == columns(train)
    pooled = train.tf.categorize(max_categories=255)
    assert len(set(columns(pooled)["k"])) == 255
    assert [pooled.tf.recipe().transform({"k": k})["k"] for k in ("k299", "new", None)] == ["k299", "other", None]
    y = [0.0] * 299 + [1.0] * 100
    assert HistGradientBoostingRegressor(max_iter=50).fit(pooled, y).score(pooled, y) > 0.99


def test_every_batch_has_the_training_levels(make):
    features = make({"k": ["b", "a", None], "n": [1, 2, 3]}).tf.categorize()
    new = make({"k": ["b", "z"], "n": [1, 2]}).tf.apply(features.tf.recipe())
    assert columns(new) == {"k": ["b", None], "n": [1, 2]}
    assert dtypes(new) == dtypes(features) and list(dtypes(new)["k"].categories) == ["a", "b"]


def test_it_passes_over_roles_and_dates_and_takes_named_numbers(make):
    frame = make({"k": ["a"], "y": ["yes"], "shop": ["s"], "day": ["2021-03-15"], "zip": [150]})
    assert frame.tf.roles(target="y", groups="shop").tf.categorize().tf.recipe().needs == ["k"]
    assert frame.tf.categorize("zip").tf.recipe().transform({"zip": 150.0}) == {"zip": "150"}


def test_an_ordered_category_keeps_its_order(make):
    sizes = ["small", "medium", "large"]
    frame = make(pl.DataFrame({"k": pl.Series(sizes[::-1], dtype=pl.Enum(sizes))}))
    assert list(dtypes(frame.tf.categorize())["k"].categories) == sizes


def test_a_misread_measurement_is_refused_unless_it_is_named(make):
    frame = make({"x": [f"{at}.5" for at in range(50)] + ["?"]})
    with pytest.raises(TreefeatError, match=r'^categorize: column "x" holds numbers as text, such as "\?"'):
        frame.tf.categorize()
    assert columns(frame.tf.categorize("x")) == columns(frame)


def test_new_rows_need_no_target(make):
    train, new = make({"k": list("abab"), "y": ["yes", "no", "no", "yes"]}), make({"k": ["a"]})
    recipe = train.tf.target_encode("k", target="y").tf.categorize().tf.recipe()
    assert columns(recipe.transform(new)) == {"k": ["a"], "k_target_from_y": [0.5]}
    with pytest.raises(TreefeatError, match=r'lacks "y".*If that is the target, keep it from categorize with exclude='):
        train.tf.categorize().tf.recipe().transform(new)


def test_booleans_with_gaps_become_categories(make):
    frame = make({"member": [True, None, False], "new": [True, True, False]})
    recipe = frame.tf.categorize().tf.recipe()
    assert recipe.transform({"member": True, "new": True}) == {"member": "True", "new": True}
    assert columns(recipe.transform(frame))["member"] == ["True", None, "False"]
