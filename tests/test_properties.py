"""Generated frames and chains: the kinds of frame agree, replay equals fit, and errors are our own."""

import datetime as dt

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.cases import CASES
from tests.frames import KINDS, as_kind, assert_same, columns
from treefeat import Recipe, TreefeatError
from treefeat.core.registry import VERBS, parameters

EDGE_FLOATS = [0.0, -0.0, 1.0, 0.1, -2.5, 1e-300, 1e39, -1e308, 1e308, float("inf"), float("-inf"), float("nan")]
MOMENTS = st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2100, 1, 1))
VALUES = {
    "x": (pl.Float64, st.sampled_from(EDGE_FLOATS) | st.floats(-100, 100)),
    "single": (pl.Float32, st.floats(width=32)),
    "count": (pl.Int8, st.integers(-128, 127)),
    "big": (pl.Int64, st.integers(-(2**53), 2**53)),  # with a gap, pandas holds these as floats
    "flag": (pl.Boolean, st.booleans()),
    "city": (pl.String, st.sampled_from(["a", "A", "a b", "a_b", "missing", "other", ""]) | st.text(max_size=3)),
    "size": (pl.String, st.sampled_from(["small", "medium", "large"])),
    "day": (pl.Date, MOMENTS.map(dt.datetime.date)),
    "moment": (pl.Datetime("us"), MOMENTS),
    "y": (pl.Int64, st.integers(0, 1)),
    "amount": (pl.Float64, st.floats(-1e6, 1e6)),
    "class": (pl.String, st.sampled_from("abc")),
}


@st.composite
def frames(draw):
    rows = draw(st.sampled_from([0, 1, 2, 5, 12, 12]))
    data = {}
    for name, (dtype, values) in VALUES.items():
        # pandas cannot hold the type of a column without values, nor integers with a gap, so none start with one.
        gappy = values if dtype.is_integer() else st.none() | values | values
        cells = [draw(values), *draw(st.lists(gappy, min_size=max(rows - 1, 0), max_size=max(rows - 1, 0)))]
        data[name] = pl.Series(cells[:rows], dtype=dtype)
    return pl.DataFrame(data).with_columns(weight=pl.int_range(pl.len()) % 3)


@st.composite
def calls(draw):
    verb, _, chosen = CASES[draw(st.sampled_from([name for name, case in CASES.items() if case.verb != "pipe"]))]
    name = st.sampled_from(list(VALUES)[:9])
    picks = {"column": name, "columns": st.lists(name, min_size=1 + (verb == "cross"), max_size=2, unique=True)}
    arguments = {each.name: draw(picks[each.name]) for each in parameters(VERBS[verb]) if each.name in picks}
    return verb, arguments | chosen


def attempt(recipe, frame):
    try:
        return columns(recipe.fit_transform(frame))
    except TreefeatError:
        return None


@pytest.mark.filterwarnings("ignore::treefeat.TreefeatWarning")
@settings(max_examples=150)
@given(frames(), frames(), st.lists(calls(), min_size=1, max_size=4))
def test_any_chain_on_any_frame(train, new, chain):
    recipe = Recipe()
    for verb, arguments in chain:
        try:
            longer = getattr(Recipe(recipe.steps), verb)(**arguments)
        except TreefeatError:
            continue
        kinds = KINDS if len(train) else KINDS[1:]
        results = [attempt(longer, as_kind(kind, train)) for kind in kinds]
        assert len({result is None for result in results}) == 1
        if results[0] is not None:
            recipe = longer
            for result in results[1:]:
                assert_same(result, results[0])
    fitted = columns(recipe.fit_transform(train))
    out_of_fold = ("target_encode", "text", "nearby", "suggest")
    if not any(step.verb in out_of_fold or getattr(step, "others", False) for step in recipe.steps):
        assert columns(recipe.transform(train)) == fitted
    replays = []
    for kind in KINDS:
        try:
            replays.append(columns(recipe.transform(as_kind(kind, new))))
        except TreefeatError:
            replays.append(None)
    assert replays[0] == replays[1] == replays[2]
