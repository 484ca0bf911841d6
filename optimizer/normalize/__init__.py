"""The normal form, and the regions of a function."""
