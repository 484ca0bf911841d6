"""Recognize hand-written loops as a routine of a library, and call it in their place."""
