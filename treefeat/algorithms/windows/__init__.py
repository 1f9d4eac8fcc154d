"""Statistics over windows of rows that are ordered by key and time."""
