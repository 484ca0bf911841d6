"""The steps from one file's text to its rewritten text."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence

from optimizer.backend import markers
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.unit import Unit
from optimizer.library.routines import Routines
from optimizer.options import Setup
from optimizer.report.findings import Rewrite
from optimizer.rewriter import Rewriter

_RECURSION_LIMIT = 10_000
_COLLECT_AFTER = 200_000
"""Allocations. The trees live long, so frequent collections find nothing."""


def rewrite(command: CompileCommand, text: bytes, setup: Setup) -> Rewrite:
    """Earlier rewrites are taken out first, so a second run gives the same bytes, and a stale region is renewed."""
    gc.set_threshold(_COLLECT_AFTER)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    clean = markers.revert(text, command.file)
    routines = Routines(setup.catalog, command, clean)
    file = Rewriter(Unit.parse(command, clean, routines, markers.revert), routines, setup)
    findings = [finding for function, holder in file.unit.functions() for finding in file.optimize(function, holder)]
    return Rewrite(command.file, text, file.output(), tuple(sorted(findings, key=lambda finding: finding.line)))


def check_schedule_used(setup: Setup, rewrites: Sequence[Rewrite]) -> None:
    done = (finding for each in rewrites for finding in each.findings if finding.status == "optimized")
    if (schedule := setup.schedule) and not any(schedule.covers(f.function, f.line, f.end_line) for f in done):
        raise InputError(
            schedule.path, 1, "the schedule fits no region; a run without it lists the regions and obstacles"
        )
