"""The lines of the working tree that a git revision or range has changed."""

from __future__ import annotations

import codecs
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from optimizer.checking.diagnostics import Diagnostic
from optimizer.errors import InputError

# Each of these undoes a setting that the user may have. With the indicators, no line of a file can pass for a heading.
_DIFF = (
    *("diff", "-U0", "--inter-hunk-context=0", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--no-relative", "--src-prefix=a/", "--dst-prefix=b/", "--output-indicator-old=<", "--output-indicator-new=>"),
    "--submodule=diff",
)
_HEADING = re.compile(
    rb"^(?:(?P<key>\+\+\+|rename from|rename to) (?P<name>.*?)\t?$|@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)",
    re.MULTILINE,
)


class _Hunk(NamedTuple):
    removed: int
    first: int
    """With nothing added, the line after the removal."""
    added: int


class Changes:
    def __init__(self, revisions: str) -> None:
        """A lone revision is compared with the working tree, where untracked files count as changed."""
        self._revisions = revisions
        self._root = Path()
        self._root = Path(os.fsdecode(self._git("rev-parse", "--show-toplevel").removesuffix(b"\n")))
        ends = self._git("rev-parse", "--revs-only", "--end-of-options", revisions, "--").decode().split()
        if not ends or revisions.startswith("-"):
            raise self._error("this is no revision or range")
        self._hunks, _ = self._diff(revisions)
        self._later, self._renamed = self._diff(ends[0]) if len(ends) > 1 else ({}, {})
        untracked = b"" if len(ends) > 1 else self._git("ls-files", "--others", "--exclude-standard", "-z")
        self._untracked = set(untracked.split(b"\0"))

    def touch(self, diagnostic: Diagnostic) -> bool:
        name = os.fsencode(os.path.relpath(diagnostic.path.resolve(), self._root))
        if name in self._untracked:
            return True
        later = self._later.get(name, [])
        first, last = _earlier(diagnostic.line, later)[0], _earlier(diagnostic.last_line, later)[1]
        hunks = self._hunks.get(self._renamed.get(name, name), ())
        return first <= last and any(hunk.first <= last and first < hunk.first + hunk.added for hunk in hunks)

    def _diff(self, revisions: str) -> tuple[dict[bytes, list[_Hunk]], dict[bytes, bytes]]:
        """By each file's new name: its hunks, and its old name."""
        hunks: dict[bytes, list[_Hunk]] = {}
        renamed: dict[bytes, bytes] = {}
        name = b""
        for match in _HEADING.finditer(self._git(*_DIFF, "--end-of-options", revisions, "--")):
            if match["key"] == b"rename to":
                renamed[_unquoted(match["name"])] = name
            elif match["key"]:
                name = _unquoted(match["name"]).removeprefix(b"b/" if match["key"] == b"+++" else b"")
            else:
                removed, first, added = (int(count or 1) for count in match.groups()[2:])
                hunks.setdefault(name, []).append(_Hunk(removed, first + (not added), added))
        return hunks, renamed

    def _git(self, *arguments: str) -> bytes:
        try:
            done = subprocess.run(["git", *arguments], cwd=self._root, capture_output=True, check=False)
        except OSError as error:
            raise self._error(f"cannot run git: {error.strerror}") from None
        if done.returncode:
            raise self._error("git says: " + done.stderr.decode(errors="replace").partition("\n")[0])
        return done.stdout

    def _error(self, cause: str) -> InputError:
        return InputError(f"--changed {self._revisions}", 0, cause)


def _earlier(line: int, hunks: list[_Hunk]) -> tuple[int, int]:
    """The first and the last line that stood in its place before these hunks."""
    shift = 0
    for hunk in hunks:
        if line < hunk.first:
            break
        if line < hunk.first + hunk.added:
            return hunk.first + shift, hunk.first + shift + hunk.removed - 1
        shift += hunk.removed - hunk.added
    return line + shift, line + shift


def _unquoted(name: bytes) -> bytes:
    return codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name
