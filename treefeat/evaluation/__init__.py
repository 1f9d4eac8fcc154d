"""Honest scores: folds, models, metrics, and the comparison of feature sets."""
