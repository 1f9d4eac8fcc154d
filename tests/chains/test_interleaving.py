"""Steps and native calls in a random order."""

import re
import warnings

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

from tests.chains.calls import COLUMNS, COMPUTED, COPIES, LOST, READY, ROWS, kind_of, rows
from tests.frames import KINDS, as_kind, assert_same, columns, names, score
from treefeat import TreefeatError, TreefeatWarning

STEPS = [
    lambda tf: tf.fill_na("gappy"),
    lambda tf: tf.onehot("k"),
    lambda tf: tf.breakpoint("x", 0),
    lambda tf: tf.count_encode("n"),
    lambda tf: tf.rescale("x", method="yeo-johnson"),
    lambda tf: tf.discretize("x", 8, method="tree", target="y"),
    lambda tf: tf.target_encode("n", target="y"),
    lambda tf: tf.select("y", top=3, keep=["id", "x", "n", "k"]),
]
OUT_OF_FOLD = "n_target_from_y"
FOLLOWED = [call for table in (COPIES, ROWS, COLUMNS, COMPUTED) for call in table.values()]


def interleaved(seed, source):
    """A chain, and the words that name those of its calls which may be refused."""
    rng = np.random.default_rng(seed)
    frame, suspects, steps = STEPS[seed % len(STEPS)](as_kind(KINDS[seed % 3], source).tf), [], 1
    for draw in rng.random(8):
        table = FOLLOWED if draw < 0.5 else READY if draw < 0.57 else LOST if draw < 0.6 else STEPS
        key = list(table)[rng.integers(len(table))]
        try:
            with warnings.catch_warnings(action="ignore", category=TreefeatWarning):
                if table is STEPS:
                    result, steps = key(frame.tf), steps + 1
                else:
                    result = (key if table is FOLLOWED else table[key]).on(kind_of(frame))(frame)
            columns(result)
        except (TreefeatError, KeyError, AttributeError, NameError, TypeError, ValueError, pl.exceptions.PolarsError):
            continue  # the call does not suit the frame that the earlier ones left
        frame = result
        suspects += (
            [key] if table is LOST else ["in place|assign|with_columns|hstack|eval|merge|join"] * (table is READY)
        )
    return frame, suspects


@pytest.mark.parametrize("seed", range(150))
def test_the_recipe_reproduces_the_chain_or_names_the_call(seed):
    source = rows()
    features, suspects = interleaved(seed, source)
    try:
        recipe = features.tf.recipe()
    except TreefeatError as error:
        assert suspects and re.match(f"recipe: .*({'|'.join(suspects)})", str(error))
        return
    made = columns(features)
    inputs = source[made["id"]]
    if "w" in recipe.feature_names_in_:
        inputs = inputs.with_columns(w=pl.Series(made.get("w", [0.0] * len(inputs))))
    replayed = as_kind("pandas" if kind_of(features) == "pandas" else "polars", inputs).tf.apply(recipe)
    assert names(replayed) == list(made)
    assert_same(*({n: v for n, v in each.items() if n != OUT_OF_FOLD} for each in (columns(replayed), made)))


def test_no_interleaving_scores_above_chance_on_noise():
    scores = []
    for seed in range(36):
        rng = np.random.default_rng([seed, 1])  # the stream of `rows` would repeat the target among the noise
        source = rows(200, seed).with_columns(**{f"noise{n}": pl.Series(rng.normal(size=200)) for n in range(20)})
        features, suspects = interleaved(seed, source)
        if (count := len(columns(features)["y"])) < 60:
            continue
        try:
            scores.append(count * score(features.tf.evaluate("y", model=Ridge(50), scoring="r2", cv=2, time=False)))
        except TreefeatError:
            assert suspects
    # By chance, the rows times R² are at most about a chi-squared of one degree of freedom.
    assert len(scores) > 15 and max(scores) < 6 and np.mean(scores) < 0
