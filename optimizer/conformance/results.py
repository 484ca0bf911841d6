"""What the test of an annotation file found, and how it reads."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Status = Literal["passed", "mismatch", "crash", "hang", "untested"]


@dataclass(frozen=True)
class Verdict:
    """On one routine."""

    name: str
    line: int
    """In the annotation file."""
    status: Status
    calls: int = 0
    """Those on which the meaning and the library agreed."""
    cause: str = ""
    """What differs, or why the routine was not tested."""
    call: str = ""
    """The smallest failing call that was found, with its values."""
    notes: tuple[str, ...] = ()
    is_blocked: bool = False
    """Whether it should have been tested, but no call could be made."""

    @property
    def failed(self) -> bool:
        return self.status not in ("passed", "untested")


@dataclass(frozen=True)
class Conformance:
    path: Path
    verdicts: tuple[Verdict, ...]

    @property
    def failed(self) -> bool:
        return any(verdict.failed for verdict in self.verdicts)

    @property
    def is_blocked(self) -> bool:
        return any(verdict.is_blocked for verdict in self.verdicts)


def conformance_text(result: Conformance) -> str:
    """The failures come last but for the count, where they are seen."""
    lines = [f"passed: {each.name} ({each.calls} calls)" for each in result.verdicts if each.status == "passed"]
    untested: dict[str, dict[str, None]] = {}
    for each in result.verdicts:
        if each.status == "untested" and not each.is_blocked:
            untested.setdefault(each.cause, {})[each.name] = None
    lines += [f"not tested: {', '.join(names)}: {cause}" for cause, names in untested.items()]
    for each in result.verdicts:
        if each.is_blocked:
            lines.append(f"{result.path}:{each.line}: not tested: {each.name}: {each.cause}")
        elif each.failed:
            lines.append(f"{result.path}:{each.line}: {each.status}: {each.name}: {each.cause}")
            lines += [f"    {line}" for line in each.call.splitlines()]
            lines += [f"  note: {note}" for note in each.notes]
    counts = Counter("failed" if each.failed else each.status for each in result.verdicts)
    lines.append(
        f"{result.path}: {counts['passed']} passed, {counts['failed']} failed, {counts['untested']} not tested"
    )
    return "".join(f"{line}\n" for line in lines)
