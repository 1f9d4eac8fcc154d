"""Which folds `evaluate` and `suggest` make when they are not told."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.frames import columns, score
from tests.test_evaluate import folds_seen
from treefeat import TreefeatError
from treefeat.core.data import Data, Offer
from treefeat.core.roles import Roles
from treefeat.frames import wrap
from treefeat.modelling.folds import sample_for_folds

ROWS = 240
DAYS = [dt.date(2021, 1, 1) + dt.timedelta(days=day) for day in range(ROWS)]
WALK = np.cumsum(np.random.default_rng(0).normal(size=ROWS))
MIXED = np.random.default_rng(1).permutation(ROWS)


def split(frame, **settings):
    return columns(frame.tf.evaluate("y", model=DummyRegressor(), **settings))["split"][0]


def spelled(format):
    return [day.strftime(format) for day in DAYS]


def walk(times, name="t"):
    """With each row's true place in time, which is not among the things that look like it."""
    return pl.DataFrame({name: times, "place": np.arange(ROWS), "y": WALK})


def assert_forward(frame, name="t", **settings):
    seen, split = folds_seen(frame, **settings)
    assert split == f"forward in time by {name}"
    assert all(train["place"].max() < test["place"].min() for train, test in seen)


@pytest.mark.parametrize("times", [DAYS, *map(spelled, ["%F", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%Y/%m/%d 10:30"])])
def test_one_date_goes_forward_in_any_order_and_spelling(make, times):
    assert_forward(make(walk(times)[MIXED]))


@pytest.mark.parametrize("format", ["%Y%m%d", "%Y %b", "%B-%Y", "%YQ{}", "%Y Q{}", "Q{} %Y"])
def test_months_and_quarters_as_text_go_forward(make, format):
    quarters = [
        dt.date(1950 + row // 4, row % 4 * 3 + 1, 1).strftime(format.format(row % 4 + 1)) for row in range(ROWS)
    ]
    assert_forward(make(walk(quarters)[MIXED]))


@pytest.mark.parametrize("times", [
    1_600_000_000 + np.arange(ROWS) * 3600,
    1.6e12 + np.arange(ROWS) * 500.0,
    [int(day) for day in spelled("%Y%m%d")],
    [int(day) for day in spelled("%Y%m")],
    1990 + np.arange(ROWS) // 10,
    1990 + np.arange(ROWS) / 12,
])  # fmt: skip
def test_numbers_that_look_like_time_count_only_in_order(make, times):
    assert_forward(make(walk(times)))
    assert split(make(walk(times)[MIXED])) == "shuffled"


def test_series_that_follow_one_another_go_forward():
    panel = pl.DataFrame({"year": np.tile(np.arange(2000, 2012), 20), "month": np.arange(ROWS) % 12, "y": WALK})
    assert split(panel) == "forward in time by year"
    assert split(panel.drop("year")) == "shuffled"
    assert_forward(walk(np.arange(ROWS), "week_id"), "week_id")
    assert_forward(walk(1_600_000_000 + np.arange(ROWS), "timestamp")[MIXED], "timestamp")


@pytest.mark.parametrize("name", ["time_idx", "date_block_num", "TransactionDT", "step", "week_no", "hour"])
def test_a_counter_goes_forward_and_may_start_again_with_each_series(name):
    assert_forward(walk(np.arange(ROWS), name), name)
    assert split(walk(np.arange(ROWS)[MIXED], name)) == "shuffled"
    assert split(walk(np.arange(ROWS) % 60, name)) == f"forward in time by {name}"


def test_a_date_in_three_columns_goes_forward_in_any_order(make):
    day = pl.col("t").dt
    frame = walk(DAYS).with_columns(Year=day.year(), Month=day.month(), Day=day.day()).drop("t")
    assert_forward(make(frame[MIXED]), "Year-Month-Day")
    assert_forward(make(frame.drop("Day")[MIXED]), "Year-Month")
    assert split(make(frame[MIXED].with_columns(Month=pl.col("Month") + 12))) == "shuffled"


def test_a_date_that_a_step_reads_or_parses_counts(make):
    source = walk(spelled("%d|%m|%Y"))[MIXED]
    assert_forward(make(source).tf.periodic("t", format="%d|%m|%Y"))
    piped = source.tf.pipe(lambda frame: frame.with_columns(day=pl.col("t").str.to_date("%d|%m|%Y")))
    assert_forward(piped, "day")
    assert_forward(piped, "day", time="day")


def test_an_index_of_dates_counts():
    frame = walk(pd.to_datetime(DAYS))[MIXED].to_pandas()
    assert_forward(frame.set_index("t"), time="t")
    assert_forward(frame.set_index("t").rename_axis(None), "the index")
    assert_forward(frame.set_index("t").to_period("D").set_index("place", append=True, drop=False))
    assert split(frame.set_index("t"), time=False) == "shuffled"


@pytest.mark.parametrize("method", ["evaluate", "importance", "suggest"])
def test_several_dates_in_no_order_ask_which(make, method):
    frame = walk(DAYS).with_columns(born=pl.Series(DAYS)[MIXED])[MIXED[::-1]]
    with pytest.raises(TreefeatError, match=r'several dates \("born", "t"\).*Pass time='):
        getattr(make(frame).tf, method)("y")


def test_which_of_several_dates_is_the_clock():
    frame = walk(DAYS).with_columns(born=pl.Series(DAYS)[MIXED])
    assert_forward(frame)
    assert_forward(walk(DAYS).with_columns(a_month=pl.col("t").dt.truncate("1mo"))[MIXED])
    assert split(frame.select("y", left=pl.when(pl.col("y") > 0).then("born"))) == "shuffled"


def test_a_random_walk_is_not_predicted(make):
    frame = make(walk(DAYS)[MIXED])
    assert score(frame.tf.evaluate("y", model=DecisionTreeRegressor()), "raw") < 0
    assert score(frame.tf.evaluate("y", model=DecisionTreeRegressor(), time=False), "raw") > 0.8


def test_an_index_stays_with_its_rows_in_a_sample():
    frame = pd.DataFrame({"x": MIXED % 7, "y": np.where(MIXED % 5, MIXED, np.nan)}, pd.to_datetime(MIXED, unit="s"))
    sample, splitter = sample_for_folds(Data(Offer(wrap(frame), Roles(target="y")), "suggest"), 100)
    assert 70 < len(sample.y) < 130
    assert splitter.clock.times.tolist() == (sample.y * 1e6).tolist()


def test_rows_with_no_time_are_left_out(make):
    seen, split = folds_seen(make(walk([None] * 3 + DAYS[3:])))
    assert split == "forward in time by t, without the 3 rows that have no time"
    assert min(train["place"].min() for train, _ in seen) == 3


@pytest.mark.parametrize(
    ("times", "gap"), [(DAYS, "14d"), (DAYS, dt.timedelta(weeks=2)), (np.arange(ROWS), np.int8(14))]
)
def test_training_ends_a_gap_before_each_test(make, times, gap):
    frame = make(walk(times))
    for seen, split in (folds_seen(frame, time="t", gap=gap), folds_seen(frame.tf.roles(time="t", gap=gap))):
        assert split.startswith("forward in time by t, gap 14")
        assert {test["place"].min() - train["place"].max() for train, test in seen} == {14}


@pytest.mark.parametrize("shops", [np.arange(ROWS) % 10, np.arange(ROWS) // 7])
def test_time_and_groups_hold_together(make, shops):
    seen, split = folds_seen(make(walk(DAYS).with_columns(shop=shops, copy=shops)), time="t", groups="shop")
    assert (len(seen), split) == (5, "forward in time by t, grouped by shop")
    for train, test in seen:
        assert train["place"].max() < test["place"].min()
        assert not set(train["copy"]) & set(test["copy"])


@pytest.mark.parametrize("width", [1, 5])
def test_noise_that_is_there_twice_scores_at_chance(make, width):
    rng = np.random.default_rng(0)
    once = pl.DataFrame(rng.normal(size=(500, width))).with_columns(y=rng.integers(0, 2, 500))
    report = make(pl.concat([once, once]).with_row_index("id")).tf.evaluate(
        "y", exclude="id", model=DecisionTreeClassifier()
    )
    assert score(report, "raw") == pytest.approx(0.5, abs=0.06)
    assert columns(report)["split"][0] == "shuffled, stratified, copies kept together"


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_copies_with_ids_of_their_own_share_a_fold(make, dtype):
    rng = np.random.default_rng(0)
    once = pl.DataFrame(rng.normal(size=(500, 3))).with_columns(y=rng.integers(0, 2, 500))
    twice = pl.concat([once, once]).with_row_index("id").cast({"id": dtype})
    assert score(make(twice).tf.evaluate("y", model=DecisionTreeClassifier()), "raw") == pytest.approx(0.5, abs=0.06)


def test_natural_copies_are_left_to_chance():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 100, 1000)
    by_chance = pl.DataFrame({"shop": shop, "y": shop % 7 * 1.5})
    measured_again = pl.DataFrame(rng.normal(size=(100, 4))[shop]).with_columns(y=rng.integers(0, 2, 1000))
    assert split(by_chance) == split(measured_again) == "shuffled"


def test_a_numpy_count_of_folds_shuffles_too(make):
    frame = make({"x": np.sort(WALK) ** 3, "y": np.sort(WALK)})
    five, same = (
        frame.tf.evaluate("y", cv=cv, seed=np.uint8(1), model=DecisionTreeRegressor()) for cv in (5, np.int64(5))
    )
    assert columns(five) == columns(same)
    assert score(same, "raw") > 0.9
