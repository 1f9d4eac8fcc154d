from tests.cases.rows import FEATURES, TARGETS, case


def reading(*names):
    """Every check fits the search again, so each case has a few columns."""
    return [name for name in (*FEATURES, *TARGETS) if name not in names]


CASES = [
    case("suggest", target="y", exclude=reading("x", "grade"), time=False),
    case("suggest", target="amount", exclude=reading("day_text"), time=False),
]
