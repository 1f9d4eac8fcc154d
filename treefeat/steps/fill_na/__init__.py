"""`fill_na`."""
