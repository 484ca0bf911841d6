"""The versions of a library for which an annotation holds."""

from __future__ import annotations

from optimizer.yamlfile import Strict


class Versions(Strict):
    """The versions of the library for which the file holds."""
