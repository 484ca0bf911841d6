"""The findings and errors of a run as JSON, for scripts."""

from __future__ import annotations

import json
from dataclasses import asdict

from optimizer.report.outcome import Outcome

FORMAT = 1


def json_report(outcome: Outcome) -> str:
    report = {
        "format": FORMAT,
        "regions": [asdict(finding) for finding in outcome.findings],
        "files": [{"file": str(rewrite.path), "changed": rewrite.changed} for rewrite in outcome.rewrites],
        "errors": [
            {"file": str(error.path), "line": error.line, "column": error.column, "cause": error.cause}
            for error in outcome.errors
        ],
    }
    return json.dumps(report, indent=2) + "\n"
