"""The steps from one file's text to its rewritten text."""

from __future__ import annotations

import difflib
import gc
import re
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
from optimizer.misuse.search import misuses
from optimizer.options import Options, Setup
from optimizer.report.findings import Rewrite
from optimizer.rewriter import Rewriter
from optimizer.scope.selection import Selection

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
    selection = Selection(unit, routines, setup.wanted(original, path))
    file, functions = Rewriter(unit, routines, setup, selection, is_header=context.is_header), list(unit.functions())
    findings = [finding for function, holder in functions for finding in file.optimize(function, holder)]
    findings = [replace(finding, file=str(path)) for finding in sorted(findings, key=lambda finding: finding.line)]
    context.avoided.update(file.avoided)
    output = file.output()
    faults = tuple(misuses(unit, routines, selection, (function for function, _ in functions)))
    named = tuple(function.name for function, _ in functions if setup.options.functions)
    return Rewrite(path, original, output, tuple(findings), file.inlined, file.consulted, faults, named, file.kernels())


def check_schedule_used(setup: Setup, rewrites: Sequence[Rewrite]) -> None:
    done = (finding for each in rewrites for finding in each.findings if finding.status == "optimized")
    if (schedule := setup.schedule) and not any(schedule.covers(f.function, f.line, f.end_line) for f in done):
        raise InputError(
            schedule.path, 1, "the schedule fits no region; a run without it lists the regions and obstacles"
        )


def check_data_used(setup: Setup, rewrites: Sequence[Rewrite]) -> None:
    words = {word for each in rewrites for word in re.findall(rb"\w+", each.original)} if setup.hints else set()
    for hint in setup.hints:
        if missing := [word for word in re.findall(r"\w+", hint.name) if word.encode() not in words]:
            raise InputError(f"--data {hint.name}", 0, f"none of the files names `{missing[0]}`")


def check_functions_found(options: Options, rewrites: Sequence[Rewrite]) -> None:
    defined = {function for each in rewrites for function in each.functions}
    for name in options.functions:
        if not any(map(replace(options, functions=[name]).names, defined)):
            close = difflib.get_close_matches(name, sorted(defined), 1)
            hint = "".join(f"; did you mean `{each}`?" for each in close)
            raise InputError(f"--function {name}", 0, f"none of the files defines it{hint}")
