"""Annotations and inferred meanings, and the replacement of calls by them."""
