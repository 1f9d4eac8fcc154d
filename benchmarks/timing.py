"""Measuring, and printing what was measured."""

import gc
import math
import time

import polars as pl

KINDS = ("pandas", "polars", "lazy")


def as_kinds(frame):
    return {"pandas": frame.to_pandas(), "polars": frame, "lazy": frame.lazy()}


def finished(frame):
    return frame.collect() if isinstance(frame, pl.LazyFrame) else frame


def race(runners, seconds=0.35, least=3):
    """The best time of each runner, and its result. They take turns, so that a slow spell hits them all."""
    best, results, spent = dict.fromkeys(runners, math.inf), {}, dict.fromkeys(runners, 0.0)
    for turn in range(least):
        for name, run in runners.items():
            if turn and spent[name] > 3:  # too slow for noise to matter
                continue
            gc.collect(0)
            until = time.perf_counter() + seconds / least
            while True:
                results[name] = None
                start = time.perf_counter()
                results[name] = run()
                end = time.perf_counter()
                best[name], spent[name] = min(best[name], end - start), spent[name] + end - start
                if end > until:
                    break
    return best, results


def ms(seconds):
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def ratio(value, least=0.0, most=math.inf):
    """A ratio, in bold where it misses its target."""
    text = f"{value:.0f}x" if value >= 20 else f"{value:.1f}x" if value >= 2 else f"{value:.2f}x"
    return text if least <= value <= most else f"**{text}**"


def heading(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
