from tests.cases.rows import DATES, NUMBERS, case

CASES = [
    case("periodic", DATES),
    case("periodic", DATES, output="sincos"),
    case("periodic", NUMBERS, period=2.5),
    case("periodic", NUMBERS, period=3, output="sincos"),
    case("periodic", DATES, period="14d"),
    case("periodic", NUMBERS + DATES, period="auto", target="amount"),
    case("periodic", DATES, parts=["week", "quarter", "year", "is_month_end", "is_holiday"], country="US"),
    case("breakpoint", NUMBERS, at=3),
    case("breakpoint", DATES, at=["2021-03-15", "2021-03-28T12:00"]),
    case("breakpoint", NUMBERS + DATES, at="auto", target="amount"),
]
