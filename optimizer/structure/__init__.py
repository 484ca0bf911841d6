"""Sparse matrices and graphs as data: reading, describing and generating them."""
