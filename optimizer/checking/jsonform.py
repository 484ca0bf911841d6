"""A review as JSON, for scripts."""

from __future__ import annotations

import json

from optimizer.checking.diagnostics import Review, shown
from optimizer.checking.fingerprints import fingerprints

FORMAT = 1


def review_json(review: Review) -> str:
    names = fingerprints(review)
    findings = [
        {
            "rule": each.rule.name,
            "level": each.rule.level,
            "file": shown(each.path),
            "function": each.function,
            "line": each.line,
            "column": each.column,
            "end_line": each.last_line,
            "message": each.message,
            "gain": each.finding and each.finding.gain,
            "share": each.finding and each.finding.share,
            "fingerprint": names[each],
            "diff": each.diff.decode(errors="surrogateescape") or None,
        }
        for each in review.diagnostics
    ]
    errors = [
        {"file": shown(error.path), "line": error.line, "column": error.column, "cause": error.cause}
        for error in review.errors
    ]
    report = {"format": FORMAT, "findings": findings, "in_baseline": review.in_baseline, "errors": errors}
    return json.dumps(report, indent=2) + "\n"
