"""Peak memory: of each method on a frame, and of a whole chain from file to file. It reads Linux's counters."""

import multiprocessing
import re
import tempfile
import time
import warnings
from pathlib import Path

import polars as pl

from benchmarks.scaling import METHODS
from benchmarks.timing import heading, ratio, row
from benchmarks.workloads import eight_steps, synthetic

STREAMED_ROWS = 50_000_000


def resident(counter):
    return int(re.search(rf"{counter}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def in_new_process(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def size(frame):
    return frame.estimated_size() if isinstance(frame, pl.DataFrame) else frame.memory_usage(deep=True).sum()


def peak_over_data(name, kind):
    """The input plus the most that the process grew by, over the input plus the output."""
    warnings.simplefilter("ignore")
    load = synthetic(1_000_000)
    frame = load.frame.to_pandas() if kind == "pandas" else load.frame
    METHODS[name](load).fit_transform(frame.head(60_000))  # loads the libraries and starts their threads
    time.sleep(1.5)  # the allocator hands freed pages back, so that they cannot hide the growth
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    result = METHODS[name](load).fit_transform(frame)
    return (size(frame) + resident("VmHWM") - before) / (size(frame) + size(result))


def stream(folder):
    start = time.perf_counter()
    features = eight_steps(pl.scan_parquet(folder / "in"), synthetic(1000, width=3))
    fitted = time.perf_counter()
    pl.scan_parquet(folder / "in").tf.apply(features.tf.recipe()).sink_parquet(folder / "out.parquet")
    assert pl.scan_parquet(folder / "out.parquet").select(pl.len()).collect().item() == STREAMED_ROWS
    return fitted - start, time.perf_counter() - fitted, resident("VmHWM")


def main(only):
    heading("Peak memory over input plus output, 1,000,000 rows", "method", "pandas", "polars")
    for name in METHODS:
        if re.search(only, name):
            row(name, *(ratio(in_new_process(peak_over_data, name, kind), most=1.5) for kind in ("pandas", "polars")))
    if re.search(only, "stream"):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "in").mkdir()
            for part in range(STREAMED_ROWS // 5_000_000):
                load = synthetic(5_000_000, width=3, seed=part)
                load.frame.write_parquet(folder / "in" / f"{part}.parquet", compression="lz4")
            fit, replay, peak = in_new_process(stream, folder)
        heading(f"Eight steps from Parquet to Parquet, {STREAMED_ROWS:,} rows", "fit", "replay", "peak memory")
        row(f"{fit:.0f} s", f"{replay:.0f} s", f"{peak / 1e9:.2f} GB")
