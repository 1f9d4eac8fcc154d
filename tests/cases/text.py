from tests.cases.categories import TEXTS_AND_ISO
from tests.cases.rows import NUMBERS, case

CASES = [
    case("text", TEXTS_AND_ISO, top=2),
    case("text", TEXTS_AND_ISO, target="amount", weight="weight", top=2),
    case("text", columns="city", target="class"),
    case("nearby", columns=["x", "single"], target="amount", weight="weight"),
    case("nearby", columns=NUMBERS[1:], target="class"),
]
