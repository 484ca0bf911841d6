"""`annopt cc`: compile the optimized text of a source in its place."""
