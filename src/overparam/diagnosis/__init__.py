"""Whether a model's error on a table is bias or variance, and what would help."""
