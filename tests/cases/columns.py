from tests.cases.rows import FEATURES, case, double_count

CASES = [
    case("drop", FEATURES),
    case("pipe", function=double_count),
    case("roles", target="y", weight="weight", time="day", groups="city"),
]
