"""Build the two test programs of a file under the sanitizers: one with the original texts, one with the rewritten."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import get_args

from optimizer.backend.rendering import environment
from optimizer.conformance.compilers import Toolchain
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand, command_of
from optimizer.frontend.entries import Kind
from optimizer.frontend.flags import FORCED_INCLUDES, SEARCH_PATHS, Flag, parse_flags
from optimizer.library.catalog import Library
from optimizer.verification import driver
from optimizer.verification.driver import Driver, DriverError, Table
from optimizer.verification.mirror import Mirror
from optimizer.verification.objects import Recipe, objects_source
from optimizer.verification.project import Project
from optimizer.verification.subjects import Subject, sites_of

_SECONDS = 900
_SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize=vptr", "-fno-sanitize-recover=all", "-fopenmp")
_ZEROED = "-ftrivial-auto-var-init=zero"
"""So that a variable which the original leaves unset is the same in both programs. Older compilers lack it."""
_LINKING = re.compile(r"-l.*|-L|-Wl,.*|-Xlinker|-rdynamic|-pthread|-[uzT]")
_DROPPED = re.compile(
    r"-M.*|-W(?![ap],).*|-pedantic.*|-O[0-3sgz]?|-g.*|-[xSE]|-static.*|-shared|-save-temps.*|-?-coverage|-pg"
    r"|-f(no-)?(sanitize|lto|profile|test-coverage|openmp$|syntax-only|opt-info|dump).*"
)
_CLOCKS = {
    "omp_get_wtime": "1.0",
    "MPI_Wtime": "1.0",
    "clock": "1000000L",
    **{f"_ZNSt6chrono3_V212{name}_clock3nowEv": "1000000000L" for name in ("steady", "system")},
}
"""Those that take no argument, with what they return after one second."""
_WRAPPED = ("main", "clock_gettime", "timespec_get", "gettimeofday", "time", *_CLOCKS)
_UNDEFINED = re.compile(r"undefined (?:reference to (?:symbol )?[`']|symbol: )([\w.$]+)")
_NOT_FOUND = re.compile(r"(?:cannot find|unable to find library) (-l[^\s:]+)")
_ABSENT_SIZE = 2**16
_SOURCES = re.compile(r"\.(c|cc|cp|cpp|cxx|c\+\+|C|CPP)")


@dataclass
class _Side:
    mirror: Mirror
    objects: dict[CompileCommand, Path | None] = field(default_factory=dict)
    """Of other files. None if one does not compile."""


class Builder:
    def __init__(self, subjects: Sequence[Subject], project: Project, scratch: Path) -> None:
        self._project = project
        self._scratch = scratch
        self._sites = len(sites_of(subjects))
        self._sides = [
            _Side(Mirror(scratch / "before", {subject.path: subject.before for subject in subjects})),
            _Side(Mirror(scratch / "after", {subject.path: subject.counted() for subject in subjects})),
        ]
        self._count = 0
        self._compiled: dict[tuple[str, ...], Path] = {}

    def start(self, command: CompileCommand, tables: Sequence[Table], recipes: Sequence[Recipe]) -> list[Driver | str]:
        """The two programs, or for the second why it does not compile. Raises `DriverError` for any other failure."""
        places = max(len(table.places) for table in tables) + 1
        harness = self._write(
            "harness",
            tables=tables,
            is_cxx=command.language == "c++",
            kinds=get_args(Kind),
            has_containers=any(place.kind == "container" for table in tables for place in table.places),
        )
        with ThreadPoolExecutor(min(self._project.jobs, 2)) as pool:
            pending = [pool.submit(self._compile, command, side, self._fresh(".o"), harness) for side in self._sides]
            shared = [self._driver(command, places), *([self._objects(command, recipes)] if recipes else [])]
        sizes = {each.symbol: each.place.size for table in tables for each in table.entry.variables}
        libraries = [recipe.library for recipe in recipes]
        started: list[Driver | str] = []
        for side, compiled in zip(self._sides, pending, strict=True):
            if started and (error := compiled.exception()):
                return [*started, str(error)]
            program, absent = self._link(command, side, [compiled.result(), *shared], libraries, sizes)
            started.append(Driver(program, absent, self._sites, places))
        return started

    def _fresh(self, suffix: str = "") -> Path:
        self._count += 1
        return self._scratch / f"{self._count}{suffix}"

    def _write(self, template: str, **values: object) -> Path:
        text = environment().get_template(f"verify/{template}.c.j2").render(values)
        (path := self._fresh(".c")).write_bytes(f"{text}\n".encode(errors="surrogateescape"))
        return path

    def _compile(self, command: CompileCommand, side: _Side, output: Path, harness: Path | None = None) -> Path:
        mirror, source = side.mirror, side.mirror.of(command.file)
        words = [command.compiler, *_flags(command, mirror), f"-iquote{mirror.of(command.file.parent)}"]
        words += [] if any(flag.startswith(("-march=", "-mcpu=")) for flag in command.flags) else ["-march=native"]
        words += [] if "-Ofast" in command.flags else ["-O1"]
        words += [*_SANITIZERS, "-w", "-ffunction-sections", "-fdata-sections", f"-ffile-prefix-map={mirror.root}="]
        words += ["-fno-access-control"] if command.language == "c++" else []
        words += ["-include", str(source)] if harness else []
        words += ["-x", command.language, "-c", str(harness or source), "-o", str(output)]
        done = _execute([*words, _ZEROED], command.directory)
        if done.returncode and _ZEROED in done.stderr:
            done = _execute(words, command.directory)
        if done.returncode:
            raise DriverError(f"it does not compile: {_complaint(done.stderr).replace(str(mirror.root), '')}")
        return output

    def _plain(self, command: CompileCommand, source: Path, flags: Sequence[str] = ()) -> Path:
        """Of C that needs no sanitizer. The same text is compiled once."""
        if (key := (command.compiler, source.read_text(errors="replace"), *flags)) not in self._compiled:
            output = self._fresh(".o")
            words = [command.compiler, *flags, "-w", "-fPIC", "-x", "c", "-c", str(source), "-o", str(output)]
            if (done := _execute(words, command.directory)).returncode:
                raise DriverError(f"its test program does not compile: {_complaint(done.stderr)}")
            self._compiled[key] = output
        return self._compiled[key]

    def _driver(self, command: CompileCommand, places: int) -> Path:
        names = {"kinds": Kind, "modes": driver.Mode, "patterns": driver.Pattern, "endings": driver.Ending}
        sizes = {"places": places, "sites": self._sites, "settings": driver.SETTINGS, "streams": driver.STREAMS}
        source = self._write("driver", **{key: get_args(each) for key, each in names.items()}, **sizes, clocks=_CLOCKS)
        return self._plain(command, source, ["-O1", "-std=gnu11"])

    def _objects(self, command: CompileCommand, recipes: Sequence[Recipe]) -> Path:
        (source := self._fresh(".c")).write_text(objects_source(recipes))
        own = [flag for flag in parse_flags(command.flags) if flag.name in (*SEARCH_PATHS, "-D", "-U")]
        libraries = list(dict.fromkeys(recipe.library for recipe in recipes))
        near = [f"-idirafter{path.parent.absolute()}" for path in (command.file, *(each.path for each in libraries))]
        return self._plain(command, source, [*_words([*own, *_described(libraries)]), *near])

    def _link(
        self,
        command: CompileCommand,
        side: _Side,
        objects: list[Path],
        libraries: list[Library],
        sizes: dict[str, int],
    ) -> tuple[Path, list[str]]:
        """What is still undefined is sought in the project, then in the annotations' libraries, and then stubbed."""
        (folder := self._fresh()).mkdir()
        catalog = self._project.setup.for_file(command.file).catalog
        own, absent, lost = {os.path.realpath(command.file)}, dict[str, int](), set[str]()
        given, commands = [], [command]
        for flag in self._project.flags:
            if flag.is_input and _SOURCES.fullmatch((path := Path(flag.name).absolute()).suffix):
                words = [command.compiler if path.suffix == command.file.suffix else "cc", *_words(self._project.flags)]
                commands += [] if os.path.realpath(path) in own else [command_of(path, Path.cwd(), words)]
                own.add(os.path.realpath(path))
            elif flag.is_input or _LINKING.fullmatch(flag.name):
                given.append(flag)
        objects += [self._compile(each, side, self._fresh(".o")) for each in commands[1:]]
        while True:
            described = [*_described(libraries), *parse_flags(word for each in libraries for word in each.link)]
            flags = [*sorted(given, key=lambda flag: flag.name.startswith("-l")), *described]
            flags = [flag for flag in flags if "".join(flag.words) not in lost]
            stubs = self._plain(command, self._write("absent", symbols=absent))
            words = [command.compiler, *_SANITIZERS, *map(str, [*objects, stubs]), *_words(flags), *_run_paths(flags)]
            words += ["-lstdc++"] if any(each.language == "c++" for each in commands) else []
            words += ["-lm", "-Wl,--gc-sections,--no-demangle,--allow-multiple-definition", "-o", str(folder / "test")]
            if not (done := _execute([*words, *(f"-Wl,--wrap={name}" for name in _WRAPPED)], Path.cwd())).returncode:
                return folder / "test", list(absent)
            if missing := set(_NOT_FOUND.findall(done.stderr)) - lost:
                if named := missing.intersection("".join(flag.words) for flag in given):
                    raise InputError(min(named), 0, "the linker cannot find this library")
                lost |= missing
                continue
            symbols = [each for each in dict.fromkeys(_UNDEFINED.findall(done.stderr)) if each not in absent]
            files = {os.path.realpath(c.file): c for each in symbols for c in self._project.definers(each)}
            annotated = dict.fromkeys(catalog[symbol][0].library for symbol in symbols if symbol in catalog)
            if more := [each for file, each in files.items() if file not in own]:
                own |= files.keys()
                commands += more
                objects += filter(None, map(partial(self._other, side), more))
            elif new := [each for each in annotated if each not in libraries]:
                libraries += new
            elif symbols:
                absent |= {symbol: sizes.get(symbol, _ABSENT_SIZE) for symbol in symbols}
            else:
                raise DriverError(f"its test program does not link: {_complaint(done.stderr)}")

    def _other(self, side: _Side, command: CompileCommand) -> Path | None:
        if command not in side.objects:
            try:
                side.objects[command] = self._compile(command, side, self._fresh(".o"))
            except DriverError:
                side.objects[command] = None  # A function that needs it is then listed with the symbol.
        return side.objects[command]


