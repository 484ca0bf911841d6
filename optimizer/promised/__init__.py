"""Loops that the user declares independent: shared among threads, or among the ranks of a communicator."""
