"""A rewrite as a unified diff that `patch -p0` applies byte for byte."""

from __future__ import annotations

import difflib
import io
import os
from itertools import islice
from pathlib import Path

from optimizer.report.companions import kernels_beside
from optimizer.report.findings import Rewrite


def unified_diff(rewrite: Rewrite) -> bytes:
    """Empty if nothing changed."""
    return _diff(rewrite.path, rewrite.original, rewrite.output) + _diff(*kernels_beside(rewrite.path, rewrite.kernels))


def _diff(path: Path, old: bytes, new: bytes) -> bytes:
    if new == old:
        return b""
    name = _patch_name(path)
    lines = difflib.diff_bytes(difflib.unified_diff, _lines(old), _lines(new))
    hunks = (
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in islice(lines, 2, None)
    )
    return b"".join((b"--- %s\n+++ %s\n" % (name, name), *hunks))


def _lines(text: bytes) -> list[bytes]:
    """Only LF ends a line for `patch`, whereas `splitlines` also splits at a lone CR."""
    return io.BytesIO(text).readlines()


def _patch_name(path: Path) -> bytes:
    # `patch` refuses symbolic links and absolute names, and reads a name only up to a space unless a tab ends it.
    real, here = path.resolve(), Path.cwd()
    name = os.fsencode(real.relative_to(here) if real.is_relative_to(here) else path)
    return name + b"\t" if b" " in name else name
