"""`lag`, `rolling` and `join` against mlforecast, polars and featuretools, with the results compared.

`python -m benchmarks past` runs all but the race with featuretools, which needs the folder of tasks:
`python -m benchmarks.past FOLDER`.
"""

import datetime as dt
import re
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import treefeat
from benchmarks.timing import KINDS, as_kinds, finished, heading, ms, race, ratio, row

LAGS, DAYS = [1, 7, 14, 28], [7, 14, 28, 56]
WINDOWS, STATS = ["1d", "7d", "30d"], ["mean", "std", "max"]
START = dt.datetime(2022, 1, 1)


def panel(series=2_000, days=500):
    return pl.DataFrame({
        "id": np.repeat([f"series {number:05}" for number in range(series)], days),
        "day": np.tile(np.datetime64(START, "us") + np.arange(days) * np.timedelta64(1, "D"), series),
        "y": np.random.default_rng(0).gamma(2.0, 10.0, series * days),
    })  # fmt: skip


def events(rows=1_000_000, hot=0.0):
    """A year of events in the order of time, 20 to a key. One more key holds the share `hot` of them."""
    rng = np.random.default_rng(0)
    return pl.DataFrame({
        "id": np.where(rng.random(rows) < hot, -1, rng.integers(0, rows // 20, rows)),
        "at": np.datetime64(START, "us") + np.sort(rng.integers(0, 365 * 86_400 * 10**6, rows)).astype("m8[us]"),
        "y": rng.gamma(2.0, 10.0, rows),
    })  # fmt: skip


def on_panel(frame):
    lagged = frame.tf.lag("y", LAGS, time="day", by="id")
    return finished(lagged.tf.rolling("y", [f"{days}d" for days in DAYS], time="day", by="id"))


def on_events(frame, windows=WINDOWS):
    return finished(frame.tf.rolling("y", windows, time="at", by="id", stats=STATS))


def numbers(frame, first):
    return np.column_stack([np.asarray(frame[name].to_numpy(), float) for name in frame.columns[first:]])


def compare(name, target, ours, theirs, same):
    """Each kind of frame races the peer on that kind if the peer takes it, and else the peer's last."""
    times, results = race(ours | {f"peer {kind}": run for kind, run in theirs.items()})
    peers = {kind: f"peer {kind if kind in theirs else list(theirs)[-1]}" for kind in KINDS}
    for kind, peer in peers.items():
        same(results[kind], results[peer])
    cells = (f"{ms(times[kind])}, {ratio(times[peer] / times[kind], target)}" for kind, peer in peers.items())
    row(name, ", ".join(f"{ms(times[f'peer {kind}'])} on {kind}" for kind in theirs), *cells)


def runners(work, frame):
    return {kind: lambda each=each: work(each) for kind, each in as_kinds(frame).items()}


def against_mlforecast(scale):
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean

    def peer(frame, freq):
        windows = {1: [RollingMean(days, min_samples=1) for days in DAYS]}
        model = MLForecast([], freq=freq, lags=LAGS, lag_transforms=windows)
        return model.preprocess(frame, "id", "day", "y", dropna=False)

    def same(ours, theirs):
        np.testing.assert_allclose(numbers(ours, 3), numbers(theirs, 3), rtol=1e-6)

    frame = panel(int(2_000 * scale))
    table = frame.to_pandas()
    theirs = {"pandas": lambda: peer(table, "D"), "polars": lambda: peer(frame, "1d")}
    compare("daily series, against mlforecast", 2, runners(on_panel, frame), theirs, same)


def against_polars(scale):
    frame = events(int(1_000_000 * scale))
    windows = [
        getattr(pl.col("y"), f"rolling_{stat}_by")("at", window, closed="left").over("id").alias(f"{stat} {window}")
        for window in WINDOWS
        for stat in STATS
    ]

    def same(ours, theirs):
        np.testing.assert_allclose(numbers(ours, 3), numbers(theirs, 3), rtol=1e-6, atol=1e-4)

    compare(
        "events, against polars", 2, runners(on_events, frame), {"polars": lambda: frame.with_columns(windows)}, same
    )


def against_featuretools(folder, scale=1.0):
    """Six statistics of every number in a player's four tables, as they stood at each salary's date."""
    import featuretools as ft

    def read(name):
        return pd.read_parquet(Path(folder, "data", f"lahman_salary{name}.parquet"))

    salaries = read("").drop_duplicates(["playerID", "date"], ignore_index=True)  # featuretools refuses repeats
    salaries = salaries.head(int(len(salaries) * scale))
    tables = {name: read(f".{name}") for name in ("batting", "pitching", "fielding", "awardsplayers")}
    tables = {name: table[["playerID", "date", *table.select_dtypes("number")]] for name, table in tables.items()}
    stats = ["count", "sum", "mean", "std", "min", "max"]

    def ours(frame):
        for name, table in tables.items():
            frame = frame.tf.join(table, on="playerID", name=name, time="date", stats=stats)
        return finished(frame)

    def peer():
        entities = ft.EntitySet().add_dataframe(read(".people")[["playerID"]], "players", index="playerID")
        for name, table in tables.items():
            doubles = dict.fromkeys(table.select_dtypes("number"), "Double")
            entities.add_dataframe(table.copy(), name, "row", doubles, make_index=True, time_index="date")
            entities.add_relationship("players", "playerID", name, "playerID")
        cutoffs = salaries[["playerID", "date"]].rename(columns={"date": "time"})
        settings = {"agg_primitives": stats, "trans_primitives": [], "max_depth": 1, "include_cutoff_time": False}
        return ft.dfs(entityset=entities, target_dataframe_name="players", cutoff_time=cutoffs, **settings)[0]

    def same(result, expected):
        assert len(result.columns) - salaries.shape[1] == expected.shape[1]
        for label, values in expected.items():
            stat, table, column = re.fullmatch(r"(\w+)\((\w+)\.?(.*)\)", label).groups()
            found = result["_".join(filter(None, [table, column, stat.lower()]))].to_numpy()
            np.testing.assert_allclose(found, values.astype(float), rtol=1e-6, atol=1e-6, err_msg=label)

    compare("side tables, against featuretools", 20, runners(ours, pl.from_pandas(salaries)), {"pandas": peer}, same)


SHAPES = {
    "short windows": (0.0, ["1d"]),
    "long windows": (0.0, ["all"]),
    "half in one key, short windows": (0.5, ["1h"]),
    "half in one key, long windows": (0.5, ["180d"]),
}


def check_by_hand(frame, result, window):
    last = frame.row(-1, named=True)
    start = START if window == "all" else last["at"] - pd.Timedelta(window.replace("d", "D"))
    seen = frame.filter(pl.col("id") == last["id"], pl.col("at").is_between(start, last["at"], "left"))["y"]
    np.testing.assert_allclose(numbers(result, 3)[-1], np.array([seen.mean(), seen.std(), seen.max()], float))


def growth(scale):
    heading("Ten times the rows (at most 15x), and peak memory over input plus output (at most 2x)", "events", *KINDS)
    for name, (hot, windows) in SHAPES.items():
        frames = [events(int(rows * scale), hot) for rows in (200_000, 2_000_000)]
        cells = []
        for kind in KINDS:
            small, large = (as_kinds(frame)[kind] for frame in frames)
            times, results = race(
                {0: lambda f=small, w=windows: on_events(f, w), 1: lambda f=large, w=windows: on_events(f, w)}
            )
            check_by_hand(frames[1], results[1], windows[0])
            cells.append(f"{ratio(times[1] / times[0], most=15)}, {ratio(peak(frames[1], kind, windows), most=2)}")
        row(name, *cells)


def peak(frame, kind, windows):
    """The input, and what a fresh process then grows by, over the input and the output."""
    with tempfile.TemporaryDirectory() as folder:
        frame.write_ipc(path := Path(folder, "events.arrow"))
        code = f"from benchmarks.past import print_growth; print_growth({str(path)!r}, {kind!r}, {windows!r})"
        grown = int(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    given = frame.estimated_size()
    return (given + grown) / (given + given + frame.height * len(STATS) * len(windows) * 8)


def print_growth(path, kind, windows):
    """On Linux, which can reset a process's peak."""
    frame = pl.read_ipc(Path(path).read_bytes())
    on_events(as_kinds(frame.head(200_000))[kind], windows)
    frame = frame.to_pandas() if kind == "pandas" else frame.lazy() if kind == "lazy" else frame
    Path("/proc/self/clear_refs").write_text("5")
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    on_events(frame, windows)
    print(int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 - before)


def single_rows(scale):
    heading("One dict row against a million rows (under 1 ms)", "recipe", "median", "99th percentile")
    series, visits = panel(int(2_000 * scale)), events(int(1_000_000 * scale))
    asked = {
        "daily series": (on_panel, series, series.unique("id").select("id", day=series["day"].max() + dt.timedelta(1))),
        "events": (on_events, visits, visits.unique("id").head(2_000).select("id", at=visits["at"].max())),
    }
    for name, (work, past, requests) in asked.items():
        with tempfile.TemporaryDirectory() as folder:
            work(past).tf.recipe().save(Path(folder, "recipe.json"))
            recipe = treefeat.load(Path(folder, "recipe.json"), tables={"past": past})
        times, answers = [], []
        for request in requests.to_dicts():
            start = time.perf_counter()
            answers.append(recipe.transform(request))
            times.append(time.perf_counter() - start)
        assert answers == recipe.transform(requests).to_dicts()
        row(name, ms(np.median(times)), ms(np.quantile(times, 0.99)))


def main(only="", folder=None, scale=1.0):
    heading("The past: the peer's time, then ours and how many times faster", "work", "peer", *KINDS)
    parts = {"mlforecast": against_mlforecast, "polars": against_polars}
    parts |= {"featuretools": lambda scale: against_featuretools(folder, scale)} if folder else {}
    for name, part in (parts | {"growth": growth, "dict": single_rows}).items():
        if re.search(only, name):
            part(scale)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers' deprecations
    main(sys.argv[2] if len(sys.argv) > 2 else "", sys.argv[1])
