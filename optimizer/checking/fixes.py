"""A review's fixes as YAML for clang-apply-replacements."""

from __future__ import annotations

import json
import os
from typing import Any

from optimizer.checking.comparison import Comparison, Edit
from optimizer.checking.diagnostics import Diagnostic, Review


def review_fixes(review: Review) -> str:
    """The tool applies all at once, and would repeat or reorder insertions at one place. So each place has one."""
    pending: dict[Comparison, dict[int, Edit]] = {}
    for file in {each.file for each in review.diagnostics if each.has_fix}:
        added = (each.region for each in review.diagnostics if each.file is file and each.region)
        pending[file] = {edit.offset: edit for edit in file.edits(added)}
    listed = []
    for each in review.diagnostics:
        own = [edit for alone in each.edits if (edit := pending[each.file].pop(alone.offset, None))]
        listed.append(_diagnostic(each, own))
    main = os.path.realpath(review.files[0]) if len(review.files) == 1 else ""
    document = {"MainSourceFile": main, "Diagnostics": listed}
    # JSON is YAML too, and has one way to write a line break.
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _diagnostic(each: Diagnostic, edits: list[Edit]) -> dict[str, Any]:
    path = os.path.realpath(each.path)
    replacements = [
        {
            "FilePath": path,
            "Offset": edit.offset,
            "Length": edit.length,
            "ReplacementText": edit.text.decode(errors="replace"),
        }
        for edit in edits
    ]
    message = {"Message": each.message, "FilePath": path, "FileOffset": each.offset, "Replacements": replacements}
    return {"DiagnosticName": each.rule.name, "DiagnosticMessage": message, "Level": each.rule.level.title()}
