"""Which file defines each function of a project, and which files include each header."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.flags import FORCED_INCLUDES, SEARCH_PATHS, parse_flags
from optimizer.frontend.guests import Located
from optimizer.frontend.linkage import INTERPOSABLE
from optimizer.frontend.survey import Summary, Survey
from optimizer.frontend.text import SourceText
from optimizer.frontend.toolchain import semantic_flags

MAX_SIZE = 4000
"""Nodes of the syntax trees of a helper in another file and of all that it calls: some 200 lines."""

MAX_TARGETS = 8
"""Of the functions that other files store in one pointer."""
_DEFINITION = re.compile(rb"\b([A-Za-z_]\w*+)\s*+\((?:[^(){};]++|\([^(){};]*+\))*+\)[\w\s]*+\{")


class Index:
    def __init__(self, surveys: Mapping[CompileCommand, Survey], unread: Mapping[Path, bytes]) -> None:
        """`unread` has the text of the files that do not parse, which may define anything that they seem to."""
        self._surveys = surveys
        self._unread = unread
        self._definers: dict[str, list[CompileCommand]] = defaultdict(list)
        self._readers: dict[str, list[CompileCommand]] = defaultdict(list)
        self._stored: dict[str, dict[str, tuple[str, CompileCommand]]] = defaultdict(dict)
        self._real = {command: os.path.realpath(command.file) for command in surveys}
        for command, survey in surveys.items():
            for symbol in survey.exports:
                self._definers[symbol].append(command)
            for holder, symbol, group in survey.stored:
                self._stored[holder].setdefault(symbol, (group, command))
            for file in survey.files:
                self._readers[file].append(command)
        self.locate = cache(self._locate)

    def headers(self) -> list[Path]:
        """The included files that define functions and that no command compiles."""
        included = {file for survey in self._surveys.values() for file in survey.headers}
        return [Path(file) for file in sorted(included - set(self._real.values()))]

    def includers(self, path: Path) -> list[CompileCommand]:
        real = os.path.realpath(path)
        return [command for command in self._readers.get(real, ()) if self._real[command] != real]

    def why_fixed(self, path: Path) -> str:
        """Why no rewrite of it can be known to suit all who include it."""
        real = os.path.realpath(path)
        if repeats := [c for c in self.includers(path) if self._surveys[c].headers.get(real, 0) > 1]:
            return f"{repeats[0].file.name} includes it more than once"
        pattern = rb"include[^\n]*[\"</]" + re.escape(os.fsencode(path.name)) + rb"[\">]"
        unread = [file for file, text in self._unread.items() if re.search(pattern, text)]
        return f"{unread[0].name} includes it, and does not parse" if unread else ""

    def views(self, path: Path, command: CompileCommand | None) -> list[CompileCommand]:
        """The commands that must agree on a file's rewrite, its own `command` first.

        A fast path checks the macros that it depends on, so commands that differ only in those count as one.
        """
        real = os.path.realpath(path)
        own = [each for each in self._readers.get(real, ()) if self._real[each] == real]
        kept = [command] if command else []
        for each in own:
            if not any(self._is_same_but_for_macros(each, other) for other in kept):
                kept.append(each)
        return kept + self.includers(path)

    def _locate(self, symbol: str) -> Located | None:
        if symbol.startswith("&") and (found := list(self._stored.get(symbol[1:], {}).items())[:MAX_TARGETS]):
            stored = tuple((function, group) for function, (group, _) in found)
            return Located(found[0][1][1], loops=False, names=frozenset(), stored=stored)
        if not (commands := self._definers.get(symbol)):
            return None
        first = commands[0]
        summary = self._whole(symbol)
        if other := next((each for each in commands if self._real[each] != self._real[first]), None):
            obstacle = f"is defined in both {first.file.name} and {other.file.name}"
        elif any(symbol in self._surveys[each].interposable for each in commands):
            obstacle = INTERPOSABLE
        elif not all(self._is_same(first, each) for each in commands[1:]):
            obstacle = f"is in {first.file.name}, a file that is built in more than one way"
        elif unread := next((file for name in _names(symbol) for file in self._suspects.get(name, ())), None):
            obstacle = f"may be defined again in {unread.name}, a file that does not parse"
        elif summary.size > MAX_SIZE:
            obstacle = f"is in {first.file.name}, and too large to be inlined from there"
        else:
            obstacle = ""
        # A call of a large function is no site of its own.
        summary = summary if summary.size <= MAX_SIZE else Summary()
        survey = self._surveys[first]
        loops = summary.loops or any(name.rpartition("::")[2] in survey.noted for name in summary.names)
        return Located(first, loops, summary.names, obstacle, files=survey.files)

    def _whole(self, symbol: str) -> Summary:
        """With the functions of other files that it calls, until that is too much."""
        total, pending, seen = Summary(), [symbol], {symbol}
        while pending and total.size <= MAX_SIZE:
            if commands := self._definers.get(current := pending.pop()):
                total |= (summary := self._surveys[commands[0]].exports[current])
                pending += sorted(summary.symbols - seen)
                seen |= summary.symbols
        return total

    @cached_property
    def _suspects(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path, text in self._unread.items():
            for name in _DEFINITION.findall(SourceText(text).lexed):
                found[name.decode()].append(path)
        return found

    def _is_same_but_for_macros(self, one: CompileCommand, other: CompileCommand) -> bool:
        if _dialect(one) != _dialect(other):
            return False
        files = [survey.files for each in (one, other) if (survey := self._surveys.get(each))]
        return _search(one) == _search(other) or (len(files) == 2 and files[0] == files[1])

    def _is_same(self, one: CompileCommand, other: CompileCommand) -> bool:
        """Whether two commands compile the same tokens to the same meaning."""
        files = self._surveys[one].files
        if _dialect(one) != _dialect(other) or files != self._surveys[other].files:
            return False
        names = {re.split(r"[=(]", value)[0] for _, value in _macros(one) ^ _macros(other)}
        return _target(one) == _target(other) and not _mentioned(names, files)


def project_root(commands: Sequence[CompileCommand], database: Path) -> Path:
    """The repository that holds the sources, or else the folder that holds them and the build folder."""
    common = Path(os.path.commonpath([os.path.realpath(command.file.parent) for command in commands]))
    folders, build = (common, *common.parents), Path(os.path.realpath(database.parent))
    repository = next((folder for folder in folders if (folder / ".git").exists()), None)
    return repository or next((folder for folder in folders if folder in (build, build.parent)), common)


def _names(symbol: str) -> list[str]:
    """The identifiers in a symbol, mangled or not."""
    if not symbol.startswith("_Z"):
        return [symbol]
    names, at = [], 0
    while length := re.compile(r"\d+").search(symbol, at):
        at = length.end() + int(length[0])
        names.append(symbol[length.end() : at])
    return names


def _dialect(command: CompileCommand) -> object:
    standards = [flag for flag in command.flags if flag.startswith(("-std=", "-ansi"))]
    return command.language, standards[-1:], semantic_flags(command)


def _search(command: CompileCommand) -> object:
    flags = (flag for flag in parse_flags(command.flags) if flag.name in (*SEARCH_PATHS, *FORCED_INCLUDES))
    return command.compiler, [(flag.name, os.path.realpath(command.directory / flag.value)) for flag in flags]


def _target(command: CompileCommand) -> object:
    """What changes the predefined macros."""
    return command.compiler, [flag for flag in command.flags if flag.startswith(("-m", "-fopenmp"))]


def _macros(command: CompileCommand) -> set[tuple[str, str]]:
    return {(flag.name, flag.value) for flag in parse_flags(command.flags) if flag.name in ("-D", "-U")}


def _mentioned(names: set[str], files: Iterable[str]) -> bool:
    pattern = re.compile(rb"\b(%b)\b" % b"|".join(re.escape(os.fsencode(name)) for name in names))
    return bool(names) and any(pattern.search(Path(file).read_bytes()) for file in files)
