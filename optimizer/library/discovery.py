"""Find the annotation files that nobody names: beside headers, under `share/annopt`, and in Python packages.

Nothing that is found is run, and no package is imported. docs/distribution.md has the places and their order.
"""

from __future__ import annotations

import codecs
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata, resources
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from optimizer.yamlfile import MAX_BYTES

ENTRY_POINTS = "annopt.annotations"
SUFFIXES = (".yaml", ".yml")

Kind = Literal["annotations", "pattern", "schedule", ""]
_FOLDER = "annopt"
_KEY = r"""["']?(format|library|functions|recipe|steps)["']?[ \t]*:"""
_FIRST = re.compile(r"^( *)(?![#%]|---)(\S)", re.MULTILINE)


@dataclass(frozen=True)
class Found:
    path: Path
    origin: str
    """In words, such as `package mylib`."""
    kind: Kind = "annotations"
    beside: tuple[str, ...] = ()
    """The included headers in whose folder it lies. If there is none, it is installed for any program."""
    is_named: bool = False
    """Whether it is named after one of them."""


def installed(folders: Iterable[Path] = (), *, shipped: bool = True) -> list[Found]:
    """The annotation files that any source may use, and those for the `-I` `folders`. A later one overrides."""
    finder = Finder()
    own = finder.within(Path(str(resources.files("optimizer.annotations"))), "shipped") if shipped else ()
    return [each for each in (*own, *finder.find_all(folders)) if each.kind == "annotations"]


def kind_of(text: str, *, is_sure: bool = False) -> Kind:
    """Judged by the keys alone, so that a file with a fault is still told from one that is none of annopt's."""
    indent, first = found.groups() if (found := _FIRST.search(text)) else ("", "")
    keys = set(re.findall((r"[{,]\s*" if first == "{" else f"(?m)^{indent}") + _KEY, text))
    if keys >= {"format", "library", "functions"}:
        return "annotations"
    if is_sure:
        return ""
    if keys & {"library", "functions"}:
        return "annotations"
    return "" if "format" not in keys else "pattern" if "recipe" in keys else "schedule" if "steps" in keys else ""


