import string

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, roc_auc_score

from tests.frames import columns, names
from tests.texts import ODD_TEXTS, sentences
from treefeat import Recipe, TreefeatError
from treefeat.steps.text import corpus

SCORE = "x_score_from_y"


def scores(recipe, *texts):
    return recipe.transform(pl.DataFrame({"x": texts}))[SCORE].to_list()


def reviews(seed, rows=2000):
    """Word 3 adds 2 to the target, and word 7 takes 1 from it."""
    rng = np.random.default_rng(seed)
    texts = sentences(rng, rows, words=40)
    effect = np.array([2 * ("w3" in text.split()) - ("w7" in text.split()) for text in texts])
    return pl.DataFrame({"x": texts, "y": effect + rng.normal(size=rows) * 0.5})


def test_words_of_two_spaces_of_nothing_and_of_missing(make):
    assert columns(make({"x": ["red  fox", "", None]}).tf.text("x"))["x_words"] == [2, 0, None]


def test_the_counts_are_pythons(make):
    marks = string.punctuation + "¿。、’«»"  # noqa: RUF001
    assert columns(make({"x": ODD_TEXTS}).tf.text("x", drop=True)) == {
        "x_length": [len(text) for text in ODD_TEXTS],
        "x_words": [len(text.split()) for text in ODD_TEXTS],
        "x_capitals": [sum(map(str.isupper, text)) for text in ODD_TEXTS],
        "x_digits": [sum(map(str.isdecimal, text)) for text in ODD_TEXTS],
        "x_punctuation": [sum(char in marks for char in text) for text in ODD_TEXTS],
    }


def test_the_score_is_as_good_as_a_ridge_on_tf_idf(make):
    train, test = reviews(0), reviews(1)
    vectorizer = TfidfVectorizer(ngram_range=(1, 2))
    peer = Ridge().fit(vectorizer.fit_transform(train["x"]), train["y"]).predict(vectorizer.transform(test["x"]))
    features = make(train).tf.text("x", target="y")
    ours = r2_score(test["y"], scores(features.tf.recipe(), *test["x"]))
    assert ours > r2_score(test["y"], peer) - 0.02 > 0.5
    assert r2_score(train["y"], columns(features)[SCORE]) == pytest.approx(ours, abs=0.05)


def test_case_accents_and_emoji_styles_do_not_matter():
    train = pl.DataFrame({"x": ["café \u2764\ufe0f", "οδός", "tea", "other"], "y": [9.0, 5, 1, 1]})
    recipe = Recipe().text("x", target="y").fit(train)
    for same in (["café", "CAFÉ", "cafe", "Cafe\u0301"], ["οδός", "ΟΔΟΣ"], ["\u2764", "\u2764\ufe0f"]):
        (score,) = set(scores(recipe, *same))
        assert score > 4
    assert scores(recipe, "", "zzz", None) == [4, 4, None]


@pytest.mark.parametrize(("high", "low", "new_high", "new_low"), [
    ("wonderful", "terrible", "wonderfully", "terribly"),
    ("这个很好吃", "那个太难吃", "今天很好", "真的太难"),
    ("ดีมาก", "แย่สุด", "อาหารดี", "อาหารแย่"),
    ("it is good not bad", "it is bad not good", "not bad", "not good"),
])  # fmt: skip
def test_pieces_characters_and_pairs_carry_over_to_new_texts(high, low, new_high, new_low):
    recipe = Recipe().text("x", target="y").fit(pl.DataFrame({"x": [high, low] * 5, "y": [1, 0] * 5}))
    above, below = scores(recipe, new_high, new_low)
    assert above > 0.5 > below