def _flags(command: CompileCommand, mirror: Mirror) -> list[str]:
    words: list[str] = []
    for flag in parse_flags(command.flags):
        path = command.directory / flag.value
        if flag.name in SEARCH_PATHS or (flag.name in FORCED_INCLUDES and path.is_file()):
            words += [flag.name, str(mirror.of(path))]
        elif flag.name == "-pthread" or not (_DROPPED.fullmatch(flag.name) or _LINKING.fullmatch(flag.name)):
            words += flag.words
    return words


def _described(libraries: Sequence[Library]) -> list[Flag]:
    """The flags of their `testing`. The user's own may do without a package that `pkg-config` lacks."""
    flags: list[Flag] = []
    for library in libraries:
        with suppress(InputError):
            flags += [flag for flag in Toolchain.of([library], ()).described if flag.name != "-idirafter"]
    return flags


def _run_paths(flags: Sequence[Flag]) -> list[str]:
    folders = [Path(flag.value) for flag in flags if flag.name == "-L"]
    folders += [Path(flag.name).parent for flag in flags if flag.is_input and ".so" in Path(flag.name).suffixes]
    return [word for folder in folders for word in ("-Xlinker", "-rpath", "-Xlinker", str(folder.absolute()))]


def _words(flags: Iterable[Flag]) -> list[str]:
    """An input may be opened again from another folder, as a shared library is."""
    return [word for flag in flags for word in ([str(Path(flag.name).absolute())] if flag.is_input else flag.words)]


def _execute(words: Sequence[str], folder: Path) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            words,
            cwd=folder,
            env=os.environ | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DriverError(f"`{words[0]}` fails: {getattr(error, 'strerror', 'it does not end in time')}") from error


def _complaint(stderr: str) -> str:
    lines = stderr.splitlines()
    return next((line for line in lines if re.search(r"error|cannot|undefined", line)), "".join(lines[:1]))[:400]
