"""The steps from one file's text to its rewritten text."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from optimizer.backend import markers
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.guests import Locate
from optimizer.frontend.unit import Unit
from optimizer.library.routines import Routines
from optimizer.options import Setup
from optimizer.report.findings import Rewrite
from optimizer.rewriter import Rewriter

_RECURSION_LIMIT = 10_000
_COLLECT_AFTER = 200_000
"""Allocations. The trees live long, so frequent collections find nothing."""


@dataclass(frozen=True)
class Context:
    """What the rest of the project means to one file."""

    locate: Locate | None = None
    included: tuple[Path, bytes] | None = None
    """The file to rewrite and its text, if it is not the one that is compiled."""
    is_header: bool = False
    """Whether it has no command of its own."""
    avoid: frozenset[str] = frozenset()
    """Names that are taken in other files that include it."""
    avoided: set[str] = field(default_factory=set)
    """Gets the names that generated code would have used, were they not taken."""


def rewrite(command: CompileCommand, text: bytes, setup: Setup, context: Context | None = None) -> Rewrite:
    """Earlier rewrites are taken out first, so a second run gives the same bytes, and a stale region is renewed."""
    gc.set_threshold(_COLLECT_AFTER)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    clean = markers.revert(text, command.file)
    context = context or Context()
    path, original = context.included or (command.file, text)
    setup = setup.for_file(path)
    routines = Routines(setup.catalog, command, clean)
    unit = Unit.parse(command, clean, routines, markers.revert, context.locate)
    unit.also_taken = context.avoid
    if context.included:
        unit.turn_to(path)
    file = Rewriter(unit, routines, setup, is_header=context.is_header)
    findings = [finding for function, holder in file.unit.functions() for finding in file.optimize(function, holder)]
    findings = [replace(finding, file=str(path)) for finding in sorted(findings, key=lambda finding: finding.line)]
    context.avoided.update(file.avoided)
    output = file.output()
    return Rewrite(path, original, output, tuple(findings), file.inlined, file.consulted)


def check_schedule_used(setup: Setup, rewrites: Sequence[Rewrite]) -> None:
    done = (finding for each in rewrites for finding in each.findings if finding.status == "optimized")
    if (schedule := setup.schedule) and not any(schedule.covers(f.function, f.line, f.end_line) for f in done):
        raise InputError(
            schedule.path, 1, "the schedule fits no region; a run without it lists the regions and obstacles"
        )
