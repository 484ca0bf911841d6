"""How each source file is compiled: from the command line, `compile_commands.json` or `compile_flags.txt`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from optimizer.errors import InputError
from optimizer.files import read_text
from optimizer.frontend.database import Database, Entry
from optimizer.frontend.flags import anchored, expand, launchers_end, parse_flags

Language = Literal["c", "c++"]

_DATABASE = "compile_commands.json"
_FLAGS_FILE = "compile_flags.txt"
_CXX_SUFFIXES = frozenset({".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".hh", ".hpp", ".hxx", ".h++", ".H"})
_HEADER_SUFFIXES = frozenset({".h", ".hh", ".hpp", ".hxx", ".h++", ".H", ".inc", ".inl", ".ipp", ".tcc"})
_CXX_DRIVER = re.compile(r"\+\+|cxx|icpc|icpx|CC$")
_NAMED_LANGUAGES: dict[str, Language] = {"c": "c", "c-header": "c", "c++": "c++", "c++-header": "c++"}


@dataclass(frozen=True)
class CompileCommand:
    file: Path
    """Absolute, or relative to the working folder of this process."""
    directory: Path
    """Where the compiler runs: the base of relative paths in `flags`."""
    compiler: str
    flags: tuple[str, ...]
    """Response files expanded; less the compiler, the inputs and the output."""

    @property
    def language(self) -> Language:
        return _language(self) or "c"

    @property
    def is_before_cxx11(self) -> bool:
        return any(flag == "-ansi" or flag.endswith(("++98", "++03")) for flag in self.flags)


def find_commands(
    files: Sequence[Path], build: Path | None = None, flags: Sequence[str] | None = None
) -> list[CompileCommand | InputError]:
    """One command per distinct file, in order, or the reason why that file has none. A broken database raises.

    With `build`, commands come from its database, all of them if `files` is empty, and `flags` are appended. With
    neither `build` nor `flags`, the folders above each file are searched for a database or a flags file.
    """
    extra = tuple(expand(flags or (), Path.cwd()))
    distinct: dict[str, Path] = {}
    for file in files:
        distinct.setdefault(os.path.realpath(file), file)
    if build is not None:
        return _from_build(list(distinct.values()), Database(build if build.is_file() else build / _DATABASE), extra)
    databases: dict[Path, Database] = {}
    return [
        _checked(_discover(file, databases) if flags is None else _with_default_compiler(file, Path.cwd(), extra))
        for file in distinct.values()
    ]


def find_database(files: Sequence[Path], build: Path | None, flags: Sequence[str] | None) -> Path | None:
    """The one that `find_commands` uses; if it searches, that of the first file that has one."""
    if build is not None:
        return build if build.is_file() else build / _DATABASE
    for file in files if flags is None else ():
        for path in _above(file, _DATABASE):
            if is_header(file) or Database(path).find(file):
                return path
    return None


def project_of(database: Path, flags: Sequence[str] | None = None) -> list[CompileCommand]:
    """Every distinct C and C++ command of a database, with `flags` appended."""
    appended = _anchored(tuple(expand(flags or (), Path.cwd())))
    commands = []
    for entry in Database(database).entries:
        with suppress(InputError):  # Reported if it is a file to rewrite.
            commands.append(_from_entry(entry.file, entry, appended))
    return [each for each in dict.fromkeys(commands) if isinstance(each, CompileCommand) and _language(each)]


def is_header(file: Path) -> bool:
    return file.suffix in _HEADER_SUFFIXES


def _above(file: Path, name: str) -> Iterator[Path]:
    return filter(os.path.isfile, (folder / name for folder in Path(os.path.normpath(file.absolute())).parents))


def _anchored(flags: tuple[str, ...]) -> list[str]:
    """The user's relative paths start in the working folder, not in an entry's."""
    return [word for flag in parse_flags(flags) for word in anchored(flag, Path.cwd())]


def _from_build(files: list[Path], database: Database, extra: tuple[str, ...]) -> list[CompileCommand | InputError]:
    appended = _anchored(extra)
    if files:
        return [
            _checked(_from_entry(file, entry, appended))
            if (entry := database.find(file))
            else InputError(file, 0, f"{database.path} has no command for this file")
            for file in files
        ]
    commands = [_from_entry(entry.file, entry, appended) for entry in database]
    wanted = [command for command in commands if isinstance(command, InputError) or _language(command)]
    if not wanted:
        raise InputError(database.path, 1, "the database lists no C or C++ file")
    return wanted


def _discover(file: Path, databases: dict[Path, Database]) -> CompileCommand | InputError:
    for path in _above(file, _DATABASE):
        if path not in databases:
            databases[path] = Database(path)
        if entry := databases[path].find(file):
            return _from_entry(file, entry, ())
    for path in _above(file, _FLAGS_FILE):
        lines = (line.strip() for line in read_text(path).splitlines())
        return _with_default_compiler(file, path.parent, [line for line in lines if line])
    return _with_default_compiler(file, Path.cwd(), ())


def _from_entry(file: Path, entry: Entry, appended: Sequence[str]) -> CompileCommand | InputError:
    words = entry.words()
    try:
        command = command_of(file, entry.directory, list(expand(words, entry.directory)))
    except InputError as error:
        return InputError(file, 0, f"its command names the response file {error.path}: {error.cause}")
    return replace(command, flags=(*command.flags, *appended))


def _with_default_compiler(file: Path, directory: Path, flags: Sequence[str]) -> CompileCommand:
    command = command_of(file, directory, ["cc", *flags])
    is_cxx = command.language == "c++" or (
        file.suffix == ".h" and any(f.startswith("-std=") and "++" in f for f in flags)
    )
    variable, default = ("CXX", "c++") if is_cxx else ("CC", "cc")
    driver = os.environ.get(variable, "").split() or [default]
    return command_of(file, directory, [*driver, *flags])


def command_of(file: Path, directory: Path, words: list[str]) -> CompileCommand:
    """`words` is a whole command line, with its response files expanded."""
    words = words[launchers_end(words) :]
    compiler = str(directory / words[0]) if os.sep in words[0] else words[0]
    kept: list[str] = []
    after_source = False
    for flag in parse_flags(words[1:]):
        if flag.is_input:
            after_source |= Path(flag.name).name == file.name
        elif flag.name not in ("-c", "-o", "--") and not (flag.name == "-x" and after_source):
            kept += flag.words
    is_like_a_flag = str(file).startswith(("-", "@"))
    return CompileCommand(file.absolute() if is_like_a_flag else file, directory, compiler, tuple(kept))


def _language(command: CompileCommand) -> Language | None:
    named = [flag.value for flag in parse_flags(command.flags) if flag.name == "-x"]
    if named and named[-1] != "none":
        return _NAMED_LANGUAGES.get(named[-1])
    if command.file.suffix in (".c", ".h"):
        return "c++" if _CXX_DRIVER.search(Path(command.compiler).name) else "c"
    return "c++" if command.file.suffix in _CXX_SUFFIXES else None


def _checked(command: CompileCommand | InputError) -> CompileCommand | InputError:
    # What is not a file at all gets a better message when it is read.
    if isinstance(command, CompileCommand) and not _language(command) and os.path.isfile(command.file):  # noqa: PTH113
        return InputError(
            command.file, 0, "not a C or C++ source by its suffix; if it is one, add `-- -x c` or `-- -x c++`"
        )
    return command
