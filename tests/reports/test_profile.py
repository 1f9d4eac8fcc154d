import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from tests.frames import columns, names
from tests.reports.tables import by_column
from treefeat import TreefeatError

X = np.arange(100)
DAYS = [dt.date(2021, 1, 1) + dt.timedelta(day) for day in range(400)]


def pulse(x):
    return ((x % 25 >= 10) & (x % 25 < 15)).astype(float)


def pasted(frame, hint):
    return eval(f"frame{hint}", {"frame": frame})


def test_a_pulse_needs_eight_splits_and_two_once_folded(make, kind):
    frame = make({"x": X, "y": pulse(X)})
    report = frame.tf.profile("y")
    assert isinstance(report, pd.DataFrame if kind == "pandas" else pl.DataFrame)
    row = by_column(report)["x"]
    assert (row["splits"], row["signal"], row["hint"], row["rows"]) == (8, 1, '.tf.periodic("x", 25)', 100)
    after = by_column(pasted(frame, row["hint"]).tf.profile("y"))
    assert (after["x"]["splits"], after["x_mod_25"]["splits"]) == (8, 2)
    assert (after["x"]["hint"], after["x"]["reason"]) == (None, "repeats every 25, which x_mod_25 already folds")


def test_rescaling_changes_no_count(make, rng):
    x = rng.uniform(0, 100, 1000)
    scaled = {"x": x, "large": 1e6 * x + 1e9, "log": np.log(x), "mirrored": -x, "cubed": x**3}
    report = columns(make({**scaled, "y": pulse(x) + rng.normal(0, 0.2, 1000)}).tf.profile("y"))
    assert report["splits"] == [8] * 5


def test_noise_and_ids_show_no_signal(make, rng):
    data = {f"noise{n}": rng.normal(size=500) for n in range(10)}
    data |= {"key": [f"u{n}" for n in range(500)], "user_id": rng.permutation(500), "same": [1] * 500}
    data |= {"zip": [f"z{n}" for n in rng.integers(0, 200, 500)], "y": rng.integers(0, 2, 500)}
    rows = by_column(make(data).tf.profile("y"))
    assert {(row["splits"], row["signal"]) for row in rows.values()} == {(0, 0)}
    hints = {name: row["hint"] for name, row in rows.items() if row["hint"]}
    assert hints == {name: f'.tf.drop("{name}")' for name in ("key", "user_id", "same")} | {
        "zip": '.tf.categorize("zip")'
    }
    assert rows["key"]["value"] is None


def test_a_column_learned_from_the_target_claims_no_signal(make, rng):
    frame = make({"a": rng.normal(size=300), "y": rng.normal(size=300)}).tf.leaves(target="y", n_estimators=1)
    row = by_column(frame.tf.profile("y"))["leaf_0_from_y"]
    assert (row["signal"], row["value"], row["reason"]) == (None, None, "learned from y: see importance")


N = np.arange(400)
GENRES = [
    [genre for bit, genre in enumerate(["Action", "Film noir", "Drama", "War"]) if (n % 15 + 1) >> bit & 1] for n in N
]
HINTS = {
    "weekly": (DAYS, N % 7 == 2, '.tf.periodic("a \\"$")'),
    "weekly text": ([day.isoformat() for day in DAYS], N % 7 == 2, '.tf.periodic("a \\"$")'),
    "fortnightly": (DAYS, N % 14 < 4, '.tf.periodic("a \\"$", "14d")'),
    "cycle on a trend": (N, N / 20 + (N % 12 < 4), '.tf.periodic("a \\"$", 12)'),
    "shift in time": (DAYS, N >= 73, '.tf.breakpoint("a \\"$", at="2021-03-15")'),
    "two shifts": (N, (N >= 100) & (N < 300), '.tf.breakpoint("a \\"$", at=[100, 300])'),
    "raw date": (DAYS, N * 0, '.tf.periodic("a \\"$")'),
    "many levels": ([f"k{n % 40}" for n in N], N % 2, '.tf.target_encode("a \\"$", target="y")'),
    "sentences": ([f"order {n} came late" for n in N], N % 2, '.tf.text("a \\"$", target="y")'),
    "no spaces": ([f"这个商品的质量很好{n}" for n in N], N % 2, '.tf.text("a \\"$", target="y")'),
    "tags": (["|".join(each) for each in GENRES], N % 2, '.tf.onehot("a \\"$", separator="|")'),
    "tags with commas": ([", ".join(each) for each in GENRES], N % 2, '.tf.onehot("a \\"$", separator=",")'),
    "lists": (GENRES, N % 2, '.tf.onehot("a \\"$")'),
}


@pytest.mark.parametrize("case", HINTS)
def test_a_hint_runs_and_is_not_given_twice(make, rng, case):
    x, y, expected = HINTS[case]
    frame = make({'a "$': x, "y": y + rng.normal(0, 0.05, 400)})
    assert columns(frame.tf.profile("y"))["hint"] == [expected]
    after = pasted(frame, expected)
    assert len(names(after)) > 2
    for each in (after, make(columns(after))):  # within the chain, and as if read from a file
        assert expected not in columns(each.tf.profile("y"))["hint"]


