from tests.cases.dialects import refused
from tests.cases.rows import FEATURES, NUMBERS, TARGETS, TEXTS, case, gap

TEXTS_AND_ISO = [*TEXTS, "day_text"]

CASES = [
    case("onehot", FEATURES),
    case("onehot", FEATURES, max_categories=3, drop=True),
    case("target_encode", FEATURES, target="y"),
    case("target_encode", FEATURES, target="class"),
    case("target_encode", FEATURES, target="amount", weight="weight"),
    refused(case("onehot", TEXTS_AND_ISO, separator="e", max_categories=4), "sqlite"),
    case("categorize", FEATURES),
    case("categorize", exclude=TARGETS, max_categories=3),
    case("count_encode", FEATURES),
    case("count_encode", FEATURES, others=True),
    case("aggregate", NUMBERS, by="city"),
    case(
        "aggregate",
        NUMBERS,
        by=["city", "flag"],
        stats=["median", "min", "max", "std", "sum", "count", "diff", "ratio"],
    ),
    case("cross", [[name, "count"] for name in FEATURES if name != "count"]),
    case("cross", [[name, "count"] for name in NUMBERS if name != "count"], ops=["add", "sub", "div"]),
    case("cross", [[name, "count"] for name in NUMBERS if name != "count"], ops={"gap": gap}),
    case("cross", columns=["city", "size", "flag"], degree=3),
    case("cross", columns=["x", "single", "count"], target="y", top=1),
]
