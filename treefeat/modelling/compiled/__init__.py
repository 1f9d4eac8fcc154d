"""Models of other libraries, fitted and then kept as plain data from which a plan computes their results."""
