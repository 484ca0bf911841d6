"""Loops whose iterations each walk a read-only tree: finding them, proving them apart, and running them together."""
