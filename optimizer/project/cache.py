"""Results of earlier runs. One holds for as long as every file that went into it has the same content."""

from __future__ import annotations

import fcntl
import hashlib
import os
import pickle
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path

from optimizer.backend import markers
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.flags import SEARCH_PATHS, parse_flags
from optimizer.frontend.toolchain import clang_arguments, predefined_values

FORMAT = 1
KEEP_DAYS = 30
_DAY = 24 * 3600
_CLOCK_TICK = 0.02
"""A file's times may lag the clock by this much."""


@dataclass(frozen=True)
class _Entry:
    version: str
    files: tuple[str, ...]
    folders: tuple[str, ...]
    """Where a new header could hide one of `files`."""
    state: str
    value: object


def cache_folder() -> Path | None:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    chosen = os.environ.get("ANNOPT_CACHE") or str(Path(home, "annopt"))
    return None if chosen == "off" else Path(chosen, f"v{FORMAT}")


class Cache:
    """For one run. A cache that cannot be read or written only costs time."""

    def __init__(self) -> None:
        self._folder = cache_folder()
        self._start = time.time() - _CLOCK_TICK
        self._content = cache(_content)
        self._listing = cache(_listing)
        self._changed_at = cache(_changed_at)

    def get(self, key: str) -> object | None:
        if self._folder is None:
            return None
        try:
            entry = pickle.loads((self._folder / key).read_bytes())
            if entry.version != version() or entry.state != self._state(entry.files, entry.folders):
                return None
            (self._folder / key).touch()
        except Exception:  # A damaged pickle can raise anything.
            return None
        return entry.value  # type: ignore[no-any-return]

    def put(self, key: str, value: object, files: Iterable[str], commands: Iterable[CompileCommand]) -> None:
        """`files` were read or looked for, under `commands`. Nothing is kept if one changed during this run."""
        files = tuple(sorted({os.path.join(os.getcwd(), file) for file in files}))  # noqa: PTH109, PTH118
        if self._folder is None or any(self._changed_at(file) >= self._start for file in files):
            return
        searched = ((c.directory, flag) for c in commands for flag in parse_flags(c.flags) if flag.name in SEARCH_PATHS)
        folders = {str((directory / flag.value).absolute()) for directory, flag in searched}
        listed = tuple(sorted(folders.union(map(os.path.dirname, files))))
        entry = _Entry(version(), files, listed, self._state(files, listed), value)
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            temporary = self._folder / f"{key}.{os.getpid()}"
            temporary.write_bytes(pickle.dumps(entry))
            temporary.replace(self._folder / key)

    @contextmanager
    def exclusive(self, key: str) -> Iterator[None]:
        """The compiler launchers of a parallel build wait for the first to do the work that they share."""
        with ExitStack() as stack:
            if self._folder:
                with suppress(OSError):
                    self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                    # Unlike `flock`, this lock is not handed to children, which may outlive the run.
                    fcntl.lockf(stack.enter_context((self._folder / f"{key}.lock").open("w")), fcntl.LOCK_EX)
            yield

    def prune(self) -> None:
        """Once a day, drops what has long been unused."""
        if self._folder is None or _changed_at(str(mark := self._folder / "pruned")) > self._start - _DAY:
            return
        with suppress(OSError):
            mark.touch()
            for path in self._folder.iterdir():
                if path.stat().st_mtime < self._start - KEEP_DAYS * _DAY:
                    path.unlink()

    def _state(self, files: tuple[str, ...], folders: tuple[str, ...]) -> str:
        names = {name for file in files for name in file.split(os.sep)[-2:]}  # noqa: PTH206
        present = [(folder, name) for folder in folders for name in sorted(self._listing(folder) & names)]
        inner = [sorted(self._listing(f"{folder}{os.sep}{name}") & names) for folder, name in present]
        return _hash([list(map(self._content, files)), present, inner])


def key_of(kind: str, command: CompileCommand, *rest: object) -> str:
    """Raises `InputError` if the compiler does not run."""
    compiler = (clang_arguments(command), sorted(predefined_values(command).items()))
    return f"{kind}-{_hash([command, command.file.absolute(), compiler, rest])}"


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def _content(file: str) -> str:
    """annopt's own text does not count, so a run after `--in-place` finds all it needs."""
    try:
        return hashlib.sha256(markers.revert(Path(file).read_bytes(), Path(file))).hexdigest()
    except (OSError, InputError) as error:
        return type(error).__name__


def _listing(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))  # noqa: PTH208
    except OSError:
        return frozenset()


def _changed_at(file: str) -> float:
    try:
        return Path(file).stat().st_ctime
    except OSError:
        return 0.0


@cache
def version() -> str:
    """Of annopt's own code and data."""
    digest = hashlib.sha256()
    for package in ("optimizer", "optimizer.annotations", "optimizer.patterns", "optimizer.templates"):
        for path in sorted(Path(str(resources.files(package))).rglob("*")):
            if path.suffix in (".py", ".yaml", ".j2", ".h"):
                digest.update(path.read_bytes())
    return digest.hexdigest()
