"""On a wide frame, the work on bins grows in step with the columns."""

import numpy as np
import polars as pl
import pytest

JOBS = {
    "select": lambda frame, names: frame.tf.select("y", top=3),
    "uniform": lambda frame, names: frame.tf.discretize(names, method="uniform"),
    "quantile": lambda frame, names: frame.tf.discretize(names),
    "check_range": lambda frame, names: frame.tf.check_range(frame),
}


@pytest.mark.parametrize("job", JOBS)
def test_more_columns_make_no_more_queries(make, monkeypatch, job):
    queries = []
    collect = pl.LazyFrame.collect
    monkeypatch.setattr(
        pl.LazyFrame, "collect", lambda *given, **options: queries.append(1) or collect(*given, **options)
    )

    def count(width):
        x = np.random.default_rng(0).normal(size=(width, 50))
        data = {f"x{number}": values for number, values in enumerate(x)}
        frame = make(data | {"y": x[0] > 0})
        queries.clear()
        JOBS[job](frame, list(data))
        return len(queries)

    assert 0 < count(200) <= count(20)
