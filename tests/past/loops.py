"""The rule of what a row may see as plain loops, and random rows and steps to compare with them."""

import calendar
import datetime as dt
import math
import random
import statistics
from typing import NamedTuple

import polars as pl

from treefeat import Recipe

STATS = ["count", "sum", "mean", "std", "min", "max", "median", "n_unique", "ewm", "since_last", "since_first"]
WINDOWS, LAGS = ["2d", "40h", "1mo", 1, 3, "all"], [1, 2, "2d", "2mo"]
GAPS = [None, "1d", "30h", "1mo"]


def before(time, length):
    if length is None:
        return time
    if length.endswith("mo"):
        year, month = divmod(time.year * 12 + time.month - 1 - int(length[:-2]), 12)
        return time.replace(year, month + 1, min(time.day, calendar.monthrange(year, month + 1)[1]))
    return time - dt.timedelta(**{{"d": "days", "h": "hours"}[length[-1]]: int(length[:-1])})


def visible(row, table, by, gap):
    """None for a row that can see nothing, since its key or its time is missing."""
    if row["t"] is None or any(row[key] is None for key in by):
        return None
    same = [other for other in table if other["t"] and all(other[key] == row[key] for key in by)]
    return [other for other in same if other["t"] < row["t"] and other["t"] <= before(row["t"], gap)]


def known(rows):
    return [row for row in rows if row["y"] is not None and math.isfinite(row["y"])]


def moments(rows):
    return sorted({row["t"] for row in rows}, reverse=True)


def lagged(row, seen, lag):
    wanted = moments(seen)[lag - 1 : lag] if isinstance(lag, int) else [before(row["t"], lag)]
    values = [other["y"] for other in known(seen) if other["t"] in wanted]
    return statistics.fmean(values) if values else None


def decayed(seen, half_life):
    order, rows = moments(seen), known(seen)
    if isinstance(half_life, int):
        ages = [order.index(row["t"]) / half_life for row in rows]
    else:
        length = dt.timedelta(30.436875) if half_life == "1mo" else dt.datetime.max - before(dt.datetime.max, half_life)
        ages = [(order[0] - row["t"]) / length for row in rows]
    return statistics.fmean([row["y"] for row in rows], [0.5 ** (age - min(ages)) for age in ages]) if rows else None


def rolled(row, seen, window, stat, gap):
    if stat == "ewm":
        return decayed(seen, window)
    if isinstance(window, int):
        latest = moments(seen)[:window]
        seen = [other for other in seen if other["t"] in latest]
    elif window != "all":
        start = before(before(row["t"], gap), window)
        seen = [other for other in seen if other["t"] > start or (other["t"] == start and not gap)]
    values, ages = [r["y"] for r in known(seen)], [(row["t"] - r["t"]) / dt.timedelta(1) for r in known(seen)]
    of_any = {"count": len(values), "sum": math.fsum(values), "n_unique": len(set(values))}
    if stat in of_any or len(values) < 1 + (stat == "std"):
        return float(of_any[stat]) if stat in of_any else None
    if stat.startswith("since"):
        return min(ages) if stat == "since_last" else max(ages)
    of_some = {"mean": statistics.fmean, "std": statistics.stdev, "median": statistics.median, "min": min, "max": max}
    return of_some[stat](values)


def random_rows(rng, count, first=0, days=45):
    """With ties, holes, missing keys, times and values, and an infinity, in no order."""
    hours = rng.choice([24, 24, 6])
    times = [dt.datetime(2024, 2, 1) + dt.timedelta(first, hours=hours * n) for n in range(days * 24 // hours)]
    times = rng.sample(times, min(len(times), count // 2 + 1))
    values = [None, math.nan, math.inf, 0.0, 0.0, 0.1, 0.1, *(round(rng.gauss(5, 9), 2) for _ in range(20))]
    rows = {
        "k": rng.choices(["a", "a", "a", "b", "B", "it's {c}", None], k=count),
        "j": rng.choices([1, 1, 1, 1, 2, None], k=count),
        "t": rng.choices([*times, None], k=count),
        "y": rng.choices(values, k=count),
    }
    return pl.DataFrame(rows, {"k": pl.String, "j": pl.Int64, "t": pl.Datetime("us"), "y": pl.Float64})


class Draw(NamedTuple):
    train: pl.DataFrame
    new: pl.DataFrame  # later than all of `train`
    table: pl.DataFrame
    by: list
    gap: str | None

    @classmethod
    def of(cls, seed, rows=40):
        rng = random.Random(seed)
        frames = random_rows(rng, rows), random_rows(rng, rows // 2, 45, 15), random_rows(rng, rows, -5, 70)
        train, new, table = (frame.with_columns(row=pl.int_range(pl.len())) for frame in frames)
        return cls(train, new, table, [["k"], ["k", "j"], []][seed % 3], GAPS[seed % 4])

    def recipe(self, stats=STATS, windows=WINDOWS):
        shared = {"time": "t", "gap": self.gap, "complete": True}
        return (
            Recipe()
            .lag("y", self.lags, by=self.by, **shared)
            .rolling("y", windows, by=self.by, stats=stats, **shared)
            .rolling("y", ["2d", 3], by=self.by, stats=["sum", "min"], table=self.table, name="other", **shared)
            .join(self.table, "y", on="k", name="other", **shared)
        )

    @property
    def lags(self):
        return [lag for lag in LAGS if lag != "2d" or self.gap != "1mo"]

    def expected(self, rows, past, stats=STATS, windows=WINDOWS):
        """The features of `recipe`, by name."""
        past, table, by = past.to_dicts(), self.table.to_dicts(), "_by_" * bool(self.by) + "_x_".join(self.by)
        found = {}
        for row in rows.to_dicts():
            own, other = (visible(row, each, self.by, self.gap) for each in (past, table))
            cells = {f"y_lag_{lag}{by}": None if own is None else lagged(row, own, lag) for lag in self.lags}
            for prefix, seen, lengths, names in (
                ("", own, windows, stats),
                ("other_", other, ["2d", 3], ["sum", "min"]),
            ):
                for window, stat in ((w, s) for w in lengths for s in names if (w, s) != ("all", "ewm")):
                    value = None if seen is None else rolled(row, seen, window, stat, self.gap)
                    cells[f"{prefix}y_{stat}_{window}{by}"] = value
            cells["other_y"] = lagged(row, visible(row, table, ["k"], self.gap) or [], 1) if row["t"] else None
            for name, value in cells.items():
                found.setdefault(name, []).append(value)
        return found
