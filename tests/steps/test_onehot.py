import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.preprocessing import MultiLabelBinarizer, OneHotEncoder

from tests.datasets import credit
from tests.frames import columns, names
from treefeat import TreefeatError


@pytest.mark.parametrize("settings", [{}, {"min_frequency": 0.1}, {"min_frequency": 300}, {"max_categories": 3}])
def test_agrees_with_scikit_learn(make, settings):
    frame = credit().select("Home", "Job").drop_nulls()
    expected = OneHotEncoder(sparse_output=False, **settings).fit_transform(frame.to_numpy())
    assert list(columns(make(frame).tf.onehot(["Home", "Job"], drop=True, **settings)).values()) == expected.T.tolist()


def test_rare_and_unseen_levels_are_pooled(make):
    recipe = make({"k": ["a", "a", "b"]}).tf.onehot("k", min_frequency=2, drop=True).tf.recipe()
    new = make({"k": ["a", "b", "z", None]}).tf.apply(recipe)
    assert columns(new) == {"k_a": [1, 0, 0, 0], "k_other": [0, 1, 1, 0]}


def test_levels_are_sorted_and_the_first_can_go(make):
    assert names(make({"k": [10, 9, -1]}).tf.onehot("k", drop_first=True)) == ["k", "k_9", "k_10"]
    assert names(pd.DataFrame({"k": pd.Categorical([10, 9])}).tf.onehot("k")) == ["k", "k_9", "k_10"]


def test_large_integers_stay_distinct(make):
    assert list(columns(make({"k": [2**62, 2**62 + 1, -5]}).tf.onehot("k", drop=True)).values()) == [
        [0, 0, 1],
        [1, 0, 0],
        [0, 1, 0],
    ]


def test_the_boosters_accept_the_names():
    levels = ["a<b", "[1, 2)", '{"k": 1}', "a b", "a_b", "line\nbreak"]
    features = pd.DataFrame({"k": levels * 20}).tf.onehot("k", drop=True)
    y = np.arange(120) % 6 * 1.0
    for model in (xgboost.XGBRegressor(), lightgbm.LGBMRegressor(verbose=-1, min_child_samples=5)):
        assert model.fit(features, y).score(features, y) > 0.99


def test_it_goes_with_fill_na_in_either_order(make):
    frame = make({"k": ["a", None]})
    assert columns(frame.tf.onehot("k").tf.fill_na()) == {"k": ["a", "missing"], "k_a": [1, 0], "k_missing": [0, 1]}
    assert names(frame.tf.fill_na().tf.onehot("k")) == ["k", "k_missing", "k_a", "k_missing_2"]


def test_a_name_that_the_frame_has_is_an_error(make):
    with pytest.raises(TreefeatError, match='onehot: the frame already has a column "k_a"'):
        make({"k": ["a"], "k_a": [5]}).tf.onehot("k")


TAGS = [["Action", "Comedy"], ["Comedy", "Sci Fi", "Comedy"], [], None]


@pytest.mark.parametrize("separator", ["|", ".*", " / ", None])
def test_tags_agree_with_scikit_learn(make, separator):
    values = TAGS if separator is None else [tags and separator.join(tags) if tags != [] else "" for tags in TAGS]
    result = columns(make({"k": values}).tf.onehot("k", separator=separator, drop=True))
    assert list(result) == ["k_Action", "k_Comedy", "k_Sci_Fi", "k_missing"]
    assert list(result.values()) == [
        *MultiLabelBinarizer().fit_transform([t or [] for t in TAGS]).T.tolist(),
        [0, 0, 0, 1],
    ]


def test_tags_are_trimmed_matched_whole_and_pooled(make):
    train = make({"k": ["art, war", " art,,", "rare,rare", "war"]})
    recipe = train.tf.onehot("k", separator=",", min_frequency=2, drop=True).tf.recipe()
    new = make({"k": ["party", "war ,art", "art,new", " , ", None]}).tf.apply(recipe)
    assert columns(new) == {"k_art": [0, 1, 1, 0, 0], "k_war": [0, 1, 0, 0, 0], "k_other": [1, 0, 1, 0, 0]}


@pytest.mark.parametrize("cell", [[7, None], (7,), {7}, np.array([7])], ids=repr)
def test_any_list_of_tags_will_do(cell):
    recipe = pd.DataFrame({"k": [[7, 8], cell, np.nan]}).tf.onehot("k", drop=True).tf.recipe()
    assert recipe.transform({"k": cell}) == {"k_7": 1, "k_8": 0, "k_missing": 0}
    assert recipe.transform({"k": []}) == {"k_7": 0, "k_8": 0, "k_missing": 0}
    assert recipe.transform({"k": None}) == {"k_7": 0, "k_8": 0, "k_missing": 1}
    assert columns(recipe.transform(pd.DataFrame({"k": [[]]}))) == {"k_7": [0], "k_8": [0], "k_missing": [0]}


def test_what_holds_no_tags_is_refused(make):
    frame = make({"n": [1], "floats": [[0.5]], "k": [["a"]]})
    with pytest.raises(TreefeatError, match=r'^onehot: column "n" holds integers. separator= splits text'):
        frame.tf.onehot("n", separator="|")
    with pytest.raises(TreefeatError, match=r'^onehot: column "floats" holds lists'):
        frame.tf.onehot("floats")
    with pytest.raises(TreefeatError, match=r'^onehot: separator="" is not'):
        frame.tf.onehot("k", separator="")
    with pytest.raises(TreefeatError, match=r'^onehot: column "k" holds text, but held lists'):
        columns(make({"k": ["a"]}).tf.apply(frame.tf.onehot("k").tf.recipe()))


def test_a_huge_level_makes_a_short_name(make):
    result = columns(make({"k": ["a" * 10**7, "a" * 10**7 + "b"]}).tf.onehot("k", drop=True))
    assert result == {"k_" + "a" * 200: [1, 0], "k_" + "a" * 200 + "_2": [0, 1]}
