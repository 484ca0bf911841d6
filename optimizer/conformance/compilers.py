"""Build a test program from the user's flags, which may name sources, objects and libraries."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from optimizer.errors import InputError
from optimizer.frontend.flags import Flag, expand, parse_flags
from optimizer.library.catalog import Library

_SECONDS = 600
_LINKING = re.compile(r"-l.*|-L|-Wl,.*|-Xlinker|-static.*|-rdynamic|-[uzT]")
# These would change what the test's own code computes, or how it is traced.
_LIBRARY_ONLY = re.compile(r"-O.*|-W.*|-pedantic.*|-std=.*|-ansi|-x|-f(no-)?(sanitize|fast-math|finite|lto|openmp).*")
_NOT_A_PROGRAM = ("-o", "-c", "-S", "-E", "-shared")
_RUNTIMES = {r"\.(cc|cp|cpp|cxx|c\+\+|C|CPP)": "-lstdc++", r"(?i)\.(f|for|f90|f95|f03|f08)": "-lgfortran"}
_COMPLAINT = re.compile(r"error|undefined|cannot find|multiple definition", re.IGNORECASE)
_LOCATED = re.compile(r"^(.+?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Toolchain:
    path: Path
    """The annotation file, which is named for a failure that has no place of its own."""
    given: tuple[Flag, ...]
    """Those of the command."""
    described: tuple[Flag, ...]
    """Those of the annotation files, less `link`."""
    link: tuple[str, ...]

    @classmethod
    def of(cls, libraries: Sequence[Library], flags: Sequence[str]) -> Toolchain:
        """The first library is the one under test."""
        path = libraries[0].path
        given = tuple(parse_flags(expand(flags, Path.cwd())))
        for flag in given:
            if flag.name in _NOT_A_PROGRAM:
                raise InputError(path, 0, f"`{flag.name}` cannot be among the flags: the test builds its own program")
            if flag.is_input and not Path(flag.name).is_file():
                raise InputError(flag.name, 0, "there is no such file")
        words = [word for library in libraries for word in _described(library)]
        folders = [
            *(Path(flag.name).parent for flag in given if flag.is_input),
            *(own.path.parent for own in libraries),
        ]
        words += [f"-idirafter{folder}" for folder in dict.fromkeys([*folders, Path()])]
        return cls(path, given, tuple(parse_flags(words)), libraries[0].link)

    @property
    def compiler(self) -> list[str]:
        return os.environ.get("CC", "").split() or ["cc"]

    @property
    def header_flags(self) -> list[str]:
        """Those with which the library's headers are read."""
        return _words(
            flag
            for flag in (*self.given, *self.described)
            if not (flag.is_input or _LINKING.fullmatch(flag.name) or _LIBRARY_ONLY.fullmatch(flag.name))
        )

    def link_program(self, objects: Sequence[Path], program: Path, extra: Sequence[str] = ()) -> None:
        """Compiles the sources among the flags too. These may stand in for a `link` that is not installed."""
        flags = (*self.given, *self.described)
        inputs = [Path(flag.name) for flag in flags if flag.is_input]
        folders = [Path(flag.value) for flag in flags if flag.name == "-L"]
        folders += [path.parent for path in inputs if ".so" in path.suffixes]
        paths = [word for folder in folders for word in ("-Xlinker", "-rpath", "-Xlinker", str(folder.absolute()))]
        runtimes = [name for suffix, name in _RUNTIMES.items() if any(re.fullmatch(suffix, p.suffix) for p in inputs)]
        # Sources and objects precede the libraries that they need, wherever the user put them. `-x` keeps its place.
        ordered = sorted(flags, key=lambda flag: not (flag.name == "-x" or (flag.is_input and not _is_library(flag))))
        command = [*self.compiler, *map(str, objects), *_words(ordered), *paths, "-o", str(program)]
        last = [*extra, *runtimes, "-lm"]
        try:
            self.run([*command, *self.link, *last])
        except InputError as error:
            if not (self.link and "cannot find -l" in error.cause and self.given):
                raise
            self.run([*command, *last])

    def run(self, command: Sequence[str | Path]) -> None:
        """A compiler's first error is raised at its own place."""
        done = _execute([str(word) for word in command], self.path, 0)
        if done.returncode == 0:
            return
        if located := _LOCATED.search(done.stderr):
            raise InputError(located[1], int(located[2]), located[3])
        if missing := dict.fromkeys(re.findall(r"undefined (?:reference to `|symbol: )([^'\n]+)", done.stderr)):
            names = ", ".join(f"`{name}`" for name in list(missing)[:8]) + (" and more" if len(missing) > 8 else "")
            raise InputError(self.path, 0, f"nothing defines {names}; name the library or its sources after `--`")
        lines = [line for line in done.stderr.splitlines() if _COMPLAINT.search(line)] or done.stderr.splitlines()
        raise InputError(self.path, 0, f"the test does not build: {lines[0] if lines else shlex.join(done.args)}")


def _is_library(flag: Flag) -> bool:
    return not {".a", ".so"}.isdisjoint(Path(flag.name).suffixes)


def _words(flags: Iterable[Flag]) -> list[str]:
    return [word for flag in flags for word in flag.words]


def _described(library: Library) -> list[str]:
    if (testing := library.document.value.testing) is None:
        return []
    if not testing.packages:
        return list(testing.flags)
    line = library.document.line("testing", "packages")
    done = _execute(["pkg-config", "--cflags", "--libs", "--", *testing.packages], library.path, line)
    if done.returncode:
        raise InputError(library.path, line, f"pkg-config fails: {done.stderr.strip().partition(chr(10))[0]}")
    return [*testing.flags, *shlex.split(done.stdout)]


def _execute(command: list[str], path: Path, line: int) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=os.environ | {"LC_ALL": "C"},
            timeout=_SECONDS,
            check=False,
        )
    except OSError as error:
        raise InputError(path, line, f"cannot run `{command[0]}`: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise InputError(path, line, f"`{command[0]}` did not end in {_SECONDS} s") from None
