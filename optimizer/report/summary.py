"""The findings of a run as text, for people."""

from __future__ import annotations

import os
from pathlib import Path

from optimizer.report.findings import Finding
from optimizer.report.outcome import Outcome


def summary(outcome: Outcome) -> str:
    """One line for each region, the compiler flags that are missing, and the totals."""
    findings = outcome.findings
    optimized = [finding for finding in findings if finding.status == "optimized"]
    lines = [_describe(finding) for finding in findings]
    lines += (f"{_short(str(each.path))}: note: {note}" for each in outcome.rewrites for note in each.notes)
    if missing := dict.fromkeys(flag for finding in optimized for flag in finding.missing_flags):
        lines.append(f"note: for the full speed, add to the compiler's flags: {' '.join(missing)}")
    changed = sum(rewrite.changed for rewrite in outcome.rewrites)
    totals = [
        f"{len(optimized)} of {count(len(findings), 'region')} optimized",
        f"{changed} of {count(len(outcome.rewrites), 'file')} changed",
    ]
    if outcome.errors:
        totals.append(count(len(outcome.errors), "error"))
    return "\n".join([*lines, "; ".join(totals)]) + "\n"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _describe(finding: Finding) -> str:
    start = f"{_short(finding.file)}:{finding.line}: {finding.status} in `{finding.function}`: {finding.reason}"
    if finding.status == "optimized":
        return start
    file, _, line = finding.blocked_at.rpartition(":")
    place = f"line {line}" if _short(file) == _short(finding.file) else _short(finding.blocked_at)
    return (
        start
        + (f" (blocked at {place})" if finding.blocked_at else "")
        + (f" [{finding.code}]" if finding.code else "")
    )


def _short(path: str) -> str:
    return path.removeprefix(f"{Path.cwd()}{os.sep}")
