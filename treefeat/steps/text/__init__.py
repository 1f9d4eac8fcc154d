"""Counts, word flags and a linear score of free text."""
