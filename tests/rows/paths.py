"""A row through its Python function, beside the same row through a polars frame."""

import math

import pytest

from treefeat import TreefeatError
from treefeat.driver.row import RowReplay
from treefeat.errors import blame


class Paths:
    def __init__(self, recipe):
        self.recipe = recipe
        self.reference = RowReplay(recipe.fitted.steps, recipe.fitted.columns_out)

    def by_frame(self, row):
        with blame("apply"):
            return self.reference.through_frame(row)

    def by_function(self, row):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(RowReplay, "through_frame", lambda *_: pytest.fail("the row went through a frame"))
            return self.recipe.transform(row)

    def check(self, row, *, messages=True):
        """Both give the same keys in the same order, with the same values of the same types, or the same error."""
        actual, expected = _outcome(self.by_function, row), _outcome(self.by_frame, row)
        if isinstance(expected, str) or isinstance(actual, str):
            assert actual == expected if messages else type(actual) is type(expected), (row, actual, expected)
            return
        assert list(actual) == list(expected)
        for key, value in expected.items():
            assert is_same(actual[key], value), (key, actual[key], value, row)


def _outcome(run, row):
    try:
        return run(row)
    except TreefeatError as error:
        return str(error)


def is_same(actual, expected):
    """Libraries of mathematics may differ in the last digits."""
    if actual is expected or type(actual) is not type(expected):
        return actual is expected
    if isinstance(expected, float):
        both_nan = math.isnan(actual) and math.isnan(expected)
        return both_nan or math.isclose(actual, expected, rel_tol=1e-12, abs_tol=1e-14)
    return actual == expected and getattr(actual, "tzinfo", None) == getattr(expected, "tzinfo", None)
