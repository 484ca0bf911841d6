"""Check rewritten regions without the user's tests, by calling the functions that hold them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from optimizer.backend import markers
from optimizer.batch import TIME_LIMIT, Progress
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.entries import Entry, find_entries
from optimizer.frontend.isolation import Bug, Killed, run_isolated
from optimizer.frontend.text import words_of
from optimizer.project.failures import explain
from optimizer.report.summary import count
from optimizer.verification.building import Builder
from optimizer.verification.driver import Driver, DriverError, Table, subscripted
from optimizer.verification.inputs import Inputs
from optimizer.verification.objects import Recipe, recipes_of
from optimizer.verification.project import Project
from optimizer.verification.results import Status, Verdict, Verification
from optimizer.verification.search import Search, Tally
from optimizer.verification.subjects import Site, Subject, sites_of
from optimizer.verification.trials import Trials


def verify_functions(
    subjects: Sequence[Subject],
    wanted: Collection[int],
    project: Project,
    tolerance: float | None,
    progress: Progress | None = None,
) -> Verification:
    """`wanted` has the numbers of the regions to look for."""
    errors = []
    with tempfile.TemporaryDirectory(prefix="annopt-") as scratch:
        run = _Run(subjects, project, Builder(subjects, project, Path(scratch)), tolerance)
        for done, subject in enumerate(subjects):
            if progress:
                progress(done, len(subjects))
            sites = [site for site in subject.sites if site.number in wanted]
            try:
                run.check(subject.path, sites)
            except DriverError as error:
                run.block(sites, str(error))
            except InputError as error:
                run.block(sites, error.cause)
                errors.append(error)
    return Verification(tuple(_verdict(site, run.tallies[site.number]) for site in sites_of(subjects)), tuple(errors))


class _Run:
    def __init__(
        self, subjects: Sequence[Subject], project: Project, builder: Builder, tolerance: float | None
    ) -> None:
        self.tallies = {site.number: Tally() for site in sites_of(subjects)}
        self._texts = {os.path.realpath(subject.path): subject.before for subject in subjects}
        self._project = project
        self._builder = builder
        self._tolerance = tolerance

    def block(self, sites: Sequence[Site], why: str) -> None:
        for site in sites:
            self.tallies[site.number].obstacle = why

    def check(self, path: Path, sites: Sequence[Site]) -> None:
        if not sites:
            return
        if (command := self._project.command(path)) is None:
            raise DriverError("no command compiles or includes its file")
        recipes = recipes_of(self._project.setup.for_file(path).catalog)
        entries = self._entries(command, path, sites, recipes)
        held = {offset for entry in entries for offset in entry.offsets}
        self.block([site for site in sites if site.offset not in held], "this build has no function to call for it")
        if entries:
            self._check_together(command, entries, sites, recipes)

    def _entries(
        self, command: CompileCommand, path: Path, sites: Sequence[Site], handles: Collection[str]
    ) -> list[Entry]:
        catalog = self._project.setup.for_file(path).catalog
        prefixes = [prefix for library in catalog.template_libraries for prefix in library.include_prefixes]
        asked = {site.offset: set(words_of(site.code.decode(errors="replace"))) for site in sites}
        task = partial(find_entries, command, self._texts, markers.revert, path, asked, handles, prefixes)
        with closing(run_isolated([task], 1, TIME_LIMIT)) as finished:
            _, found = next(finished)
        if isinstance(found, Killed | Bug):
            raise explain(found, command, TIME_LIMIT)
        if isinstance(found, InputError):
            raise found
        return found

    def _check_together(
        self, command: CompileCommand, entries: Sequence[Entry], sites: Sequence[Site], recipes: dict[str, Recipe]
    ) -> None:
        """If they do not build together, one that cannot be called must not keep the others from their test."""
        tables = [Table(entry, at) for at, entry in enumerate(entries)]
        types = dict.fromkeys(place.why for table in tables for place in table.places if place.kind == "handle")
        used = [recipes[type_] for type_ in types]
        sites = [site for site in sites if any(site.offset in entry.offsets for entry in entries)]
        try:
            started = self._builder.start(command, tables, used)
        except DriverError as error:
            if len(entries) == 1 or str(command.file.name) in str(error):
                self.block(sites, str(error))
                return
            for half in (entries[: len(entries) // 2], entries[len(entries) // 2 :]):
                self._check_together(command, half, sites, recipes)
            return
        with ExitStack() as stack:
            drivers = [stack.enter_context(closing(each)) for each in started if isinstance(each, Driver)]
            if isinstance(started[1], str):
                for site in sites:
                    self.tallies[site.number].mismatch = f"the original compiles, but after the rewrite {started[1]}"
                return
            for table in tables:
                own = [site for site in sites if site.offset in table.entry.offsets]
                unknown = (p for root in table.entry.arguments for p in root.walk() if p.kind == "unknown")
                for place in list(unknown)[:1]:
                    self.block(own, f"`{subscripted(place.name)}` cannot be made: it is {place.why}")
                inputs = Inputs(table, b"".join(site.code for site in own).decode(errors="replace"), used)
                Search(Trials(inputs, drivers, self._tolerance), own, self.tallies).run()


def _verdict(site: Site, tally: Tally) -> Verdict:
    status: Status = "mismatch" if tally.mismatch else "passed" if tally.fast else "unchecked"
    reason = tally.mismatch or ("" if tally.fast else _why_unchecked(tally))
    counts = tally.inputs, tally.fast, tally.threaded, tally.discarded.total()
    return Verdict(str(site.file), site.function, site.line, status, reason, *counts, call=tally.call)


def _why_unchecked(tally: Tally) -> str:
    reasons = [tally.obstacle] if tally.obstacle else []
    if tally.inputs:
        how = "its guards chose the original code" if tally.tried else "the function never reached it"
        reasons.append(f"its fast path ran on none of {count(tally.inputs, 'input')}: {how}")
    absent = [(why, times) for why, times in tally.discarded.items() if "nothing defines" in why]
    for why, times in absent[:1] or tally.discarded.most_common(1):
        reasons.append(f"on {times} of {count(tally.inputs + tally.discarded.total(), 'input')} {why}")
    return "; ".join(reasons)
