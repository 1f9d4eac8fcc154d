from tests.cases.rows import TARGETS, case

CASES = [
    case("suggest", target="y", exclude=TARGETS, time=False),
    case("suggest", target="amount", exclude=TARGETS, time=False),
]
