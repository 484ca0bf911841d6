"""The annotation files that annopt has without being told, and where each came from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from optimizer import yamlfile
from optimizer.checking.diagnostics import shown
from optimizer.errors import InputError
from optimizer.frontend.flags import SEARCH_PATHS, expand, parse_flags
from optimizer.library.catalog import Catalog, Rank, load_catalog, yaml_files
from optimizer.library.discovery import installed
from optimizer.library.schema import AnnotationFile


@dataclass(frozen=True)
class Installed:
    library: str
    path: Path
    origin: str
    """In words, such as `shipped` or `package mylib`."""
    meanings: tuple[str, ...]
    effects: tuple[str, ...]
    unfinished: tuple[str, ...]
    """The names of the routines of each kind."""


@dataclass(frozen=True)
class Inventory:
    files: tuple[Installed, ...]
    """A later one overrides."""
    errors: tuple[InputError, ...]
    """Of the files that do not load."""


def list_annotations(annotations: Iterable[Path | str] = (), flags: Sequence[str] = ()) -> Inventory:
    """The folders of `-I` among the `flags` are searched too."""
    found = [(each.path, each.origin) for each in installed(_folders(flags))]
    found += [(file, "--annotations") for path in annotations for file in yaml_files(Path(path))]
    files, errors = [], []
    for path, origin in found:
        try:
            document = yamlfile.load(path, AnnotationFile)
            routines = [each for each in Catalog().add(document, shipped=False) if not each.internal]
        except InputError as error:
            errors.append(error)
            continue
        meanings = tuple({each.name: None for each in routines if each.means})
        effects = tuple({each.name: None for each in routines if each.effects})
        drafts = (name for each in document.value.functions if each.unfinished for name in each.names or (each.name,))
        files.append(Installed(document.value.library, path, origin, meanings, effects, tuple(drafts)))
    return Inventory(tuple(files), tuple(errors))


def whole_catalog(annotations: Iterable[Path | str], flags: Sequence[str]) -> Catalog:
    """With every installed file that loads."""
    catalog = load_catalog([Path(each) for each in annotations])
    for each in installed(_folders(flags), shipped=False):
        try:
            catalog.add(yamlfile.load(each.path, AnnotationFile), shipped=False, rank=Rank.FOUND, origin=each.origin)
        except InputError:
            continue
    return catalog


def inventory_text(files: Sequence[Installed], *, routines: bool = False) -> str:
    """A table of the files or, with `routines`, of their routines."""
    if routines:
        rows = [("Routine", "Has", "Library", "From")]
        for each in files:
            kinds = {"a meaning": each.meanings, "effects": each.effects, "nothing yet": each.unfinished}
            rows += [(name, kind, each.library, each.origin) for kind, names in kinds.items() for name in names]
        return _table(rows)
    counted = [
        (
            each.library,
            *(str(len(n)) for n in (each.meanings, each.effects, each.unfinished)),
            each.origin,
            shown(each.path),
        )
        for each in files
    ]
    return _table([("Library", "Meanings", "Effects", "Unfinished", "From", "File"), *counted])


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)


def _folders(flags: Sequence[str]) -> list[Path]:
    return [Path(flag.value) for flag in parse_flags(expand(flags, Path.cwd())) if flag.name in SEARCH_PATHS]
