"""The loop IR: nodes, types, traversal, simplification and printing."""
