import datetime as dt
import math

import numpy as np
import polars as pl
import pytest

from tests.frames import as_kind, columns, score
from tests.reports.tables import by_column
from treefeat import TreefeatError


def test_a_rising_series_is_flagged_and_an_offset_repairs_it(make, rng):
    sales = 100 + np.arange(401) + rng.normal(0, 3, 401)
    days = [dt.date(2021, 1, 1) + dt.timedelta(day) for day in range(400)]
    data = {"date": days, "rain": rng.random(400), "last": sales[:-1], "sales": sales[1:]}
    early, late = (make({name: x[part] for name, x in data.items()}) for part in (slice(300), slice(300, None)))
    rows = by_column(early.tf.check_range(late))
    assert (rows["date"]["outside"], rows["date"]["verdict"], rows["rain"]["verdict"]) == (1, "outside", "ok")
    plain, offset = (
        score(make(data).tf.evaluate("sales", time="date", offset=offset), "raw", "rmse") for offset in (None, "last")
    )
    assert offset < plain / 2


def test_shares_outside(make):
    train = make({"x": [0.0, 10.0, None, 5.0], "k": ["a", "b", "a", None], "y": [1, 2, 3, 4]})
    new = {"k": ["a", "z", None, "b", "b"], "x": [0.0, 10.0, -0.1, math.inf, math.nan], "extra": [1] * 5}
    for frame in make(new), as_kind("pandas", new):
        report = columns(train.tf.check_range(frame))
        assert (report["column"], report["outside"]) == (["x", "k"], [0.4, 0.2])
        assert (report["rows"], report["new_rows"]) == ([4, 4], [5, 5])


def test_psi(make):
    def frame(low, high):
        return make({"k": ["a"] * low + ["b"] * high, "x": [1] * low + [2] * high, "gaps": [1.0] * low + [None] * high})

    report = columns(frame(500, 500).tf.check_range(frame(800, 200)))
    assert report["psi"] == pytest.approx([0.3 * math.log(0.8 / 0.5) - 0.3 * math.log(0.2 / 0.5)] * 3)
    assert (report["outside"], report["verdict"]) == ([0] * 3, ["shifted"] * 3)


def test_a_small_batch_is_not_called_shifted_by_chance(make, rng):
    train, new = (make({f"x{n}": rng.random(rows) for n in range(10)}) for rows in (5000, 20))
    assert set(columns(train.tf.check_range(new))["verdict"]) == {"ok"}


def test_raw_rows_go_through_the_chain(make):
    train, new = make({"x": range(100)}).tf.periodic("x", 25), make({"x": range(100, 150)})
    for rows in new, new.tf.apply(train.tf.recipe()):
        assert {name: row["outside"] for name, row in by_column(train.tf.check_range(rows)).items()} == {
            "x": 1, "x_mod_25": 0,
        }  # fmt: skip


@pytest.mark.parametrize("drop", [False, True])
def test_a_woe_hides_no_new_level(make, credit, drop):
    train = make(credit).tf.discretize(["Records", "Age"], method="optimal", target="Status", output="woe", drop=drop)
    new = make(
        credit.with_columns(Records=pl.when(pl.int_range(pl.len()) % 4 == 0).then(pl.lit("Yes")).otherwise("Records"))
    )
    for rows in new, new.tf.apply(train.tf.recipe()):
        report = by_column(train.tf.check_range(rows))
        for name in "Records", "Records_woe_from_Status":
            assert (report[name]["verdict"], report[name]["outside"]) == ("outside", pytest.approx(0.25, abs=0.001))
        assert report["Records"]["psi"] == pytest.approx(report["Records_woe_from_Status"]["psi"])
        assert report["Age"]["verdict"] == "ok"


def test_the_psi_of_a_binned_column_is_over_its_own_bins(make):
    train, new = make({"x": range(1000)}).tf.discretize("x", [20]), make({"x": [5] * 100 + [500] * 900})
    expected = 0.08 * math.log(0.1 / 0.02) - 0.08 * math.log(0.9 / 0.98)
    assert columns(train.tf.check_range(new))["psi"] == pytest.approx([expected] * 2)


def test_the_training_range_is_exact_when_sampling(make):
    train = make({"x": range(5000), "k": [f"k{n}" for n in range(5000)]})
    report = columns(train.tf.check_range(make({"x": [0, 4999], "k": ["k7", "k8"]}), max_rows=100))
    assert report["outside"] == [0, 0]
    assert report["rows"][0] < 200


def test_iso_text_is_compared_as_dates(make):
    train, new = make({"day": ["2021-01-01", "2021-03-01"]}), make({"day": ["2021-02-01", "2021-04-01"]})
    assert columns(train.tf.check_range(new))["outside"] == [0.5]


def test_errors(make):
    train = make({"x": [1, 2]})
    for new, message in [
        (make({"z": [1]}), "none of this frame's columns: x"),
        (make({"x": ["a"]}), 'column "x" holds text, but held integers'),
        (make({"x": np.array([], int)}), "the new frame has no rows"),
        ([1, 2], "got list"),
    ]:
        with pytest.raises(TreefeatError, match=f"^check_range: .*{message}"):
            train.tf.check_range(new)


def test_ids_and_free_text_are_always_new(make):
    def rows(start):
        ids = range(start, start + 100)
        return make({"id": ids, "shop": ids, "note": [f"order {at}" for at in ids], "x": range(100)})

    train = rows(100).tf.roles(exclude="id", groups="shop").tf.text("note", drop=True)
    assert set(columns(train.tf.check_range(rows(200)))["verdict"]) == {"ok"}
    assert by_column(train.tf.count_encode("shop").tf.check_range(rows(200)))["shop"]["verdict"] == "outside"


def test_values_out_of_fold_raise_no_false_alarm(make, rng):
    def rows(shares):
        k = rng.choice(3, 1500, p=shares)
        return make({"k": np.array(["a", "b", "c"])[k], "id": rng.integers(900, size=1500), "y": rng.normal(k)})

    train = rows([0.5, 0.3, 0.2]).tf.target_encode(["k", "id"], target="y")
    alike, changed = (by_column(train.tf.check_range(rows(each))) for each in ([0.5, 0.3, 0.2], [0.1, 0.3, 0.6]))
    assert max(row["psi"] for row in alike.values()) < 0.1
    assert changed["k_target_from_y"]["psi"] == pytest.approx(0.4 * math.log(5) + 0.4 * math.log(3), abs=0.15)


def test_raw_rows_go_through_a_chain_that_only_changes_columns():
    raw = pl.DataFrame({"grams": range(1000, 2000)})
    train = raw.tf.roles().with_columns(pl.col("grams") / 1000)
    for rows in raw, raw.tf.apply(train.tf.recipe()):
        assert train.tf.check_range(rows)["outside", "psi"].rows() == [(0, 0)]


def test_categories_hide_no_new_level(make):
    train = make({"k": ["a", "b"] * 50, "x": range(100)}).tf.categorize("k").tf.periodic("x", 5)
    new = make({"k": ["a", "b", "b", "c"], "x": range(4)})
    for rows in new, new.tf.apply(train.tf.recipe()):
        assert by_column(train.tf.check_range(rows))["k"]["outside"] == 0.25


def test_dropped_sources_are_those_of_the_rows_that_remain():
    train = pl.DataFrame({"x": range(100)}).tf.periodic("x", 5, drop=True).head(50)
    assert by_column(train.tf.check_range(pl.DataFrame({"x": [10, 70]})))["x"]["outside"] == 0.5
