"""Generated chains and rows: a row's function agrees with a frame of that row."""

import contextlib
import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rows.paths import Paths
from tests.test_properties import VALUES, calls, frames
from treefeat import Recipe, TreefeatError

_WIDER = {
    "x": st.floats() | st.integers(-(2**70), 2**70),
    "count": st.integers(-300, 300) | st.floats(-3, 3),
    "big": st.integers(-(2**63), 2**63 - 1),
    "city": st.text("a'\"\\\n{}", max_size=3),
    "day": st.dates() | st.dates().map(dt.date.isoformat),
    "moment": st.datetimes() | st.datetimes().map(dt.datetime.isoformat),
}
ROWS = st.fixed_dictionaries({name: st.none() | usual | _WIDER.get(name, usual) for name, (_, usual) in VALUES.items()})


@pytest.mark.filterwarnings("ignore::treefeat.TreefeatWarning")
@settings(max_examples=60)
@given(frames().filter(len), st.lists(calls(), min_size=1, max_size=4), st.lists(ROWS, min_size=3, max_size=6))
def test_any_chain_on_any_row(train, chain, rows):
    recipe = Recipe().fit(train)
    for verb, arguments in chain:
        if not isinstance(arguments.get("ops"), dict) and "function" not in arguments:
            with contextlib.suppress(TreefeatError):
                recipe = getattr(Recipe(recipe.steps), verb)(**arguments).fit(train)
    paths = Paths(recipe)
    for row in [*train.head(2).rows(named=True), *rows]:
        paths.check(row, messages=False)  # of two bad values, either may be named
