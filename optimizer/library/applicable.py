"""The annotations that hold for one source file: those given, those found for its headers, and those in its text."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from optimizer import yamlfile
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend import clang
from optimizer.frontend.clang import file_of
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.flags import SEARCH_PATHS, parse_flags
from optimizer.frontend.guests import Locate, Located
from optimizer.frontend.names import Names, identity
from optimizer.frontend.notes import may_have_notes
from optimizer.frontend.unit import Unit
from optimizer.library.catalog import Catalog, Library, Rank, Routine, check_routine
from optimizer.library.declared import DeclaredFile, declared_in
from optimizer.library.discovery import Finder, Found
from optimizer.library.releases import Release
from optimizer.library.schema import AnnotationFile

_HEADERS = re.compile(r"""^["']?headers["']?[ \t]*:(.*(?:\n[ \t\r#-].*|\n(?=\n))*)""", re.MULTILINE)
_STANDARD = re.compile(r"(std\w+|assert|complex|float|inttypes|limits|math|string)\.h")
"""These say nothing of the libraries that a source uses."""
_NAME = re.compile(r"\bname:[ \t]*(\w+)")


@dataclass(frozen=True)
class Objection:
    code: str
    cause: str
    """It follows the name of the annotation."""


def search_path(command: CompileCommand) -> list[str]:
    flags = (flag for flag in parse_flags(command.flags) if flag.name in SEARCH_PATHS)
    return list(dict.fromkeys(str((command.directory / flag.value).absolute()) for flag in flags))


class Applicable:
    """`catalog` grows as the source, and then each file with a helper of it, is admitted."""

    def __init__(self, base: Catalog, finder: Finder | None, locate: Locate | None) -> None:
        """Without a `finder`, no annotation file is sought."""
        self.catalog = base.subject_to(self._cause)
        self.companions: list[Found] = []
        """The patterns and schedules that came with the annotation files."""
        self.declared: dict[Library, tuple[Names, DeclaredFile]] = {}
        self.release = cache(lambda library: Release.of(library, self.host))
        self._finder = finder
        self._locate = locate
        self._units: list[Names] = []
        self._homes: dict[Library, set[str]] = {}
        """For a file that was found: the real paths of the headers that it is about."""
        self._known = {os.path.realpath(library.path) for library in base.libraries}
        self._searched: set[CompileCommand] = set()
        self._objections: dict[tuple[Library, str], Objection | None] = {}

    @property
    def host(self) -> Names:
        return self._units[0]

    @property
    def discovered(self) -> tuple[Path, ...]:
        """The files that were found, and those with annotations at declarations."""
        own = (each.path for each in self.catalog.libraries if each.rank in (Rank.FOUND, Rank.DECLARED))
        return tuple(dict.fromkeys([*own, *(each.path for each in self.companions)]))

    def locate(self, symbol: str) -> Located | None:
        """Whether a helper in another file is worth reading depends on the annotations of what it calls."""
        if (found := self._locate(symbol) if self._locate else None) and found.names:
            self.search(found.command, found.files)
        return found

    def search(self, command: CompileCommand, files: Iterable[str]) -> None:
        """Adds the annotation files for a source that reads `files`."""
        if self._finder is None or command in self._searched:
            return
        self._searched.add(command)
        source = os.path.realpath(command.file)
        headers = sorted(
            file for file in files if command.file.suffix == ".h" or file not in (source, str(command.file))
        )
        found = self._finder.find(headers, search_path(command))
        added: list[Routine] = []
        for each in found:
            if each.kind == "annotations" and os.path.realpath(each.path) not in self._known:
                added += self._read(each, self._finder.text(each.path), headers, command)
        self._check(added)
        words = _words(command.file) if added else set()
        folders = {routine.library.path.parent for routine in added if routine.name.rpartition("::")[2] in words}
        self.companions += [each for each in found if each.kind != "annotations" and each.path.parent in folders]

    def admit(self, unit: Unit) -> None:
        """Adds the annotations at its declarations. The first unit is the one that is rewritten."""
        self._units.append(names := Names(unit))
        self._objections.clear()
        added: list[Routine] = []
        for file in unit.files:
            if may_have_notes(unit.text_of(file).raw) and (real := os.path.realpath(file)) not in self._known:
                self._known.add(real)
                for each in declared_in(names, file):
                    added += self.catalog.add(each.document, shipped=False, rank=Rank.DECLARED)
                    library = next(one for one in self.catalog.libraries if one.document is each.document)
                    self.declared[library] = names, each
        self._check(added)

    def objection(self, library: Library, name: str) -> Objection | None:
        if not self._units or not (library.versions or library.rank in (Rank.FOUND, Rank.DECLARED)):
            return None
        if (library, name) not in self._objections:
            cause = self.release(library).objection() if library.versions else ""
            self._objections[library, name] = Objection("version", cause) if cause else self._namesake(library, name)
        return self._objections[library, name]

    def _cause(self, library: Library, name: str) -> str:
        return why.cause if (why := self.objection(library, name)) else ""

    def _read(self, found: Found, text: str, headers: Sequence[str], command: CompileCommand) -> Iterator[Routine]:
        """A file that lists headers is for the sources that include one. The faults of others are not their concern."""
        is_mentioned = not _listed(text).isdisjoint(map(os.path.basename, headers))
        if not (found.is_named or is_mentioned) and _listed(text):
            return
        try:
            document = yamlfile.load(found.path, AnnotationFile)
        except InputError:
            if found.beside or is_mentioned or not _words(command.file).isdisjoint(_NAME.findall(text)):
                raise
            return
        listed = [name for name in document.value.headers if not _STANDARD.fullmatch(name)]
        homes = [header for header in headers if any(_is_header(header, name, found.path) for name in listed)]
        if homes or found.is_named or not listed:
            self._known.add(os.path.realpath(found.path))
            routines = self.catalog.add(document, shipped=False, rank=Rank.FOUND, origin=found.origin)
            library = next(each for each in self.catalog.libraries if each.document is document)
            self._homes[library] = set(map(os.path.realpath, (*homes, *found.beside)))
            yield from routines

    def _check(self, routines: Iterable[Routine]) -> None:
        for routine in routines:
            if not routine.library.is_cxx:
                check_routine(routine, self.catalog)

    def _namesake(self, library: Library, name: str) -> Objection | None:
        """Annotations go by name, and nobody has asked for this one. So it yields to another function of that name."""
        for names in self._units:
            for function in names.functions(name):
                if self._is_other(library, function):
                    file, line, _ = clang.position(function.location)
                    return Objection("namesake", f"is not for the `{name}` of {Path(file).name}:{line}")
        return None

    def _is_other(self, library: Library, function: clang.Cursor) -> bool:
        if library in self.declared:
            return all(each.identity != identity(function) for each, _ in self.declared[library][1].functions)
        if library not in self._homes or library.is_cxx:
            return False
        homes, file = self._homes[library], Path(os.path.realpath(file_of(function.canonical)))
        if function.linkage.name != "EXTERNAL":
            return str(file) not in homes and not clang.in_system_header(function)
        is_source = any(file == Path(os.path.realpath(names.unit.command.file)) for names in self._units)
        if str(file) in homes or (not is_source and any(Path(home).parent in file.parents for home in homes)):
            return False
        return function.get_definition() is not None or bool(self._locate and self._locate(function.mangled_name))


def _is_header(file: str, name: str, annotations: Path) -> bool:
    if os.path.basename(file) != os.path.basename(name):  # noqa: PTH119
        return False
    is_near = os.path.realpath(annotations.parent / name) == os.path.realpath(file)
    return is_near or f"/{os.path.normpath(file)}".endswith(f"/{os.path.normpath(name)}")


def _listed(text: str) -> set[str]:
    """The last parts of a file's `headers`, without the cost of loading it."""
    words = re.findall(r"[\w.+-]+\.h\w*", section[1]) if (section := _HEADERS.search(text)) else []
    return {word for word in words if not _STANDARD.fullmatch(word)}


def _words(file: Path) -> set[str]:
    return set(re.findall(r"\w+", read_source(file).decode("latin-1")))
