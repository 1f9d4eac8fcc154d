"""Dates that no dtype shows still put the rows in order."""

import numpy as np
import pandas as pd
import pytest

DAYS = pd.date_range("2020-01-01", periods=200)


@pytest.mark.parametrize("format", ["%F", "%d/%m/%Y", "%d-%b-%y"])
def test_an_index_of_dates_as_text_is_a_clock(format):
    frame = pd.DataFrame({"x": np.arange(200), "y": np.arange(200) ** 2}, pd.Index(DAYS.strftime(format), name="day"))
    report = frame.sample(frac=1, random_state=0).tf.evaluate("y", cv=2, scoring="r2")
    assert report["split"][0] == "forward in time by day"
    assert report["mean"][0] < 0  # trees cannot extrapolate
