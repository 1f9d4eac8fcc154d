"""Answers in SQL: a subquery of the distinct keys and times that ask, joined back to the rows."""
