import polars as pl

from tests.cases.dialects import refused
from tests.cases.rows import FEATURES, NUMBERS, case, sample

SIZES = pl.DataFrame({"size": ["small", "large"], "litres": [1, 30], "shelf": ["top", None]})
VISITS = sample(2).select("size", "flag", seen=sample()["moment"], spent="x")
TABLES = {"sizes": SIZES, "visits": VISITS}

_STATS = ["count", "sum", "mean", "std", "min", "max", "median", "n_unique", "ewm", "since_last", "since_first"]

# The new rows of `moment` lie among those of training, so they read the stored past and not one another.
CASES = [
    case("lag", FEATURES, time="moment", complete=True),
    case("lag", columns=["x", "grade"], lags=[2, "1d"], time="moment", by="size", complete=True),
    refused(
        case("rolling", NUMBERS, windows=["3d", 4], time="moment", stats=["mean", "std"], gap="1h", complete=True),
        "sqlite",
    ),
    refused(
        case("rolling", columns="x", windows=["5d", "all"], time="moment", by="size", stats=_STATS, complete=True),
        "sqlite",
    ),
    case(
        "rolling",
        columns="spent",
        windows="1mo",
        time=("moment", "seen"),
        by="size",
        table=VISITS,
        name="visits",
        smoothing=2,
        complete=True,
    ),
    case("join", table=SIZES, on="size", name="sizes"),
    case("join", table=VISITS, on="size", name="visits", time=("moment", "seen"), complete=True),
    case("join", table=VISITS, on="size", name="visits", stats=["count", "max"], per="flag"),
]
