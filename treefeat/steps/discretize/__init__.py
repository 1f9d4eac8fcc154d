"""`discretize`."""
