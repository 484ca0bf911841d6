"""The `annopt` command."""
