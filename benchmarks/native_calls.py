"""What treefeat's hooks add to the calls of pandas and polars."""

import re
import sys
import timeit
from functools import cache

import numpy as np
import polars as pl

from benchmarks.timing import heading, ms, race, ratio, row
from treefeat.chain import hooks

ROWS = 100_000
MOST_MICROSECONDS = 1
TABLE = pl.DataFrame({"k": range(10), "w": range(10)})
PANDAS_TABLE = TABLE.to_pandas()

CALLS = {
    "pandas copy": lambda f: f.copy(),
    "pandas mask": lambda f: f[f.x > 0],
    "pandas dropna": lambda f: f.dropna(),
    "pandas assign": lambda f: f.assign(z=lambda g: g.x * 2),
    "pandas merge": lambda f: f.merge(PANDAS_TABLE, on="k", how="left"),
    "polars filter": lambda f: f.filter(pl.col("x") > 0),
    "polars with_columns": lambda f: f.with_columns(z=pl.col("x") * 2),
    "polars join": lambda f: f.join(TABLE, on="k", how="left", maintain_order="left"),
}


def nothing(self, other=None, method=None, **keywords):
    pass


class Hooked:
    """Each kind of hook, by the name of its code, around a method that does nothing."""

    plain = nothing
    _InChains = hooks._InChains(nothing, "filter", pl, hooks._note_method)
    _TakesAQuery = hooks._TakesAQuery(nothing, "join", pl, hooks._note_method)
    _noting = hooks._noting(nothing, "join", pl, hooks._note_method)
    _finalizing = hooks._finalizing(nothing)
    _constructing = hooks._constructing(nothing, pl)


@cache
def microseconds(hook, keywords):
    """What a hook adds. Beside a real call, which takes a hundred times as long, that would be lost in the noise."""
    arguments = ", ".join(["frame", *(f"keyword{n}=0" for n in range(keywords))])
    with_hook, without = (
        min(timeit.repeat(f"frame.{name}({arguments})", globals={"frame": Hooked()}, number=1_000, repeat=100)) * 1_000
        for name in (hook, "plain")
    )
    return with_hook - without


def hooks_passed(call, frame):
    """Each hook that the call enters, and the number of keywords that it hands on."""
    passed = []

    def note(entered, event, _):
        hook = entered.f_code.co_qualname.partition(".")[0]
        if event == "call" and entered.f_globals is vars(hooks) and hook in vars(Hooked):
            passed.append((hook, len(entered.f_locals.get("kwargs", ()))))

    sys.setprofile(note)
    try:
        call(frame)
    finally:
        sys.setprofile(None)
    return passed


def main(only):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"k": rng.integers(0, 10, ROWS), **{name: rng.normal(size=ROWS) for name in "uvx"}})
    heading(
        f"Native calls on {ROWS:,} rows", "call", "alone", "hooks passed", "added outside a chain", "time in a chain"
    )
    for name, call in CALLS.items():
        if not re.search(only, name):
            continue
        chained = (rows.to_pandas() if name.startswith("pandas") else rows).tf.breakpoint("x", 0)
        plain = chained.tf.restart()
        best, results = race({"plain": lambda: call(plain), "chained": lambda: call(chained)})  # noqa: B023
        assert results["plain"].equals(results["chained"]) and results["chained"].tf.recipe().steps
        passed = hooks_passed(call, plain)
        added = sum(microseconds(*each) for each in passed)
        text = f"{added:.2f} µs" if added < MOST_MICROSECONDS else f"**{added:.2f} µs**"
        row(name, ms(best["plain"]), len(passed), text, ratio(best["chained"] / best["plain"]))
