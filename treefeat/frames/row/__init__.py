"""One row as a dict, and the plan that runs on it as a plain Python function."""
