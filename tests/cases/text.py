from tests.cases.categories import TEXTS_AND_ISO
from tests.cases.dialects import refused
from tests.cases.rows import NUMBERS, case

CASES = [
    refused(case("text", TEXTS_AND_ISO, top=2), "sqlite"),
    refused(case("text", TEXTS_AND_ISO, target="amount", weight="weight", top=2), "sqlite"),
    refused(case("text", columns="city", target="class"), "sqlite"),
    case("nearby", columns=["x", "single"], target="amount", weight="weight"),
    case("nearby", columns=NUMBERS[1:], target="class"),
]
