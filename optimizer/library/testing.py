"""What `annopt annotation test` needs to know beyond a meaning."""

from __future__ import annotations

from optimizer.yamlfile import Strict


class FileTesting(Strict):
    """How the library's routines are tested."""


class EntryTesting(Strict):
    """How one routine is tested."""
