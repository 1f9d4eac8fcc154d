"""Runs steps on frames: fitting, replay, and what both must settle about columns."""
