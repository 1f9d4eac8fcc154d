"""NumPy in, NumPy out: the searches behind the steps."""
