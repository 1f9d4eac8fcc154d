import functools
import os

# The data is small, and tests run side by side.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("POLARS_MAX_THREADS", "1")

import pytest
from hypothesis import settings

import treefeat  # noqa: F401
from tests.frames import KINDS, as_kind

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def make(kind):
    """Builds a frame from a dict of columns. A test that takes this runs on every kind of frame."""
    return functools.partial(as_kind, kind)
