"""The arithmetic behind `suggest`: quick models on held-out rows, and what the rows say of keys and time."""
