"""The installed annotations of a library or a routine that the user names, with no source to say which apply."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from optimizer import yamlfile
from optimizer.errors import InputError
from optimizer.frontend.commands import find_commands
from optimizer.frontend.isolation import run_isolated
from optimizer.library.applicable import search_path
from optimizer.library.catalog import Catalog, Library, Rank, check_routine
from optimizer.library.discovery import Finder, Found
from optimizer.library.releases import Release
from optimizer.library.schema import AnnotationFile

_PROBE_SECONDS = 30


def with_installed(base: Catalog, finder: Finder, library: str) -> Catalog:
    """With the files whose `library` starts with this name."""
    key = re.compile(rf"""library["']?\s*:\s*["']?{re.escape(library)}""")
    found = (each for each in finder.find((), ()) if key.search(finder.text(each.path)))
    return _added(base.subject_to(lambda _library, _name: ""), found)


def for_routine(base: Catalog, name: str, flags: Sequence[str], *, discovery: bool) -> Catalog:
    """Where several files have the routine, their `versions` choose, by the headers that `flags` find."""
    (command,) = find_commands([Path("kernel.c")], None, [*flags, "-x", "c"])
    if isinstance(command, InputError):
        raise command

    @cache
    def verdict(library: Library) -> str:
        tasks = [lambda: Release.installed(library, command).objection()]
        ((_, result),) = run_isolated(tasks, 1, _PROBE_SECONDS)
        if isinstance(result, InputError):
            raise result
        return result if isinstance(result, str) else "has `versions` that libclang could not check"

    catalog = base.subject_to(lambda library, _name: verdict(library) if library.versions else "")
    if discovery:
        finder = Finder()
        for each in finder.find_all(map(Path, search_path(command))):
            try:
                _added(catalog, [each])
            except InputError:
                if name in finder.text(each.path):
                    raise
    for routine, cause in catalog.withheld(name)[-1:]:
        raise InputError(routine.library.path, routine.library.document.line("versions"), f"`{name}` {cause}")
    return catalog


def _added(catalog: Catalog, found: Iterable[Found]) -> Catalog:
    for each in (each for each in found if each.kind == "annotations"):
        document = yamlfile.load(each.path, AnnotationFile)
        for routine in catalog.add(document, shipped=False, rank=Rank.FOUND, origin=each.origin):
            if not routine.library.is_cxx:
                check_routine(routine, catalog)
    return catalog