def test_a_latitude_and_a_longitude_are_a_place(make, rng):
    frame = make(dict(zip(["pickupLon", "pickupLat", "long", "flat", "y"], rng.normal(size=(5, 300)), strict=True)))
    call = '.tf.nearby(["pickupLat", "pickupLon"], target="y")'
    hints = {name: row["hint"] for name, row in by_column(frame.tf.profile("y")).items()}
    assert hints == {"pickupLon": call, "pickupLat": call, "long": None, "flat": None}
    assert not any(columns(pasted(frame, call).tf.profile("y"))["hint"])


def test_text_is_hinted_until_it_is_a_category(make):
    frame = make({"city": ["Austin, TX", "Dallas, TX"] * 50, "day": [f"{d:%d %b %Y}" for d in DAYS[:100]], "y": X})
    rows = by_column(frame.tf.profile("y"))
    assert (rows["day"]["hint"], rows["day"]["reason"]) == (None, "dates as text: pass their format= to periodic")
    assert rows["city"]["hint"] == '.tf.categorize("city")'
    assert by_column(pasted(frame, rows["city"]["hint"]).tf.profile("y"))["city"]["hint"] is None


def test_statistics_match_scipy_on_real_data(make, credit):
    rows = by_column(make(credit).tf.profile("Status"))
    table = credit.to_pandas()
    good, earning = table.Status == "good", table.Income.notna()
    expected = {
        "Income": ("pearson", stats.pearsonr(table.Income[earning], good[earning] * 1.0).statistic),
        "Age": ("pearson", stats.pearsonr(table.Age, good * 1.0).statistic),
        "Home": ("chi2", stats.chi2_contingency(pd.crosstab(table.Home, good)).statistic),
    }
    for name, (statistic, value) in expected.items():
        assert (rows[name]["statistic"], rows[name]["value"]) == (statistic, pytest.approx(value))
    assert rows["Income"]["missing"] == pytest.approx(381 / 4454)
    hints = {name: row["hint"] for name, row in rows.items() if row["hint"]}  # heaps at round numbers are no cycle
    assert hints == {name: f'.tf.categorize("{name}")' for name in ("Home", "Marital", "Records", "Job")}


def test_ordered_levels_are_ranked_in_their_own_order(make):
    sizes, rng = ["small", "medium", "large"], np.random.default_rng(0)
    rank = rng.integers(0, 3, 200)
    y = rank + rng.normal(size=200)
    frame = pl.DataFrame({"size": pl.Series(np.take(sizes, rank)).cast(pl.Enum(sizes)), "y": y})
    row = by_column(make(frame).tf.profile("y"))["size"]
    assert (row["statistic"], row["value"]) == ("spearman", pytest.approx(stats.spearmanr(rank, y).statistic))


def test_a_large_frame_is_sampled(make):
    x = np.arange(20_000.0)
    row = by_column(make({"x": x, "y": x >= 15_000}).tf.profile("y", max_rows=1000))["x"]
    assert 850 < row["rows"] < 1150
    assert row["splits"] == 1


def test_odd_columns(make):
    data = {
        "infinite": [-np.inf, *X[1:-1].astype(float), np.inf],
        "gaps": pl.Series([None] * 100, dtype=pl.Float64),
        "flag": X >= 50,
        "wait": [dt.timedelta(hours=int(n)) for n in X],
        "clock": [dt.time(int(n) // 5) for n in X],
        "zoned": [dt.datetime(2021, 1, 1, tzinfo=dt.UTC) + dt.timedelta(hours=int(n)) for n in X],
    }
    frame = make({**data, "y": np.where(X >= 50, "yes", "no")})
    rows = by_column(frame.tf.profile("y"))
    assert {name: row["splits"] for name, row in rows.items()} == dict.fromkeys(data, 1) | {"gaps": 0}
    for hint in filter(None, (row["hint"] for row in rows.values())):
        columns(pasted(frame, hint))


def test_errors(make):
    frame = make({"x": X, "y": pulse(X)})
    with pytest.raises(TreefeatError, match='profile: the frame has no column "z"'):
        frame.tf.profile("y", exclude="z")
    with pytest.raises(TreefeatError, match='no feature beside "y"'):
        frame.tf.profile("y", exclude="x")
    with pytest.raises(TreefeatError, match='"x_mul_y" was computed from the target'):
        frame.tf.cross(["x", "y"]).tf.profile("y")


def test_infinities_in_a_row_raise_no_warning(make):
    x = np.r_[np.arange(200.0), np.inf, np.inf]
    assert by_column(make({"x": x, "y": (x > 99) * 5.0 + np.arange(202) % 2}).tf.profile("y"))["x"]["splits"] == 1
