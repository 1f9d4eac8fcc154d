"""pandas results are put together from blocks, so they must still behave as frames that pandas made."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest

from treefeat import TreefeatError
from treefeat.frames import passing


def mixed():
    frame = pd.DataFrame(np.arange(20.0).reshape(4, 5), columns=list("abcde"), index=pd.Index(list("wxyz"), name="i"))
    frame.insert(2, "n", pd.array([1, None, 3, 4], "Int64"))
    frame.insert(4, "t", pd.date_range("2024-01-01", periods=4, tz="Europe/Oslo"))
    return frame.assign(k=pd.Categorical(list("abab")), u=pd.date_range("2024-01-01", periods=4))


@pytest.mark.parametrize("gone", [["a"], ["b", "d"], ["e", "t", "n"], ["k", "u"], list("abcde")])
def test_dropping_from_inside_a_block_equals_pandas_own(gone):
    result = mixed().tf.drop(gone)
    result._mgr._verify_integrity()
    pd.testing.assert_frame_equal(result, mixed().drop(columns=gone))


@pytest.mark.parametrize("drop", [False, True])
@pytest.mark.parametrize("written", [0, 1])
def test_a_write_to_the_source_or_the_result_leaves_the_other_alone(drop, written):
    source = mixed()
    frames = [source, source.tf.cross(["b", "d"], drop=drop)]
    changed, other = frames[written], frames[1 - written]
    before = other.copy(deep=True)
    for name in "a", "c", "e", "n", "t", "k", "u":
        changed.loc["w", name] = changed.loc["z", name]
    changed.index.name = changed.columns.name = "changed"
    pd.testing.assert_frame_equal(other, before)
    assert other.index.name == "i" and other.columns.name is None


def test_results_of_one_recipe_do_not_share_their_labels():
    recipe = mixed().tf.cross(["b", "d"]).tf.recipe()
    first = recipe.transform(mixed())
    first.columns.name = "changed"
    with suppress(ValueError):  # pandas 3 refuses this old way to rename a column
        first.columns.values[0] = "changed"
    assert recipe.transform(mixed()).columns.name is None and recipe.transform(mixed()).columns[0] == "a"


def test_a_long_chain_is_not_fragmented():
    frame = pd.DataFrame({"x": np.arange(200.0)})
    for period in range(2, 130):
        frame = frame.tf.periodic("x", period)
    assert np.array_equal(frame.to_numpy()[:, 1:], np.arange(200)[:, None] % np.arange(2, 130))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        frame["one"] = 1.0


@pytest.mark.filterwarnings("ignore:Passing a BlockManager")  # pandas 2.2.0 says so of its own calls on a subclass
def test_a_subclass_and_its_attrs_are_kept():
    class Own(pd.DataFrame):
        _constructor = property(lambda self: Own)

    frame = Own(mixed())
    frame.attrs["source"] = "here"
    result = frame.tf.cross(["b", "d"])
    assert type(result) is Own and result.attrs == {"source": "here"}


def test_columns_trained_on_polars_pass_through_pandas_unread(monkeypatch):
    train = pl.DataFrame({"a": [1.5, 2.5], "b": [1, 2], "k": ["x", "y"], "on": [True, False]})
    recipe = train.tf.cross(["a", "b"]).tf.recipe()
    monkeypatch.delattr(passing, "_for_pandas")
    pd.testing.assert_frame_equal(recipe.transform(train.to_pandas()), train.to_pandas().assign(a_mul_b=[1.5, 5.0]))


def test_half_an_emoji_is_refused_by_its_column():
    with pytest.raises(TreefeatError, match=r'column "t" holds text that is not valid Unicode'):
        pd.DataFrame({"t": pd.Series(["a\ud83d"], dtype=object)}).tf.onehot("t")


def test_a_huge_block_holds_the_same_values(monkeypatch):
    frame = pd.DataFrame({"a": [1.0, None, 4.0], "b": [9.0, 16.0, None]})
    expected = frame.tf.rescale(["a", "b"], "sqrt").tf.breakpoint("a", [2, 3])
    monkeypatch.setattr("treefeat.frames.pandas_columns._HUGE_BLOCK_CELLS", 0)
    pd.testing.assert_frame_equal(frame.tf.rescale(["a", "b"], "sqrt").tf.breakpoint("a", [2, 3]), expected)
