"""One rewrite per module, in one registry."""
