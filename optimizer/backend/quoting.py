"""A user's text as a C string."""

from __future__ import annotations

import os
import re


def c_string(text: str, *, sparingly: bool = False) -> str:
    """It is ASCII, and nothing in it could end a comment, form a trigraph or pass for a marker.

    `sparingly` escapes only what C demands, for a reader such as ccache that takes a name as it is written.
    """
    special = rb'["\\?\0-\x1f]' if sparingly else rb"[^\w ./`-]"
    escaped = re.sub(special, lambda found: b"\\%03o" % found[0][0], os.fsencode(text))
    return f'"{os.fsdecode(escaped)}"'
