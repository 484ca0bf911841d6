"""Help for those who write annotations: drafts, lint, and what annopt makes of an entry."""
