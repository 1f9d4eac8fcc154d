"""Steps in order, their file format, and what they learned."""
