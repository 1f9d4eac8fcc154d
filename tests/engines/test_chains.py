"""A native call on a database's frame cuts its chain, and that does not pass unnoticed."""

import polars as pl
import pytest

from treefeat import TreefeatError, tf


def test_a_native_call_after_a_step_is_refused_until_a_restart(engine):
    source = engine.frame(pl.DataFrame({"x": [1.0, None, 3.0], "k": ["a", "b", "b"]}))
    cut = tf(source).fill_na("x").filter("k = 'b'")
    with pytest.raises(TreefeatError, match=r"a native call on a \w+ frame came after a step.*restart"):
        tf(tf(cut).onehot("k")).recipe()
    for start in (tf(cut).restart(), source.filter("k = 'b'")):
        assert tf(tf(start).onehot("k")).recipe().transform({"k": "b"}) == {"k": "b", "k_b": 1}
