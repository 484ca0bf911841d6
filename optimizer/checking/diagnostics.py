"""What `check` reports."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from optimizer.backend.marked import MarkedRegion
from optimizer.checking.comparison import Comparison, Edit, applied
from optimizer.errors import InputError
from optimizer.report.diff import unified_diff
from optimizer.report.findings import Finding, Rewrite
from optimizer.scope.rules import MISSED, RULES, STALE, Rule

_TOKEN = re.compile(rb"[\w$\x80-\xff]+|\S")


@dataclass(frozen=True)
class Diagnostic:
    """Its lines are those of the file as it stands. Its columns count characters, from 1."""

    rule: Rule
    path: Path
    function: str
    message: str
    line: int
    column: int
    end_column: int
    """Just after what it points at on `line`."""
    last_line: int
    offset: int
    source_line: str
    key: str
    """A hash of its statements, without their layout and comments."""
    finding: Finding | None
    """For a missed optimization."""
    file: Comparison = field(repr=False, compare=False)
    region: MarkedRegion | None = field(repr=False, compare=False)
    """The fast path that its fix adds."""

    @property
    def has_fix(self) -> bool:
        return self.rule in (MISSED, STALE)

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.file.edits([self.region] if self.region else []) if self.has_fix else ()

    @property
    def diff(self) -> bytes:
        """It applies on its own."""
        original = self.file.rewrite.original
        return unified_diff(Rewrite(self.path, original, applied(original, self.edits), ()))


@dataclass(frozen=True)
class Review:
    """Faults come first, by file and line; then missed optimizations, the largest gain first."""

    diagnostics: tuple[Diagnostic, ...]
    errors: tuple[InputError, ...] = ()
    files: tuple[Path, ...] = ()
    """Those that were checked."""
    in_baseline: int = 0
    """How many findings a baseline has taken out."""
    cold: int = 0
    """How many sites a profile has ruled out."""


def diagnose(file: Comparison) -> Iterator[Diagnostic]:
    for old in file.stale:
        yield _made(STALE, file, old.function, _why_stale(file, old), *file.extent(old))
    for new in file.missed:
        finding = file.finding_of(new)
        yield _made(MISSED, file, finding.function, _offer(finding), *file.extent(new), finding, new)
    for each in file.rewrite.misuses:
        yield _made(RULES[each.rule], file, each.function, each.message, each.start, each.end)


def shown(path: Path | str) -> str:
    """From the working folder, if it lies below that."""
    return os.fspath(path).removeprefix(f"{Path.cwd()}{os.sep}")


def time_saved(finding: Finding) -> float:
    """As a share of the profile's time. Zero without one."""
    return (finding.share or 0) * (1 - 1 / (finding.gain or 1))


def _offer(finding: Finding) -> str:
    gain = f"an estimated {finding.gain:.1f}x faster" if finding.gain else "a fast path"
    saving = f", saving up to {saved:.0%} of the profile's time" if (saved := time_saved(finding)) >= 0.005 else ""
    return (
        f"this part of `{finding.function}` can {'run' if finding.gain else 'have'} {gain}{saving} ({finding.reason})"
    )


def _why_stale(file: Comparison, old: MarkedRegion) -> str:
    start = f"the fast path in `{old.function}` is stale"
    if not old.site:
        return f"the fast path for `{old.function}` is no longer called"
    if any(map(old.meets, file.new.regions)):
        return f"{start}: its statements, or a helper, macro or declaration that they use, have changed"
    first, last = (file.clean.line(offset) for offset in file.extent(old))
    blocked = [each for each in file.rewrite.findings if each.line <= last and first <= each.end_line]
    blocked = blocked or [each for each in file.rewrite.findings if not each.function]
    return f"{start}: annopt would now leave this code alone" + "".join(f", as {each.reason}" for each in blocked[:1])


def _made(
    rule: Rule,
    file: Comparison,
    function: str,
    message: str,
    start: int,
    end: int,
    finding: Finding | None = None,
    region: MarkedRegion | None = None,
) -> Diagnostic:
    """`start` and `end` are bytes of the user's text."""
    raw, offset = file.old.text.raw, file.old.place(start)
    line_start = max(raw.rfind(b"\n", 0, offset), raw.rfind(b"\r", 0, offset)) + 1
    before = raw[line_start:offset].decode("utf-8-sig", "replace")
    rest = re.compile(rb"[^\r\n]*").match(raw, offset)
    assert rest
    marked = min(len(file.old.text.plain[offset : rest.end()].rstrip()), file.old.place(end - 1) + 1 - offset)
    return Diagnostic(
        rule,
        file.rewrite.path,
        function,
        message,
        line=file.line_now(start),
        column=len(before) + 1,
        end_column=len(before) + 1 + len(rest[0][:marked].decode(errors="replace")),
        last_line=file.line_now(end - 1),
        offset=offset,
        source_line=before + rest[0].decode(errors="replace"),
        key=hashlib.sha256(b" ".join(_TOKEN.findall(file.clean.plain[start:end]))).hexdigest()[:16],
        finding=finding,
        file=file,
        region=region,
    )
