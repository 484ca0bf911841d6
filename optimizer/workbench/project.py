"""What is open, and the files under its folder. Every name that comes from outside is checked here."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend.commands import CompileCommand, find_commands, is_header
from optimizer.frontend.flags import anchored, expand, parse_flags
from optimizer.options import Options
from optimizer.scope.config import load_config
from optimizer.verification.program import Program

DATABASE = "compile_commands.json"
_LONGEST_NAME = 255


@dataclass(frozen=True)
class Project:
    """All its paths are absolute. The work is done in `root`, so a name is also a path."""

    root: Path
    """Without links."""
    names: tuple[str, ...]
    """Of the sources, from `root`."""
    is_folder: bool
    is_whole: bool
    """Whether those are all the sources of the database."""
    build: Path | None
    flags: tuple[str, ...] | None
    options: Options
    program: Program | None
    jobs: int | None

    @property
    def _prefix(self) -> str:
        """Paths are compared as text, which for a thousand sources is much quicker."""
        return f"{str(self.root).rstrip('/')}/"

    def holds(self, path: Path | str) -> bool:
        return f"{os.path.realpath(self.root / path)}/".startswith(self._prefix)

    def path(self, name: str) -> Path:
        """A link is followed anew each time, as it may have changed."""
        try:
            is_inside = not Path(name).is_absolute() and ".." not in Path(name).parts and self.holds(name)
            if any(len(os.fsencode(part)) > _LONGEST_NAME for part in Path(name).parts):
                raise ValueError
        except ValueError:
            raise InputError(ascii(name), 0, "no file can have this name") from None
        if not is_inside:
            raise InputError(name, 0, "it lies outside the folder that is open")
        return self.root / name

    def source(self, name: str) -> Path:
        path = self.path(name)
        if name not in self.names and not (self.is_folder and is_header(path)):
            raise InputError(name, 0, "it is none of the sources that are open")
        return path

    def name(self, path: Path | str) -> str:
        """One outside the folder stays absolute."""
        folder, name = os.path.split(self.root / path)
        return f"{os.path.realpath(folder).rstrip('/')}/{name}/".removeprefix(self._prefix)[:-1] or "."

    def names_inside(self, paths: Iterable[Path | str]) -> list[str]:
        return [name for name in map(self.name, paths) if name[0] != "/" and self.holds(name)]

    def others(self, *suffixes: str) -> Iterator[str]:
        """The files with these endings. For one source, those beside it and in the folder `annopt` there."""
        for folder, inner, files in os.walk(self.root):
            inner[:] = sorted(each for each in inner if (each[0] != "." if self.is_folder else each == "annopt"))
            found = (Path(folder, each) for each in sorted(files) if each.lower().endswith(suffixes))
            yield from (str(path.relative_to(self.root)) for path in found if self.holds(path))

    def stamp(self, names: Iterable[str]) -> str:
        """Of what these files hold now. One that is missing does not count."""
        present = (name for name in names if os.path.lexists(self.path(name)))
        return stamp_of({name: read_source(self.path(name)) for name in present})


def stamp_of(texts: Mapping[str, bytes]) -> str:
    return hashlib.sha256(ascii(sorted(texts.items())).encode()).hexdigest() if texts else ""


def changed(name: str) -> InputError:
    return InputError(name, 0, "it has changed on disk since it was shown, so it was not overwritten")


def open_project(
    path: Path,
    build: Path | None,
    flags: Sequence[str] | None,
    options: Options,
    program: Program | None,
    jobs: int | None,
) -> Project:
    path = Path(os.path.realpath(path))
    if path.name == DATABASE:
        path, build = path.parent, build or path
    root = path if (is_folder := os.path.isdir(path)) else path.parent  # noqa: PTH112
    config = load_config(options.config_file(root))
    # Commands from a folder above would not find their files in a copy of this one.
    if program is None and (own := config.settings.program) and (config.folder == root or options.config is not True):
        program = Program(own.build, own.run, own.ignore)
    if not is_folder:
        read_source(path)
    elif not (build := build or config.path(config.settings.build) or _database_in(root)):
        raise InputError(path, 0, f"there is no {DATABASE} here or in build/; name a source, or the build with -p")
    found = find_commands([] if is_folder else [path], build, flags)
    if not is_folder and isinstance(found[0], InputError):
        raise found[0]
    given = None if flags is None else tuple(_from_anywhere(flags))
    project = Project(root, (), is_folder, False, build and build.absolute(), given, _absolute(options), program, jobs)
    files = [each.file if isinstance(each, CompileCommand) else each.path for each in found]
    names = sorted(project.names_inside(files))
    if not names:
        raise InputError(path, 0, "no source of the database lies here; name the project's folder, and this with -p")
    return replace(project, names=tuple(names), is_whole=is_folder and len(names) == len(files))


def _database_in(folder: Path) -> Path | None:
    return next((each for each in (folder, folder / "build") if (each / DATABASE).is_file()), None)


def _from_anywhere(flags: Sequence[str]) -> Iterator[str]:
    here = Path.cwd()
    for flag in parse_flags(expand(flags, here)):
        if flag.is_input or flag.name == "-L":
            yield str(here / flag.name) if flag.is_input else f"-L{here / flag.value}"
        else:
            yield from anchored(flag, here)


def _absolute(options: Options) -> Options:
    def placed(path: Path | str) -> Path:
        return Path(path).absolute()

    return replace(
        options,
        annotations=tuple(map(placed, options.annotations)),
        patterns=tuple(map(placed, options.patterns)),
        data={name: placed(path) for name, path in options.data.items()},
        lock=options.lock and placed(options.lock),
        profile=options.profile and placed(options.profile),
        config=options.config if isinstance(options.config, bool) else placed(options.config),
    )
