"""`annopt check` and `annopt explain`: what the outcome of a run means for the files as they stand."""
