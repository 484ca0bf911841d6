"""Faults in the calls of annotated routines."""
