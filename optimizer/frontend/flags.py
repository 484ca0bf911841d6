"""The syntax of a gcc or clang command line: which words belong together, and which of them name paths."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from optimizer.errors import InputError
from optimizer.files import read_text

SEARCH_PATHS = ("-I", "-isystem", "-iquote", "-idirafter")
FORCED_INCLUDES = ("-include", "-imacros")
TOOLCHAIN_PATHS = ("--sysroot", "-isysroot", "-B", "--gcc-toolchain")

LAUNCHER_OPTIONS = frozenset(
    {"-p", "--fp", "--annotations", "--prefer-library", "--function", "--include", "--exclude", "--profile", "--hot"}
    | {"--config", "--data", "--patterns", "--target", "--tolerance", "--lock", "--machine", "--build-dir"}
)
"""Those of `annopt cc` that take a value."""

_LAUNCHERS = frozenset({"ccache", "sccache", "distcc", "icecc", "buildcache", "env"})
# These take their value in the same word (`-Idir`) or in the next.
_JOINABLE = (*SEARCH_PATHS, *FORCED_INCLUDES, "-isysroot", "-B", "-D", "-U", "-x", "-o", "-L", "-MF", "-MT", "-MQ")
# These take it in the next word, or after `=` when they begin with two dashes.
_SEPARATE = frozenset(
    {"--sysroot", "--gcc-toolchain", "--target", "-target", "--param", "-arch", "-mllvm", "-include-pch", "-MJ"}
    | {"-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-iprefix", "-iwithprefix", "-l", "-u", "-z", "-T"}
)


class Flag(NamedTuple):
    """An option with its value, or an input file, whose `name` is its path."""

    name: str
    value: str
    words: tuple[str, ...]
    """As it was spelt."""

    @property
    def is_input(self) -> bool:
        return not self.name.startswith("-")


def parse_flags(words: Iterable[str]) -> Iterator[Flag]:
    remaining = iter(words)
    for word in remaining:
        name, _, value = word.partition("=")
        if word in _SEPARATE or word in _JOINABLE:
            value = next(remaining, "")
            yield Flag(word, value, (word, value))
        elif name.startswith("--") and name in _SEPARATE:
            yield Flag(name, value, (word,))
        elif word.startswith(_JOINABLE):
            name = next(prefix for prefix in _JOINABLE if word.startswith(prefix))
            yield Flag(name, word.removeprefix(name), (word,))
        elif word.startswith(("-Wp,-D", "-Wp,-U")):
            yield from parse_flags(word.split(",")[1:])
        else:
            yield Flag(word, "", (word,))


def expand(words: Sequence[str], directory: Path, within: tuple[Path, ...] = ()) -> Iterator[str]:
    """With the words of each `@file` in its place."""
    for word in words:
        if not word.startswith("@"):
            yield word
            continue
        path = directory / word[1:]
        if path in within:
            raise InputError(path, 0, "this response file includes itself")
        try:
            inner = shlex.split(read_text(path))
        except ValueError as error:
            raise InputError(path, 0, str(error).lower()) from error
        yield from expand(inner, directory, (*within, path))


def launchers_end(words: Sequence[str]) -> int:
    """The place of the compiler."""
    at = 0
    while at + 1 < len(words) and not words[at + 1].startswith("-"):
        name = Path(words[at]).name
        if name == "annopt" and words[at + 1] == "cc" and (end := options_end(words, at + 2)) < len(words):
            at = end
        elif name in _LAUNCHERS or re.match(r"\w+=", words[at]):
            at += 1
        else:
            break
    return at


def options_end(words: Sequence[str], at: int) -> int:
    """Of the options of `annopt cc` that start here."""
    while at < len(words) and words[at].startswith("-"):
        at += 1 + (words[at] in LAUNCHER_OPTIONS)
    return at


def anchored(flag: Flag, directory: Path) -> tuple[str, ...]:
    """The words of `flag`, such that they mean in any folder what they mean in `directory`."""
    path = directory / flag.value
    # A forced include that is not in the working folder is looked up on the search path.
    if flag.name in SEARCH_PATHS + TOOLCHAIN_PATHS or (flag.name in FORCED_INCLUDES and path.is_file()):
        return (f"{flag.name}={path}",) if flag.name.startswith("--") else (flag.name, str(path))
    return flag.words
