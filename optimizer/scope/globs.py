"""Patterns for files, as in `.gitignore`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@cache
def compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    """Raises `ValueError` for a pattern that is none."""
    from pathspec import GitIgnoreSpec

    for pattern in patterns:
        if not pattern.strip():
            raise ValueError("a pattern is empty")
        if "\\" in pattern and "/" not in pattern and any(part[:1].isalnum() for part in pattern.split("\\")[1:]):
            raise ValueError(f"in `{pattern}`, separate the folders with `/`")
    return GitIgnoreSpec.from_lines(patterns)


def verdict(patterns: Sequence[str], base: Path, file: Path) -> bool | None:
    """Whether the last pattern that matches is a plain one, and not one with `!`. None if none matches."""
    if not patterns:
        return None
    spec = compiled(tuple(_anchored(pattern, base) for pattern in patterns))
    return spec.check_file(os.path.relpath(file.parent.resolve() / file.name, base.resolve())).include


def _anchored(pattern: str, base: Path) -> str:
    """A shell's ways to name the base folder become `/`."""
    sign, path = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    if path.rstrip("/") == ".":
        return f"{sign}**"
    for start in ("./", f"{base}/"):
        if path.startswith(start):
            return f"{sign}/{path.removeprefix(start)}"
    return pattern