def text_of(path: Path) -> str:
    """Of a YAML file. Empty if it is no plain file, or cannot be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError:
        return ""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", "replace")


class Finder:
    """For one run: it reads each folder and file once."""

    def __init__(self) -> None:
        self.seen: dict[tuple[str, Path], object] = {}
        """What the searches have looked at, and how they found it."""
        self.text = cache(text_of)
        self._listing = cache(_listing)
        self._state = cache(self._state_of)

    def is_current(self, seen: Mapping[tuple[str, Path], object]) -> bool:
        """Whether the searches of an earlier run would find the same now."""
        return all(self._state(*key) == state for key, state in seen.items())

    @cached_property
    def roots(self) -> tuple[tuple[Path, str], ...]:
        """The places that serve every source, each with its origin. A later one overrides."""
        system = (os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(os.pathsep)
        user = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")  # noqa: PTH111
        listed = os.environ.get("ANNOPT_PATH", "").split(os.pathsep)
        environments = dict.fromkeys((os.environ.get("CONDA_PREFIX"), os.environ.get("VIRTUAL_ENV"), sys.prefix))
        return (
            *((Path(folder, _FOLDER), "system") for folder in reversed(system) if folder),
            (Path(user, _FOLDER), "user"),
            *((Path(prefix, "share", _FOLDER), "Python environment") for prefix in environments if prefix),
            *sorted(_packages(), key=lambda each: each[1]),
            *((Path(folder).absolute(), "ANNOPT_PATH") for folder in reversed(listed) if folder),
        )

    def find(self, headers: Iterable[str], folders: Sequence[str]) -> list[Found]:
        """For a source that includes `headers`, and has `folders` on its search path. A later one overrides."""
        by_folder: dict[str, list[str]] = {}
        for header in headers:
            # A header may be a link into the tree of its library.
            for name in dict.fromkeys((header, os.path.realpath(header) if os.path.islink(header) else header)):  # noqa: PTH114
                by_folder.setdefault(os.path.dirname(name), []).append(name)  # noqa: PTH120
        real = {folder: Path(os.path.realpath(folder)) for folder in (*folders, *by_folder)}
        found = [each for root, origin in self.roots for each in self.within(root, origin)]
        # Where `include` is a link, the prefix may be on either side of it.
        both = {folder: (Path(os.path.abspath(folder)), path) for folder, path in real.items()}  # noqa: PTH100
        prefixes = [prefix for folder in folders for path in both[folder] for prefix in (path.parent, path)]
        above = (up for pair in both.values() for path in pair for up in (path, *path.parents))
        prefixes += [up.parent for up in above if up.name == "include"]
        shared = {root for root, _ in self.roots}
        for prefix in reversed(dict.fromkeys(prefixes)):
            if (root := prefix / "share" / _FOLDER) not in shared:
                found += self.within(root, f"prefix {prefix}")
        for folder in reversed(folders):
            found += self._beside(real[folder], ())
        for folder, names in by_folder.items():
            found += self._beside(real[folder], names)
        return list(_last_of_each(found))[::-1]

    def find_all(self, folders: Iterable[Path]) -> list[Found]:
        """As for a source that includes every header in `folders`, and in the folders directly below."""
        names = [str(folder.absolute()) for folder in folders]
        headers = (
            path for name in names for pattern in ("*/*.h*", "*.h*") for path in sorted(Path(name).glob(pattern))
        )
        return self.find(map(str, headers), names)

    def within(self, place: Path, origin: str, beside: tuple[str, ...] = (), *, depth: int = 1) -> Iterator[Found]:
        """The place itself if it is a file; or else its files by name, and those of its subfolders."""
        if place.suffix.lower() in SUFFIXES:
            if kind := kind_of(self._read(place)):
                yield Found(place, origin, kind, beside)
        elif depth >= 0:
            for name in self._look("all", place):
                yield from self.within(place / name, origin, beside, depth=depth - 1)

    def _beside(self, folder: Path, headers: Sequence[str]) -> Iterator[Found]:
        """From the least particular name to the most."""
        if not (names := self._look("own", folder)):
            return
        stems = {Path(header).stem.lower(): header for header in headers}
        origin = f"beside {Path(headers[0]).name}" if headers else f"in {folder}"
        for name in names:
            if name.lower() in (_FOLDER, *(_FOLDER + suffix for suffix in SUFFIXES)):
                yield from self.within(folder / name, origin, tuple(headers))
        for ending in ("", f".{_FOLDER}"):
            for name in names:
                stem = Path(name).stem.lower()
                header = stems.get(stem.removesuffix(ending)) if stem.endswith(ending) else None
                if header and (kind := kind_of(self._read(folder / name), is_sure=not ending)):
                    yield Found(folder / name, f"beside {Path(header).name}", kind, tuple(headers), is_named=True)

    def _read(self, path: Path) -> str:
        self._look("text", path)
        return self.text(path)

    def _look(self, what: str, path: Path) -> tuple[str, ...]:
        self.seen[what, path] = state = self._state(what, path)
        return state

    def _state_of(self, what: str, path: Path) -> tuple[str, ...]:
        """A file's digest, all names in a folder of annopt's, or annopt's own names in another folder."""
        if what == "text":
            return (hashlib.sha256(self.text(path).encode()).hexdigest(),)
        names = self._listing(path)
        return names if what == "all" else tuple(n for n in names if n == _FOLDER or n.lower().endswith(SUFFIXES))


def _last_of_each(found: Sequence[Found]) -> Iterator[Found]:
    """In reverse. A file that is found in several ways has the rank of the last."""
    known = set()
    for each in reversed(found):
        if (real := os.path.realpath(each.path)) not in known:
            known.add(real)
            yield each


def _listing(folder: Path) -> tuple[str, ...]:
    try:
        return tuple(sorted(name for name in os.listdir(folder) if not name.startswith((".", "__"))))  # noqa: PTH208
    except OSError:
        return ()


def _packages() -> Iterator[tuple[Path, str]]:
    """`find_spec` imports the parents of a dotted name, so it gets only the first part."""
    for entry in metadata.entry_points(group=ENTRY_POINTS):
        module, _, inner = (part.strip() for part in entry.value.partition(":"))
        top, *rest = module.split(".")
        if not top.isidentifier() or top == "__main__" or (spec := find_spec(top)) is None:
            continue
        origin = f"package {entry.dist.name if entry.dist else top}"
        for location in spec.submodule_search_locations or [(spec.origin or top).removesuffix(".py")]:
            place = Path(location, *rest)
            if place.with_suffix(".py").is_file() and (rest or inner) and not place.is_dir():
                place = place.parent
            yield (place / inner if (place / inner).exists() else place).absolute(), origin
