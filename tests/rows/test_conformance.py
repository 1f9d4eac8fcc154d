"""Every case runs as a Python function, and gives what a frame of that row gives."""

import datetime as dt
import math

import pytest

from tests.cases import CASES, FEATURES, recipe_for, sample
from tests.rows.paths import Paths

NUMBERS = [0, -0.0, 3, 2.5, 1e-300, -1e39, 1e308, math.inf, -math.inf, math.nan, 2**53 + 1, -(2**63), True]
MOMENTS = [dt.datetime.min, dt.datetime(1969, 12, 31, 23, 59, 59, 999_999), dt.datetime(2020, 12, 31), dt.datetime.max]
ZONED = [dt.datetime(year, 10, 31, 0, 30, tzinfo=dt.UTC) for year in (2, 1969, 2021, 2099, 2100, 9998)]
EXTREMES = {
    "x": NUMBERS,
    "single": [0.7, 1e39, -math.inf, 1e-46],
    "count": [127, -128, 128, 2**63 - 1],
    "city": ["", "a\nb", 'o\'Hare; \\"x"', "{0}"],
    "size": [" SMALL\n"],
    "day": [moment.date() for moment in MOMENTS],
    "day_text": ["0001-01-01", "9999-12-31 23:59:59.999999", " 2021-03-15T10:00+01:00\n", " "],
    "moment": MOMENTS,
    "zoned": ZONED,
}


def uses_own_code(case):
    settings = CASES[case].settings
    return "function" in settings or isinstance(settings.get("ops"), dict)


@pytest.mark.parametrize("case", [case for case in CASES if not uses_own_code(case)])
def test_a_function_gives_what_a_frame_gives(case):
    paths, rows = Paths(recipe_for(case)), sample(1).rows(named=True)
    for row in [rows[0] | dict.fromkeys(FEATURES), *rows[::10], rows[0] | dict.fromkeys(FEATURES)]:
        paths.check(row)
    for turn, row in enumerate(rows[: len(NUMBERS)]):
        extremes = {name: values[turn] for name, values in EXTREMES.items() if turn < len(values)}
        paths.check(row | extremes, messages=False)  # of two bad values, either may be named


@pytest.mark.parametrize("case", [case for case in CASES if uses_own_code(case)])
def test_a_users_function_gets_its_own_library(case):
    paths, row = Paths(recipe_for(case)), sample(1).row(0, named=True)
    assert paths.recipe.transform(row) == paths.by_frame(row)
    with pytest.raises(pytest.fail.Exception, match="through a frame"):
        paths.by_function(row)
