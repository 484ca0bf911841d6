"""Compile commands, and source to IR. Nothing else imports libclang or pycparser."""
