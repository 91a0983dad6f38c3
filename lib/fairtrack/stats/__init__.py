"""Arithmetic on counts and sums. It knows nothing of Spark, files or text."""
