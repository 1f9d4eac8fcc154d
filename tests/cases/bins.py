from tests.cases.rows import DATES, FEATURES, NUMBERS, SIZES, case
from treefeat import Recipe

# The steps that a verb's cases must follow.
EARLIER = {
    "scorecard": Recipe()
    .discretize(["x", "count", "day"], 3, target="y", output="woe")
    .discretize("city", [["Oslo"], ["Zürich"]], target="y", output="woe")
}

CASES = [
    case("discretize", NUMBERS + DATES),
    case("discretize", NUMBERS + DATES, method="uniform"),
    *(case("discretize", FEATURES, method=method, target="y") for method in ("tree", "chimerge", "optimal")),
    case("discretize", NUMBERS + DATES, output="label"),
    case("discretize", NUMBERS + DATES, output="woe", target="y"),
    case("discretize", NUMBERS, bins=[0, 2.5], special=3),
    case("discretize", NUMBERS + DATES, bins=60),
    case("discretize", FEATURES, method="optimal", target="y", output="woe"),
    case("discretize", NUMBERS, bins=[0, 2.5], special=[[3, -1], 4], target="y", output="woe", missing="nearest"),
    case("discretize", columns=["city", "x"], bins={"city": [["Oslo", "Zürich"]], "x": 3}, output="label"),
    case("discretize", FEATURES, method="optimal", target="y", monotonic="best", min_bin_size=0.1),
    case("discretize", columns="x", method="optimal", target="amount", exposure="weight", monotonic="peak"),
    case("scorecard", target="y"),
    case("scorecard", target="y", reasons=2, rounding=True, points=500, exclude="day_woe_from_y"),
    case("thermometer", [*NUMBERS, "grade", *DATES]),
    case("thermometer", ["size", "grade"], order=SIZES),
    case("thermometer", NUMBERS, thresholds=[0.5, 3]),
    case("ordinal", [*NUMBERS, "grade", *DATES]),
    case("ordinal", ["size", "grade"], order=SIZES),
]
