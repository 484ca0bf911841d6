"""`annopt verify`: rewritten code beside the original."""
