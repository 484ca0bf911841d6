"""A review as SARIF 2.1.0, within what GitHub's code scanning takes."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from optimizer.checking.diagnostics import Diagnostic, Review
from optimizer.checking.fingerprints import fingerprints, repository, uri
from optimizer.errors import InputError
from optimizer.scope.rules import RULES, Rule

MAX_RESULTS = 25_000
MAX_FIX_BYTES = 8_000_000
"""Of all fixes together. A log may have 10 MB once it is compressed."""
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_ROOT = "SRCROOT"

_Object = dict[str, Any]


def review_sarif(review: Review, version: str = "") -> str:
    root, names, room = repository(), fingerprints(review), MAX_FIX_BYTES
    results = []
    for each in review.diagnostics[:MAX_RESULTS]:
        results.append(result := _result(each, root, names[each]))
        if each.has_fix and room > 0:
            result["fixes"] = [_fix(each, root)]
            room -= len(json.dumps(result["fixes"]))
    notifications = [_notification(error, root) for error in review.errors]
    if (left_out := len(review.diagnostics) - MAX_RESULTS) > 0:
        notifications.append({"level": "warning", "message": _message(f"The last {left_out} results are left out.")})
    driver = {"name": "annopt", **({"version": version} if version else {}), "rules": list(map(_rule, RULES.values()))}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not review.errors, "toolExecutionNotifications": notifications}],
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: Rule) -> _Object:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": rule.description},
        "help": {"text": f"{rule.description} {rule.remedy}"},
        "defaultConfiguration": {"level": rule.level},
    }


def _result(each: Diagnostic, root: Path, fingerprint: str) -> _Object:
    # One line only: a pull request shows an alert if all its lines are in the diff.
    region = {"startLine": each.line, "startColumn": each.column, "endLine": each.line, "endColumn": each.end_column}
    location = {
        "physicalLocation": {"artifactLocation": _artifact(each.path, root), "region": region},
        "logicalLocations": [{"fullyQualifiedName": each.function, "kind": "function"}],
    }
    return {
        "ruleId": each.rule.name,
        "ruleIndex": list(RULES).index(each.rule.name),
        "level": each.rule.level,
        "message": _message(each.message),
        "locations": [location],
        # GitHub reads only the first.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint, "annopt/v1": fingerprint},
        **({"properties": {"gain": each.finding.gain}} if each.finding and each.finding.gain else {}),
    }


def _fix(each: Diagnostic, root: Path) -> _Object:
    replacements = [
        {
            "deletedRegion": {"byteOffset": edit.offset, "byteLength": edit.length},
            "insertedContent": {"text": edit.text.decode(errors="replace")},
        }
        for edit in each.edits
    ]
    change = {"artifactLocation": _artifact(each.path, root), "replacements": replacements}
    return {
        "description": _message("Renew the fast paths" if each.region is None else "Add the fast path"),
        "artifactChanges": [change],
    }


def _notification(error: InputError, root: Path) -> _Object:
    region = {"region": {"startLine": error.line}} if error.line else {}
    location = {"physicalLocation": {"artifactLocation": _artifact(error.path, root), **region}}
    return {"level": "error", "message": _message(error.cause), "locations": [location]}


def _artifact(path: Path, root: Path) -> _Object:
    name = uri(path, root)
    return {"uri": name} if name.startswith("file:") else {"uri": name, "uriBaseId": _ROOT}


def _message(text: str) -> _Object:
    """In SARIF, braces are placeholders and `[text](target)` is a link."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", text).replace("](", "] (")}
