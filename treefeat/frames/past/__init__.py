"""What rows find in other rows: their own past, or another table. Importing an engine's module registers it."""

from treefeat.frames.past import polars_engine, row_engine  # noqa: F401
from treefeat.frames.past.sql import joins  # noqa: F401
