"""Names for findings that last from one commit, and one checkout, to the next."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from optimizer.checking.diagnostics import Diagnostic, Review


def repository() -> Path:
    """The one around the working folder, or else that folder."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if os.path.lexists(folder / ".git")), here)


def uri(path: Path, root: Path) -> str:
    real = Path(os.path.realpath(path))
    return quote(os.fsencode(real.relative_to(root))) if real.is_relative_to(root) else real.as_uri()


def fingerprints(review: Review) -> dict[Diagnostic, str]:
    """Equal statements in one function are numbered."""
    root, found = repository(), {}
    seen: Counter[str] = Counter()
    for each in sorted(review.diagnostics, key=lambda each: each.offset):
        parts = (each.rule.name, uri(each.path, root), each.function, each.key)
        seen[digest := hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]] += 1
        found[each] = f"{digest}:{seen[digest]}"
    return found
