"""Patterns, schedules and the cost model."""
