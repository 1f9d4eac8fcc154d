"""Known values of `lag`, `rolling` and `join`, where other libraries' users have met wrong ones."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest

from tests.frames import as_kind, columns, names
from treefeat import Recipe, TreefeatError


def days(*numbers):
    return [None if number is None else dt.date(2024, 1, 1) + dt.timedelta(number - 1) for number in numbers]


def last(frame, count=1):
    found = list(columns(frame).values())[-count:]
    return found[0] if count == 1 else found


def test_a_lag_stays_within_its_series(kind):
    frame = as_kind(kind, {"k": list("AAAABB"), "t": days(1, 2, 3, 4, 1, 2), "y": [1, 2, 3, 4, 50, 60]})
    assert last(frame.tf.lag("y", 3, time="t", by="k")) == [None, None, None, 1, None, None]


def test_unsorted_rows_keep_their_order(kind):
    frame = as_kind(kind, {"k": list("abab"), "t": days(2, 1, 1, 2), "y": [5, 7, 3, 9]})
    assert last(frame.tf.lag("y", time="t", by="k")) == [3, None, None, 7]


def test_a_duration_does_not_jump_a_hole(kind):
    frame = as_kind(kind, {"t": days(1, 2, 4), "y": [10, 20, 40]})
    assert last(frame.tf.lag("y", ["1d", 1], time="t"), 2) == [[None, 10, None], [None, 10, 20]]


def test_a_missing_value_is_left_out_of_its_window(kind):
    frame = as_kind(kind, {"t": days(1, 2, 3, 4, 5), "y": [100, 6, None, 12, 0]})
    assert last(frame.tf.rolling("y", 3, time="t"))[-1] == 9


def test_equal_values_have_no_spread(kind):
    frame = as_kind(kind, {"t": days(*range(1, 10)), "y": [0.1, 7.3, 0, 0, 0, 0.1, 0.1, 0.1, 5]})
    found = last(frame.tf.rolling("y", 3, time="t", stats="std"))
    assert (found[5], found[8]) == (0, 0)


@pytest.mark.parametrize("huge", [1e300, np.inf])
def test_one_huge_value_taints_no_later_window(kind, huge):
    frame = as_kind(kind, {"t": days(1, 2, 3, 4), "y": [huge, 1.0, 2.0, 0.0]})
    assert [each[-1] for each in last(frame.tf.rolling("y", "2d", time="t", stats=["sum", "std"]), 2)] == [3, 0.5**0.5]


def test_rows_of_one_moment_do_not_see_each_other(kind):
    frame = as_kind(kind, {"t": days(1, 1, 2), "y": [5, 7, 1]})
    assert last(frame.tf.rolling("y", "7d", time="t", stats=["sum", "mean"]), 2) == [[0, 0, 12], [None, None, 6]]
    assert last(frame.tf.lag("y", time="t")) == [None, None, 6]


def test_weights_decay_with_time(kind):
    frame = as_kind(kind, {"t": days(1, 3, 4), "y": [8, 0, 5]})
    assert last(frame.tf.rolling("y", "1d", time="t", stats="ewm"))[-1] == pytest.approx(1.6)


def test_an_event_at_the_row_s_own_time_is_not_seen(kind):
    events = as_kind(kind, {"k": ["a", "a"], "t": days(1, 5), "y": [10, 99]})
    frame, stats = as_kind(kind, {"k": ["a"], "t": days(5)}), ["sum", "since_last"]
    assert last(frame.tf.rolling("y", "all", time="t", by="k", stats=stats, table=events, name="e"), 2) == [[10], [4]]
    assert last(frame.tf.join(events, "y", on="k", time="t", stats=stats, name="e"), 2) == [[10], [4]]


def test_the_latest_row_of_an_unsorted_table(kind):
    table = as_kind(kind, {"k": [1, 1, 1], "seen": [9, 4, 1], "x": [90, 40, 10], "word": ["i", "d", "a"]})
    found = as_kind(kind, {"k": [1], "t": [5]}).tf.join(table, on="k", time=("t", "seen"), name="w")
    assert columns(found) == {"k": [1], "t": [5], "w_word": ["d"], "w_x": [40]}


def test_names_are_distinct_and_types_of_keys_and_times_are_matched(kind):
    moments = pl.Series([dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 2)])
    loans = as_kind(kind, {"client": [1.0, 2.5], "at": moments.dt.cast_time_unit("ns"), "amount": [10, 20]})
    cards = as_kind(kind, {"id": pl.Series([2, 1], dtype=pl.Int8), "t": moments.dt.date(), "amount": [30, 40]})
    frame = as_kind(kind, {"id": [1, 2], "t": (moments + dt.timedelta(milliseconds=1)).dt.cast_time_unit("ms")})
    found = frame.tf.join(loans, on=("id", "client"), time={"t": "at"}, name="loans")
    found = columns(found.tf.join(cards, on="id", time="t", name="cards"))
    assert (found["loans_amount"], found["cards_amount"]) == ([10, None], [None, 30])


def test_rows_with_a_missing_key_or_time_form_no_group(kind):
    frame = as_kind(kind, {"k": [None, None, "a", "a", "a"], "t": days(1, 2, None, 1, 2), "y": [1, 2, 3, 4, 5]})
    found = frame.tf.rolling("y", "all", time="t", by="k", stats=["count", "sum"])
    assert last(found, 2) == [[None, None, None, 0, 1], [None, None, None, 0, 4]]
    table = as_kind(kind, {"k": [None, None, "a"], "x": [1, 2, 3]})
    assert last(frame.tf.join(table, on="k", name="other")) == [None, None, 3, 3, 3]


@pytest.mark.parametrize("gap", [None, "1h", "1d", "14d"])
def test_a_week_holds_seven_days_whatever_the_gap(kind, gap):
    frame = as_kind(kind, {"t": days(*range(1, 31))})
    assert last(frame.tf.rolling(None, "7d", time="t", gap=gap))[-1] == 7


def test_the_gap_of_the_roles_is_for_the_target_alone(kind):
    frame = as_kind(kind, {"t": days(1, 2, 3), "y": [1, 2, 3], "price": [10, 20, 30]})
    chain = frame.tf.roles(target="y", time="t", gap="2d")
    assert last(chain.tf.lag(["y", "price"]), 2) == [[None, None, 1], [None, 10, 20]]
    assert last(chain.tf.rolling(None, "all", per="y"), 3) == [[0, 0, 1], [0, 0, 0], [0, 0, 0]]
    assert names(chain.tf.lag(cs.numeric()))[3:] == ["price_lag_1"]
    with pytest.raises(TreefeatError, match=r'^lag: the lag "1d" is shorter than the gap "2d"'):
        chain.tf.lag("y", "1d")


def test_a_table_with_the_time_of_the_roles_hides_its_future(kind):
    table = as_kind(kind, {"k": ["a", "a"], "t": days(1, 9), "x": [1, 2]})
    chain = as_kind(kind, {"k": ["a"], "t": days(9)}).tf.roles(time="t")
    assert last(chain.tf.join(table, on="k", stats="sum", name="e")) == [1]
    assert last(chain.tf.join(table, "x", on="k", stats="sum", name="e", time=False)) == [3]
    assert last(chain.tf.join(table, on=("k", "t"), name="e")) == [2]


def test_months_follow_the_calendar(kind):
    ends = as_kind(
        kind,
        {
            "t": [dt.date(2024, 1, 31), dt.date(2024, 2, 29), dt.date(2024, 3, 31), dt.date(2024, 4, 30)],
            "y": [1, 2, 3, 4],
        },
    )
    assert last(ends.tf.lag("y", "1mo", time="t")) == [None, 1, 2, 3]
    assert last(ends.tf.rolling("y", "2mo", time="t", gap="1mo", stats="sum")) == [0, 1, 3, 5]
    starts = as_kind(kind, {"t": ["2023-02-01", "2023-03-01", "2023-04-01"], "y": [1, 2, 3]})
    assert last(starts.tf.lag("y", "1mo", time="t", gap="30d")) == [None, None, 2]


def test_days_follow_the_clock_on_the_wall(kind):
    noons = pl.Series([dt.datetime(2024, 3, day, 12) for day in (29, 30, 31)]).dt.replace_time_zone("Europe/Berlin")
    frame = as_kind(kind, {"t": noons, "y": [1, 2, 3]})
    assert last(frame.tf.lag("y", ["1d", "24h"], time="t"), 2) == [[None, 1, 2], [None, 1, None]]


def test_along_numbers_a_float_is_a_length(kind):
    frame = as_kind(kind, {"t": [0.1, 0.2, 0.3, 0.7], "y": [1, 2, 3, 4]})
    assert last(frame.tf.lag("y", [0.1, 1], time="t"), 2) == [[None, 1, 2, None], [None, 1, 2, 3]]
    assert last(frame.tf.rolling(None, "all", time="t", stats="since_first")) == pytest.approx([None, 0.1, 0.2, 0.6])
    nanoseconds = as_kind(kind, {"t": [1_700_000_000_000_000_000 + n for n in (0, 1, 3)], "y": [1, 2, 3]})
    assert last(nanoseconds.tf.lag("y", 2.0, time="t")) == [None, None, 2]


def test_smoothing_draws_towards_the_past_of_all_rows(kind):
    frame = as_kind(kind, {"k": list("abac"), "t": days(1, 1, 2, 2), "y": [10, 0, 500, 700]})
    assert last(frame.tf.rolling("y", "all", time="t", by="k", smoothing=4)) == [None, None, (10 + 4 * 5) / 5, 5]


def test_statistics_per_level(kind):
    labs = as_kind(kind, {"id": [1, 1, 1, 2], "test": ["hdl", "hdl", "sbp", None], "value": [40, 50, 120, 7]})
    found = as_kind(kind, {"id": [1, 2, 3]}).tf.join(labs, on="id", name="labs", stats=["count", "mean"], per="test")
    assert columns(found) == {
        "id": [1, 2, 3], "labs_count_hdl": [2, 0, 0], "labs_count_sbp": [1, 0, 0],
        "labs_value_mean_hdl": [45, None, None], "labs_value_mean_sbp": [120, None, None],
    }  # fmt: skip


def test_a_table_s_columns_keep_their_types(kind):
    table = pl.DataFrame({
        "k": pl.Series([2**64 - 1, 2**64 - 2], dtype=pl.UInt64), "big": [2**62 + 1, 1], "opened": days(1, 2),
        "size": pl.Series(["s", "l"], dtype=pl.Enum(["s", "l"])),
    })  # fmt: skip
    found = as_kind(kind, table[::-1, :1]).tf.join(as_kind(kind, table), on="k", name="t")
    assert last(found, 3) == [[1, 2**62 + 1], days(2, 1), ["l", "s"]]
    assert found.tf.recipe().transform(table[:1, :1])["t_size"].dtype == pl.Enum(["s", "l"])


def test_a_pandas_category_of_numbers_matches_numbers():
    frame = pd.DataFrame({"k": pd.Categorical([7, 8])}, index=["x", "x"])
    assert last(frame.tf.join(pd.DataFrame({"k": [8.0, 7.0], "v": [1, 2]}), on="k", name="t")) == [2, 1]


FRAME = pl.DataFrame({"k": ["a", "a"], "n": [1, 2], "t": days(1, 2), "word": ["x", "y"], "y": [1.0, 2.0]})
ZONED = FRAME.with_columns(pl.col("t").cast(pl.Datetime("us", "UTC")))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.lag("y"), "needs the rows' time"),
        (lambda r: r.lag("y", 0, time="t"), "lags= holds 0"),
        (lambda r: r.lag("y", -1, time="t"), "in lags=, -1 is not a length"),
        (lambda r: r.lag("y", "1M", time="t"), '"1M" is not a duration'),
        (lambda r: r.lag("y", "12m", time="t"), '"12m" is not a duration'),
        (lambda r: r.lag("y", "1MS", time="t"), '"1MS" is not a duration'),
        (lambda r: r.join(FRAME, on=[], name="o"), "on= needs the key"),
        (lambda r: r.lag("y", time="t", gap="-1d"), "in gap=,"),
        (lambda r: r.lag("y", time="t", gap=2), 'gap= holds 2, but the time column "t" holds dates'),
        (lambda r: r.lag("y", "1d", time="n"), "Pass a number in its units"),
        (lambda r: r.lag("y", time="word"), "A time is a number, a date"),
        (lambda r: r.lag("y", time="t", gap={"z": "1d"}), 'gap= names "z"'),
        (lambda r: r.lag("z", time="t"), 'no column "z"'),
        (lambda r: r.lag("y", range(1, 9000), time="t"), "max_columns="),
        (lambda r: r.rolling("word", 2, time="t"), 'column "word" holds text, which has no mean'),
        (lambda r: r.rolling(None, 2, time="t", stats="sum"), "needs columns="),
        (lambda r: r.rolling("y", "all", time="t", stats="ewm"), "half-life"),
        (lambda r: r.rolling("y", 2, time="t", stats="sum", smoothing=1), "smoothing="),
        (lambda r: r.rolling("y", 2, time="t", table=FRAME), "name=None cannot name the table"),
        (lambda r: r.join(FRAME, on="k", name="o"), 'several rows with the key "a"'),
        (lambda r: r.join(FRAME, on="n", name="past"), "cannot name the table"),
        (
            lambda r: r.join(FRAME, on={"k": "n"}, name="o"),
            'the key "k" holds text, but the table\'s "n" holds integers',
        ),
        (lambda r: r.join(ZONED, on="k", time="t", name="o"), "in the zone UTC"),
        (lambda r: r.join(FRAME, "z", on="n", name="o"), 'the table "o" lacks "z"'),
        (lambda r: r.join(FRAME, on="n", name="o", gap="1d"), "Pass time= too"),
        (lambda r: r.join(FRAME, on="k", name="o", stats="count", per="word", max_cells=3), "split by per="),
        (lambda r: r.join([1], on="n", name="o"), "for table=, got list"),
        (lambda r: r.join(FRAME, "y", on="n", name="o").join(FRAME[:1], "t", on="n", name="o"), "Name them apart"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(TreefeatError, match=f"^(lag|rolling|join): .*{message}"):
        call(Recipe()).fit(FRAME)


def test_statistics_of_keys_with_many_rows_do_not_depend_on_their_order(kind):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(600) < 0.1, np.nan, rng.lognormal(0, 5, 600))
    table = pl.DataFrame({"k": rng.integers(0, 3, 600), "v": values}, nan_to_null=True)
    frame, stats = as_kind(kind, {"k": [0, 1, 2]}), ["mean", "median", "max"]
    first, second = (last(frame.tf.join(rows, on="k", name="t", stats=stats), 3) for rows in (table, table.reverse()))
    assert first == second
    for stat, found in zip(stats, first, strict=True):
        assert found == pytest.approx([getattr(table.filter(k=key)["v"], stat)() for key in range(3)])
