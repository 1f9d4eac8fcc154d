"""Text that is really a quantity, or one class in two spellings, is refused rather than taken as levels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.frames import columns, names
from treefeat import TreefeatError

X = np.random.default_rng(0).normal(50, 10, 400).round(2)
CALLS = {
    "evaluate": lambda tf: tf.evaluate("y", cv=2),
    "importance": lambda tf: tf.importance("y", cv=2),
    "profile": lambda tf: tf.profile("y"),
    "leaves": lambda tf: tf.leaves(target="y"),
    "additive": lambda tf: tf.additive(target="y"),
    "select": lambda tf: tf.select("y"),
    "suggest": lambda tf: tf.suggest("y"),
    "discretize": lambda tf: tf.discretize("x", method="optimal", target="y"),
}


def with_cell(values, cell):
    return [*map(str, values[:-1]), cell]


@pytest.mark.parametrize("method", CALLS)
@pytest.mark.parametrize(("values", "cell"), [(X, "?"), (X, "n/a"), (X, "1,234"), (X.astype(int), "?")], ids=range(4))
def test_one_stray_cell_in_a_measurement(make, method, values, cell):
    with pytest.raises(TreefeatError, match=f'^{method}: column "x" holds numbers as text') as failure:
        CALLS[method](make({"x": with_cell(values, cell), "y": X}).tf)
    assert f'"{cell}"' in str(failure.value)


@pytest.mark.parametrize("method", CALLS)
@pytest.mark.parametrize("values", [X, np.arange(400) % 3])
def test_one_stray_cell_in_the_target(make, method, values):
    with pytest.raises(TreefeatError, match=rf'^{method}: the target "y" holds numbers as text, such as "\?"'):
        CALLS[method](make({"x": X, "y": with_cell(values, "?")}).tf)


@pytest.mark.parametrize("spelling", ["{}", "{} %", "${}"])
def test_fractions_as_text(make, spelling):
    with pytest.raises(TreefeatError, match="holds numbers as text"):
        make({"x": [spelling.format(x).replace(".", ",") for x in X], "y": X}).tf.leaves(target="y")


@pytest.mark.parametrize("spell", [
    lambda x: f"{x} kg",
    lambda x: f"{x:.0f} °C",
    lambda x: f"{x}\t",
    lambda x: f"¥{x}",
    lambda x: f"${x - 50:.2f}",
    lambda x: f"{x - 50:.2f}".replace("-", "\N{MINUS SIGN}"),
    lambda x: f"({50 - x:.2f})" if x < 50 else f"{x - 50:.2f}",
    lambda x: f"{x * 1000:,.0f}".replace(",", "\N{NO-BREAK SPACE}"),
])  # fmt: skip
def test_quantities_as_people_write_them(make, spell):
    with pytest.raises(TreefeatError, match="holds numbers as text"):
        make({"x": [spell(x) for x in X], "y": X}).tf.leaves(target="y")


def test_a_stray_cell_among_numbers_that_pandas_holds_as_objects():
    with pytest.raises(TreefeatError, match=r'holds numbers as text, such as "\?"'):
        pd.DataFrame({"x": pd.Series([*X[:-1], "?"], dtype=object), "y": X}).tf.evaluate("y")


def test_levels_of_mixed_types_are_text_in_folds_that_have_only_the_numbers():
    mixed = pd.DataFrame({"x": pd.Series([*(X[:-1] // 20).astype(int), "4+"], dtype=object), "y": X})
    assert mixed.tf.onehot("x").tf.evaluate("y").equals(mixed.astype({"x": str}).tf.onehot("x").tf.evaluate("y"))


@pytest.mark.parametrize("codes", [
    [f"{row % 28 + 1} {['Jan', 'Feb', 'Mar'][row % 3]}" for row in range(400)],
    [f"{int(x):05}" for x in X],
    pl.Series(with_cell(X, "?"), dtype=pl.Categorical),
    ["1", "2", "3", "4+"] * 100,
    [f"{row % 90}{'ABC'[row % 3] * (row % 4 == 0)}" for row in range(400)],
])  # fmt: skip
def test_codes_stay_codes(make, codes):
    assert make({"x": codes, "y": X}).tf.leaves(target="y").tf.recipe().needs == ["x"]


def test_a_column_that_is_named_to_an_encoder_holds_levels(make):
    frame = make({"x": with_cell(X, "?"), "y": X})
    assert columns(frame.tf.count_encode("x"))["x_count"][-1] == 1
    assert names(frame.tf.target_encode("x", target="y"))[-1] == "x_target_from_y"


@pytest.mark.parametrize("twin", ["Yes", "yes "])
def test_a_class_in_two_spellings(make, twin):
    with pytest.raises(TreefeatError, match=r'the target "y" holds .* which differ only in case') as failure:
        make({"x": X, "y": ["yes", "no", twin, "no"] * 100}).tf.evaluate("y")
    assert '"yes"' in str(failure.value) and f'"{twin}"' in str(failure.value)


def test_a_message_stays_short_whatever_the_cell(make):
    with pytest.raises(TreefeatError) as failure:
        make({"x": ["a" * 10**7, "b"]}).tf.rescale("x")
    assert len(str(failure.value)) < 500


def test_a_target_whose_squares_overflow(make):
    with pytest.raises(TreefeatError, match=r'the target "y" holds numbers beyond 1e\+150'):
        make({"k": ["a", "b"], "y": [1e308, -1.0]}).tf.target_encode("k", target="y")
