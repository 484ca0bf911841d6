"""Scheduled IR to source text, and the edits that put it in a file."""
