"""The syntax of a gcc or clang command line: which words belong together, and which of them name paths."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

SEARCH_PATHS = ("-I", "-isystem", "-iquote", "-idirafter")
FORCED_INCLUDES = ("-include", "-imacros")
TOOLCHAIN_PATHS = ("--sysroot", "-isysroot", "-B", "--gcc-toolchain")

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


def anchored(flag: Flag, directory: Path) -> tuple[str, ...]:
    """The words of `flag`, such that they mean in any folder what they mean in `directory`."""
    path = directory / flag.value
    # A forced include that is not in the working folder is looked up on the search path.
    if flag.name in SEARCH_PATHS + TOOLCHAIN_PATHS or (flag.name in FORCED_INCLUDES and path.is_file()):
        return (f"{flag.name}={path}",) if flag.name.startswith("--") else (flag.name, str(path))
    return flag.words
