"""Feature engineering for tree models."""
