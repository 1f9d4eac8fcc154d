"""Each statistic against plain loops; nothing from the future; and the same features however rows are served."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import treefeat
from tests.frames import as_kind, assert_same, columns, score
from tests.past.loops import STATS, Draw, before
from treefeat.algorithms.windows import folding
from treefeat.frames.past import batches


def made(frame, source):
    return {name: values for name, values in columns(frame).items() if name not in source.columns}


@pytest.mark.parametrize("seed", range(12))
def test_every_statistic_equals_a_loop(seed, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_ROWS", [7, 1000][seed % 2])
    if seed % 4 == 1:  # as for long windows
        monkeypatch.setattr(folding, "_STRETCH", 5)
        monkeypatch.setattr(folding, "_MOST_TOGETHER", 5)
    draw = Draw.of(seed)
    trained, replayed = (
        draw.expected(draw.train, draw.train),
        draw.expected(draw.new, pl.concat([draw.train, draw.new])),
    )
    alone = draw.expected(draw.new, draw.train)
    for kind in ("pandas", "polars", "lazy"):
        recipe = draw.recipe()
        assert_same(made(recipe.fit_transform(as_kind(kind, draw.train)), draw.train), trained)
        assert_same(made(recipe.transform(as_kind(kind, draw.train)), draw.train), trained)
        assert_same(made(recipe.transform(as_kind(kind, draw.new)), draw.new), replayed)
        assert_same(made(recipe.transform(as_kind(kind, draw.new.drop("y"))), draw.new), alone)
    rows = [recipe.transform(row) for row in draw.new.to_dicts()]
    assert_same({name: [row[name] for row in rows] for name in alone}, alone)


@pytest.mark.parametrize("seed", range(4))
def test_series_without_holes_equal_a_loop(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    days = [dt.datetime(2024, 1, 1) + dt.timedelta(day) for day in range(40)]
    rows = [
        (key, 1, day, rng.normal())
        for key, first, last in (("a", 0, 40), ("b", 9, 30), ("c", 5, 6))
        for day in days[first:last]
    ]
    frame = pl.DataFrame(rows, ["k", "j", "t", "y"], orient="row").sample(fraction=1, shuffle=seed % 2 == 1, seed=0)
    draw, chosen = Draw.of(3 * seed), {"stats": ["sum", "mean", "std", "min", "max"]}
    monkeypatch.setattr(batches, "_BATCH_ROWS", 7)
    assert_same(made(draw.recipe(**chosen).fit_transform(frame), frame), draw.expected(frame, frame, **chosen))
    assert_same(made(draw.recipe().fit_transform(frame), frame), draw.expected(frame, frame))


@pytest.mark.parametrize("seed", range(8))
def test_nothing_reaches_back_from_the_future(seed):
    draw = Draw.of(seed)

    def features(train, table):
        recipe = draw._replace(table=table).recipe()
        return recipe.rolling("y", "all", time="t", by="j", gap=draw.gap, smoothing=3, name="s").fit_transform(train)

    expected = features(draw.train, draw.table)
    for now in draw.train["t"].drop_nulls().unique().sort().gather_every(6):
        unseen = (pl.col("t") >= now) | (pl.col("t") > before(now, draw.gap))
        noise = pl.Series(np.resize([1e300, None, -7.5, np.inf, 3e-9], draw.train.height).tolist(), dtype=pl.Float64)
        train, table = (
            frame.with_columns(y=pl.when(unseen).then(noise).otherwise("y")) for frame in (draw.train, draw.table)
        )
        assert features(train, table).filter(t=now).drop("y").equals(expected.filter(t=now).drop("y"))


def test_past_targets_of_noise_score_at_chance():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"k": rng.integers(0, 30, 3000), "t": rng.integers(0, 100, 3000), "y": rng.integers(0, 2, 3000)}
    )
    chain = frame.tf.roles(target="y", time="t").tf.lag("y", [1, 2], by="k")
    chain = chain.tf.rolling("y", [5.0, "all"], by="k", stats=["mean", "sum"], smoothing=5).tf.rolling("y", 1)
    assert abs(score(chain.tf.evaluate(scoring="roc_auc", cv=3)) - 0.5) < 0.04


def test_a_batch_equals_day_by_day_and_row_by_row(kind, tmp_path):
    rng = np.random.default_rng(0)
    days = pl.DataFrame({"t": [dt.date(2024, 1, 1) + dt.timedelta(day) for day in range(40)]})
    sales = pl.DataFrame({"k": ["a", "b", "c", "new"]}).join(days, how="cross")
    cut = dt.date(2024, 2, 3)
    sales = sales.with_columns(y=rng.normal(size=160), price=rng.gamma(2, size=160))
    sales = sales.filter((pl.col("k") != "new") | (pl.col("t") > cut)).sample(fraction=0.9, shuffle=True, seed=1)
    train, test = sales.filter(pl.col("t") < cut), sales.filter(pl.col("t") >= cut)
    chain = (
        as_kind(kind, train).tf.roles(target="y", time="t", gap="2d").tf.rescale("price").tf.lag("y", [1, "7d"], by="k")
    )
    scaled = chain.tf.recipe().fitted.steps[1].outputs
    chain = chain.tf.rolling(["y", *scaled, "y_lag_1_by_k"], ["5d", 4, "all"], by="k", stats=STATS, smoothing=2)
    recipe = chain.tf.recipe()
    recipe.save(tmp_path / "recipe.json")
    batch = pl.DataFrame(columns(recipe.transform(as_kind(kind, test))), strict=False).drop("y")
    for (day,), rows in test.drop("y").group_by("t"):
        fresh = treefeat.load(tmp_path / "recipe.json", tables={"past": as_kind(kind, sales.filter(pl.col("t") < day))})
        expected = batch.filter(t=day)
        assert_same(fresh.transform(as_kind(kind, rows)), expected, rel=0)
        assert [fresh.transform(row) for row in rows.to_dicts()] == expected.to_dicts()
