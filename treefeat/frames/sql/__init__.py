"""Plans as SQL text, behind DuckDB relations, Spark DataFrames and `Recipe.to_sql`. No engine is imported."""
