"""A recipe for every method and every option that its signature lists, found by introspection."""

import datetime as dt
import functools
import typing
import warnings

import numpy as np
import polars as pl

from tests.frames import as_kind
from treefeat import Recipe, TreefeatError, TreefeatWarning
from treefeat.methods import Methods
from treefeat.recipe.calls import VERBS, parameters

ROWS = 120
SIZES = ["small", "medium", "large"]


def double_count(frame):
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.with_columns(doubled=pl.col("count") * 2.0)
    return frame.assign(doubled=frame["count"].astype(float) * 2)


def gap(a, b):
    return (a - b).abs()


FUNCTIONS = {"double_count": double_count, "gap": gap}

# What to pass for a required parameter, by its name.
REQUIRED = {"target": "y", "at": 3, "by": "city", "function": double_count, "n_components": 2}

# Settings that no signature can list.
MORE = {
    "periodic": [
        {"period": 2.5},
        {"period": 3, "output": "sincos"},
        {"period": "14d"},
        {"period": "auto", "target": "amount"},
        {"parts": ["week", "quarter", "year", "is_month_end", "is_holiday"], "country": "US"},
    ],
    "breakpoint": [{"at": ["2021-03-15", "2021-03-28T12:00"]}, {"at": "auto", "target": "amount"}],
    "discretize": [
        {"bins": [0, 2.5], "special": 3},
        {"bins": 60},
        {"method": "optimal", "target": "y", "output": "woe"},
    ],
    "thermometer": [{"order": SIZES}, {"thresholds": [0.5, 3]}],
    "ordinal": [{"order": SIZES}],
    "onehot": [{"max_categories": 3, "drop": True}],
    "cross": [
        {"ops": ["add", "sub", "div"]},
        {"ops": {"gap": gap}},
        {"columns": ["city", "size", "flag"], "degree": 3},
        {"columns": ["x", "single", "count"], "target": "y", "top": 1},
    ],
    "leaves": [{"model": "forest", "target": "amount"}, {"model": "tree", "target": "class"}, {"target": "class"}],
    "fill_na": [{"value": -1}, {"method": "model", "draw": 1}],
    "rescale": [{"standardize": False, "drop": True}],
    "reduce": [{"columns": ["x", "single", "count", "flag"], "n_components": 0.9, "standardize": False, "drop": True}],
    "select": [
        {"top": 3, "keep": "city"},
        {"target": "amount", "weight": "weight", "threshold": 0.2},
        {"target": "class"},
    ],
    "additive": [{"target": "class", "pieces": 1}, {"target": "amount", "weight": "weight"}],
    "suggest": [{"target": "amount", "time": False}],
    "target_encode": [{"target": "class"}, {"target": "amount", "weight": "weight"}],
    "aggregate": [{"by": ["city", "flag"], "stats": ["median", "min", "max", "std", "sum", "count", "diff", "ratio"]}],
}
TARGETS = ["y", "class", "amount", "weight"]


@functools.cache
def sample(seed=0):
    """Every kind of column, each with gaps. Other seeds have other levels and a wider range."""
    rng = np.random.default_rng(seed)
    row = np.arange(ROWS)
    x = rng.normal(size=ROWS) * (1 + seed)
    days = [dt.date(2021, 2, 1) + dt.timedelta(days=int(day)) for day in row + 300 * seed]
    moments = [dt.datetime(2021, 3, 20) + dt.timedelta(minutes=int(m)) for m in rng.integers(0, 30_000, ROWS)]
    frame = pl.DataFrame({
        "x": np.where(row % 17 == 5, np.nan, x),
        "single": pl.Series(rng.integers(0, 20, ROWS) / 10, dtype=pl.Float32),
        "count": pl.Series(rng.integers(-2, 6 + seed, ROWS), dtype=pl.Int8),
        "flag": rng.random(ROWS) < 0.4,
        "city": rng.choice(["Oslo", "New York", "o'Hare; \\\"x\"", "Zürich", f"seed {seed}"], ROWS),
        "size": rng.choice(SIZES, ROWS),
        "grade": pl.Series(rng.choice(SIZES, ROWS), dtype=pl.Enum(SIZES)),
        "day": days,
        "day_text": [day.isoformat() for day in days],
        "moment": moments,
        "zoned": pl.Series(moments).dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"),
    })  # fmt: skip
    gappy = [pl.when(pl.Series(rng.random(ROWS) > 0.08)).then(pl.col(name)) for name in frame.columns]
    return frame.with_columns(gappy).with_columns(
        y=pl.Series((x + rng.normal(size=ROWS) * 0.5 > 0).astype(int)),
        amount=pl.Series(5.0 * (row % 7 == 0) + 5.0 * (row >= 60) + rng.normal(size=ROWS) * 0.3),
        weight=pl.Series(rng.integers(1, 4, ROWS)),
        **{"class": pl.Series(np.array(["a", "b", "c"])[np.digitize(x, [-0.5, 0.5])])},
    )


def _options(verb):
    hints = typing.get_type_hints(getattr(Methods, verb))
    for parameter in parameters(verb):
        hint = hints[parameter.name]
        if typing.get_origin(hint) is typing.Literal:
            yield from ({parameter.name: value} for value in typing.get_args(hint) if value != parameter.default)


CASES = {
    f"{verb}-{number}": (verb, settings)
    for verb in VERBS
    for number, settings in enumerate([{}, *_options(verb), *MORE.get(verb, [])])
}


def fit(recipe, kind="polars"):
    """A fitted copy of the recipe, and its training features."""
    recipe = Recipe(recipe.steps)
    with warnings.catch_warnings(action="ignore", category=TreefeatWarning):  # some columns have no period
        result = recipe.fit_transform(as_kind(kind, sample()))
        return recipe, result


@functools.cache
def recipe_for(case):
    """The case's step, once on each column that it accepts."""
    verb, settings = CASES[case]
    taken = {parameter.name: parameter for parameter in parameters(verb)}
    settings = {n: REQUIRED[n] for n, p in taken.items() if p.default is p.empty and n in REQUIRED} | settings
    subject = next((n for n in ("columns", "column") if n in taken and taken[n].default is taken[n].empty), None)
    if subject is None or subject in settings:
        choices = [[{"exclude": TARGETS}, {}]]
    else:
        features = [name for name in sample().columns if name not in TARGETS]
        choices = [[{subject: name}, {subject: [name, "count"]}] for name in features]
    recipe = Recipe()
    for alternatives in choices:
        for extra in [*alternatives, *({"target": "y"} | each for each in alternatives)]:
            if extra.keys() <= taken.keys() and (longer := _extended(recipe, verb, extra | settings)):
                recipe = longer
                break
    assert recipe.steps, f"{verb}({settings}) accepts no column. Add what it needs to REQUIRED or MORE."
    return recipe


def fitted(case, kind="polars"):
    """The case's recipe fitted on this kind of frame, and its training features. Tests must not change them."""
    return _fitted(case, kind)


@functools.cache
def _fitted(case, kind):
    return fit(recipe_for(case), kind)


def _extended(recipe, verb, settings):
    try:
        return fit(getattr(recipe, verb)(**settings))[0]
    except TreefeatError:
        return None
