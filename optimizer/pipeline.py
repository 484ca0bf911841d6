"""The steps from one file's text to its rewritten text."""

from __future__ import annotations

import gc
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from optimizer.backend import markers
from optimizer.errors import InputError, suggestion
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.guests import Locate
from optimizer.frontend.unit import Unit
from optimizer.library.applicable import Applicable
from optimizer.library.reliance import Reliance
from optimizer.library.routines import Routines
from optimizer.messages.library import Passing
from optimizer.messages.rewriting import Messages
from optimizer.misuse.search import misuses
from optimizer.options import Options, Setup
from optimizer.planning.lock import Lock
from optimizer.planning.patterns import using
from optimizer.planning.recipes import Recipes
from optimizer.planning.replay import Tunable, outdated
from optimizer.planning.schedule import Schedule
from optimizer.report.findings import Finding, Rewrite
from optimizer.report.withheld import with_withheld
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
    parsed = Parsed(command, text, setup, context or Context())
    return parsed.rewrite(parsed.setup.lock)[0]


class Parsed:
    """A file that can be rewritten any number of times."""

    def __init__(self, command: CompileCommand, text: bytes, setup: Setup, context: Context) -> None:
        gc.set_threshold(_COLLECT_AFTER)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        clean = markers.revert(text, command.file)
        self.path, self._original = context.included or (command.file, text)
        self._context, self._given = context, setup.for_file(self.path)
        self._unit, self._routines, self.setup, self._applicable = parse(command, clean, self._given, context.locate)
        self._unit.also_taken = context.avoid
        if context.included:
            self._unit.turn_to(self.path)

    def _parse_draft(self, text: bytes, lock: Lock | None) -> tuple[Unit, Routines, Setup]:
        unit, routines, setup, _ = parse(self._unit.command, text, self._given, self._context.locate)
        unit.also_taken = self._context.avoid
        return unit, routines, replace(setup, lock=lock)

    def rewrite(self, lock: Lock | None, *, timed: bool = False) -> tuple[Rewrite, list[Tunable]]:
        """With `timed`, the fast paths that a lock may schedule time their calls."""
        unit, routines, setup, path = self._unit, self._routines, replace(self.setup, lock=lock), self.path
        selection = Selection(unit, routines, setup.wanted(self._original, path))
        file = Rewriter(unit, routines, setup, selection, is_header=self._context.is_header, timed=timed)
        functions = file.kept("functions", lambda: list(unit.functions()))
        passing = None if self._context.included or setup.stand_alone else Passing.of(unit, routines, setup.catalog)
        messages = passing and Messages(passing, selection, setup)
        with using(setup.recipes.patterns):
            reparse = partial(self._parse_draft, lock=lock)
            if messages and (drafted := messages.rewriter(reparse, setup.wanted(self._original, path), timed=timed)):
                file, findings = drafted
            else:
                findings = [finding for function, holder in functions for finding in file.optimize(function, holder)]
        findings += messages.findings if messages else []
        if setup.reliance:
            findings = with_withheld(findings, (function for function, _ in functions), setup.reliance, selection)
        findings = [replace(each, file=str(path)) for each in sorted(findings, key=lambda finding: finding.line)]
        self._context.avoided.update(file.avoided)
        output = file.output()
        faults = tuple(misuses(unit, routines, selection, (function for function, _ in functions)))
        named = tuple(function.name for function, _ in functions if setup.options.functions)
        made = Rewrite(
            path, self._original, output, tuple(findings), file.inlined, file.consulted, faults, named, file.kernels()
        )
        handled = {function.name for function, _ in functions if selection.names(function.name)}
        notes = tuple(outdated(lock, path, handled, file.tunables, setup.options.target or "openmp")) if lock else ()
        return replace(made, discovered=self._applicable.discovered, notes=notes), file.tunables


def parse(
    command: CompileCommand, text: bytes, setup: Setup, locate: Locate | None = None
) -> tuple[Unit, Routines, Setup, Applicable]:
    """`text` has no fast path. The `Setup` that comes back has the annotations and the recipes of this file."""
    applicable = Applicable(setup.catalog, setup.finder if setup.options.discovery else None, locate)
    # A kernel's catalog is settled, and has routines of its own.
    catalog = setup.catalog if setup.stand_alone else applicable.catalog
    routines = Routines(catalog, command, text)
    prefixes, locate = routines.templates.include_prefixes, locate and applicable.locate
    unit = Unit.parse(command, text, routines, markers.revert, locate)
    if setup.stand_alone:
        return unit, routines, setup, applicable
    applicable.search(command, unit.files)
    if unit.is_cxx and routines.templates.include_prefixes != prefixes:
        unit = Unit.parse(command, text, routines, markers.revert, locate)
    applicable.admit(unit)
    if unit.guests:
        unit.guests.admit = applicable.admit
    recipes = Recipes.load(each.path for each in applicable.companions) + setup.recipes
    preferred = [
        found[0]
        for each in setup.preferred
        if len(found := catalog.get(each.name, ())) == 1 and found[0].library.name == each.library.name
        if found[0].means
    ]
    own = replace(setup, catalog=catalog, preferred=preferred, recipes=recipes)
    return unit, routines, replace(own, reliance=Reliance(applicable, routines)), applicable


def check_schedule_used(setup: Setup, rewrites: Sequence[Rewrite]) -> None:
    done = (finding for each in rewrites for finding in each.findings if finding.status == "optimized")
    if (schedule := setup.schedule) and not any(_follows(finding, schedule) for finding in done):
        raise InputError(
            schedule.path, 1, "the schedule fits no region; a run without it lists the regions and obstacles"
        )


def _follows(finding: Finding, schedule: Schedule) -> bool:
    """The finding for changed messages also holds the regions among them."""
    own = replace(schedule, end_line=0) if finding.reason.startswith("messages: ") else schedule
    is_placed = schedule.target != "cuda" or any(each in finding.reason for each in ("; on a GPU", "; not on a GPU"))
    return is_placed and own.covers(finding.function, finding.line, finding.end_line)


def check_data_used(setup: Setup, rewrites: Sequence[Rewrite]) -> None:
    words = {word for each in rewrites for word in re.findall(rb"\w+", each.original)} if setup.hints else set()
    for hint in setup.hints:
        if missing := [word for word in re.findall(r"\w+", hint.name) if word.encode() not in words]:
            raise InputError(f"--data {hint.name}", 0, f"none of the files names `{missing[0]}`")


def check_functions_found(options: Options, rewrites: Sequence[Rewrite]) -> None:
    defined = {function for each in rewrites for function in each.functions}
    for name in options.functions:
        if not any(map(replace(options, functions=[name]).names, defined)):
            raise InputError(f"--function {name}", 0, f"none of the files defines it{suggestion(name, defined)}")
