"""Generated chains and rows: every dialect's statement gives polars' values, or fails where polars does."""

import datetime as dt
import warnings

import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from tests.cases.dialects import refuses
from tests.engines.engines import assert_same_rows
from tests.test_properties import CASES, calls, frames
from treefeat import Recipe, TreefeatError

LEVELS = st.sampled_from(["a", "'", '"', "\\", "\\'", "a\nb", "${x}", "%", "`", "", " ", "é", "😀", None])
EARLIEST, LATEST = dt.datetime.min, dt.datetime.max
MOMENTS = st.sampled_from([EARLIEST, LATEST, dt.datetime(1969, 12, 31, 23, 59, 59, 999_999), None]) | st.datetimes()
ODD_NAME = 'it\'s "a"\n`b` \\'


@st.composite
def odd_frames(draw):
    frame = draw(frames())

    def column(values, dtype):
        return pl.Series(draw(st.lists(values, min_size=frame.height, max_size=frame.height)), dtype=dtype)

    moments = column(MOMENTS, pl.Datetime("us"))
    frame = frame.with_columns(city=column(LEVELS, pl.String))
    if draw(st.booleans()):
        big = column(st.integers(-(2**63), 2**63 - 1), pl.Int64)
        frame = frame.with_columns(moment=moments, day=moments.dt.date(), big=big)
    return frame.with_columns(frame["city"].alias(ODD_NAME))


@pytest.mark.filterwarnings("ignore::treefeat.TreefeatWarning")
def test_any_chain_on_any_table(database):
    refused = {case.verb for case in CASES.values() if refuses(database.dialect, case)}

    examples = 10 if database.name == "Spark" else 40

    # Shrinking a failure would take thousands of queries.
    @settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(odd_frames().filter(len), odd_frames().filter(len), st.lists(calls(), min_size=2, max_size=5))
    def check(train, new, chain):
        note([verb for verb, _ in chain])
        recipe = Recipe().count_encode(ODD_NAME).fit(train)
        for verb, arguments in chain:
            try:
                with warnings.catch_warnings(action="ignore"):  # a model may not converge on such rows
                    longer = getattr(Recipe(recipe.steps), verb)(**arguments).fit(train)
            except TreefeatError:
                continue
            try:
                longer.to_sql("t", database.dialect)
                recipe = longer
            except TreefeatError as error:
                assert verb in refused or "differ only by case" in str(error) or "63 bytes" in str(error)
        absent = [name for name in ("y", "amount", "class", "weight") if name not in recipe.needs]
        new = new.drop(absent).with_columns(id=pl.int_range(new.height))
        try:
            expected = recipe.transform(new)
        except TreefeatError:
            with pytest.raises(Exception, match="treefeat: "):
                database.replay(recipe, new, keep="id", exclude=absent)
            return
        result = database.replay(recipe, new, expected.schema, keep="id", exclude=absent)
        assert sorted(result.columns) == sorted(expected.columns)
        assert_same_rows(result.select(expected.columns), expected, "id")

    check()
