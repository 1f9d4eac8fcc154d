"""Time replay on DuckDB and Spark against the same features written by hand for each engine.

Run from the repository root: python -m benchmarks.engines [--rows 10000000] [--engines duckdb spark] [--cpu]
Both sides read one Parquet file, build their query within the timing, and must give the same values.
Spark runs both with spark.sql.codegen.hugeMethodLimit=8000; set HUGE_METHOD_LIMIT=65535 for its default.
Exits with 1 if the ten-step recipe takes over 1.2 times as long, or if Spark's plan has a shuffle.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from treefeat import Recipe

LIMIT = 1.2
CHECKED_ROWS = 20_000
RATINGS = ["bad", "normal", "good"]
NUMBERS = ["income", "price", "age"]


def make_data(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    income, price, age = rng.lognormal(10, 1, rows), rng.random(rows) * 100, rng.integers(18, 90, rows)

    def levels(names: list[str]) -> pl.Series:
        return pl.Series(names).gather(rng.integers(0, len(names), rows))

    return pl.DataFrame({
        "id": np.arange(rows),
        "date": pl.Series(rng.integers(18_000, 19_500, rows), dtype=pl.Int32).cast(pl.Date),
        "income": pl.Series(np.where(rng.random(rows) < 0.05, np.nan, income), nan_to_null=True),
        "price": price,
        "age": age,
        "rating": levels(RATINGS),
        "ad": levels([f"ad{n}" for n in range(5)]),
        "site": levels([f"site{n}" for n in range(4)]),
        "city": levels([f"city{n}" for n in range(50)]),
        "shop": levels([f"shop{n}" for n in range(10_000)]),
        "y": np.log(income) + np.sin(price / 10) + age / 40 + rng.normal(size=rows),
    })  # fmt: skip


def ten_steps() -> Recipe:
    return (
        Recipe()
        .periodic("date")
        .breakpoint("date", at="2021-03-15", name="moved")
        .discretize("income", 10)
        .thermometer("rating", order=RATINGS)
        .cross(["price", "age"])
        .cross(["ad", "site"])
        .onehot("ad")
        .target_encode("city", target="y")
        .leaves(NUMBERS, target="y")
        .fill_na("income")
    )


def case(x: str, pairs: dict[str, Any], otherwise: Any = "NULL") -> str:
    return (
        f"CASE {x} " + " ".join(f"WHEN '{key}' THEN {value}" for key, value in pairs.items()) + f" ELSE {otherwise} END"
    )


def double(value: float) -> str:
    return f"{value:.17e}"


def leaves_by_hand(forest: dict[str, Any]) -> dict[str, str]:
    def descend(tree: Any) -> str:
        if not isinstance(tree, list):
            return str(tree)
        feature, bound, missing_goes_right, left, right = tree
        sign, first, second = ("<", left, right) if missing_goes_right else (">=", right, left)
        test = f"CAST({forest['inputs'][feature]['name']} AS FLOAT) {sign} CAST({double(bound)} AS FLOAT)"
        return f"CASE WHEN {test} THEN {descend(first)} ELSE {descend(second)} END"

    return {f"leaf_{number}_from_y": descend(tree) for number, tree in enumerate(forest["trees"])}


def ten_steps_by_hand(recipe: Recipe, weekday: str) -> dict[str, str]:
    """As one would write them for this data: with no thought for NaN, infinity or a stray rating."""
    _, _, bins, _, _, _, ads, cities, forest, fill = (step.learned for step in recipe.fitted.steps)
    edges, (means,) = bins["income"]["edges"], cities["city"]["encodings"]
    below = " ".join(f"WHEN income < {double(edge)} THEN {at}" for at, edge in enumerate(edges))
    rank = case("rating", {level: at for at, level in enumerate(RATINGS)})
    encoded = dict(zip(cities["city"]["levels"], map(double, means["means"]), strict=True))
    return {
        "income": f"coalesce(income, {double(fill['income']['value'])})",
        "date_weekday": weekday,
        "date_is_weekend": f"CAST({weekday} >= 6 AS TINYINT)",
        "date_day": "day(date)",
        "date_month": "month(date)",
        "date_day_of_year": "dayofyear(date)",
        "moved": "CAST(date >= DATE '2021-03-15' AS TINYINT)",
        "income_bin": f"CASE {below} WHEN income IS NOT NULL THEN {len(edges)} END",
        **{f"rating_ge_{level}": f"CAST({rank} >= {at} AS TINYINT)" for at, level in enumerate(RATINGS)},
        "price_mul_age": "price * age",
        "ad_x_site": "ad || '_' || site",
        **{f"ad_{level}": f"CAST(ad = '{level}' AS TINYINT)" for level in ads["ad"]["levels"]},
        "city_target_from_y": case("city", encoded, double(means["prior"])),
        **leaves_by_hand(forest),
        "income_missing": "CAST(income IS NULL AS TINYINT)",
    }


class DuckDB:
    weekday = "isodow(date)"

    def __init__(self, path: Path) -> None:
        import duckdb

        self.connection = duckdb.connect()
        self.source = self.connection.read_parquet(str(path))

    def select(self, frame: Any, columns: list[str]) -> Any:
        return frame.project(", ".join(columns))

    def join(self, table: pl.DataFrame) -> Any:
        return self.source.join(self.connection.from_arrow(table.to_arrow()), "shop", "left")

    def run(self, frame: Any) -> None:
        frame.aggregate("max(COLUMNS(*))").fetchall()

    def fetch(self, frame: Any) -> pl.DataFrame:
        return pl.DataFrame(frame.to_arrow_table())

    def cpu(self) -> float:
        return time.process_time()

    def shuffles(self, frame: Any) -> bool:
        return False

    def close(self) -> None:
        self.connection.close()


class Spark:
    weekday = "(weekday(date) + 1)"

    def __init__(self, path: Path) -> None:
        from pyspark.sql import SparkSession

        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {"driver.bindAddress": "127.0.0.1", "driver.host": "127.0.0.1", "ui.enabled": "false"}
        settings |= {"ui.showConsoleProgress": "false", "sql.warehouse.dir": str(path.parent / "warehouse")}
        settings["sql.codegen.hugeMethodLimit"] = os.environ.get("HUGE_METHOD_LIMIT", "8000")
        builder = SparkSession.builder.master("local[2]")
        self.session = builder.config(map={f"spark.{key}": value for key, value in settings.items()}).getOrCreate()
        self.session.sparkContext.setLogLevel("ERROR")
        self.source = self.session.read.parquet(str(path))

    def select(self, frame: Any, columns: list[str]) -> Any:
        return frame.selectExpr(*columns)

    def join(self, table: pl.DataFrame) -> Any:
        return self.source.join(self.session.createDataFrame(table.to_arrow()).hint("broadcast"), "shop", "left")

    def run(self, frame: Any) -> None:
        frame.write.format("noop").mode("overwrite").save()

    def fetch(self, frame: Any) -> pl.DataFrame:
        return pl.DataFrame(frame.toArrow())

    def cpu(self) -> float:
        """Of this process and of the JVM, on Linux."""
        pid = self.session.sparkContext._gateway.proc.pid
        user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
        return time.process_time() + (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def shuffles(self, frame: Any) -> bool:
        with contextlib.redirect_stdout(io.StringIO()) as plan:
            frame.explain()
        return "Exchange" in plan.getvalue()

    def close(self) -> None:
        self.session.stop()


Engine = DuckDB | Spark
Build = Callable[[], Any]


def contests(engine: Engine, train: pl.DataFrame) -> dict[str, tuple[Recipe, Build]]:
    """Each recipe, with what builds the same features by hand."""

    def by_hand(frame: Any, features: dict[str, str]) -> Any:
        kept = [name for name in train.columns if name not in features]
        return engine.select(frame, [*kept, *(f"{text} AS {name}" for name, text in features.items())])

    steps = ten_steps().fit(train)
    forest = Recipe().leaves(NUMBERS, target="y", n_estimators=100).fit(train)
    shops = Recipe().target_encode("shop", target="y").fit(train)
    learned = shops.fitted.steps[0].learned["shop"]
    table = pl.DataFrame({"shop": learned["levels"], "mean": learned["encodings"][0]["means"]})
    joined = {"shop_target_from_y": f"coalesce(mean, {double(learned['encodings'][0]['prior'])})"}
    return {
        "ten steps": (steps, lambda: by_hand(engine.source, ten_steps_by_hand(steps, engine.weekday))),
        "100 trees": (forest, lambda: by_hand(engine.source, leaves_by_hand(forest.fitted.steps[0].learned))),
        f"{len(table):,} levels": (shops, lambda: by_hand(engine.join(table), joined)),
    }


def race(engine: Engine, builds: list[Build], clock: Callable[[], float], repeats: int) -> list[float]:
    """The best time of each, taking turns after a round to warm up."""
    times = np.zeros((repeats + 1, len(builds)))
    for round, at in np.ndindex(times.shape):
        start = clock()
        engine.run(builds[at]())
        times[round, at] = clock() - start
    return times[1:].min(axis=0).tolist()


def compare(engine: Engine, train: pl.DataFrame, settings: argparse.Namespace) -> bool:
    passed = True
    for name, (recipe, by_hand) in contests(engine, train).items():
        builds = [lambda recipe=recipe: recipe.transform(engine.source), by_hand]
        first, second = (engine.fetch(build().filter(f"id < {CHECKED_ROWS}")).sort("id") for build in builds)
        assert_frame_equal(first, second, check_column_order=False, check_dtypes=False, check_exact=True)
        ours, theirs = race(engine, builds, engine.cpu if settings.cpu else time.perf_counter, settings.repeats)
        shuffles = engine.shuffles(builds[0]())
        print(
            f"{type(engine).__name__:8}{name:16}{ours:9.2f}{theirs:9.2f}{ours / theirs:7.2f}{'  shuffle' * shuffles}",
            flush=True,
        )
        passed &= not shuffles and (name != "ten steps" or ours <= LIMIT * theirs)
    return passed


def main() -> int:
    engines: dict[str, type[Engine]] = {"duckdb": DuckDB, "spark": Spark}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--engines", nargs="+", choices=engines, default=list(engines))
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    settings = parser.parse_args()
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        data, path = make_data(settings.rows), Path(folder) / "rows.parquet"
        data.write_parquet(path)
        print(f"{f'{settings.rows:,} rows, seconds':24}{'recipe':>9}{'by hand':>9}{'ratio':>7}")
        for name in settings.engines:
            with contextlib.closing(engines[name](path)) as engine:
                passed &= compare(engine, data.head(200_000), settings)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
