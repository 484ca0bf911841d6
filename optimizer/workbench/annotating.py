"""The annotation files under the folder: read, lint and test a draft of one, and save it."""

from __future__ import annotations

import codecs
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer import yamlfile
from optimizer.authoring.entries import STAND_INS
from optimizer.authoring.faults import Fault, Lint
from optimizer.authoring.lint import lint_annotations
from optimizer.conformance.results import Conformance, conformance_text
from optimizer.conformance.run import check_conformance, routines_of
from optimizer.errors import InputError
from optimizer.files import read_source, write
from optimizer.frontend.flags import FORCED_INCLUDES, SEARCH_PATHS, anchored, parse_flags
from optimizer.library.applicable import search_path
from optimizer.library.catalog import load_catalog, yaml_files
from optimizer.library.discovery import SUFFIXES, kind_of, text_of
from optimizer.library.schema import AnnotationFile
from optimizer.scope.config import load_config
from optimizer.workbench.desk import Desk, News
from optimizer.workbench.project import Project, changed
from optimizer.workbench.vetting import vet


@dataclass(frozen=True)
class Annotation:
    file: str
    text: str
    stamp: str = ""
    """Of the file on disk when it was read. Empty for a new one."""


@dataclass(frozen=True)
class Tested:
    conformance: Conformance
    text: str


def annotation_files(desk: Desk) -> list[str]:
    return [name for name in desk.project.others(*SUFFIXES) if kind_of(text_of(Path(name))) == "annotations"]


def read(desk: Desk, name: str) -> Annotation:
    path, stamp = _path(desk.project, name), desk.project.stamp([name])
    return Annotation(name, text_of(path).replace("\r\n", "\n"), stamp)


def lint(desk: Desk, draft: Annotation) -> Lint:
    try:
        with drafted(desk, draft) as path:
            found = lint_annotations([path], _flags(desk, draft))
    except InputError as error:
        return Lint((), (Fault(Path(draft.file), error.line, error.column, "error", error.cause),), 0, 0)
    faults = (replace(each, path=Path(draft.file)) for each in found.faults)
    return replace(found, files=(Path(draft.file),), faults=tuple(faults))


def try_out(desk: Desk, draft: Annotation) -> Tested:
    """Against the sources and libraries among the flags, and the project's files that define the routines."""
    flags = _flags(desk, draft)
    with drafted(desk, draft) as path:
        given = {os.path.realpath(flag.name) for flag in parse_flags(flags) if flag.is_input}
        located = (home.command.file for name in names_in(path) if (home := desk.index.locate(name)))
        sources = sorted(set(map(os.path.realpath, located)) - given)
        desk.tell(News("building the meanings and the library, and calling both"))
        found = check_conformance(path, [*flags, *sources], annotations=others_than(desk, draft.file))
    found = replace(found, path=Path(draft.file))
    return Tested(found, conformance_text(found))


def save(desk: Desk, draft: Annotation) -> str:
    """With the line ends and the byte order mark that the file has. Returns its new stamp."""
    with drafted(desk, draft) as scratch:
        load_catalog([*others_than(desk, draft.file), scratch])
    if desk.project.stamp([draft.file]) != draft.stamp:
        raise changed(draft.file)
    path = _path(desk.project, draft.file)
    old, new = read_source(path) if draft.stamp else b"", _encoded(draft)
    new = codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8) + (new.replace(b"\n", b"\r\n") if b"\r\n" in old else new)
    if new != old:
        write(path, new)
    return desk.project.stamp([draft.file])


@contextmanager
def drafted(desk: Desk, draft: Annotation) -> Iterator[Path]:
    """As a scratch file, once it is vetted. A fault in that is told of the real one."""
    project, real = desk.project, _path(desk.project, draft.file)
    searched = (Path(folder) for command in desk.commands for folder in search_path(command))
    given = (Path(flag.value) for flag in parse_flags(project.flags or ()) if flag.name in SEARCH_PATHS)
    folders = [real.parent, *filter(project.holds, dict.fromkeys([project.root, *searched, *given]))]
    with tempfile.TemporaryDirectory(prefix="annopt-") as scratch:
        (path := Path(scratch, real.name)).write_bytes(_encoded(draft))
        try:
            if document := yamlfile.salvage(path, AnnotationFile, STAND_INS)[0]:
                vet(project, document, folders)
            yield path
        except InputError as error:
            if error.path != path:
                raise
            raise InputError(draft.file, error.line, error.cause, error.column) from None


def names_in(path: Path) -> list[str]:
    catalog = load_catalog([path])
    library = catalog.libraries[-1]
    return [each.name for each in (*routines_of(catalog, library), *catalog.templates_of(library))]


def others_than(desk: Desk, name: str) -> list[Path]:
    """The annotation files that the options and the configuration give. None is read, as `name` may be broken."""
    options = desk.project.options
    config = load_config(options.config_file(Path(name).parent))
    given = (*filter(None, map(config.path, config.settings.annotations)), *options.annotations)
    return [file for path in given for file in yaml_files(Path(path)) if file.resolve() != Path(name).resolve()]


def _path(project: Project, name: str) -> Path:
    """No other kind of file is shown or replaced."""
    path = project.path(name)
    if path.suffix not in SUFFIXES or any(part.startswith(".") for part in Path(name).parts):
        raise InputError(name, 0, "the name of an annotation file ends in .yaml, and no part of it starts with a dot")
    if os.path.lexists(path) and kind_of(text_of(path)) != "annotations":
        raise InputError(name, 0, "this file has no annotations; choose another name")
    return path


def _encoded(draft: Annotation) -> bytes:
    return draft.text.replace("\r\n", "\n").encode(errors="replace")


def _flags(desk: Desk, draft: Annotation) -> list[str]:
    """Those given, the search paths of all commands, and the macros that they have in common."""
    own = [[(flag, command.directory) for flag in parse_flags(command.flags)] for command in desk.commands]
    paths = (anchored(flag, folder) for flags in own for flag, folder in flags if flag.name in SEARCH_PATHS)
    macros = [[anchored(*each) for each in flags if each[0].name in ("-D", "-U", *FORCED_INCLUDES)] for flags in own]
    common = (words for first in macros[:1] for words in first if all(words in other for other in macros))
    words = (word for each in dict.fromkeys([*paths, *common]) for word in each)
    return [*(desk.project.flags or ()), *words, f"-idirafter{desk.project.path(draft.file).parent}"]
