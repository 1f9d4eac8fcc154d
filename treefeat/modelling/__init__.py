"""Encodings, folds, models and metrics, for the steps that fit models and for `evaluate`."""