@pytest.mark.parametrize("shape", ["distinct", "copied", "repeated", "common", "groups", "copied across groups"])
def test_noise_scores_at_chance_on_the_training_rows(make, shape):
    rng, rows = np.random.default_rng(0), 6000
    unit = rng.permutation(rows) // {"distinct": 1, "common": 60}.get(shape, 3)
    texts = np.array(sentences(rng, rows))
    x = np.char.add(texts, np.char.mod(" user%d", unit)) if shape == "groups" else texts[unit]
    y = rng.integers(0, 2, rows)
    frame = make({"x": x, "y": y if shape in ("repeated", "common") else y[unit]})
    if "groups" in shape:
        frame = make(columns(frame) | {"g": unit if shape == "groups" else np.arange(rows) // 10}).tf.roles(groups="g")
    result = columns(frame.tf.text("x", target="y"))
    assert roc_auc_score(result["y"], result[SCORE]) == pytest.approx(0.5, abs=0.03)


def test_common_texts_score_in_training_as_they_will_later(make):
    result = columns(make({"x": ["good film", "bad film"] * 50, "y": [1, 0] * 50}).tf.text("x", target="y"))
    assert result[SCORE] == pytest.approx(result["y"], abs=0.05)


def test_a_lazy_query_may_reorder_its_rows():
    rng = np.random.default_rng(0)
    frame = pl.LazyFrame({"x": sentences(rng, 4000), "y": rng.integers(0, 2, 4000)})
    shuffling = frame.map_batches(lambda rows: rows.sample(fraction=1.0, shuffle=True), streamable=False)
    result = shuffling.tf.text("x", target="y").collect()
    assert roc_auc_score(result["y"], result[SCORE]) == pytest.approx(0.5, abs=0.03)


def test_a_part_of_the_text_is_enough_to_fit_on(monkeypatch):
    monkeypatch.setattr(corpus, "_MOST_CHARACTERS", 30_000)
    monkeypatch.setattr(corpus, "_VOCABULARY_CHARACTERS", 10_000)
    result = reviews(0).tf.text("x", target="y")
    assert r2_score(result["y"], result[SCORE]) > 0.5


def test_each_class_has_a_score_and_weights_count(make):
    frame = make({"x": ["red", "green", "blue", "blue"] * 9, "y": list("rgbr") * 9, "w": [1, 1, 1, 0] * 9})
    row = frame.tf.text("x", target="y", weight="w").tf.recipe().transform({"x": "blue"})
    assert [row[f"x_score_{label}_from_y"] for label in "bgr"] == pytest.approx([1, 0, 0], abs=0.1)


def test_flags_and_the_description_name_the_words_that_matter(make):
    features = make(reviews(0)).tf.text("x", target="y", top=2)
    assert names(features)[-2:] == ["x_has_w3_from_y", "x_has_w7_from_y"]
    assert columns(features)["x_has_w3_from_y"] == ["w3" in text.split() for text in reviews(0)["x"]]
    (said,) = columns(features.tf.recipe().describe())["learned"]
    assert 'raised most by "w3"' in said and 'lowered most by "w7"' in said
    plain = columns(make({"x": ["The cat, the hat,", "the cat,", "THE end,", None]}).tf.text("x", top=2))
    assert (plain["x_has_the"], plain["x_has_cat"]) == ([1, 1, 1, None], [1, 1, 0, None])


@pytest.mark.parametrize("texts", [[None, None], ["", " "], ["a" * 50, None]])
def test_without_any_word_the_score_is_the_mean(make, texts):
    frame = make(pl.DataFrame({"x": texts, "y": [3.0, 3.0]}, schema_overrides={"x": pl.String}))
    assert frame.tf.text("x", target="y", top=1).tf.recipe().transform({"x": "hello"})[SCORE] == 3


def test_the_recipe_stays_small_whatever_the_text(tmp_path):
    rng = np.random.default_rng(0)
    texts = [*sentences(rng, 500, words=10**6), "q" * 10**7, "ab " * 3_000_000]
    features = pl.DataFrame({"x": texts, "y": rng.normal(size=502)}).tf.text("x", target="y", max_terms=1000)
    assert features["x_words_from_y"][-2:].to_list() == [1, 3_000_000]
    features.tf.recipe().save(tmp_path / "recipe.json")
    assert (tmp_path / "recipe.json").stat().st_size < 40_000


def test_errors(make):
    frame = make({"x": ["a"] * 101, "n": range(101)})
    with pytest.raises(TreefeatError, match=r'^text: column "n" holds integers'):
        frame.tf.text("n")
    with pytest.raises(TreefeatError, match=r"^text: .* 101 classes, above the limit of 100"):
        frame.tf.text("x", target="n", task="classification")
    with pytest.raises(TreefeatError, match=r"^text: .*Lower top="):
        frame.tf.text("x", top=10**6)
