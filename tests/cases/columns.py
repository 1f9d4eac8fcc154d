from tests.cases.rows import FEATURES, case, double_count

CASES = [
    case("drop", FEATURES),
    case("rename", names={"city": "town"}),
    case("reorder", columns=["city", "count"]),
    case("require", columns=["count"]),
    case("pipe", function=double_count),
    case("roles", target="y", weight="weight", time="day", groups="city"),
]
