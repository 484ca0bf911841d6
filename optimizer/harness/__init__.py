"""Builds, compares and times the programs of a case."""
