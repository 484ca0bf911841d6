"""Say why a call has no meaning, where some annotation has its name but does not hold."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from optimizer.ir.function import Function
from optimizer.ir.stmt import Call, Source
from optimizer.ir.walk import statements
from optimizer.library.reliance import Reliance
from optimizer.normalize.sources import own_statements
from optimizer.report.findings import Finding
from optimizer.scope.rules import MISSED
from optimizer.scope.selection import Selection


def with_withheld(
    findings: Sequence[Finding], functions: Iterable[Function], reliance: Reliance, selection: Selection
) -> list[Finding]:
    """Such a call is no site, so each function gets a finding for its first one of each file."""
    result = [_explained(finding, reliance) for finding in findings]
    for function in (each for each in functions if selection.names(each.name)):
        told = {each.reason.partition(", whose ")[2] for each in result if each.function == function.name}
        for source in (stmt for stmt in statements(function.body) if isinstance(stmt, Source)):
            for call in (s for s in own_statements(source) if isinstance(s, Call) and not s.callee.definition):
                routine, code, cause = reliance.why_withheld(call.callee.name) or (None, "", "")
                if not (routine and routine.means) or cause in told:
                    continue
                is_suppressed = selection.suppression(function, MISSED.name, source.start, source.start + 1)
                if not (is_suppressed or selection.why_unwanted(function, (source,))):
                    told.add(cause)
                    reason, line = f"it calls `{routine.name}`, whose {cause}", call.origin.line
                    result.append(Finding("", function.name, line, line, "skipped", reason, code, str(call.origin)))
    return result


def _explained(finding: Finding, reliance: Reliance) -> Finding:
    for name in re.findall(r"(?:calls|needs) `([^`]+)`", finding.reason) if finding.code == "unknown-call" else ():
        if why := reliance.why_withheld(name):
            return replace(finding, reason=f"it calls `{name}`, whose {why[2]}", code=why[1])
    return finding
